//! Translation models, which mark each text with a token for its language.

use serde::Deserialize;
use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::AddedToken;

use crate::{Config, Error, Result, Settings, frame, tokens};

/// The keys of a config that choose those tokens and their places.
pub const KEYS: [&str; 3] = [SOURCE, TARGET, LEGACY];

const SOURCE: &str = "src_lang";
const TARGET: &str = "tgt_lang";
const LEGACY: &str = "legacy_behaviour";

/// How a class marks languages. In each frame, `language` stands for the token.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Languages {
    /// How the tokens are spelled, with `a` for any small letter and `A` for any capital.
    shape: String,
    /// What goes on both sides of a code, and may be left out of a setting.
    #[serde(default)]
    affix: String,
    /// The languages of a config that names none. Without a target's, that is the source's.
    src_lang: String,
    tgt_lang: Option<String>,
    source_frame: String,
    target_frame: String,
    /// Replaces both frames under `legacy_behaviour`.
    legacy_frame: Option<String>,
}

impl Languages {
    /// Makes the language tokens special, and frames sequences as source texts.
    pub fn load(&self, tokenizer: &mut Tokenizer, config: &mut Config) -> Result<()> {
        let codes = self.codes(tokenizer);
        tokens::mark_special(tokenizer, codes.iter().map(|code| AddedToken::new(code, true)))?;
        for (key, usual) in [(SOURCE, Some(&self.src_lang)), (TARGET, self.tgt_lang.as_ref())] {
            // A vocabulary that was cut down to a few languages may lack the usual one.
            if let Some(usual) = usual.filter(|usual| codes.contains(usual))
                && config.passed_on.get::<String>(key)?.is_none()
            {
                config.passed_on.0.insert(key.to_owned(), usual.clone().into());
            }
        }
        for code in codes {
            if !config.extra_tokens.contains(&code) {
                config.extra_tokens.push(code);
            }
        }
        self.frame_sources(tokenizer, config)
    }

    /// Checks both languages, spells them as tokens, and frames sequences as source texts.
    pub fn frame_sources(&self, tokenizer: &mut Tokenizer, config: &mut Config) -> Result<()> {
        for key in [SOURCE, TARGET] {
            if let Some(language) = config.passed_on.get::<String>(key)? {
                let token = self.token(tokenizer, key, &language)?;
                config.passed_on.0.insert(key.to_owned(), token.into());
            }
        }
        self.frame(tokenizer, config, &self.source_frame, config.passed_on.get(SOURCE)?)
    }

    /// Frames sequences as the texts that the model is to write.
    pub fn frame_targets(&self, tokenizer: &mut Tokenizer, config: &Config) -> Result<()> {
        let language = config.passed_on.get(TARGET)?.or(config.passed_on.get(SOURCE)?);
        self.frame(tokenizer, config, &self.target_frame, language)
    }

    fn frame(
        &self,
        tokenizer: &mut Tokenizer,
        config: &Config,
        usual: &str,
        language: Option<String>,
    ) -> Result<()> {
        let Some(language) = language else { return Ok(()) };
        let is_legacy = config.passed_on.get(LEGACY)? == Some(true);
        let single = self.legacy_frame.as_deref().filter(|_| is_legacy).unwrap_or(usual);
        let mut config = config.clone();
        config.named_tokens.insert("language".to_owned(), language);
        frame::set(tokenizer, &config, [single, &single.replace("$A", "$A $B")])
    }

    /// A language that a user added can have any spelling, but a piece such as `en` is no language.
    fn token(&self, tokenizer: &Tokenizer, key: &str, language: &str) -> Result<String> {
        let spellings = [format!("{0}{language}{0}", self.affix), language.to_owned()];
        let is_added = |token: &String| tokenizer.spec().added_tokens.id(token).is_some();
        spellings.into_iter().find(is_added).ok_or_else(|| {
            Error::option(format!(
                "{key} is {language:?}, which is not one of this tokenizer's languages: write a \
                 code such as {:?}, or first add it as a special token",
                self.src_lang
            ))
        })
    }

    /// The vocabulary's language tokens, in order of id.
    fn codes(&self, tokenizer: &Tokenizer) -> Vec<String> {
        let fits = |(byte, wanted): (u8, u8)| match wanted {
            b'a' => byte.is_ascii_lowercase(),
            b'A' => byte.is_ascii_uppercase(),
            _ => byte == wanted,
        };
        let is_code = |token: &str| {
            token.len() == self.shape.len() && token.bytes().zip(self.shape.bytes()).all(fits)
        };
        let mut codes: Vec<_> = tokenizer.vocab(true).filter(|(token, _)| is_code(token)).collect();
        codes.sort_unstable_by_key(|&(_, id)| id);
        codes.into_iter().map(|(token, _)| token.to_owned()).collect()
    }
}

/// Fails if a caller's `settings` choose a language, for a class that has none.
pub fn refuse(settings: &Settings) -> Result<()> {
    match KEYS.iter().find(|key| settings.0.get(**key).is_some_and(|value| !value.is_null())) {
        Some(key) => Err(Error::option(format!(
            "{key} needs a translation model's tokenizer, such as NLLB's, and this is not one"
        ))),
        None => Ok(()),
    }
}
