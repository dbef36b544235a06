//! The nodes that PyTorch's exporter writes for an operator that it cannot translate.

use crate::diagnostic::{bail, ensure};
use crate::frontend::onnx::node::{Converter, Node, Output, Outputs, many};
use crate::frontend::onnx::ops::gather::from_start;
use crate::frontend::onnx::ops::shape::common_sizes;
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType;

pub const OPS: &[Converter] =
    &[many("ATen", aten).ignoring(&["overload_name", "scale_grad_by_freq", "sparse"])];

fn aten<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = n.input(0);
    Ok(match &*n.required("operator", Node::text)? {
        "size" => {
            let axis = n.optional(1).unwrap_or_else(|| n.index(-1));
            vec![x.sizes(..).call("take", &[axis], attrs![axis = 0, mode = "wrap"])]
        }
        "arange" => vec![n.call("arange", &n.inputs::<3>().map(Term::scalar), attrs![dtype = x.dtype()])],
        "reshape" => vec![x.with("dyn.reshape", n.input(1))],
        "index_put" => vec![index_put(n)?],
        // The other three results serve the gradient.
        "embedding_bag" => [vec![embedding_bag(n)?], vec![n.index(0); 3]].concat(),
        other => {
            bail!("only size, arange, reshape, index_put and embedding_bag are supported, not \"{other}\"")
        }
    })
}

fn index_put<'a>(n: &Node<'a>) -> Output<'a> {
    let inputs = n.inputs_from(0);
    let &[x, ref indices @ .., values, _] = &inputs[..] else {
        bail!("it needs data, indices, values and a flag")
    };
    ensure!(indices.iter().all(|index| index.dtype().is_int()), "only integer indices are supported");
    let grid = indices.iter().try_fold(n.vector(&[]), |grid, index| common_sizes(grid, index.sizes(..)))?;
    let spread =
        |(axis, &index): (i64, &Term<'a>)| Ok(from_start(index, x, axis)?.with("dyn.broadcast_to", grid));
    let coordinates = (0..).zip(indices).map(spread).collect::<Outputs>()?;
    let values = values.with("dyn.broadcast_to", n.concatenate(&[grid, x.sizes(indices.len()..)], 0));
    let mode = if n.known_int(inputs.len() - 1)? == Some(0) { "update" } else { "add" };
    Ok(x.call("scatter_nd", &[n.stack(&coordinates, 0), values], attrs![mode = mode]))
}

/// Each index belongs to the last bag that starts at or before it.
fn embedding_bag<'a>(n: &Node<'a>) -> Output<'a> {
    n.differs("it takes the bags of embedding_bag to be of one size");
    let (table, indices) = (n.input(0), n.input(1).reshape(&[-1]));
    let starts = n.input(2).convert(DType::Int64);
    let bag_count = starts.known_size(0)? - i64::from(n.flag("include_last_offset", false));
    let places = n.counting(DType::Int64, indices.known_size(0)?);
    let bags = starts.call("searchsorted", &[places], attrs![right = true, dtype = DType::Int64]) - 1.0;
    let belongs = n.counting(DType::Int64, bag_count).expand(1).with("equal", bags).trailed(1);
    let (rows, sizes) = (table.take(indices, 0), belongs.cast(table.dtype()).reduce("sum", &[1], false));
    let sums = belongs.choose(rows, 0.0).reduce("sum", &[1], false);
    Ok(match n.int("mode").unwrap_or(1) {
        0 => sums,
        1 => sums / sizes.with("maximum", 1.0),
        _ => {
            let largest = belongs.choose(rows, table.dtype().finite_range().0).reduce("max", &[1], false);
            sizes.with("greater", 0.0).choose(largest, 0.0)
        }
    })
}
