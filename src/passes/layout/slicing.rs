//! Layouts of operators that cut, join or pad, whose attributes count elements along axes.

use super::change::{Change, Placement};
use crate::ir::AttrValue;
use crate::ops::{Layout, LayoutAxis};

pub fn concatenate(change: &Change) -> Option<Placement> {
    let axis = change.call.attrs.int("axis");
    if change.old_axis(axis)?.block.is_some() {
        return None;
    }
    if change.new.iter().any(|layout| *layout != change.new[0]) {
        return Some(change.all_in(&change.old[0]));
    }
    Some(change.all_in(&change.new[0]).with("axis", change.new_index(axis)?))
}

/// `count` old elements along `axis`, as elements of that axis in the new layout, if they fill whole blocks.
fn in_blocks(change: &Change, axis: LayoutAxis, count: i64) -> Option<i64> {
    let [old, new] =
        [&change.old[0], &change.new[0]].map(|layout| layout.factor_of(axis.primal).unwrap_or(1));
    match axis.block {
        _ if old == new => Some(count),
        Some(_) => None,
        None => count.checked_mul(old).filter(|elements| elements % new == 0).map(|elements| elements / new),
    }
}

pub fn split(change: &Change) -> Option<Placement> {
    let attrs = &change.call.attrs;
    let (axis, index) = (change.old_axis(attrs.int("axis"))?, change.new_index(attrs.int("axis"))?);
    let moved = change.all_in(&change.new[0]).with("axis", index);
    let Some(cuts) = attrs.get("indices_or_sections").as_ints() else { return Some(moved) };
    Some(match cuts.into_iter().map(|cut| in_blocks(change, axis, cut)).collect::<Option<Vec<_>>>() {
        Some(cuts) => moved.with("indices_or_sections", cuts),
        None => change.all_in(&change.old[0]).with("axis", change.old[0].index_of(axis.name())?),
    })
}

pub fn pad(change: &Change) -> Option<Placement> {
    let (old, new) = (&change.old[0], &change.new[0]);
    let widths = change.call.attrs.get("pad_width").as_list().filter(|widths| widths.len() == old.rank())?;
    let is_padded =
        |width: &AttrValue| width.as_ints().is_none_or(|sides| sides.iter().any(|&side| side != 0));
    let is_split =
        |axis: &LayoutAxis| [old, new].iter().any(|layout| layout.factor_of(axis.primal).is_some());
    if old.axes.iter().zip(widths).any(|(axis, width)| is_split(axis) && is_padded(width)) {
        return Some(change.all_in(old));
    }
    let moved = new.axes.iter().map(|axis| Some(widths[old.index_of(axis.primal)?].clone()));
    Some(change.all_in(new).with("pad_width", moved.collect::<Option<Vec<_>>>()?))
}

pub fn slice_like(change: &Change) -> Option<Placement> {
    let Change { old, new, .. } = *change;
    let axes = change.new_indices(&change.call.attrs.ints("axes")).filter(|axes| !axes.is_empty());
    Some(match axes.filter(|_| old[0] == old[1] && new[0] == new[1]) {
        Some(axes) => change.all_in(&new[0]).with("axes", axes),
        None => Placement { inputs: old.to_vec(), ..change.all_in(&old[1]) },
    })
}

pub fn strided_slice(change: &Change) -> Option<Placement> {
    let (old, new) = (&change.old[0], &change.new[0]);
    if old.axes.starts_with(&new.axes) {
        Some(change.all_in(old))
    } else if new.axes.starts_with(&old.axes) {
        slice_of_blocks(change)
    } else if old.rank() == new.rank() && old.axes.iter().all(|axis| new.axes.contains(axis)) {
        permuted_slice(change, old, new)
    } else {
        None
    }
}

fn permuted_slice(change: &Change, old: &Layout, new: &Layout) -> Option<Placement> {
    let attrs = &change.call.attrs;
    if let Some(axes) = attrs.get("axes").as_ints() {
        return Some(change.all_in(new).with("axes", change.new_indices(&axes)?));
    }
    let sources = new.axes.iter().map(|axis| old.index_of(axis.name())).collect::<Option<Vec<_>>>()?;
    let permuted = |given: Vec<i64>, default: &dyn Fn(usize) -> i64| -> Vec<i64> {
        sources.iter().map(|&source| given.get(source).copied().unwrap_or_else(|| default(source))).collect()
    };
    let size = |source: usize| {
        change.types[0].shape.get(source).and_then(|size| size.known()).unwrap_or(i32::MAX.into())
    };
    let strides = if attrs.str("slice_mode") == "size" { Vec::new() } else { attrs.ints("strides") };
    let placed = change.all_in(new).with("begin", permuted(attrs.ints("begin"), &|_| 0));
    Some(placed.with("end", permuted(attrs.ints("end"), &size)).with("strides", permuted(strides, &|_| 1)))
}

/// The new layout only adds blocks, so the slice can follow if it takes whole ones.
fn slice_of_blocks(change: &Change) -> Option<Placement> {
    let (attrs, new) = (&change.call.attrs, &change.new[0]);
    let (mut begin, mut end, strides) = (attrs.ints("begin"), attrs.ints("end"), attrs.ints("strides"));
    let listed = attrs.get("axes").as_ints();
    let axes = listed.clone().unwrap_or_else(|| (0..begin.len().max(end.len()) as i64).collect());
    let by_size = attrs.str("slice_mode") == "size";
    for (position, &axis) in axes.iter().enumerate() {
        let axis = change.old_axis(axis)?;
        if new.factor_of(axis.primal).is_none() {
            continue;
        }
        if !by_size && strides.get(position).is_some_and(|&stride| stride != 1) {
            return None;
        }
        // A negative size means "to the end".
        let last = end.get_mut(position).filter(|size| !by_size || **size >= 0);
        for bound in begin.get_mut(position).into_iter().chain(last) {
            *bound = in_blocks(change, axis, *bound)?;
        }
    }
    let placed = change.all_in(new).with("begin", begin).with("end", end);
    Some(if listed.is_some() { placed.with("axes", change.new_indices(&axes)?) } else { placed })
}
