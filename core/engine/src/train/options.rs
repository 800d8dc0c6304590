//! The options of the four trainers, and their JSON form, which every binding uses.

use foldhash::HashSet;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::scripts::Scripts;
use crate::spec::{AddedToken, Model, Spec};
use crate::{Error, Result, limits};

/// Gemma 3 reserves about 6,000.
const MAX_RESERVED_TOKENS: usize = 1 << 20;

/// What to learn. The tokenizer's model decides the algorithm, and so which options apply.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Trainer {
    /// The most tokens to have, special tokens and the alphabet included.
    pub vocab_size: usize,
    /// Whether `vocab_size` was asked for, so that falling short of it deserves a warning.
    #[serde(skip)]
    pub warn_if_short: bool,
    /// Tokens that take the first ids, and are cut out of the corpus.
    #[serde(deserialize_with = "special_tokens")]
    pub special_tokens: Vec<AddedToken>,
    /// How many more special tokens follow those: `<|reserved_0|>` and so on.
    pub reserved_tokens: usize,
    /// The fewest times that a pair, or for WordLevel a word, must occur.
    pub min_frequency: u64,
    /// Characters to have even if the corpus lacks them. Unset, a byte-level pipeline gets all 256.
    pub initial_alphabet: Option<Vec<char>>,
    /// BPE and WordPiece: the most characters to keep.
    pub limit_alphabet: Option<usize>,
    /// BPE and WordPiece: marks every symbol but a word's first.
    pub continuing_subword_prefix: Option<String>,
    /// BPE and WordPiece: marks a word's last symbol.
    pub end_of_word_suffix: Option<String>,
    /// BPE: tokens are shorter than this many characters, though two are always allowed.
    pub max_token_length: Option<usize>,
    /// BPE: keeps the model's tokens, ids and merges, and learns more.
    pub extend: bool,
    /// With `extend`: learns only tokens that have a letter of these Unicode scripts.
    pub scripts: Option<Vec<String>>,
    /// Unigram: the unknown token.
    pub unk_token: Option<String>,
    /// Unigram: the share of pieces that survives each round.
    pub shrinking_factor: f64,
    /// Unigram: the most characters in a piece.
    pub max_piece_length: usize,
    /// Unigram: how often scores are estimated in each round.
    pub n_sub_iterations: u32,
    /// Unigram: the most pieces to start from.
    pub seed_size: usize,
}

impl Default for Trainer {
    fn default() -> Self {
        Self {
            vocab_size: 30_000,
            warn_if_short: false,
            special_tokens: Vec::new(),
            reserved_tokens: 0,
            min_frequency: 0,
            initial_alphabet: None,
            limit_alphabet: None,
            continuing_subword_prefix: None,
            end_of_word_suffix: None,
            max_token_length: None,
            extend: false,
            scripts: None,
            unk_token: None,
            shrinking_factor: 0.75,
            max_piece_length: 16,
            n_sub_iterations: 2,
            seed_size: 1_000_000,
        }
    }
}

impl Trainer {
    /// Reads a JSON object of options for `model`. One that is left out has that model's default.
    /// A `"type"`, if there is one, must be the model's.
    pub fn from_json(json: &str, model: &Model) -> Result<Self> {
        let invalid = |fault: String| Error::Option(format!("the trainer's options: {fault}"));
        let mut options: Map<String, Value> =
            serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        let name = model.name();
        if let Some(Value::String(kind)) = options.remove("type")
            && kind != name
        {
            let trainer = |model: &str| format!("{}Trainer", model.replace("BPE", "Bpe"));
            return Err(Error::Option(format!(
                "{} can only train a {kind} model, and this tokenizer's is {name}: use {}",
                trainer(&kind),
                trainer(name),
            )));
        }
        if let Some(option) = options.keys().find(|option| !applies(option, model)) {
            return Err(invalid(format!("a {name} model has no option `{option}`")));
        }
        let warn_if_short = options.contains_key("vocab_size");
        match model {
            Model::WordPiece(_) => {
                options.entry("continuing_subword_prefix").or_insert("##".into());
            }
            Model::Unigram(_) => _ = options.entry("vocab_size").or_insert(8000.into()),
            Model::Bpe(_) | Model::WordLevel(_) => {}
        }
        serde_path_to_error::deserialize(Value::Object(options))
            .map(|trainer| Self { warn_if_short, ..trainer })
            .map_err(|error| invalid(error.to_string()))
    }

    /// Finds what can be known to fail before the corpus is read.
    pub(super) fn check(&self, model: &Model) -> Result<()> {
        let fault = if self.special_tokens.iter().any(|token| token.content.is_empty()) {
            "a special token cannot be empty".to_owned()
        } else if !(self.shrinking_factor > 0.0 && self.shrinking_factor < 1.0) {
            format!("shrinking_factor must be between 0 and 1, not {}", self.shrinking_factor)
        } else if self.max_piece_length == 0 {
            "max_piece_length must be at least 1, not 0".to_owned()
        } else if self.extend && !matches!(model, Model::Bpe(_)) {
            format!("only a BPE model can be extended, and this tokenizer's is {}", model.name())
        } else if self.scripts.is_some() && !self.extend {
            "scripts limits what an extension learns, so it needs extend".to_owned()
        } else {
            return self.scripts().map(drop);
        };
        Err(Error::Option(fault))
    }

    pub(super) fn scripts(&self) -> Result<Option<Scripts>> {
        self.scripts.as_deref().map(Scripts::named).transpose()
    }

    /// Turns the reserved tokens into special ones, under the first names that are free.
    pub(super) fn name_reserved_tokens(&mut self, spec: &Spec) -> Result<()> {
        let count = std::mem::take(&mut self.reserved_tokens);
        limits::check(
            "the number of reserved tokens",
            count,
            MAX_RESERVED_TOKENS,
            "ask for fewer",
        )?;
        let special: HashSet<_> = self.special_tokens.iter().map(|token| &token.content).collect();
        let is_taken =
            |name: &String| special.contains(name) || (self.extend && spec.id(name).is_some());
        let names = (0_usize..).map(|number| format!("<|reserved_{number}|>"));
        let free: Vec<_> = names.filter(|name| !is_taken(name)).take(count).collect();
        self.special_tokens.extend(free.into_iter().map(|name| AddedToken::new(name, true)));
        Ok(())
    }
}

fn applies(option: &str, model: &Model) -> bool {
    use Model::{Bpe, Unigram, WordLevel, WordPiece};
    match option {
        "vocab_size" | "special_tokens" | "reserved_tokens" | "extend" | "scripts" => true,
        "min_frequency" => !matches!(model, Unigram(_)),
        "initial_alphabet" => !matches!(model, WordLevel(_)),
        "limit_alphabet" | "continuing_subword_prefix" | "end_of_word_suffix" => {
            matches!(model, Bpe(_) | WordPiece(_))
        }
        "max_token_length" => matches!(model, Bpe(_)),
        "unk_token" | "shrinking_factor" | "max_piece_length" | "n_sub_iterations"
        | "seed_size" => matches!(model, Unigram(_)),
        _ => false,
    }
}

fn special_tokens<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<AddedToken>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string, or an added token with all of its flags")]
    enum Given {
        Text(String),
        Token(AddedToken),
    }
    let special = |given| match given {
        Given::Text(content) => AddedToken::new(content, true),
        Given::Token(token) => AddedToken { special: true, ..token },
    };
    Ok(Vec::deserialize(json)?.into_iter().map(special).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Bpe;

    fn parse(json: &str) -> Result<Trainer> {
        Trainer::from_json(json, &Model::Bpe(Bpe::default()))
    }

    #[test]
    fn a_special_token_may_be_a_string() {
        let trainer = parse(r#"{"special_tokens": ["<s>"]}"#).unwrap();
        assert_eq!(trainer.special_tokens, [AddedToken::new("<s>", true)]);
    }

    #[test]
    fn a_bad_option_is_named() {
        for (json, expected) in [
            (r#"{"vocabsize": 9}"#, "no option `vocabsize`"),
            (r#"{"seed_size": 9}"#, "a BPE model has no option `seed_size`"),
            (r#"{"vocab_size": -1}"#, "vocab_size: invalid value"),
            (r#"{"type": "Unigram"}"#, "use BpeTrainer"),
        ] {
            let message = parse(json).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
