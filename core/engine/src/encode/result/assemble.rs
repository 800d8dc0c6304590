//! Putting truncated sequences into a post-processor's layout.

use std::mem::take;
use std::sync::Arc;

use super::Encoding;
use crate::Result;
use crate::spec::{Padding, PostProcessor, Spec};
use crate::stages::post::{Body, Cut, Item, Layout, Part};

/// Applies a post-processor by itself, with no truncation or padding.
pub fn post_process(
    processor: &PostProcessor,
    first: Encoding,
    second: Option<Encoding>,
    add_special_tokens: bool,
) -> Result<Encoding> {
    let layout = Layout::compile(Some(processor), None, second.is_some(), add_special_tokens)?;
    let bodies = [first, second.unwrap_or_default()];
    let cut = Cut::new(bodies.each_ref().map(Encoding::len), &layout, None)?;
    Ok(assemble(&Arc::new(layout), bodies, cut))
}

/// Cuts the sequences and lays them out. The second one is empty unless the layout is for a pair.
pub(crate) fn assemble(layout: &Arc<Layout>, mut bodies: [Encoding; 2], cut: Cut) -> Encoding {
    let spec = layout.spec.as_ref();
    let is_cut = |slot: usize| cut.kept[slot].len() < bodies[slot].len();
    let overflows = |body: &Encoding| !body.overflowing.is_empty() || body.pending.is_some();
    if !(is_cut(0) || is_cut(1) || bodies.iter().any(overflows) || layout.repeats_a_sequence) {
        let mut encoding = lay_out(&layout.parts, spec, |slot| take(&mut bodies[slot]));
        encoding.shrink();
        return encoding;
    }
    let mut encoding =
        lay_out(&layout.parts, spec, |slot| bodies[slot].slice(cut.kept[slot].clone()));
    let layout = Arc::clone(layout);
    encoding.pending = Some(Box::new(Pending { layout, bodies, cut, paddings: Vec::new() }));
    encoding
}

fn lay_out(
    parts: &[Part],
    spec: Option<&Arc<Spec>>,
    mut sequence: impl FnMut(usize) -> Encoding,
) -> Encoding {
    let mut encoding = Encoding::spelled_by(spec);
    for part in parts {
        let start = encoding.len();
        for item in &part.items {
            match item {
                Item::Token(id, role) => encoding.push(*id, 1, role.clone()),
                Item::Body(body) => {
                    let mut tokens = sequence(body.slot);
                    if !part.sequences.is_empty() {
                        tokens.clear_sequences();
                    }
                    restyle(&mut tokens, body);
                    encoding.append(tokens);
                }
            }
        }
        // Every item is one token, except the part's one sequence.
        let (body, end) = (part.body_index(), encoding.len());
        let place = |item: usize| match body {
            Some(body) if item > body => end - (part.items.len() - item),
            _ => start + item,
        };
        for (id, items) in &part.sequences {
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
    cut: Cut,
    paddings: Vec<(usize, Padding)>,
}

impl Pending {
    /// The number of tokens before the cut.
    pub(super) fn len(&self) -> usize {
        self.bodies.iter().map(Encoding::len).sum()
    }

    /// Notes that the windows are to be padded.
    pub(super) fn pad(&mut self, length: usize, padding: &Padding) {
        if self.paddings.last().is_none_or(|(reached, _)| *reached < length) {
            self.paddings.push((length, padding.clone()));
        }
    }

    /// Gives each part of the layout its own windows, which merging then combines.
    pub(super) fn windows(&self) -> Result<Vec<Encoding>> {
        let Self { layout, cut, paddings, .. } = self;
        self.bodies.iter().try_for_each(Encoding::check_room_to_copy)?;
        let mut bodies = self.bodies.clone();
        for (body, kept) in bodies.iter_mut().zip(&cut.kept) {
            body.truncate(kept.len(), cut.stride, cut.direction)?;
            body.settle()?;
        }
        let windows = bodies.each_mut().map(|body| take(&mut body.overflowing));
        let alone = |part: &Part, tokens: &Encoding| {
            lay_out(std::slice::from_ref(part), layout.spec.as_ref(), |_| tokens.clone())
        };
        let parts = layout.parts.iter().zip(&layout.window_parts).map(|(part, window_part)| {
            let slot = part.body().map(|body| body.slot);
            let mut encoding = alone(part, &bodies[slot.unwrap_or(0)]);
            let windows = slot.into_iter().flat_map(|slot| &windows[slot]);
            encoding.overflowing = windows.map(|window| alone(window_part, window)).collect();
            encoding
        });
        let mut whole = Encoding::merge(parts, false)?;
        paddings.iter().try_for_each(|(length, padding)| whole.pad(*length, padding))?;
        Ok(whole.overflowing)
    }
}
