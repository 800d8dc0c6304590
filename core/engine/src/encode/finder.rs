//! Everything ahead of the model: text goes in, and words and added tokens come out.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::Plan;
use super::{LONG_TEXT, Specials};
use crate::machine::allocation;
use crate::spec::{Changes, Spec};
use crate::stages::added::{Matcher, Rule, Search};
use crate::stages::compat::{self, Fragment, General};
use crate::stages::model::Spelling;
use crate::stages::normalize::{Draft, Mark, gaps, origin};
use crate::stages::split::Words;
use crate::{Result, limits};

/// How normalizing and splitting are done. They always go the same way.
#[derive(Clone)]
pub enum Route {
    Fast(Arc<Plan>),
    General(Arc<General>),
}

impl Route {
    /// The general one if there is no `plan`.
    pub fn new(spec: &Spec, plan: Option<Plan>) -> Result<Self> {
        Ok(match plan {
            Some(plan) => Self::Fast(plan.into()),
            None => Self::General(General::new(spec)?.into()),
        })
    }

    #[inline]
    pub fn plan(&self) -> Option<&Plan> {
        if let Self::Fast(plan) = self { Some(plan) } else { None }
    }

    /// Whether a marker in normalized text has become a space.
    fn spaces_are_markers(&self) -> bool {
        self.plan().is_some_and(|plan| plan.spaces_are_markers)
    }

    /// The matcher for those of the added tokens that match `normalized` text, or for the others.
    fn matcher(&self, spec: &Spec, normalized: bool) -> Result<Option<Arc<Matcher>>> {
        let (mut tokens, mut draft) = (Vec::new(), Draft::default());
        for (id, token, is_special) in spec.added_tokens.entries() {
            let content = &token.content;
            let pattern: Cow<[u8]> = match self {
                _ if token.normalized != normalized => continue,
                _ if !normalized => content.as_bytes().into(),
                Self::General(general) => general.normalize_token(content)?.into_bytes().into(),
                Self::Fast(plan) => {
                    draft.start_token();
                    draft.apply(content, &plan.steps, 0..plan.normalizing)?;
                    draft.text(content).to_vec().into()
                }
            };
            tokens.push((Rule::new(id, token, is_special), pattern));
        }
        Ok(Matcher::new(tokens, normalized && self.spaces_are_markers())?.map(Arc::new))
    }

    /// About the memory that it takes for each byte of a text.
    fn bytes_per_byte(&self, tracks: bool) -> usize {
        match self {
            // Each step makes a copy, in a buffer that may have doubled.
            Self::Fast(plan) => plan.steps.len().min(4) * if tracks { 6 } else { 2 },
            Self::General(_) => compat::BYTES_PER_BYTE,
        }
    }
}

/// Finds the added tokens and the words of a text.
pub struct WordFinder {
    pub route: Route,
    pub raw: Option<Arc<Matcher>>,
    pub normalized: Option<Arc<Matcher>>,
    /// Whether the model's tokens may depend on any of the text before them.
    pub needs_context: bool,
    /// Tells this finder's scratch from another's.
    serial: u64,
}

/// Space that splitting reuses from text to text.
#[derive(Default)]
pub struct SplitScratch {
    owner: u64,
    draft: Draft,
    spare_marks: Vec<Mark>,
    words: Words,
    breaks: Vec<u32>,
}

impl SplitScratch {
    /// The memory that the longest text so far has left it with.
    pub(super) fn bytes(&self) -> usize {
        self.draft.bytes()
    }
}

/// One text, and how to treat it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub input: &'a str,
    pub specials: Specials<'a>,
    /// Whether the input starts at a [cut](super::cut) of a longer text.
    pub continues: bool,
}

/// Some of a text's words, from the fast route.
pub struct Batch<'a> {
    pub plan: &'a Plan,
    pub input: &'a str,
    pub draft: &'a Draft,
    /// The normalized text, which the words are spans of.
    pub text: &'a [u8],
    pub words: &'a [[u32; 2]],
    /// The added tokens among them, and how many of the words come before each.
    pub marks: &'a [Mark],
    pub breaks: &'a [u32],
}

impl Batch<'_> {
    /// The text that an added token matched, and how that is spelled.
    pub fn matched(&self, mark: &Mark) -> (&[u8], Spelling) {
        let [start, end] = mark.found.map(|at| at as usize);
        let has_markers = mark.normalized && self.plan.spaces_are_markers;
        let spelling = if has_markers { self.plan.spelling } else { Spelling::Plain };
        (&self.draft.text_at(self.input, mark.depth)[start..end], spelling)
    }
}

/// What takes the words.
pub trait Consumer {
    /// Whether it needs to know where in the input each word came from.
    const TRACKS: bool;

    fn batch(&mut self, batch: &Batch) -> Result<()>;

    /// A word, or an added token with its id, from the general route.
    fn fragment(&mut self, fragment: &Fragment, added: Option<u32>) -> Result<()>;
}

impl WordFinder {
    /// Takes the general route if there is no `plan`.
    pub fn new(spec: &Spec, plan: Option<Plan>) -> Result<Self> {
        Self::on_route(spec, Route::new(spec, plan)?, None)
    }

    /// Keeps those matchers of an `earlier` finder that the changes since then leave right.
    pub(super) fn on_route(
        spec: &Spec,
        route: Route,
        earlier: Option<(&Self, Changes)>,
    ) -> Result<Self> {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let earlier = earlier.filter(|(_, changes)| !changes.added_tokens);
        let raw =
            earlier.map_or_else(|| route.matcher(spec, false), |(it, _)| Ok(it.raw.clone()))?;
        let normalizes_alike = |(it, changes): &(&Self, Changes)| {
            !changes.normalizer && it.route.spaces_are_markers() == route.spaces_are_markers()
        };
        let normalized = match earlier.filter(normalizes_alike) {
            Some((earlier, _)) => earlier.normalized.clone(),
            None => route.matcher(spec, true)?,
        };
        let serial = SERIALS.fetch_add(1, Relaxed);
        Ok(Self { route, raw, normalized, needs_context: false, serial })
    }

    /// How the words that come out are to be spelled.
    pub fn spelling(&self) -> Spelling {
        match &self.route {
            Route::Fast(plan) => plan.spelling,
            Route::General(_) => Spelling::Plain,
        }
    }

    /// Gives `consumer` the words and added tokens of a text, in order.
    pub fn run<C: Consumer>(
        &self,
        job: Job,
        scratch: &mut SplitScratch,
        consumer: &mut C,
    ) -> Result<()> {
        self.run_joined(job, &[], scratch, consumer)
    }

    /// Whether it takes several texts at once.
    pub fn takes_seams(&self) -> bool {
        matches!(self.route, Route::Fast(_))
    }

    /// The same for several texts end to end, which meet at `seams`. Each seam comes out as a mark.
    pub fn run_joined<C: Consumer>(
        &self,
        job: Job,
        seams: &[usize],
        scratch: &mut SplitScratch,
        consumer: &mut C,
    ) -> Result<()> {
        let Job { input, specials, continues } = job;
        limits::check_text(input.len())?;
        if std::mem::replace(&mut scratch.owner, self.serial) != self.serial {
            scratch.draft = Draft::default();
        }
        let needs_origins = matches!(&self.route, Route::Fast(plan) if plan.needs_origins());
        let tracks = C::TRACKS || needs_origins || matches!(specials, Specials::AsTextIn(_));
        if input.len() > LONG_TEXT {
            allocation::check(input.len().saturating_mul(self.route.bytes_per_byte(tracks)))?;
        }
        let draft = &mut scratch.draft;
        draft.start(tracks, continues);
        let (text, mut start) = (input.as_bytes(), 0);
        for seam in seams.iter().copied().map(Some).chain([None]) {
            let span = start..seam.unwrap_or(text.len());
            start = span.end;
            if let Some(matcher) = &self.raw {
                let search = Search { text, span, depth: 0, specials, locate: &|span| span };
                matcher.find(search, &mut draft.marks)?;
            }
            draft.marks.extend(seam.map(Mark::seam));
        }
        match &self.route {
            Route::Fast(plan) => {
                draft.apply(input, &plan.steps, 0..plan.normalizing)?;
                self.find_normalized(job, draft, &mut scratch.spare_marks)?;
                draft.apply(input, &plan.steps, plan.normalizing..plan.steps.len())?;
                split(plan, input, scratch, consumer)
            }
            Route::General(general) => {
                let find = |fragment: &Fragment| {
                    let (text, mut marks) = (fragment.text().as_bytes(), Vec::new());
                    let locate = &|span| fragment.locate(span);
                    let search = Search { text, span: 0..text.len(), depth: 0, specials, locate };
                    if let Some(matcher) = &self.normalized {
                        matcher.find(search, &mut marks)?;
                    }
                    Ok(marks)
                };
                general
                    .run(input, &draft.marks, find, |fragment, id| consumer.fragment(fragment, id))
            }
        }
    }

    fn find_normalized(&self, job: Job, draft: &mut Draft, all: &mut Vec<Mark>) -> Result<()> {
        let Some(matcher) = &self.normalized else { return Ok(()) };
        let (text, layers) = (draft.text(job.input), draft.layers());
        let source = |at: usize| origin(layers, at as u32) as usize;
        let locate = &|span: Range<usize>| source(span.start)..source(span.end - 1) + 1;
        all.clear();
        for (span, mark) in gaps(&draft.marks, text.len()) {
            matcher.find(
                Search { text, span, depth: layers.len(), specials: job.specials, locate },
                all,
            )?;
            allocation::reserve(all, 1)?;
            all.extend(mark);
        }
        std::mem::swap(&mut draft.marks, all);
        Ok(())
    }
}

/// Splits the stretches between the draft's added tokens. Batches run across those tokens, since
/// some vocabularies make one of every newline.
fn split(
    plan: &Plan,
    input: &str,
    scratch: &mut SplitScratch,
    consumer: &mut impl Consumer,
) -> Result<()> {
    let SplitScratch { draft, words, breaks, .. } = scratch;
    let (text, mut marks) = (draft.text(input), &draft.marks[..]);
    // A text that failed midway may have left some.
    words.clear();
    breaks.clear();
    let mut flush = |words: &mut Words, breaks: &mut Vec<u32>| {
        let marks = marks.split_off(..breaks.len()).unwrap_or_default();
        consumer.batch(&Batch { plan, input, draft, text, words: words.spans(), marks, breaks })?;
        words.clear();
        breaks.clear();
        Ok(())
    };
    for (gap, mark) in gaps(&draft.marks, text.len()) {
        if !gap.is_empty() {
            plan.splitter.split(text, gap, words, |words| flush(words, breaks))?;
        }
        breaks.extend(mark.map(|_| words.spans().len() as u32));
    }
    flush(words, breaks)
}
