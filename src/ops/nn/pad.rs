//! Operators that put elements around or between those of a tensor.

use super::Along;
use super::window::per_axis;
use crate::diagnostic::{Result, ensure, error};
use crate::ir::{Attrs, Dim, TensorType, Type};
use crate::ops::remap::remap_axis;
use crate::ops::{AttrDef, AttrKind, EvalCall, Fusion, OpDef, TypeCall, normalize_axis};
use crate::tensor::{DType, Tensor, shape_text};

const PAD_WIDTH: AttrDef = AttrDef::required("pad_width", AttrKind::Any);
const PAD_MODE: AttrDef = AttrDef::choice("pad_mode", &["constant", "edge", "reflect"]).boxed();

pub static OPS: &[OpDef] = &[
    OpDef::new("nn.pad", &["data", "pad_val"], pad_relation)
        .summary("Pads each axis by a pair of `pad_width`; a negative width crops.")
        .attrs("relay.attrs.PadAttrs", &[PAD_WIDTH, PAD_MODE])
        .fusion(Fusion::Injective)
        .eval(static_pad),
    OpDef::new("dyn.nn.pad", &["data", "pad_width", "pad_val"], dynamic_relation)
        .static_form("nn.pad")
        .summary("`nn.pad` with widths that are known only at run time.")
        .attrs("relay.attrs.PadAttrs", &[AttrDef::ints("pad_width", &[]).always_printed(), PAD_MODE])
        .fusion(Fusion::Injective)
        .eval(dynamic_pad),
    OpDef::new("nn.mirror_pad", &["data"], padded_type)
        .summary("Pads with the mirror image, which repeats the border if `mode` is SYMMETRIC.")
        .attrs("relay.attrs.MirrorPadAttrs", &[AttrDef::choice("mode", &["SYMMETRIC", "REFLECT"]), PAD_WIDTH])
        .fusion(Fusion::Injective)
        .eval(mirror_pad),
    OpDef::new("nn.dilate", &["x"], dilate_relation)
        .summary("Spreads the elements `strides` apart, with `dilation_value` between them.")
        .attrs(
            "relay.attrs.DilateAttrs",
            &[AttrDef::ints("strides", &[1, 1]), AttrDef::float("dilation_value", 0.0)],
        )
        .attrs_need_meta()
        .fusion(Fusion::Injective)
        .eval(dilate),
    OpDef::new("nn.fifo_buffer", &["data", "buffer"], fifo_relation)
        .summary("Appends `data` to `buffer` along `axis`, and drops as much from its front.")
        .attrs("relay.attrs.FIFOBufferAttrs", &[AttrDef::int("axis", 0)])
        .eval(fifo_buffer),
];

/// An attribute that holds `count` pairs of integers.
pub fn pairs(attrs: &Attrs, name: &str, count: usize) -> Result<Vec<[i64; 2]>> {
    let value = attrs.get(name);
    let read =
        || value.as_list()?.iter().map(|pair| pair.as_ints()?.try_into().ok()).collect::<Option<Vec<_>>>();
    read()
        .filter(|pairs| pairs.len() == count)
        .ok_or_else(|| error!("`{name}` needs a pair of integers for each of {count} axes, but is {value}"))
}

fn padded(data: &TensorType, widths: &[[i64; 2]]) -> Result<TensorType> {
    let shape: Vec<_> =
        data.shape.iter().zip(widths).map(|(&size, &[before, after])| size + before + after).collect();
    ensure!(
        shape.iter().all(|size| size.known().is_none_or(|size| size >= 0)),
        "padding {} would leave the shape {}",
        shape_text(&data.shape),
        shape_text(&shape)
    );
    Ok(TensorType::new(data.dtype, shape))
}

fn padded_type(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    Ok(padded(data, &pairs(call.attrs, "pad_width", data.rank())?)?.into())
}

/// TVM takes the first element of any tensor, and casts it.
fn relate_pad_value(call: &TypeCall, index: usize) -> Result<()> {
    if !call.is_known(index) {
        return call.expect(index, TensorType::scalar(call.tensor(0)?.dtype));
    }
    let value = call.tensor(index)?;
    ensure!(!value.shape.contains(&0.into()), "`pad_val` must hold a value, but is {value}");
    Ok(())
}

fn pad_relation(call: &TypeCall) -> Result<Type> {
    relate_pad_value(call, 1)?;
    padded_type(call)
}

fn dynamic_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let dtype = if call.is_known(1) { call.tensor(1)?.dtype } else { DType::Int64 };
    call.expect(1, TensorType::new(dtype, [(data.rank() as i64).into(), 2.into()]))?;
    relate_pad_value(call, 2)?;
    Ok(Type::tensor(data.dtype, vec![Dim::Any; data.rank()]))
}

/// What lies outside a tensor.
#[derive(Clone, Copy)]
pub(super) enum Border<'a> {
    /// A scalar of the tensor's dtype.
    Constant(&'a Tensor),
    Edge,
    /// The mirror image without the border itself.
    Reflect,
    Symmetric,
}

impl Border<'_> {
    fn source(self, position: i64, size: i64) -> i64 {
        let mirror = |period: i64, gap: i64| {
            let phase = position.rem_euclid(period.max(1));
            if phase < size { phase } else { period - gap - phase }
        };
        match self {
            Border::Constant(_) => position,
            Border::Edge => position.min(size - 1).max(0),
            Border::Reflect => mirror(2 * size - 2, 0),
            Border::Symmetric => mirror(2 * size, 1),
        }
    }
}

pub(super) fn pad(data: &Tensor, widths: &[[i64; 2]], border: Border) -> Result<Tensor> {
    let shape = padded(&TensorType::of(data), widths)?.concrete_shape()?;
    let fill = if let Border::Constant(value) = border { Some(value) } else { None };
    let mut result = data.clone();
    for (axis, &[before, _]) in widths.iter().enumerate().filter(|(_, widths)| **widths != [0, 0]) {
        let size = data.shape()[axis] as i64;
        let source = |i: usize| usize::try_from(border.source((i as i64).saturating_sub(before), size)).ok();
        result = remap_axis(&result, axis, shape[axis], fill, &source)?;
    }
    Ok(result)
}

fn pad_by_mode(call: &EvalCall, widths: &[[i64; 2]], value: &Tensor) -> Result<Tensor> {
    let data = call.tensor(0)?;
    let value = value.pick_with(&[], |_| 0)?;
    let cast = value.cast(data.dtype())?;
    let border = match call.attrs.str("pad_mode") {
        "edge" => Border::Edge,
        "reflect" => Border::Reflect,
        _ => {
            call.wrap(data.dtype(), value.int(0));
            Border::Constant(&cast)
        }
    };
    pad(data, widths, border)
}

fn static_pad(call: &EvalCall) -> Result<Tensor> {
    pad_by_mode(call, &pairs(call.attrs, "pad_width", call.tensor(0)?.rank())?, call.tensor(1)?)
}

fn dynamic_pad(call: &EvalCall) -> Result<Tensor> {
    let widths: Vec<_> = call.tensor(1)?.ints().collect();
    pad_by_mode(call, widths.as_chunks().0, call.tensor(2)?)
}

fn mirror_pad(call: &EvalCall) -> Result<Tensor> {
    let data = call.tensor(0)?;
    let border = if call.attrs.str("mode") == "REFLECT" { Border::Reflect } else { Border::Symmetric };
    pad(data, &pairs(call.attrs, "pad_width", data.rank())?, border)
}

fn dilate_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let strides = per_axis(call.attrs, "strides", data.rank(), 1)?;
    let shape: Vec<_> =
        data.shape.iter().zip(strides).map(|(&size, stride)| (size - 1) * stride + 1).collect();
    Ok(Type::tensor(data.dtype, shape))
}

fn dilate(call: &EvalCall) -> Result<Tensor> {
    let (mut result, shape) = (call.tensor(0)?.clone(), call.result_shape()?);
    let fill = Tensor::from_floats(result.dtype(), &[], &[call.attrs.float("dilation_value")])?;
    for (axis, stride) in per_axis(call.attrs, "strides", shape.len(), 1)?.into_iter().enumerate() {
        let stride = stride as usize;
        let source = |i: usize| i.is_multiple_of(stride).then_some(i / stride);
        result = remap_axis(&result, axis, shape[axis], Some(&fill), &source)?;
    }
    Ok(result)
}

fn fifo_relation(call: &TypeCall) -> Result<Type> {
    let (data, buffer) = (call.tensor(0)?, call.tensor(1)?);
    let axis = normalize_axis(call.attrs.int("axis"), buffer.rank())?;
    let mut pattern = buffer.shape.to_vec();
    pattern[axis] = Dim::Any;
    ensure!(
        data.may_equal(&TensorType::new(buffer.dtype, pattern))
            && (buffer.shape[axis] - data.shape[axis]).known().is_none_or(|kept| kept >= 0),
        "{data} does not fit into the buffer {buffer} along axis {axis}"
    );
    Ok(buffer.clone().into())
}

fn fifo_buffer(call: &EvalCall) -> Result<Tensor> {
    let (data, buffer) = (call.tensor(0)?, call.tensor(1)?);
    let axis = normalize_axis(call.attrs.int("axis"), buffer.rank())?;
    let line_bytes = |tensor: &Tensor| {
        let along = Along::new(tensor.shape(), axis);
        along.size * along.stride * tensor.dtype().size()
    };
    let (added, whole) = (line_bytes(data), line_bytes(buffer));
    Tensor::build::<u8>(buffer.dtype(), buffer.shape(), |out| {
        for (number, line) in out.chunks_exact_mut(whole.max(1)).enumerate() {
            let (front, back) = line.split_at_mut(whole - added);
            front.copy_from_slice(&buffer.bytes()[number * whole + added..(number + 1) * whole]);
            back.copy_from_slice(&data.bytes()[number * added..(number + 1) * added]);
        }
    })
}
