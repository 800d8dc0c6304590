//! The four models, compiled: each turns words into tokens.

mod atoms;
mod bpe;
mod context;
mod sentencepiece;
mod spelling;
mod unigram;
mod wordpiece;

use std::sync::{Arc, OnceLock};

pub(crate) use atoms::AtomModel;
pub(crate) use bpe::{Junctions, has_affixes};
pub(crate) use sentencepiece::Carry;
use sentencepiece::Symbols;
use spelling::Letter;
pub(crate) use spelling::Spelling;

use crate::machine::lazy::GetOrMake;
use crate::spec::{self, Vocab};
use crate::tables::Tables;
use crate::text::trie::Trie;
use crate::{Error, Result};

/// A token, and the bytes of its word that it covers. An empty span stands for something that was
/// put before the character at that place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub id: u32,
    pub start: u32,
    pub end: u32,
}

/// The tokens of some words, end to end.
#[derive(Default)]
pub(crate) struct WordTokens {
    pub all: Vec<Token>,
    ends: Vec<usize>,
}

impl WordTokens {
    pub fn clear(&mut self) {
        self.all.clear();
        self.ends.clear();
    }

    /// Makes a word of the tokens that were pushed since the last.
    #[inline(always)]
    pub fn end_word(&mut self) {
        self.ends.push(self.all.len());
    }

    /// The tokens of one of the words.
    #[inline(always)]
    pub fn of(&self, word: usize) -> &[Token] {
        &self.all[word.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[word]]
    }
}

/// Space that a model reuses from word to word.
#[derive(Default)]
pub(crate) struct Scratch {
    /// Those of the last words.
    pub tokens: WordTokens,
    letters: Vec<Letter>,
    spelled: String,
    bpe: bpe::Scratch,
    lattice: unigram::Lattice,
    /// Tokens whose spans count letters.
    path: Vec<Token>,
    symbols: sentencepiece::Scratch,
}

impl Scratch {
    /// About how much memory the longest word so far has left it with.
    pub fn bytes(&self) -> usize {
        (self.letters.capacity() + self.lattice.letters.capacity()) * 32
            + self.bpe.rows.bytes()
            + self.symbols.bytes()
            + self.spelled.capacity()
            + self.tokens.all.capacity() * size_of::<Token>()
    }
}

enum Algorithm {
    Bpe(Box<bpe::Bpe>),
    WordPiece(wordpiece::WordPiece),
    WordLevel(spec::WordLevel),
    Unigram(Box<unigram::Unigram>),
    Symbols(Box<Symbols>),
}

impl Algorithm {
    fn new(
        spec: &spec::Model,
        spelling: Spelling,
        earlier: Option<&Self>,
        tables: &mut Tables,
    ) -> Result<Self> {
        let (vocab, bpe) = (spec.vocab(), earlier.and_then(Self::bpe));
        let build = |seed| Trie::of_tokens(vocab.iter(), seed).map(Arc::new);
        let trie = |tables: &mut Tables| match earlier.and_then(Self::trie) {
            Some(trie) => Ok(Arc::clone(trie)),
            None => tables.get(build, |trie| trie.is_sound(vocab.highest_id())),
        };
        Ok(match (spec, spec.sentencepiece()) {
            (spec::Model::Bpe(model), Some(rules)) => {
                Self::Symbols(Symbols::of_letters(model, rules, spelling, bpe, tables)?.into())
            }
            (spec::Model::WordLevel(model), Some(rules)) => {
                Self::Symbols(Symbols::of_words(model, rules, spelling).into())
            }
            (spec::Model::Unigram(model), Some(rules)) => Self::Unigram(
                unigram::Unigram::of_sentencepiece(model, rules, spelling, tables)?.into(),
            ),
            (spec::Model::Bpe(model), _) => {
                Self::Bpe(bpe::Bpe::new(model, spelling, bpe, tables)?.into())
            }
            (spec::Model::WordPiece(model), _) => {
                Self::WordPiece(wordpiece::WordPiece::new(model, trie(tables)?)?)
            }
            (spec::Model::WordLevel(model), _) => Self::WordLevel(model.clone()),
            (spec::Model::Unigram(model), _) => {
                Self::Unigram(unigram::Unigram::new(model, spelling, trie(tables)?).into())
            }
        })
    }

    fn bpe(&self) -> Option<&bpe::Bpe> {
        match self {
            Self::Bpe(model) => Some(model),
            Self::Symbols(model) => model.merges(),
            _ => None,
        }
    }

    /// Its trie, if that has the whole vocabulary.
    fn trie(&self) -> Option<&Arc<Trie>> {
        match self {
            Self::WordPiece(model) => Some(&model.trie),
            Self::Unigram(model) if model.running.is_none() => Some(&model.trie),
            _ => None,
        }
    }
}

/// A model that is ready to tokenize words.
pub struct WordModel {
    spec: Arc<spec::Model>,
    spelling: Spelling,
    algorithm: Algorithm,
    atom_model: Option<Box<AtomModel>>,
    junctions: OnceLock<Option<Arc<Junctions>>>,
}

impl WordModel {
    /// For words that are spelled as the vocabulary spells them.
    pub fn compile(spec: &Arc<spec::Model>) -> Result<Self> {
        Self::with_spelling(spec, Spelling::Plain, None, &mut Tables::Built)
    }

    /// An `earlier` model's largest table is kept if only its options or its spelling differ.
    pub(crate) fn with_spelling(
        spec: &Arc<spec::Model>,
        spelling: Spelling,
        earlier: Option<&Self>,
        tables: &mut Tables,
    ) -> Result<Self> {
        tables.require(spelling.code());
        let earlier = earlier.filter(|it| Arc::ptr_eq(it.spec.vocab(), spec.vocab()));
        let algorithm = Algorithm::new(spec, spelling, earlier.map(|it| &it.algorithm), tables)?;
        let atom_model = match &algorithm {
            Algorithm::Unigram(model) => {
                AtomModel::new(spec, model, spelling, tables)?.map(Box::new)
            }
            _ => None,
        };
        let (spec, junctions) = (Arc::clone(spec), OnceLock::new());
        let mut model = Self { spec, spelling, algorithm, atom_model, junctions };
        if let Some(junctions) = tables.kept(|_| Ok(model.junctions_within_tokens()), |_| true)? {
            model.junctions = junctions.into();
        }
        Ok(model)
    }

    /// The id, the text and the span in bytes of each token of `word`.
    pub fn tokenize(&self, word: &str) -> Result<Vec<(u32, String, [u32; 2])>> {
        let mut scratch = Scratch::default();
        self.encode_after(word.as_bytes(), &mut Carry::default(), &mut scratch)?;
        let spell = |token: &Token| {
            let text = self.verbatim(word.as_bytes(), token);
            let text = text.or_else(|| self.vocab().token(token.id).map(str::to_owned));
            (token.id, text.unwrap_or_default(), [token.start, token.end])
        };
        Ok(scratch.tokens.all.iter().map(spell).collect())
    }

    /// Leaves the tokens of `words` in the scratch. Many words at once take less time each.
    pub(crate) fn encode<'a>(
        &self,
        mut words: impl Iterator<Item = &'a [u8]> + Clone,
        scratch: &mut Scratch,
    ) -> Result<()> {
        scratch.tokens.clear();
        match &self.algorithm {
            Algorithm::Bpe(model) => model.encode(words, scratch),
            Algorithm::Unigram(model) => model.encode(words, scratch),
            Algorithm::Symbols(model) => model.encode(words, scratch),
            Algorithm::WordPiece(model) => words.try_for_each(|word| {
                self.spelling.letters(word, &mut scratch.letters);
                model.encode(&scratch.letters, &mut scratch.tokens.all)?;
                scratch.tokens.end_word();
                Ok(())
            }),
            Algorithm::WordLevel(spec::WordLevel { vocab, unk_token, .. }) => {
                words.try_for_each(|word| {
                    let id = match whole_word(vocab, self.spelling, word, &mut scratch.spelled) {
                        Some(position) => vocab.entry(position).1,
                        None => unknown_id(vocab, unk_token)?,
                    };
                    scratch.tokens.all.push(Token { id, start: 0, end: word.len() as u32 });
                    scratch.tokens.end_word();
                    Ok(())
                })
            }
        }
    }

    pub(crate) fn is_compiled_from(&self, spec: &Arc<spec::Model>, spelling: Spelling) -> bool {
        Arc::ptr_eq(&self.spec, spec) && self.spelling == spelling
    }

    pub(crate) fn atom_model(&self) -> Option<&AtomModel> {
        self.atom_model.as_deref()
    }

    #[cfg(test)]
    pub(crate) fn keep_words_whole(&mut self) {
        self.atom_model = None;
    }

    pub(crate) fn spec(&self) -> &spec::Model {
        &self.spec
    }

    pub(crate) fn vocab(&self) -> &Vocab {
        self.spec.vocab()
    }

    /// Whether a word always gives the same tokens.
    pub(crate) fn is_repeatable(&self) -> bool {
        match &*self.spec {
            spec::Model::Bpe(model) => model.dropout.unwrap_or(0.0) == 0.0,
            spec::Model::Unigram(model) => model.alpha.unwrap_or(0.0) == 0.0,
            _ => true,
        }
    }

    /// Where a word may be cut without changing its tokens, if that can be known.
    pub(crate) fn junctions(&self) -> Option<Arc<Junctions>> {
        match &self.algorithm {
            Algorithm::Bpe(model) => model.cuts(),
            _ => self.junctions.get_or_make(|| self.junctions_within_tokens()).clone(),
        }
    }

    /// Those of SentencePiece's models.
    fn junctions_within_tokens(&self) -> Option<Arc<Junctions>> {
        match &self.algorithm {
            _ if !matches!(self.spelling, Spelling::Plain | Spelling::Spaces(_)) => None,
            Algorithm::Symbols(model) => {
                Some(Junctions::within(model.parts()?, self.spelling).into())
            }
            Algorithm::Unigram(model) => {
                let running = model.running.as_ref()?;
                let parts = self.vocab().iter().filter(|&(_, id)| running.takes(id));
                Some(Junctions::within(parts.map(|(token, _)| token), self.spelling).into())
            }
            _ => None,
        }
    }

    /// The id of the token that is named by the text that it stands for: Unigram's unknown one.
    pub(crate) fn verbatim_id(&self) -> Option<u32> {
        if let spec::Model::Unigram(model) = &*self.spec { model.unk_id } else { None }
    }

    /// The name of `token`, if it has the [`verbatim_id`](Self::verbatim_id). Its word must not
    /// need a prefix that the vocabulary lacks.
    pub(crate) fn verbatim(&self, word: &[u8], token: &Token) -> Option<String> {
        let spelling = match self.spelling {
            Spelling::Prefixed(_) => Spelling::Plain,
            other => other,
        };
        let text = || spelling.spell(&word[token.start as usize..token.end as usize]);
        (self.verbatim_id() == Some(token.id)).then(text)
    }
}

/// The position of `word` in `vocab`, if it is a token.
fn whole_word(vocab: &Vocab, spelling: Spelling, word: &[u8], spelled: &mut String) -> Option<u32> {
    spelled.clear();
    spelling.spell_into(word, spelled);
    vocab.position(spelled)
}

fn unknown_id(vocab: &Vocab, unk_token: &str) -> Result<u32> {
    vocab.id(unk_token).ok_or_else(|| {
        Error::Encode(format!(
            "the text needs the unknown token, and unk_token {unk_token:?} is not in the \
             vocabulary: name one that is, or list it among the trainer's special_tokens"
        ))
    })
}

/// For each byte, the position in `vocab` of its `<0xNN>` token.
fn fallback_positions(vocab: &Vocab, enabled: bool) -> [Option<u32>; 256] {
    std::array::from_fn(|byte| enabled.then(|| vocab.position(&format!("<0x{byte:02X}>")))?)
}
