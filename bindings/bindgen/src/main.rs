//! Generates the bindings from the library's own source and binary, so that they cannot drift.

mod contract;
mod header;

use std::error::Error;
use std::path::Path;

use uniffi_bindgen::bindings::{GenerateOptions, TargetLanguage, generate};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: tokenloom-bindgen python|swift LIBRARY FOLDER
       tokenloom-bindgen header|cffi LIB_RS FILE";

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [kind, source, target] = arguments.as_slice() else { return Err(USAGE.into()) };
    match kind.as_str() {
        "python" => objects(TargetLanguage::Python, source, target),
        "swift" => objects(TargetLanguage::Swift, source, target),
        "header" => header::write(Path::new(source), Path::new(target), header::for_compilers()),
        "cffi" => header::write(Path::new(source), Path::new(target), header::for_cffi()),
        _ => Err(USAGE.into()),
    }
}

/// Writes the uniffi layer for `language`.
fn objects(language: TargetLanguage, library: &str, folder: &str) -> Result {
    Ok(generate(GenerateOptions {
        languages: vec![language],
        source: library.into(),
        out_dir: folder.into(),
        metadata_no_deps: true,
        ..GenerateOptions::default()
    })?)
}
