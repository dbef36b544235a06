//! Sequences are tuples, as in TVM, so their lengths and positions must be known at import. An optional is its
//! value, or else an empty tuple.

use crate::diagnostic::{Result, ensure};
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::ops::slice::split_into;
use crate::frontend::onnx::term::Term;
use crate::limits::TYPE_PARTS;
use crate::tensor::DType;

pub const OPS: &[Converter] = &[
    one("SequenceConstruct", |n| Ok(n.tuple(&n.inputs_from(0)))),
    one("SequenceEmpty", |n| Ok(n.tuple(&[]))).ignoring(&["dtype"]),
    one("SequenceLength", |n| Ok(n.index(n.input(0).fields()?.len() as i64))),
    one("SequenceAt", |n| {
        let items = n.input(0).fields()?;
        Ok(items[position(n, 1, items.len(), items.len())?])
    }),
    one("SequenceInsert", |n| {
        let mut items = n.input(0).fields()?;
        items.insert(position(n, 2, items.len(), items.len() + 1)?, n.input(1));
        Ok(n.tuple(&items))
    }),
    one("SequenceErase", |n| {
        let mut items = n.input(0).fields()?;
        items.remove(position(n, 1, items.len(), items.len())?);
        Ok(n.tuple(&items))
    }),
    one("ConcatFromSequence", |n| {
        let (items, axis) = (n.input(0).fields()?, n.axis(0));
        Ok(if n.flag("new_axis", false) { n.stack(&items, axis) } else { n.concatenate(&items, axis) })
    }),
    one("SplitToSequence", split),
    one("Optional", |n| Ok(n.optional(0).unwrap_or_else(|| n.tuple(&[])))).ignoring(&["type"]),
    one("OptionalHasElement", |n| {
        let is_present = |value: Term| value.fields().ok().is_none_or(|items| !items.is_empty());
        Ok(n.number(DType::Bool, f64::from(n.optional(0).is_some_and(is_present))))
    }),
    one("OptionalGetElement", |n| Ok(n.input(0))),
];

/// The input at `index`, as one of `places` in a sequence of `length`. By default it is the last.
fn position(n: &Node, index: usize, length: usize, places: usize) -> Result<usize> {
    let given = n.known_int(index)?.unwrap_or(places as i64 - 1);
    let from_start = if given < 0 { given + length as i64 } else { given };
    ensure!((0..places as i64).contains(&from_start), "a sequence of {length} has no position {given}");
    Ok(from_start as usize)
}

fn split<'a>(n: &Node<'a>) -> Output<'a> {
    let (x, axis, keeps_dims) = (n.input(0), n.axis(0), n.flag("keepdims", true));
    let (given, size) = (n.known(1)?, x.known_size(axis)?);
    let sizes: Vec<_> = match given {
        None if !keeps_dims => return Ok(n.tuple(&x.unstack(axis)?)),
        Some(sizes) if sizes.rank() > 0 => sizes.ints().collect(),
        _ => {
            n.differs_if(given.is_some(), "it takes the size of the parts of {op} for their number");
            let part = n.known_int(1)?.unwrap_or(1);
            ensure!(
                part > 0 && size / part < TYPE_PARTS as i64,
                "it cannot split {size} into parts of {part}"
            );
            (0..=size / part).map(|index| (size - index * part).min(part)).filter(|&left| left > 0).collect()
        }
    };
    Ok(n.tuple(&split_into(x, &sizes, axis)?))
}
