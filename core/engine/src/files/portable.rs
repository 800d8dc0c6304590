//! SentencePiece's normalizer and decoder, in a file that the reference opens.
//!
//! Each is written as a `Sequence` of the reference's nearest steps, with its own settings under a
//! key that the reference ignores. If someone has since edited those steps, they are what counts.

use serde::Deserialize;
use serde_json::{Value, json};

use super::json::Fields;
use crate::spec::{self, Decoder, Normalizer, PIECE_SPACE, Pattern, PieceDecoder, PieceNormalizer};
use crate::stages::normalize::SentencePiece;

/// The key for the settings, here and in a model.
pub(super) const KEY: &str = "sentencepiece";

/// Each symbol that is kept from the character map takes two steps, and a pass over the text each.
const MOST_STAND_INS: usize = 64;

/// A normalizer as a file has it.
pub(super) fn write_normalizer(normalizer: &Normalizer) -> Value {
    match normalizer {
        Normalizer::SentencePiece(own) => {
            // The map is large, and is among the steps already.
            let settings = PieceNormalizer { precompiled_charsmap: None, ..own.clone() };
            json!({"type": "Sequence", "normalizers": normalizer_steps(own), KEY: settings})
        }
        Normalizer::Sequence { normalizers } => {
            let steps: Vec<_> = normalizers.iter().map(write_normalizer).collect();
            json!({"type": "Sequence", "normalizers": steps})
        }
        other => json!(other),
    }
}

/// A decoder as a file has it.
pub(super) fn write_decoder(decoder: &Decoder) -> Value {
    match decoder {
        Decoder::SentencePiece(own) => {
            json!({"type": "Sequence", "decoders": decoder_steps(own), KEY: own})
        }
        Decoder::Sequence { decoders } => {
            let steps: Vec<_> = decoders.iter().map(write_decoder).collect();
            json!({"type": "Sequence", "decoders": steps})
        }
        other => json!(other),
    }
}

/// The normalizer that a `Sequence` was written for, if any.
pub(super) fn read_normalizer(sequence: &Fields) -> Option<Normalizer> {
    let mut own = PieceNormalizer::deserialize(sequence.get(KEY)?).ok()?;
    let steps = sequence.get("normalizers")?;
    let map = steps.as_array()?.iter().find_map(|step| step["precompiled_charsmap"].as_str());
    own.precompiled_charsmap = map.map(str::to_owned);
    (json!(normalizer_steps(&own)) == *steps).then_some(Normalizer::SentencePiece(own))
}

/// The decoder that a `Sequence` was written for, if any.
pub(super) fn read_decoder(sequence: &Fields) -> Option<Decoder> {
    let own = PieceDecoder::deserialize(sequence.get(KEY)?).ok()?;
    (json!(decoder_steps(&own)) == *sequence.get("decoders")?)
        .then(|| Decoder::SentencePiece(own.into()))
}

fn normalizer_steps(own: &PieceNormalizer) -> Vec<Normalizer> {
    let replace = |pattern, content: &str| Normalizer::Replace { pattern, content: content.into() };
    let swap = |old: &str, new: &str| replace(Pattern::String(old.into()), new);
    let regex = |pattern: &str, new: &str| replace(Pattern::Regex(pattern.into()), new);
    let stand_ins = stand_ins(own);
    let mut steps: Vec<_> = stand_ins.iter().map(|(symbol, mark)| swap(symbol, mark)).collect();
    let map = own.precompiled_charsmap.clone().map(Into::into);
    steps.extend(map.map(|precompiled_charsmap| Normalizer::Precompiled { precompiled_charsmap }));
    if own.remove_extra_whitespaces {
        steps.extend([regex(" {2,}", " "), regex(r"\A | \z", "")]);
    }
    steps.extend(stand_ins.iter().map(|(symbol, mark)| swap(mark, symbol)));
    steps.extend(own.add_dummy_prefix.then(|| match own.treat_whitespace_as_suffix {
        true => regex(r"\z", " "),
        false => Normalizer::Prepend { prepend: " ".into() },
    }));
    steps.extend(own.escape_whitespaces.then(|| swap(" ", &PIECE_SPACE.to_string())));
    steps
}

fn stand_ins(own: &PieceNormalizer) -> Vec<(&str, String)> {
    let symbols = &own.user_defined_symbols;
    let precompiled_charsmap = own.precompiled_charsmap.clone().filter(|_| !symbols.is_empty());
    let map = SentencePiece::new(&PieceNormalizer { precompiled_charsmap, ..Default::default() });
    let Ok(map) = map else { return Vec::new() };
    let changes = |text: &str| {
        Ok(map.trace(text, true).is_ok_and(|chars| !chars.iter().map(|it| it.0).eq(text.chars())))
    };
    spec::stand_ins(symbols.iter(), MOST_STAND_INS, changes).unwrap_or_default()
}

fn decoder_steps(own: &PieceDecoder) -> Vec<Decoder> {
    let swap = |old: &str, new: &str| Decoder::Replace {
        pattern: Pattern::String(old.into()),
        content: new.into(),
    };
    let mut steps = vec![swap(&PIECE_SPACE.to_string(), " ")];
    steps.extend(own.unk_piece.as_ref().map(|unknown| swap(unknown, &own.unk_surface)));
    steps.extend(own.byte_fallback.then_some(Decoder::ByteFallback));
    steps.push(Decoder::Fuse);
    let strips = own.add_dummy_prefix || own.remove_extra_whitespaces;
    steps.extend(strips.then_some(Decoder::Strip { content: ' ', start: 1, stop: 0 }));
    steps
}
