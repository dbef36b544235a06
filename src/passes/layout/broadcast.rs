//! Layouts of operators that broadcast: the operand of lower rank follows the other.

use super::change::{Change, Placement};
use crate::ir::{OpCall, TensorType};
use crate::ops::{Layout, LayoutAxis};

/// An operand of unknown layout has the last axes of the other, unless it has more of them.
pub fn assume(_: &OpCall, known: &[Option<&Layout>], types: &[TensorType]) -> Option<Vec<Layout>> {
    let layout_of = |side: usize| {
        known[side].cloned().or_else(|| {
            let missing = types[1 - side].rank().checked_sub(types[side].rank())?;
            Some(Layout { axes: known[1 - side]?.axes.get(missing..)?.to_vec() })
        })
    };
    Some(vec![layout_of(0)?, layout_of(1)?])
}

pub fn follow(change: &Change) -> Option<Placement> {
    let Change { types, old, new, .. } = *change;
    // The scales of a qnn operator run along an axis that its attributes name.
    if old != new && types[2..].iter().any(|parameter| parameter.rank() > 0) {
        return None;
    }
    let large = usize::from(new[1].primal().rank() > new[0].primal().rank());
    let small = 1 - large;
    let mut placed = change.all_in(&new[usize::from(types[1].rank() > types[0].rank())]);
    placed.inputs[large] = new[large].clone();
    placed.inputs[small] =
        without_wide_blocks(moved_like(&old[small], &old[large], &new[large])?, &old[small], &types[small]);
    Some(placed)
}

/// What becomes of `small`, whose axes line up with the last of `old` under any names, when `old` becomes `new`.
fn moved_like(small: &Layout, old: &Layout, new: &Layout) -> Option<Layout> {
    let (head, tail) = old.axes.split_at(old.rank().checked_sub(small.rank())?);
    let mut names: Vec<(char, char)> =
        tail.iter().zip(&small.axes).map(|(from, to)| (from.primal, to.primal)).collect();
    let same_blocks = tail.iter().zip(&small.axes).all(|(from, to)| from.block == to.block);
    let is_one_to_one = names.iter().all(|a| names.iter().all(|b| (a.0 == b.0) == (a.1 == b.1)));
    let straddles = head.iter().any(|axis| names.iter().any(|&(from, _)| from == axis.primal));
    if !same_blocks || !is_one_to_one || straddles {
        return None;
    }
    if small.rank() == 0 {
        return Some(Layout::default());
    }
    for axis in head.iter().rev() {
        if names.iter().all(|&(from, _)| from != axis.primal) {
            let is_free = |name: &char| names.iter().all(|(_, to)| to != name);
            names.push((axis.primal, [axis.primal].into_iter().chain('A'..='Z').find(is_free)?));
        }
    }
    let renamed = |axis: &LayoutAxis| {
        names.iter().find(|(from, _)| *from == axis.primal).map(|&(_, primal)| LayoutAxis { primal, ..*axis })
    };
    Some(Layout { axes: new.axes.iter().map(renamed).collect::<Option<_>>()? })
}

/// `layout` with blocks of 1 on the axes along which a tensor of layout `old` is broadcast.
fn without_wide_blocks(mut layout: Layout, old: &Layout, ty: &TensorType) -> Layout {
    for axis in layout.axes.iter_mut().filter(|axis| axis.block.is_some()) {
        let size = old.index_of(axis.primal).map_or(Some(1), |index| ty.shape.get(index)?.known());
        if size == Some(1) && old.factor_of(axis.primal).is_none() {
            axis.block = Some(1);
        }
    }
    layout
}
