//! Which nodes of one program stand for a node of another.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::trace::Trace;
use crate::ir::{Arena, ExprId, IdMap};
use crate::pipeline::Stage;

#[derive(Default)]
pub struct Counterparts {
    /// The node that should have the same value.
    pub equal: Option<ExprId>,
    /// All that were made from it, which may hold its value in another form.
    pub related: Vec<ExprId>,
}

/// For the nodes of the stage before `stage`, through what the pass recorded.
pub fn by_provenance(arena: &Arena, stage: &Stage, before: &Trace, after: &Trace) -> IdMap<Counterparts> {
    let mut pairs: IdMap<Counterparts> = IdMap::default();
    let mut successors = IdMap::default();
    for &old in &before.order {
        let next = |id| stage.successors.get(&id).copied();
        pairs.entry(old).or_default().equal = follow(old, &next, after, &mut successors);
    }
    let mut ancestors = IdMap::default();
    for &new in &after.order {
        let next = |id| arena.origin(id).step.as_ref()?.from.first().copied();
        if let Some(old) = follow(new, &next, before, &mut ancestors).filter(|&old| old != new) {
            pairs.entry(old).or_default().related.push(new);
        }
    }
    pairs
}

/// The first node on the path from `start` that `trace` has a value for.
fn follow(
    start: ExprId,
    next: &dyn Fn(ExprId) -> Option<ExprId>,
    trace: &Trace,
    known: &mut IdMap<Option<ExprId>>,
) -> Option<ExprId> {
    let (mut path, mut current) = (Vec::new(), Some(start));
    while let Some(id) = current.filter(|id| !trace.values.contains_key(id)) {
        if let Some(&found) = known.get(&id) {
            current = found;
            break;
        }
        // Marking it at once also ends a cycle.
        known.insert(id, None);
        path.push(id);
        current = next(id);
    }
    known.extend(path.into_iter().map(|id| (id, current)));
    current
}

/// For two unrelated programs: calls of the same kind and shape, in order. `qnn.conv2d` is of the kind of `nn.conv2d`.
pub fn by_position(
    (left_arena, left): (&Arena, &Trace),
    (right_arena, right): (&Arena, &Trace),
) -> IdMap<Counterparts> {
    let kind = |arena: &Arena, trace: &Trace, id| {
        Some((
            arena
                .op_call(id)
                .map(|call| call.op.float_form.or(call.op.static_form).unwrap_or(call.op.name))?,
            trace.tensor(id)?.shape().to_vec(),
        ))
    };
    let mut unpaired: FxHashMap<_, VecDeque<ExprId>> = FxHashMap::default();
    for &id in &right.order {
        unpaired.entry(kind(right_arena, right, id)).or_default().push_back(id);
    }
    let pair = |&id: &ExprId| {
        let other = unpaired.get_mut(&Some(kind(left_arena, left, id)?))?.pop_front()?;
        Some((id, Counterparts { equal: Some(other), related: vec![other] }))
    };
    left.order.iter().filter_map(pair).collect()
}
