//! From text to tokens: added tokens, the normalizer, the pre-tokenizer and the model.
//!
//! ```text
//! finder                                     resolver               sink
//! added tokens ▶ normalize ▶ split ─words─▶ cache ─miss─▶ model ─▶ ids, or ids with offsets
//! ```

mod atoms;
mod cut;
mod explain;
mod finder;
mod flat;
mod gather;
mod lookup;
mod offsets;
mod partial;
mod plan;
mod resolver;
pub(crate) mod result;
mod scratch;
mod sink;
mod slice;
#[cfg(test)]
pub(crate) mod tests;
mod tokens;
mod words;

use std::sync::Arc;

use cut::Cutter;
pub use explain::Stage;
pub use finder::SplitScratch;
use finder::{Job, Route, WordFinder};
use lookup::Lookup;
use plan::Plan;
use scratch::{Borrowed, Scratch, Shelves};
use sink::Located;
pub use tokens::{Flat, FlatOptions, Tokens};
pub use words::{Found, WordSplitter};

use crate::Result;
use crate::cache::Cache;
use crate::spec::{Changes, Spec};
pub use crate::stages::added::Specials;
use crate::stages::model::{Spelling, WordModel};
use crate::stages::split::Splitter;
use crate::tables::Tables;
pub use crate::text::OffsetUnit;

/// A long text is encoded in parts of about this size, which keeps its copies small and warm.
const PART_BYTES: usize = 64 << 10;
/// Up to so many bytes or tokens, a text fits the [headroom](crate::machine::allocation) without asking.
const LONG_TEXT: usize = 2 * PART_BYTES;

/// A model and its caches, which outlast edits to the other stages.
struct CachedModel {
    model: WordModel,
    words: Cache,
    /// Only if the model takes words apart.
    atoms: Option<Cache>,
    shelves: Shelves,
    spare: gather::Spare,
}

impl CachedModel {
    fn new(model: WordModel) -> Result<Self> {
        let atoms = model.atom_model().map(|_| Cache::new()).transpose()?;
        let (shelves, spare) = Default::default();
        Ok(Self { model, words: Cache::new()?, atoms, shelves, spare })
    }
}

/// The compiled stages from text to tokens.
pub struct Encoder {
    finder: WordFinder,
    cached: Arc<CachedModel>,
}

/// The encoder from before some edits, whose parts are kept if they still apply.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub(crate) encoder: &'a Encoder,
    pub(crate) changes: Changes,
}

impl Encoder {
    /// Compiles `spec`.
    pub fn compile(spec: &Spec, earlier: Option<Earlier>) -> Result<Self> {
        Self::with_tables(spec, earlier, &mut Tables::Built)
    }

    /// The same, where a new model has its `tables` from a file or for one.
    pub(crate) fn with_tables(
        spec: &Spec,
        earlier: Option<Earlier>,
        tables: &mut Tables,
    ) -> Result<Self> {
        if let Some(Earlier { encoder, changes }) = earlier
            && !(changes.normalizer || changes.pre_tokenizer || changes.model)
        {
            let (route, cached) = (encoder.finder.route.clone(), Arc::clone(&encoder.cached));
            return Self::on_route(spec, route, cached, earlier);
        }
        let plan = Plan::new(spec)?.filter(|plan| plan.suits(&spec.model));
        Self::with_plan(spec, plan, earlier, tables)
    }

    fn with_plan(
        spec: &Spec,
        mut plan: Option<Plan>,
        earlier: Option<Earlier>,
        tables: &mut Tables,
    ) -> Result<Self> {
        let spelling = plan.as_ref().map_or(Spelling::Plain, |plan| plan.spelling);
        let previous = earlier.map(|earlier| &earlier.encoder.cached);
        let cached = match previous {
            Some(cached) if cached.model.is_compiled_from(&spec.model, spelling) => {
                Arc::clone(cached)
            }
            _ => {
                let earlier = previous.map(|it| &it.model);
                let model = WordModel::with_spelling(&spec.model, spelling, earlier, tables)?;
                Arc::new(CachedModel::new(model)?)
            }
        };
        if let Some(Plan { splitter: splitter @ Splitter::Whole, .. }) = &mut plan
            && let Some(junctions) = cached.model.junctions()
        {
            *splitter = Splitter::Unjoinable(junctions);
        }
        Self::on_route(spec, Route::new(spec, plan)?, cached, earlier)
    }

    fn on_route(
        spec: &Spec,
        route: Route,
        cached: Arc<CachedModel>,
        earlier: Option<Earlier>,
    ) -> Result<Self> {
        let earlier = earlier.map(|earlier| (&earlier.encoder.finder, earlier.changes));
        let mut finder = WordFinder::on_route(spec, route, earlier)?;
        finder.needs_context = cached.model.needs_context();
        Ok(Self { finder, cached })
    }

    /// Something to encode with. It holds working memory to itself until it is dropped.
    #[inline]
    pub fn worker(&self) -> Worker<'_> {
        Worker { finder: &self.finder, cached: &self.cached, scratch: self.cached.shelves.borrow() }
    }

    /// Each stage of the `spec` that it was compiled from, and which way that runs.
    pub fn explain(&self, spec: &Spec) -> Vec<Stage> {
        explain::stages(spec, self.finder.route.plan(), &self.cached.model)
    }

    /// Places in `text`, in order, where it can be cut. So can any longer text that holds it.
    pub fn cuts(&self, text: &str) -> Vec<usize> {
        Cutter(&self.finder).all(text)
    }
}

/// An encoder with working memory, for one thread.
pub struct Worker<'a> {
    finder: &'a WordFinder,
    cached: &'a CachedModel,
    scratch: Borrowed<'a>,
}

impl Worker<'_> {
    /// Appends the ids of `text`.
    pub fn ids(&mut self, text: &str, specials: Specials, out: &mut Vec<u32>) -> Result<()> {
        let size = if let Specials::AsTextIn(_) = specials { text.len() } else { PART_BYTES };
        Cutter(self.finder).parts(text, size).try_for_each(|part| {
            self.part_ids(Job { continues: part.start > 0, input: &text[part], specials }, out)
        })
    }

    /// Appends the tokens of `text`. Its offsets and word ids start from zero.
    pub fn tokens(
        &mut self,
        text: &str,
        specials: Specials,
        unit: OffsetUnit,
        out: &mut Tokens,
    ) -> Result<()> {
        self.joined_tokens::<true>(Job { input: text, specials, continues: false }, &[], unit, out)
    }

    fn part_ids(&mut self, job: Job, sink: &mut Vec<u32>) -> Result<()> {
        self.joined_ids(job, &[], sink)
    }

    fn joined_ids(&mut self, job: Job, seams: &[usize], sink: &mut Vec<u32>) -> Result<()> {
        let Scratch { split, lookup, .. } = &mut *self.scratch;
        self.finder.run_joined(job, seams, split, &mut Lookup::new(self.cached, lookup, sink))
    }

    fn joined_tokens<const FULL: bool>(
        &mut self,
        job: Job,
        seams: &[usize],
        unit: OffsetUnit,
        out: &mut Tokens,
    ) -> Result<()> {
        let Scratch { split, lookup, locator, .. } = &mut *self.scratch;
        locator.start(job.input, unit);
        let plan = self.finder.route.plan();
        let sink = &mut Located::<FULL>::new(out, &self.cached.model, plan, locator);
        self.finder.run_joined(job, seams, split, &mut Lookup::new(self.cached, lookup, sink))
    }
}
