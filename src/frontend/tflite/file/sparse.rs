//! Sparse constants. Each level of one is an axis, or an axis of its blocks, and is dense or holds compressed rows.

use super::table::Table;
use crate::diagnostic::{Result, ensure, error};
use crate::limits::RANK;

const DENSE: u8 = 0;

/// The flat position in the dense tensor of each stored value.
pub fn positions(sparsity: Table, shape: &[usize]) -> Result<Vec<usize>> {
    let unfit = || error!("its sparse indices do not fit its shape");
    let (order, blocked_axes) = (sparsity.list::<i32, i64>(0)?, sparsity.list::<i32, i64>(1)?);
    ensure!(order.len() <= 2 * RANK, "{}", unfit());
    let levels: Vec<_> = sparsity.tables(2)?.take(order.len()).collect::<Result<_>>()?;
    ensure!(levels.len() == order.len() && order.len() == shape.len() + blocked_axes.len(), "{}", unfit());

    // The axis that a level moves along, and whether it does so inside a block.
    let axis_of = |dimension: i64| {
        let dimension = usize::try_from(dimension).ok()?;
        let Some(block) = dimension.checked_sub(shape.len()) else { return Some((dimension, false)) };
        Some((usize::try_from(*blocked_axes.get(block)?).ok().filter(|&axis| axis < shape.len())?, true))
    };
    let axes: Vec<_> =
        order.iter().map(|&dimension| axis_of(dimension).ok_or_else(unfit)).collect::<Result<_>>()?;
    let mut block_sizes = vec![1; shape.len()];
    for (level, &(axis, _)) in levels.iter().zip(&axes).filter(|(_, (_, in_block))| *in_block) {
        block_sizes[axis] = (level.get::<u32>(1)? as usize).min(shape[axis]);
    }

    let (total, most) = (shape.iter().product::<usize>(), sparsity.file().len());
    let mut positions = vec![0];
    for (&level, (axis, in_block)) in levels.iter().zip(axes) {
        let step = shape[axis + 1..].iter().product::<usize>() * if in_block { 1 } else { block_sizes[axis] };
        let (is_dense, size) = (level.get::<u8>(0)? == DENSE, level.get::<u32>(1)? as usize);
        let (segments, indices) = (index_list(level, 2)?, index_list(level, 4)?);
        let mut next = Vec::new();
        for (row, start) in positions.into_iter().enumerate() {
            let places = match segments.get(row..row + 2) {
                _ if is_dense => 0..size,
                Some(&[first, end]) if end <= indices.len() => first..end,
                _ => return Err(unfit()),
            };
            ensure!(places.len() <= most - next.len(), "{}", unfit());
            for index in places.map(|place| if is_dense { place } else { indices[place] }) {
                let position = index.saturating_mul(step).saturating_add(start);
                ensure!(position < total, "{}", unfit());
                next.push(position);
            }
        }
        positions = next;
    }
    Ok(positions)
}

/// The union of three widths of integers whose tag is at `field`.
fn index_list(level: Table, field: usize) -> Result<Vec<usize>> {
    let list: Vec<u32> = match (level.get::<u8>(field)?, level.table(field + 1)?) {
        (1, Some(table)) => table.list::<u32, _>(0)?,
        (2, Some(table)) => table.list::<u16, _>(0)?,
        (3, Some(table)) => table.get::<&[u8]>(0)?.iter().map(|&index| index.into()).collect(),
        _ => Vec::new(),
    };
    Ok(list.into_iter().map(|index| index as usize).collect())
}
