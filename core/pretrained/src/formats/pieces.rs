//! A SentencePiece model in the reference's own components, as a GGUF file or a model's folder has it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokenloom_engine::spec::{
    self, AddedToken, Bpe, Decoder, Merges, Metaspace, Model, Normalizer, PIECE_SPACE, Pattern,
    PieceRules, PreTokenizer, PrependScheme, Spec, Unigram, Vocab,
};
use tokenloom_engine::stages::compat;

use super::{in_sequence, merges};
use crate::{Error, Result};

/// How pieces spell a space.
pub const SPACE: char = PIECE_SPACE;

/// What a piece is for. Both formats number these alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Normal,
    Unknown,
    Control,
    /// Always one token, wherever it occurs.
    UserDefined,
    Unused,
    Byte,
}

impl Kind {
    pub fn from_code(code: i64) -> Result<Self> {
        use Kind::*;
        let index = usize::try_from(code).ok().and_then(|code| code.checked_sub(1));
        let kind = index
            .and_then(|i| [Normal, Unknown, Control, UserDefined, Unused, Byte].get(i).copied());
        kind.ok_or_else(|| Error::format(format!("{code} is not a type of token")))
    }

    pub fn is_special(self) -> bool {
        matches!(self, Self::Control | Self::Unknown)
    }
}

/// A token. Its id is its position.
#[derive(Clone, Debug)]
pub struct Piece {
    pub text: String,
    pub score: f32,
    pub kind: Kind,
}

/// Where a space is put in front of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    /// At the start, and again after each special token.
    Always,
    /// At the start only.
    First,
    Never,
}

/// How pieces are chosen.
#[derive(Clone, Debug)]
pub enum Algorithm {
    Unigram,
    /// Joins the neighbours that make the piece with the highest score.
    ScoredBpe,
    /// Follows these merges.
    ListedBpe(Vec<(String, String)>),
}

/// Everything that decides SentencePiece's ids.
#[derive(Clone, Debug)]
pub struct PieceModel {
    pub pieces: Vec<Piece>,
    pub algorithm: Algorithm,
    /// The compiled normalization rules, or nothing.
    pub charsmap: Vec<u8>,
    pub prefix: Prefix,
    /// Whether runs of spaces become one, and those at either end go.
    pub squeeze_spaces: bool,
    /// Whether user-defined pieces are cut out before the prefix is added, as llama.cpp does.
    pub cuts_user_pieces_first: bool,
}

impl PieceModel {
    /// The pipeline, with control pieces as special tokens and no post-processor.
    pub fn spec(&self) -> Result<Spec> {
        let vocab = self.vocab()?;
        let (normalizers, mut pre_tokenizers) = self.stages()?;

        // SentencePiece finds user-defined pieces after it has added the prefix. Unigram does so by
        // their scores, and added tokens do if there is no prefix. That leaves splitting them off.
        let is_bpe = !matches!(self.algorithm, Algorithm::Unigram);
        let adds_user_pieces =
            self.cuts_user_pieces_first || (is_bpe && self.prefix == Prefix::Never);
        let isolator =
            self.rules().user_defined_split(&vocab).filter(|_| is_bpe && !adds_user_pieces);
        let mut spec = Spec::new(self.model(&vocab, isolator.is_some())?);
        pre_tokenizers.extend(isolator);
        for piece in &self.pieces {
            if piece.kind.is_special() || (piece.kind == Kind::UserDefined && adds_user_pieces) {
                let normalized = !piece.kind.is_special() && self.prefix == Prefix::Never;
                let token = AddedToken::new(&piece.text, piece.kind.is_special());
                spec.added_tokens.add(AddedToken { normalized, ..token }, &vocab);
            }
        }
        spec.normalizer = match <[_; 1]>::try_from(normalizers) {
            Ok([only]) => Some(only),
            Err(normalizers) => {
                (!normalizers.is_empty()).then_some(Normalizer::Sequence { normalizers })
            }
        };
        spec.pre_tokenizer = in_sequence(pre_tokenizers);
        spec.decoder = Some(self.decoder());
        Ok(spec)
    }

    pub(super) fn vocab(&self) -> Result<Arc<Vocab>> {
        if let Some(piece) = self.pieces.iter().find(|piece| !piece.score.is_finite()) {
            return Err(Error::format(format!("the score of {:?} is not a number", piece.text)));
        }
        Ok(Arc::new(self.pieces.iter().map(|piece| &piece.text).zip(0..).collect()))
    }

    /// What SentencePiece's own model knows of the pieces.
    pub(super) fn rules(&self) -> PieceRules {
        let ids = |kind| {
            let numbered = self.pieces.iter().zip(0..);
            numbered.filter(|(piece, _)| piece.kind == kind).map(|(_, id)| id).collect()
        };
        let scored = self.pieces.iter().filter(|_| matches!(self.algorithm, Algorithm::ScoredBpe));
        PieceRules {
            vocab_size: self.pieces.len(),
            control: ids(Kind::Control),
            user_defined: ids(Kind::UserDefined),
            unused: ids(Kind::Unused),
            byte: ids(Kind::Byte),
            scores: scored.map(|piece| piece.score).collect(),
        }
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(move |piece| piece.kind == kind)
    }

    fn stages(&self) -> Result<(Vec<Normalizer>, Vec<PreTokenizer>)> {
        let replace =
            |pattern, content: &str| Normalizer::Replace { pattern, content: content.to_owned() };
        let regex = |pattern: &str| Pattern::Regex(pattern.to_owned());
        let swap = |old: &str, new: &str| replace(Pattern::String(old.to_owned()), new);
        let space = SPACE.to_string();
        let (mut normalizers, mut stand_ins) = (Vec::new(), Vec::new());
        let mut has_only_spaces = false;
        if !self.charsmap.is_empty() {
            let map = Normalizer::Precompiled {
                precompiled_charsmap: STANDARD.encode(&self.charsmap).into(),
            };
            let compiled = compat::Normalizer::new(&map)?;
            let kept = self.of_kind(Kind::UserDefined).filter(|_| !self.cuts_user_pieces_first);
            let changes = |text: &str| Ok(compiled.normalize(text)? != text);
            stand_ins = spec::stand_ins(kept.map(|piece| &piece.text), usize::MAX, changes)?;
            normalizers.extend(stand_ins.iter().map(|(piece, mark)| swap(piece, mark)));
            let mapped = compiled.normalize("\t.\n.\r.\u{C}.\u{A0}.\u{2028}.\u{3000}")?;
            has_only_spaces = mapped.chars().all(|c| c == ' ' || c == '.');
            normalizers.push(map);
        }
        if self.squeeze_spaces {
            // `Strip` takes any white space, so it serves only where the map has left no other.
            normalizers.push(match has_only_spaces {
                true => Normalizer::Strip {
                    strip_left: self.prefix == Prefix::Never,
                    strip_right: true,
                },
                false => replace(regex(r"\A +|(?<! ) +\z"), ""),
            });
            normalizers.push(replace(regex(" {2,}"), &space));
        }
        normalizers.extend(stand_ins.iter().map(|(piece, mark)| swap(mark, piece)));
        let metaspace = |prepend_scheme, split| {
            vec![PreTokenizer::Metaspace(Metaspace { replacement: SPACE, prepend_scheme, split })]
        };
        let pre_tokenizers = match self.prefix {
            Prefix::Always if self.squeeze_spaces => {
                metaspace(PrependScheme::Always, self.splits_at_spaces())
            }
            Prefix::First => metaspace(PrependScheme::First, self.splits_at_spaces()),
            // Metaspace would add no prefix to a text that starts with a space.
            Prefix::Always | Prefix::Never => {
                let prefix = (self.prefix == Prefix::Always).then(|| space.clone());
                normalizers.extend(prefix.map(|prepend| Normalizer::Prepend { prepend }));
                normalizers.push(swap(" ", &space));
                Vec::new()
            }
        };
        Ok((normalizers, pre_tokenizers))
    }

    /// Whether no piece reaches across a space.
    pub(super) fn splits_at_spaces(&self) -> bool {
        self.pieces.iter().all(|piece| piece.text.rfind(SPACE).is_none_or(|at| at == 0))
    }

    pub(super) fn model(&self, vocab: &Arc<Vocab>, whole_words: bool) -> Result<Model> {
        let unk_id = self.pieces.iter().position(|piece| piece.kind == Kind::Unknown);
        let byte_fallback = self.of_kind(Kind::Byte).next().is_some();
        let merges = match &self.algorithm {
            Algorithm::Unigram => {
                return Ok(Model::Unigram(Unigram {
                    vocab: Arc::clone(vocab),
                    scores: self.unigram_scores(),
                    unk_id: unk_id.map(|id| id as u32),
                    byte_fallback,
                    alpha: None,
                    nbest_size: None,
                    sentencepiece: None,
                }));
            }
            Algorithm::ListedBpe(pairs) => {
                Merges::resolve(vocab, pairs.iter().map(|(left, right)| (left, right)), None)?
            }
            Algorithm::ScoredBpe => {
                let mut scores: Vec<f32> =
                    self.of_kind(Kind::Normal).map(|piece| piece.score).collect();
                scores.sort_by(|a, b| b.total_cmp(a));
                let rank = |piece: &Piece| {
                    let better = scores.partition_point(|&score| score > piece.score);
                    (piece.kind == Kind::Normal).then_some(better as u32)
                };
                let ranks: Vec<Option<u32>> = self.pieces.iter().map(rank).collect();
                merges::recover(vocab, |id| ranks[id as usize])?
            }
        };
        Ok(Model::Bpe(Bpe {
            vocab: Arc::clone(vocab),
            merges: Arc::new(merges),
            unk_token: unk_id.map(|id| self.pieces[id].text.clone()),
            fuse_unk: true,
            byte_fallback,
            ignore_merges: whole_words,
            ..Bpe::default()
        }))
    }

    /// SentencePiece never finds a control, byte or unused piece in text. A `tokenizer.json` cannot
    /// say so, but it can give one a lower score than any other spelling of the same characters.
    fn unigram_scores(&self) -> Arc<[f64]> {
        let lowest = self.of_kind(Kind::Normal).map(|piece| piece.score).fold(0.0, f32::min);
        let score = |piece: &Piece| match piece.kind {
            Kind::Normal | Kind::UserDefined => f64::from(piece.score),
            _ => f64::from(lowest.floor()) * piece.text.chars().count() as f64 - 1.0,
        };
        self.pieces.iter().map(score).collect()
    }

    fn decoder(&self) -> Decoder {
        let spaces =
            Decoder::Replace { pattern: Pattern::String(SPACE.into()), content: " ".to_owned() };
        let mut decoders = vec![spaces, Decoder::ByteFallback, Decoder::Fuse];
        if self.prefix != Prefix::Never {
            decoders.push(Decoder::Strip { content: ' ', start: 1, stop: 0 });
        }
        Decoder::Sequence { decoders }
    }
}
