//! A tokenizer that threads share. One may edit it while others encode, and encoding takes no lock.

use std::sync::{Arc, PoisonError, RwLock};

use arc_swap::ArcSwapOption;
use tokenloom_engine::{self as engine, Pipeline};

use crate::{Result, fork};

/// A tokenizer.
#[derive(uniffi::Object)]
pub struct Tokenizer {
    editable: RwLock<engine::Tokenizer>,
    /// The pipeline of `editable`, or none since the last edit. Written only under its lock.
    compiled: ArcSwapOption<Pipeline>,
}

impl Tokenizer {
    pub(crate) fn wrap(tokenizer: engine::Tokenizer) -> Arc<Self> {
        Arc::new(Self { editable: RwLock::new(tokenizer), compiled: ArcSwapOption::empty() })
    }

    /// Looks at the tokenizer while edits wait. `look` must not use any other `Tokenizer`.
    pub(crate) fn read<T>(&self, look: impl FnOnce(&engine::Tokenizer) -> T) -> T {
        let _fork = fork::postpone();
        look(&self.editable.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Changes the tokenizer for later calls. Those under way keep their pipeline.
    pub(crate) fn edit<T>(
        &self,
        change: impl FnOnce(&mut engine::Tokenizer) -> engine::Result<T>,
    ) -> Result<T> {
        let _fork = fork::postpone();
        let mut editable = self.editable.write().unwrap_or_else(PoisonError::into_inner);
        self.compiled.store(None);
        Ok(change(&mut editable)?)
    }

    /// Runs `call` with the current pipeline, which is compiled first if need be.
    #[inline]
    pub(crate) fn with_pipeline<T>(
        &self,
        call: impl FnOnce(&Arc<Pipeline>) -> Result<T>,
    ) -> Result<T> {
        let (current, fresh) = (self.compiled.load(), &mut None);
        call(match &*current {
            Some(pipeline) => pipeline,
            None => fresh.insert(self.compile()?),
        })
    }

    #[cold]
    fn compile(&self) -> Result<Arc<Pipeline>> {
        self.read(|editable| {
            let pipeline = editable.pipeline()?;
            self.compiled.store(Some(Arc::clone(&pipeline)));
            Ok(pipeline)
        })
    }
}
