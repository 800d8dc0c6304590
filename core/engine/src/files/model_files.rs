//! The files of a model alone: `vocab.json`, `merges.txt`, `vocab.txt` and `unigram.json`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::atomic::{Staged, stage};
use super::model::{Pairs, VocabJson};
use super::text::empty_file;
use super::{Component, parse_json, read_text, write, write_atomic, write_json};
use crate::spec::{Model, Vocab};
use crate::{Error, Result, limits};

/// Reads a JSON object that maps tokens to ids, as BPE and WordLevel use.
pub fn read_vocab_json(path: &Path) -> Result<Vocab> {
    let vocab =
        parse_json(&read_text(path)?).and_then(|VocabJson { vocab, scores }| match scores {
            None => Ok(vocab),
            Some(_) => Err(Error::Format("expected an object that maps tokens to ids".to_owned())),
        });
    vocab.map_err(|error| error.at(path.display()))
}

/// Reads WordPiece's vocabulary: a token on each line, numbered from zero.
pub fn read_vocab_txt(path: &Path) -> Result<Vocab> {
    let text = read_lines(path)?;
    if text.trim().is_empty() {
        return Err(empty_file().at(path.display()));
    }
    Ok(text.lines().map(str::trim_end).zip(0..).collect())
}

/// Reads BPE's merges: two tokens on each line that is not blank.
pub fn read_merges_txt(path: &Path) -> Result<Vec<(String, String)>> {
    let mut pairs = Pairs::default();
    let text = read_lines(path)?;
    // Where a carriage return is a token, as in Mistral's, it is all that follows some line's space.
    let joins_return = |line: &str| {
        line.split_once(' ').is_some_and(|(left, right)| !left.is_empty() && right == "\r")
    };
    let ending = if text.split('\n').any(joins_return) { "" } else { "\r" };
    let lines = text.split('\n').map(|line| line.strip_suffix(ending).unwrap_or(line));
    let lines = lines.map(|line| line.trim_end_matches(' '));
    for (line, number) in lines.zip(1..).filter(|(line, _)| !line.is_empty()) {
        let place = format_args!("{}, line {number}", path.display());
        pairs.push_line(line).map_err(|error| error.at(place))?;
    }
    Ok(pairs.iter().map(|(left, right)| (left.to_owned(), right.to_owned())).collect())
}

/// Reads a file that has an entry on each line.
fn read_lines(path: &Path) -> Result<String> {
    let text = read_text(path)?;
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    limits::check_vocabulary(lines).map_err(|error| error.at(path.display()))?;
    if text.trim_end().contains('\r') && !text.contains('\n') {
        let fault = "the lines end in bare carriage returns; save the file with LF or CRLF";
        return Err(Error::Format(fault.to_owned()).at(path.display()));
    }
    Ok(text)
}

/// Reads a Unigram model.
pub fn read_unigram_json(path: &Path) -> Result<Model> {
    let model = Model::from_json(&read_text(path)?).and_then(|model| match model {
        Model::Unigram(_) => Ok(model),
        _ => Err(Error::Format(format!("expected a Unigram model, found {}", model.name()))),
    });
    model.map_err(|error| error.at(path.display()))
}

/// Writes a model's own files into `folder`, and returns their paths.
pub fn save_model(model: &Model, folder: &Path, prefix: Option<&str>) -> Result<Vec<PathBuf>> {
    let place = |name: &str| {
        folder.join(prefix.map_or(name.to_owned(), |prefix| format!("{prefix}-{name}")))
    };
    let save = |name: &str, write: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        let path = place(name);
        write_atomic(&path, write).map(|()| path)
    };
    let vocab = model.vocab();
    let vocab_json = |out: &mut dyn Write| write_json(out, vocab, false);
    Ok(match model {
        Model::Bpe(model) => {
            write::merges(model).try_for_each(check_fits_merges_txt)?;
            let merges = |out: &mut dyn Write| {
                writeln!(out, "#version: 0.2")?;
                write::merges(model).try_for_each(|(left, right)| writeln!(out, "{left} {right}"))
            };
            let paths = vec![place("vocab.json"), place("merges.txt")];
            let staged = [stage(&paths[0], vocab_json)?, stage(&paths[1], merges)?];
            staged.into_iter().try_for_each(Staged::commit)?;
            paths
        }
        Model::WordPiece(_) => {
            check_fits_lines(vocab)?;
            let lines = |out: &mut dyn Write| {
                vocab.sorted().try_for_each(|(token, _)| writeln!(out, "{token}"))
            };
            vec![save("vocab.txt", &lines)?]
        }
        Model::WordLevel(_) => vec![save("vocab.json", &vocab_json)?],
        Model::Unigram(_) => vec![save("unigram.json", &|out| write_json(out, model, true))?],
    })
}

/// Fails if reading the merge's line back would not give the same two tokens.
fn check_fits_merges_txt((left, right): (&str, &str)) -> Result<()> {
    let fits = |token: &str| !token.is_empty() && !token.contains([' ', '\n']);
    if fits(left) && fits(right) && !left.starts_with("#version") {
        return Ok(());
    }
    Err(Error::Format(format!(
        "merges.txt has two tokens and a space on each line, so it cannot hold the merge of \
         {left:?} and {right:?}; save the whole tokenizer as JSON instead"
    )))
}

/// Fails if reading `vocab.txt` back would give other ids.
fn check_fits_lines(vocab: &Vocab) -> Result<()> {
    let misfit = |&((token, id), line): &((&str, u32), u32)| {
        let is_trimmed =
            token.ends_with(char::is_whitespace) || line == 0 && token.starts_with('\u{feff}');
        id != line || token.contains('\n') || is_trimmed
    };
    match vocab.sorted().zip(0..).find(misfit) {
        None => Ok(()),
        Some(((token, id), _)) => Err(Error::Format(format!(
            "vocab.txt has one bare token on each line, in order of id, so it cannot hold {token:?} with id {id}; \
             save the whole tokenizer as JSON instead"
        ))),
    }
}
