//! The C declarations: as a header for compilers, and bare for cffi, which has no preprocessor.

use std::path::Path;

use cbindgen::{Builder, Config, Language, RenameRule, Style};
use heck::ToSnakeCase;

use crate::{Result, contract};

/// No one initializer is free of warnings in both languages.
const EMPTY: &str = "
/* Initializes a buffer or an options struct to all zeros. */
#ifdef __cplusplus
#define TL_EMPTY {}
#else
#define TL_EMPTY {0}
#endif";

/// The header that C, C++ and Swift include.
pub fn for_compilers() -> Config {
    Config {
        header: Some(include_str!("../../c/preamble.h").trim_end().to_owned()),
        include_guard: Some("TOKENLOOM_H".to_owned()),
        sys_includes: ["stdbool.h", "stddef.h", "stdint.h"].map(str::to_owned).into(),
        after_includes: Some(EMPTY.to_owned()),
        cpp_compat: true,
        documentation: true,
        ..for_cffi()
    }
}

/// The same declarations with nothing around them.
pub fn for_cffi() -> Config {
    let mut config = Config {
        language: Language::C,
        style: Style::Both,
        no_includes: true,
        documentation: false,
        usize_is_size_t: true,
        ..Config::default()
    };
    config.enumeration.rename_variants = RenameRule::QualifiedScreamingSnakeCase;
    config
}

/// Declares what the crate rooted at `source` exports.
pub fn write(source: &Path, target: &Path, mut config: Config) -> Result {
    let parse = |config| Builder::new().with_config(config).with_src(source).generate();
    for item in parse(config.clone())?.items {
        let name = item.deref().name();
        config.export.rename.insert(name.to_owned(), c_name(name));
    }
    let mut bindings = parse(config)?;
    contract::document(&mut bindings);
    bindings.write_to_file(target);
    Ok(())
}

/// `FooBar` as `tl_foo_bar`.
pub fn c_name(name: &str) -> String {
    format!("tl_{}", name.to_snake_case())
}
