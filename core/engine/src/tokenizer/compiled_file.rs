//! Saving and loading the [compiled form](crate::files::compiled).

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::{Settings, Tokenizer};
use crate::Result;
use crate::encode::Encoder;
use crate::files::compiled::{self, Contents};
use crate::files::write_atomic;
use crate::tables::{Image, Tables};

impl Tokenizer {
    /// Writes the compiled form, which [`from_file`](Self::from_file) loads in a moment. `config`
    /// is any text to keep with it. If that fails, an old file stays as it was.
    pub fn save_compiled(&self, path: impl AsRef<Path>, config: &str) -> Result<()> {
        let file = self.to_compiled(config)?;
        write_atomic(path.as_ref(), |out| out.write_all(&file))
    }

    /// The bytes of that file.
    pub fn to_compiled(&self, config: &str) -> Result<Vec<u8>> {
        let (spec, settings) = (self.spec().clone(), self.settings.clone());
        let settings = Settings { from_file: Default::default(), ..settings };
        let mut out = compiled::begin();
        Contents { spec, settings, config: config.to_owned() }.write(&mut out);
        // The tables are made from the file's own contents, as they will be when it is loaded.
        let contents = compiled::arrays(Image::of_bytes(&out.0)?);
        let (loaded, mut tables) = Contents::<Settings>::read(contents, |_| Tables::recorded(out))?;
        Encoder::with_tables(&loaded.spec, None, &mut tables)?;
        let Tables::Recorded { mut out, .. } = tables else {
            unreachable!("recording never stops")
        };
        compiled::seal(&mut out.0);
        compiled::check(&out.0).map(|()| out.0)
    }

    /// The tokenizer in a compiled file, and its config.
    pub(super) fn from_image(image: Image) -> Result<(Self, String)> {
        compiled::check(&image)?;
        let (Contents { spec, settings, config }, mut tables) =
            Contents::<Settings>::read(compiled::arrays(image), Tables::stored)?;
        let mut tokenizer = Self::new(spec, Vec::new());
        tokenizer.settings = Settings { from_file: tokenizer.settings.from_file, ..settings };
        tokenizer.compiled = Arc::new(OnceLock::from(tokenizer.compile(&mut tables).ok()));
        Ok((tokenizer, config))
    }
}
