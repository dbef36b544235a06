//! The `dyn.*` operators: each takes as arguments what its static form takes as attributes, and runs as that form.

use super::create::{ONE_HOT_ATTRS, one_hot_type};
use super::relation::{axis_count, dtype_or};
use super::reshape::{SQUEEZE_ATTRS, new_axis_count};
use super::scatter::sparse_to_dense_type;
use super::slice::{AXES, SLICE_MODE};
use super::sort::{TOPK_ATTRS, topk_type};
use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{AttrValue, Attrs, Dim, TensorType, Type};
use crate::limits::RANK;
use crate::ops::{self, AttrDef, AttrKind, EvalCall, Fusion, OpDef, Role, TypeCall};
use crate::tensor::{DType, Tensor, Value, shape_text};

/// An attribute that TVM prints, though an argument has taken its place.
const fn unused(name: &'static str) -> AttrDef {
    AttrDef::optional(name, AttrKind::Ints).always_printed()
}

const INIT_ATTRS: &[AttrDef] = &[unused("shape"), AttrDef::dtype("dtype", "")];

const fn dynamic(
    name: &'static str,
    static_form: &'static str,
    args: &'static [&'static str],
    relation: fn(&TypeCall) -> Result<Type>,
) -> OpDef {
    OpDef::new(name, args, relation).static_form(static_form).eval_value(run_static_form)
}

pub const OPS: &[OpDef] = &[
    dynamic("dyn.reshape", "reshape", &["data", "newshape"], shaped_by_second)
        .summary("`reshape` to a shape that is computed at run time.")
        .attrs(
            "relay.attrs.ReshapeAttrs",
            &[AttrDef::ints("newshape", &[]).always_printed(), AttrDef::flag("allowzero", false)],
        )
        .fusion(Fusion::Injective),
    dynamic("dyn.expand_dims", "expand_dims", &["data", "axis"], expand_dims_type)
        .summary("`expand_dims` at an axis that is computed at run time.")
        .attrs("relay.attrs.DynExpandDimsAttrs", &[AttrDef::int("num_newaxis", 1)])
        .attrs_need_meta()
        .fusion(Fusion::Injective),
    dynamic("dyn.squeeze", "squeeze", &["data", "axes"], squeeze_type)
        .summary("`squeeze` of axes that are computed at run time.")
        .attrs("relay.attrs.SqueezeAttrs", SQUEEZE_ATTRS)
        .fusion(Fusion::Injective),
    dynamic("dyn.tile", "tile", &["data", "reps"], tile_type)
        .summary("`tile` with counts that are computed at run time.")
        .attrs("relay.attrs.TileAttrs", &[AttrDef::ints("reps", &[]).always_printed()])
        .fusion(Fusion::Injective),
    dynamic("dyn.broadcast_to", "broadcast_to", &["data", "shape"], shaped_by_second)
        .summary("`broadcast_to` a shape that is computed at run time.")
        .attrs("relay.attrs.InitOpAttrs", INIT_ATTRS)
        .fusion(Fusion::Broadcast),
    dynamic("dyn.zeros", "zeros", &["shape"], init_type)
        .roles(&[Role::Shape])
        .summary("Zeros, in a shape that is computed at run time.")
        .attrs("relay.attrs.InitOpAttrs", INIT_ATTRS)
        .fusion(Fusion::Elementwise),
    dynamic("dyn.ones", "ones", &["shape"], init_type)
        .roles(&[Role::Shape])
        .summary("Ones, in a shape that is computed at run time.")
        .attrs("relay.attrs.InitOpAttrs", INIT_ATTRS)
        .fusion(Fusion::Elementwise),
    dynamic("dyn.full", "full", &["fill_value", "shape"], full_type)
        .summary("`fill_value` everywhere, in a shape that is computed at run time.")
        .attrs("relay.attrs.InitOpAttrs", INIT_ATTRS)
        .fusion(Fusion::Elementwise),
    dynamic("dyn.one_hot", "one_hot", &["indices", "on_value", "off_value", "depth"], |call| {
        one_hot_type(call, Dim::Any)
    })
    .roles(&[Role::Indices])
    .summary("`one_hot` with a depth that is computed at run time.")
    .attrs("relay.attrs.OneHotAttrs", ONE_HOT_ATTRS)
    .fusion(Fusion::OutElementwiseFusable),
    dynamic("dyn.strided_slice", "strided_slice", &["data", "begin", "end", "strides"], strided_slice_type)
        .summary("`strided_slice` with bounds that are computed at run time.")
        .attrs(
            "relay.attrs.StridedSliceAttrs",
            &[unused("begin"), unused("end"), unused("strides"), SLICE_MODE, AXES],
        )
        .fusion(Fusion::Injective),
    dynamic("dyn.topk", "topk", &["data", "k"], dynamic_topk_type)
        .summary("`topk` with a `k` that is computed at run time.")
        .attrs("relay.attrs.TopkAttrs", TOPK_ATTRS),
    dynamic(
        "dyn.sparse_to_dense",
        "sparse_to_dense",
        &["sparse_indices", "sparse_values", "default_value", "output_shape"],
        |call| sparse_to_dense_type(call, vec![Dim::Any; axis_count(call, 3)?]),
    )
    .summary("`sparse_to_dense` with a shape that is computed at run time."),
];

fn of_rank(dtype: DType, rank: usize) -> Result<Type> {
    Ok(Type::tensor(dtype, vec![Dim::Any; rank]))
}

fn shaped_by_second(call: &TypeCall) -> Result<Type> {
    of_rank(call.tensor(0)?.dtype, axis_count(call, 1)?)
}

fn expand_dims_type(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    call.ranked(1, 0)?;
    of_rank(data.dtype, data.rank() + new_axis_count(call)?)
}

fn squeeze_type(call: &TypeCall) -> Result<Type> {
    let (data, count) = (call.tensor(0)?, axis_count(call, 1)?);
    ensure!(count <= data.rank(), "cannot remove {count} axes from {data}");
    of_rank(data.dtype, data.rank() - count)
}

fn tile_type(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    of_rank(data.dtype, data.rank().max(axis_count(call, 1)?))
}

fn init_type(call: &TypeCall) -> Result<Type> {
    of_rank(dtype_or(call, DType::Float32), axis_count(call, 0)?)
}

fn full_type(call: &TypeCall) -> Result<Type> {
    of_rank(dtype_or(call, call.ranked(0, 0)?.dtype), axis_count(call, 1)?)
}

fn strided_slice_type(call: &TypeCall) -> Result<Type> {
    let (data, count) = (call.tensor(0)?, axis_count(call, 1)?);
    ensure!(count <= data.rank(), "`begin` has {count} elements, which are too many for {data}");
    Ok(Type::tensor(data.dtype, [&vec![Dim::Any; count], &data.shape[count..]].concat()))
}

fn dynamic_topk_type(call: &TypeCall) -> Result<Type> {
    let k = call.tensor(1)?;
    ensure!(k.rank() <= 1 && Dim::product(&k.shape).may_equal(1), "`k` must have one element, but is {k}");
    topk_type(call, Dim::Any)
}

/// The operator that a `dyn.*` operator becomes once the arguments that it lacks are known.
pub fn static_form(dynamic: &OpDef) -> Option<&'static OpDef> {
    ops::find(dynamic.static_form?)
}

/// `attrs`, with the attribute of `form` that stands for the dynamic argument `name` set to `value`.
pub fn with_static_attr(form: &OpDef, attrs: &Attrs, name: &str, value: &Tensor) -> Result<Attrs> {
    let attr = form.attr(if name == "axes" { "axis" } else { name })?;
    let most = if matches!(attr.kind, AttrKind::Int | AttrKind::Float) { 1..=1 } else { 0..=2 * RANK };
    ensure!(
        most.contains(&value.len()),
        "a tensor of shape {} cannot be `{name}`",
        shape_text(value.shape())
    );
    let ints: Vec<_> = value.ints().collect();
    let value: AttrValue = match attr.kind {
        AttrKind::Int => ints[0].into(),
        AttrKind::Float => value.float(0).into(),
        AttrKind::Ints => ints.into(),
        AttrKind::Floats => value.floats().collect::<Vec<_>>().into(),
        // The widths of a padding.
        _ => ints.chunks(2).collect::<Vec<_>>().into(),
    };
    Ok(attrs.with(attr.name, value))
}

fn run_static_form(call: &EvalCall) -> Result<Value> {
    let Some(form) = static_form(call.op) else { bail!("this operator has no static form") };
    let mut attrs = call.attrs.without("axes");
    for (index, name) in call.op.args.iter().enumerate().skip(form.args.len()) {
        attrs = with_static_attr(form, &attrs, name, call.tensor(index)?)?;
    }
    let evaluated = form.evaluate(&call.args[..form.args.len()], &form.complete_attrs(&attrs)?)?;
    evaluated.hazard.into_iter().for_each(|hazard| call.report(hazard));
    // Values such as -2 in a new shape, or an axis that comes twice, can change the rank that the type promised.
    if let (Value::Tensor(result), Some(promised)) = (&evaluated.value, call.result.as_tensor()) {
        let actual = TensorType::of(result);
        ensure!(actual.may_equal(promised), "the arguments give {actual}, but the call's type is {promised}");
    }
    Ok(evaluated.value)
}
