//! Operators that change a tensor's shape, or join and split tensors.

use crate::diagnostic::{Result, ensure, error};
use crate::frontend::tflite::call::{Builtin, Call};
use crate::ir::{AttrValue, ExprId, attrs};
use crate::ops::normalize_axis;
use crate::tensor::DType;

pub const OPS: &[Builtin] = &[
    Builtin::new("RESHAPE", "reshape dyn.reshape", reshape),
    Builtin::new("SQUEEZE", "squeeze", |c| {
        c.apply(attrs![axis = Some(c.options.ints("squeeze_dims")).filter(|axes| !axes.is_empty())])
    }),
    Builtin::new("EXPAND_DIMS", "expand_dims", |c| c.apply(attrs![axis = c.int(1)?])),
    Builtin::new("TRANSPOSE", "transpose", |c| {
        c.apply(attrs![axes = Some(c.ints(1)?).filter(|axes| !axes.is_empty())])
    }),
    Builtin::new("TILE", "tile", |c| c.apply(attrs![reps = c.ints(1)?])),
    Builtin::new("BROADCAST_TO", "broadcast_to", |c| c.apply(attrs![shape = c.ints(1)?])).absent_from_tvm(),
    Builtin::new("CONCATENATION", "concatenate qnn.concatenate", concatenate).in_integers(),
    Builtin::new("PACK", "expand_dims concatenate", pack),
    Builtin::new("UNPACK", "split squeeze", unpack),
    Builtin::new("SPLIT", "split", |c| split(c, 1, c.node.results.len().into(), c.int(0)?)),
    Builtin::new("SPLIT_V", "split", split_by_sizes),
];

fn reshape(c: &mut Call) -> Result<ExprId> {
    let x = c.input(0)?;
    // A second operand that is no vector is a placeholder.
    let has_operand = c.has(1) && (c.declared(1)?.shape.len() == 1 || c.options.find("new_shape").is_none());
    let reshaped = if has_operand && c.known(1)?.is_none() {
        c.stored(1).and_then(|shape| c.b.binary("dyn.reshape", x, shape))?
    } else {
        let mut shape = if has_operand { c.ints(1)? } else { c.options.ints("new_shape") };
        ensure!(shape.iter().all(|&size| size >= -1), "its new shape has a size below -1");
        // That is how old files write the shape of a scalar.
        if shape == [0] && !c.b.shape(x)?.contains(&0) {
            shape.clear();
        }
        c.b.call("reshape", &[x], attrs![allowzero = shape.contains(&0), newshape = shape])?
    };
    let dtype = c.result_dtype()?;
    match c.quantization(0).zip(c.result_quantization()) {
        // Only files of TensorFlow 1 change the scale here.
        Some((input, result)) if input != result && dtype == DType::UInt8 => {
            input.requantize(c.b, reshaped, result, dtype)
        }
        _ => Ok(reshaped),
    }
}

fn concatenate(c: &mut Call) -> Result<ExprId> {
    let (parts, attrs) = (c.inputs()?, attrs![axis = c.options.int("axis")]);
    let mut args = vec![c.b.tuple(&parts)];
    let Some(result) = c.result_quantization() else {
        return c.b.call("concatenate", &args, attrs).and_then(|x| c.activate(x));
    };
    let (mut scales, mut zero_points) = (Vec::new(), Vec::new());
    for operand in 0..parts.len() {
        let quantization = c.quantization(operand).ok_or_else(|| error!("operand {operand} has no scale"))?;
        let [scale, zero_point] = quantization.constants(c.b)?;
        scales.push(scale);
        zero_points.push(zero_point);
    }
    args.extend([c.b.tuple(&scales), c.b.tuple(&zero_points)]);
    args.extend(result.constants(c.b)?);
    c.b.call("qnn.concatenate", &args, attrs).and_then(|x| c.activate(x))
}

fn pack(c: &mut Call) -> Result<ExprId> {
    let (parts, axis) = (c.inputs()?, attrs![axis = c.options.int("axis")]);
    let slices: Result<Vec<_>> =
        parts.iter().map(|&part| c.b.call("expand_dims", &[part], axis.clone())).collect();
    let slices = c.b.tuple(&slices?);
    c.b.call("concatenate", &[slices], axis)
}

fn unpack(c: &mut Call) -> Result<ExprId> {
    let (x, shape, count) = (c.input(0)?, c.shape(0)?, c.node.results.len());
    let axis = normalize_axis(c.options.int("axis"), shape.len())?;
    ensure!(shape[axis] == count as i64, "it has {count} results for an axis of size {}", shape[axis]);
    if count == 1 {
        return c.b.call("squeeze", &[x], attrs![axis = [axis]]);
    }
    c.b.unbind(x, axis).map(|slices| c.b.tuple(&slices))
}

fn split(c: &mut Call, operand: usize, indices_or_sections: AttrValue, axis: i64) -> Result<ExprId> {
    let x = c.input(operand)?;
    c.b.call("split", &[x], attrs![indices_or_sections = indices_or_sections, axis = axis])
}

fn split_by_sizes(c: &mut Call) -> Result<ExprId> {
    let (shape, sizes, axis) = (c.shape(0)?, c.ints(1)?, c.int(2)?);
    let length = shape[normalize_axis(axis, shape.len())?];
    // One size may be -1, for the rest.
    let rest = length - sizes.iter().filter(|&&size| size >= 0).sum::<i64>();
    let open = sizes.iter().filter(|&&size| size < 0).count();
    ensure!(rest >= 0 && open <= 1 && (rest == 0 || open == 1), "its sizes do not add up to {length}");
    let Some((_, leading @ [_, ..])) = sizes.split_last() else { return split(c, 0, 1.into(), axis) };
    c.differs_if(leading.iter().any(|&size| size < 0), "takes a size of -1 in {} literally");
    let ends = leading.iter().scan(0, |end, &size| {
        *end += if size < 0 { rest } else { size };
        Some(*end)
    });
    split(c, 0, ends.collect::<Vec<i64>>().into(), axis)
}
