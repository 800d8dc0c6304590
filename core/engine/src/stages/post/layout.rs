//! A post-processor, run once on placeholders for the sequences.
//!
//! In the reference each processor maps a list of encodings to another, and the last list is merged.
//! Here a [`Group`] stands for each encoding in the list, so that any `Sequence` of processors comes
//! down to a flat row of special tokens and sequences.
//!
//! ```text
//! BertProcessing, pair:   [CLS] A [SEP] │ B:1 [SEP]:1
//! "<s> $A </s>":          <s> │ A │ </s>
//! ```

use std::ops::Range;
use std::sync::Arc;

use super::trim::Trim;
use crate::limits::{self, MAX_LAYOUT_ITEMS, MAX_LAYOUT_SEQUENCES};
use crate::spec::{ByteLevel, PostProcessor, Slot, Spec, Template, TemplateItem};
use crate::{Error, Result};

/// Where everything goes, for one or two sequences, with or without special tokens.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) groups: Vec<Group>,
    /// The same groups as overflow windows get them. The reference leaves some steps out for these.
    pub(crate) window_groups: Vec<Group>,
    /// The room that truncation keeps for special tokens.
    pub(crate) reserved: usize,
    pub(crate) is_pair: bool,
    pub(crate) repeats_a_sequence: bool,
    /// The spec that spells the special tokens.
    pub(crate) spec: Option<Arc<Spec>>,
    /// The same layout, if it is just one sequence between fixed ids.
    pub(crate) frame: Option<Frame>,
}

/// Fixed ids around one sequence.
#[derive(Debug)]
pub(crate) struct Frame {
    pub(crate) before: Vec<u32>,
    pub(crate) after: Vec<u32>,
    pub(crate) trims_offsets: bool,
}

/// Special tokens, and at most one sequence.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub(crate) items: Vec<Item>,
    /// The items that each sequence id is given to. A later entry overrides an earlier one.
    pub(crate) sequences: Vec<(u32, Range<usize>)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Token(u32, Role),
    Body(Body),
}

/// One of the input's sequences, and what is done to it.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub(crate) slot: usize,
    /// Replaces the type ids that it came with.
    pub(crate) type_id: Option<u32>,
    pub(crate) resets_masks: bool,
    pub(crate) trims: Vec<Trim>,
}

/// What a run of tokens has in common.
#[derive(Clone, Debug)]
pub(crate) struct Role {
    pub(crate) type_id: u32,
    pub(crate) special: bool,
    pub(crate) attended: bool,
    /// The text of each token, where it is not the spec's.
    pub(crate) spelling: Option<Box<str>>,
}

impl Role {
    pub(crate) fn text(type_id: u32, spelling: Option<Box<str>>) -> Self {
        Self { type_id, special: false, attended: true, spelling }
    }

    /// A token that a template or padding adds.
    pub(crate) fn added(spec: Option<&Spec>, id: u32, token: &str, type_id: u32) -> Self {
        let spelling = (spec.and_then(|spec| spec.token(id)) != Some(token)).then(|| token.into());
        Self { type_id, special: true, attended: true, spelling }
    }
}

impl Layout {
    pub(crate) fn compile(
        processor: Option<&PostProcessor>,
        spec: Option<&Arc<Spec>>,
        is_pair: bool,
        add_special_tokens: bool,
    ) -> Result<Self> {
        let [groups, window_groups] = [false, true].map(|for_windows| {
            let spec = spec.map(Arc::as_ref);
            Tracer { spec, add_special_tokens, for_windows }.run(processor, is_pair)
        });
        let (groups, window_groups) = (groups?, window_groups?);
        let uses = |slot| groups.iter().filter_map(Group::body).filter(|b| b.slot == slot).count();
        let what = "the post-processor's number of sequences";
        limits::check(what, uses(0) + uses(1), MAX_LAYOUT_SEQUENCES, "repeat them less often")?;
        let adding = processor.filter(|_| add_special_tokens);
        Ok(Self {
            reserved: adding.map_or(0, |processor| processor.num_special_tokens(is_pair)),
            repeats_a_sequence: uses(0) > 1 || uses(1) > 1,
            frame: (!is_pair && uses(0) == 1).then(|| Frame::around_body(&groups)),
            spec: spec.cloned(),
            is_pair,
            groups,
            window_groups,
        })
    }

    /// The ids in order, in stretches that have one type id.
    pub(crate) fn spans<'a>(
        &'a self,
        ids: [&'a [u32]; 2],
    ) -> impl Iterator<Item = (&'a [u32], u32)> {
        self.groups.iter().flat_map(|group| &group.items).map(move |item| match item {
            Item::Token(id, role) => (std::slice::from_ref(id), role.type_id),
            Item::Body(body) => (ids[body.slot], body.type_id.unwrap_or(body.slot as u32)),
        })
    }
}

impl Frame {
    fn around_body(groups: &[Group]) -> Self {
        let mut frame = Self { before: Vec::new(), after: Vec::new(), trims_offsets: false };
        for item in groups.iter().flat_map(|group| &group.items) {
            match item {
                Item::Token(id, _) => frame.after.push(*id),
                Item::Body(body) => {
                    std::mem::swap(&mut frame.before, &mut frame.after);
                    frame.trims_offsets = !body.trims.is_empty();
                }
            }
        }
        frame
    }
}

impl Group {
    pub(crate) fn body_index(&self) -> Option<usize> {
        self.items.iter().position(|item| matches!(item, Item::Body(_)))
    }

    pub(crate) fn body(&self) -> Option<&Body> {
        self.items
            .iter()
            .find_map(|item| if let Item::Body(body) = item { Some(body) } else { None })
    }

    fn set_sequence_id(&mut self, id: usize) {
        self.sequences.retain(|(known, _)| *known != id as u32);
        self.sequences.push((id as u32, 0..self.items.len()));
    }

    fn set_type_id(&mut self, type_id: u32) {
        for item in &mut self.items {
            match item {
                Item::Token(_, role) => role.type_id = type_id,
                Item::Body(body) => body.type_id = Some(type_id),
            }
        }
    }

    fn trim(&mut self, add_prefix_space: bool) {
        for (index, item) in self.items.iter_mut().enumerate() {
            if let Item::Body(body) = item {
                body.trims.push(Trim { add_prefix_space, comes_first: index == 0 });
            }
        }
    }

    /// Puts tokens around the group at `index`. All that it held now counts as its sequence.
    fn wrap(&mut self, index: usize, before: Option<Item>, after: Item) {
        for item in &mut self.items {
            match item {
                Item::Token(_, role) => role.special = false,
                Item::Body(body) => body.resets_masks = true,
            }
        }
        let start = usize::from(before.is_some());
        self.sequences = vec![(index.min(1) as u32, start..start + self.items.len())];
        self.items.splice(0..0, before);
        self.items.push(after);
    }
}

/// Fails if `groups` and `more` items would be too many.
fn check_room(groups: &[Group], more: usize) -> Result<()> {
    let items = groups.iter().map(|group| group.items.len().max(1)).sum::<usize>() + more;
    limits::check("the post-processor's number of items", items, MAX_LAYOUT_ITEMS, "use fewer")
}

/// Follows the processors' steps on groups.
struct Tracer<'a> {
    spec: Option<&'a Spec>,
    add_special_tokens: bool,
    for_windows: bool,
}

impl Tracer<'_> {
    fn run(&self, processor: Option<&PostProcessor>, is_pair: bool) -> Result<Vec<Group>> {
        let input = |slot: usize| {
            let type_id = (processor.is_some() && !self.for_windows).then_some(slot as u32);
            let body = Body { slot, type_id, resets_masks: false, trims: Vec::new() };
            let mut group = Group { items: vec![Item::Body(body)], sequences: Vec::new() };
            if processor.is_some() || is_pair && !self.for_windows {
                group.set_sequence_id(slot);
            }
            group
        };
        let groups = (0..=usize::from(is_pair)).map(input).collect();
        processor.into_iter().try_fold(groups, |groups, processor| self.step(groups, processor))
    }

    fn step(&self, mut groups: Vec<Group>, processor: &PostProcessor) -> Result<Vec<Group>> {
        let token = |(text, id): &(String, u32), type_id| self.token(*id, text, type_id);
        match processor {
            PostProcessor::Sequence { processors } => {
                return processors.iter().try_fold(groups, |groups, step| self.step(groups, step));
            }
            PostProcessor::Template(template) => return self.template(template, groups),
            PostProcessor::Bert { .. } if !self.add_special_tokens => {}
            PostProcessor::Bert { sep, cls } => {
                for (index, group) in groups.iter_mut().enumerate() {
                    let before = (index == 0).then(|| token(cls, 0));
                    group.wrap(index, before, token(sep, u32::from(index > 0)));
                }
            }
            PostProcessor::Roberta { sep, cls, trim_offsets, add_prefix_space } => {
                for (index, group) in groups.iter_mut().enumerate() {
                    if *trim_offsets {
                        group.trim(*add_prefix_space);
                    }
                    if self.add_special_tokens || !self.for_windows {
                        group.set_type_id(0);
                    }
                    if self.add_special_tokens {
                        let before = token(if index == 0 { cls } else { sep }, 0);
                        group.wrap(index, Some(before), token(sep, 0));
                    }
                }
            }
            PostProcessor::ByteLevel(ByteLevel { add_prefix_space, trim_offsets, .. }) => {
                for (index, group) in groups.iter_mut().enumerate() {
                    if *trim_offsets {
                        group.trim(*add_prefix_space);
                    }
                    if !self.for_windows {
                        group.set_sequence_id(index);
                    }
                }
            }
        }
        check_room(&groups, 0).map(|()| groups)
    }

    fn template(&self, template: &Template, mut inputs: Vec<Group>) -> Result<Vec<Group>> {
        let fault = |fault: &str| Error::Format(format!("post_processor: {fault}"));
        if !matches!(inputs.len(), 1 | 2) {
            return Err(fault("a template cannot follow one that adds tokens; join the two"));
        }
        let mut groups = Vec::new();
        for item in template.items(inputs.len() == 2) {
            match item {
                TemplateItem::Sequence { id, type_id } => {
                    let index = usize::from(*id == Slot::B);
                    let no_second = || fault("the template for a single sequence names $B");
                    let group = inputs.get_mut(index).ok_or_else(no_second)?;
                    if !self.for_windows {
                        group.set_type_id(*type_id);
                        group.set_sequence_id(index);
                    }
                    check_room(&groups, group.items.len())?;
                    groups.push(group.clone());
                }
                TemplateItem::SpecialToken { id: name, type_id } if self.add_special_tokens => {
                    let special = template.special(name)?;
                    check_room(&groups, special.ids.len())?;
                    let texts = special.tokens.iter().chain(std::iter::repeat(name));
                    let tokens = special.ids.iter().zip(texts);
                    let items = tokens.map(|(&id, text)| self.token(id, text, *type_id)).collect();
                    groups.push(Group { items, sequences: Vec::new() });
                }
                TemplateItem::SpecialToken { .. } => {}
            }
        }
        Ok(groups)
    }

    fn token(&self, id: u32, text: &str, type_id: u32) -> Item {
        Item::Token(id, Role::added(self.spec, id, text, type_id))
    }
}
