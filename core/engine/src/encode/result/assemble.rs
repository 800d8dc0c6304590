//! Putting truncated sequences into a post-processor's layout.

use std::mem::take;
use std::sync::Arc;

use super::Encoding;
use crate::Result;
use crate::spec::{Padding, PostProcessor, Spec};
use crate::stages::post::{Body, Group, Item, Kept, Layout};

/// Applies a post-processor by itself, with no truncation or padding.
pub fn post_process(
    processor: &PostProcessor,
    first: Encoding,
    second: Option<Encoding>,
    add_special_tokens: bool,
) -> Result<Encoding> {
    let layout = Layout::compile(Some(processor), None, second.is_some(), add_special_tokens)?;
    let bodies = [first, second.unwrap_or_default()];
    let kept = Kept::new(bodies.each_ref().map(Encoding::len), &layout, None)?;
    Ok(assemble(&Arc::new(layout), bodies, kept))
}

/// Truncates the sequences and lays them out. The second one is empty unless the layout is for a pair.
pub(crate) fn assemble(layout: &Arc<Layout>, mut bodies: [Encoding; 2], kept: Kept) -> Encoding {
    let spec = layout.spec.as_ref();
    let is_truncated = |slot: usize| kept.ranges[slot].len() < bodies[slot].len();
    let overflows = |body: &Encoding| !body.overflowing.is_empty() || body.pending.is_some();
    if !(is_truncated(0)
        || is_truncated(1)
        || bodies.iter().any(overflows)
        || layout.repeats_a_sequence)
    {
        let mut encoding = lay_out(&layout.groups, spec, |slot| take(&mut bodies[slot]));
        encoding.shrink();
        return encoding;
    }
    let mut encoding =
        lay_out(&layout.groups, spec, |slot| bodies[slot].slice(kept.ranges[slot].clone()));
    let layout = Arc::clone(layout);
    encoding.pending = Some(Box::new(Pending { layout, bodies, kept, paddings: Vec::new() }));
    encoding
}

fn lay_out(
    groups: &[Group],
    spec: Option<&Arc<Spec>>,
    mut sequence: impl FnMut(usize) -> Encoding,
) -> Encoding {
    let mut encoding = Encoding::spelled_by(spec);
    for group in groups {
        let start = encoding.len();
        for item in &group.items {
            match item {
                Item::Token(id, role) => encoding.push(*id, 1, role.clone()),
                Item::Body(body) => {
                    let mut tokens = sequence(body.slot);
                    if !group.sequences.is_empty() {
                        tokens.clear_sequences();
                    }
                    restyle(&mut tokens, body);
                    encoding.append(tokens);
                }
            }
        }
        // Every item is one token, except the group's one sequence.
        let (body, end) = (group.body_index(), encoding.len());
        let place = |item: usize| match body {
            Some(body) if item > body => end - (group.items.len() - item),
            _ => start + item,
        };
        for (id, items) in &group.sequences {
            encoding.set_sequence(*id, place(items.start)..place(items.end));
        }
    }
    encoding
}

fn restyle(tokens: &mut Encoding, body: &Body) {
    for role in tokens.roles_mut() {
        role.type_id = body.type_id.unwrap_or(role.type_id);
        role.special &= !body.resets_masks;
        role.attended |= body.resets_masks;
    }
    for trim in &body.trims {
        for (index, (token, offsets)) in tokens.offsets_mut().enumerate() {
            trim.apply(index, token, offsets);
        }
    }
}

/// What the overflow windows of an encoding are built from, if anyone asks for them.
#[derive(Clone, Debug)]
pub(super) struct Pending {
    layout: Arc<Layout>,
    bodies: [Encoding; 2],
    kept: Kept,
    paddings: Vec<(usize, Padding)>,
}

impl Pending {
    /// The number of tokens before truncation.
    pub(super) fn len(&self) -> usize {
        self.bodies.iter().map(Encoding::len).sum()
    }

    /// Notes that the windows are to be padded.
    pub(super) fn pad(&mut self, length: usize, padding: &Padding) {
        if self.paddings.last().is_none_or(|(reached, _)| *reached < length) {
            self.paddings.push((length, padding.clone()));
        }
    }

    /// Gives each group of the layout its own windows, which merging then combines.
    pub(super) fn windows(&self) -> Result<Vec<Encoding>> {
        let Self { layout, kept, paddings, .. } = self;
        self.bodies.iter().try_for_each(Encoding::check_room_to_copy)?;
        let mut bodies = self.bodies.clone();
        for (body, range) in bodies.iter_mut().zip(&kept.ranges) {
            body.truncate(range.len(), kept.stride, kept.direction)?;
            body.settle()?;
        }
        let windows = bodies.each_mut().map(|body| take(&mut body.overflowing));
        let alone = |group: &Group, tokens: &Encoding| {
            lay_out(std::slice::from_ref(group), layout.spec.as_ref(), |_| tokens.clone())
        };
        let groups =
            layout.groups.iter().zip(&layout.window_groups).map(|(group, window_group)| {
                let slot = group.body().map(|body| body.slot);
                let mut encoding = alone(group, &bodies[slot.unwrap_or(0)]);
                let windows = slot.into_iter().flat_map(|slot| &windows[slot]);
                encoding.overflowing = windows.map(|window| alone(window_group, window)).collect();
                encoding
            });
        let mut whole = Encoding::merge(groups, false)?;
        paddings.iter().try_for_each(|(length, padding)| whole.pad(*length, padding))?;
        Ok(whole.overflowing)
    }
}
