//! Grids of coordinates, and sampling an image at them.

use crate::diagnostic::{Result, ensure, error};
use crate::frontend::decompose::matmul::{matmul, swap_last_axes};
use crate::frontend::emit::tensor_type;
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};
use crate::tensor::Tensor;

pub const OPS: Table = &[
    ("meshgrid", Converter::Value(meshgrid)),
    ("grid_sampler grid_sampler_2d grid_sampler_3d", Converter::Tensor(sample)),
    ("affine_grid_generator", Converter::Tensor(affine_grid)),
];

fn meshgrid(c: &mut Call) -> Result<Value> {
    let indexing = c.text(1).unwrap_or("ij".into());
    let mut vectors = Vec::new();
    for item in c.list(0)?.iter() {
        vectors.push(c.expr(item).and_then(|x| c.flatten(x))?);
    }
    let all = c.tuple(&vectors);
    let grids = c.call("meshgrid", &[all], attrs![indexing = &*indexing])?;
    Ok((0..vectors.len()).map(|index| c.field(grids, index).into()).collect())
}

fn choice(c: &mut Call, index: usize, names: [&'static str; 3]) -> Result<&'static str> {
    let code = c.int(index)?;
    let name = usize::try_from(code).ok().and_then(|code| names.get(code).copied());
    name.ok_or_else(|| error!("argument {} must be 0, 1 or 2, but is {code}", index + 1))
}

/// PyTorch has the coordinates of a point on the grid's last axis, and Relay on its second.
fn sample(c: &mut Call) -> Result<ExprId> {
    let (x, grid) = (c.tensor(0)?, c.tensor(1)?);
    let rank = c.rank(grid)?;
    ensure!(matches!(rank, 4 | 5), "its grid must have 4 or 5 axes, but has {rank}");
    let mut axes: Vec<_> = (0..rank).collect();
    axes[1..].rotate_right(1);
    let attrs = attrs![
        method = choice(c, 2, ["bilinear", "nearest", "bicubic"])?,
        layout = if rank == 4 { "NCHW" } else { "NCDHW" },
        padding_mode = choice(c, 3, ["zeros", "border", "reflection"])?,
        // Before PyTorch 1.3 there was no choice.
        align_corners = c.int_or(4, 1)? != 0
    ];
    c.permute(grid, &axes).and_then(|grid| c.call("image.grid_sample", &[x, grid], attrs))
}

/// The points `(x, y, 1)` of an image, or `(x, y, z, 1)` of a volume, times each matrix.
fn affine_grid(c: &mut Call) -> Result<ExprId> {
    let (matrices, shape, aligns_corners) = (c.float_tensor(0)?, c.ints(1)?, c.int_or(2, 1)? != 0);
    ensure!(matches!(shape.len(), 4 | 5), "its size must have 4 or 5 values");
    let (dtype, rank) = (c.dtype(matrices)?, shape.len() - 2);
    let sizes = tensor_type(dtype, &shape[2..]).concrete_shape()?;
    let element = |index: usize| {
        let (point, coordinate) = (index / (rank + 1), index % (rank + 1));
        let Some(axis) = rank.checked_sub(coordinate + 1) else { return 1.0 };
        let (size, position) =
            (sizes[axis], point / sizes[axis + 1..].iter().product::<usize>() % sizes[axis]);
        let length = if aligns_corners { (size - 1).max(1) } else { size };
        (2.0 * position as f64 + 1.0 - size as f64) / length as f64
    };
    let points = c.constant(Tensor::from_float_fn(dtype, &[sizes.iter().product(), rank + 1], element)?);
    let moved = swap_last_axes(c, matrices).and_then(|columns| matmul(c, points, columns))?;
    c.reshape(moved, &[&shape[..1], &shape[2..], &[rank as i64]].concat())
}
