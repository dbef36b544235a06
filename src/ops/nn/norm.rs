//! Normalizations, as at inference.

use super::Slices;
use super::activation::{channel_axis, per_channel_relation};
use super::window::positive;
use crate::diagnostic::{Result, ensure};
use crate::ir::{Attrs, Type};
use crate::ops::tensor::same_as_first;
use crate::ops::{AttrDef, AttrKind, EvalCall, Fusion, OpDef, Role, TypeCall, normalize_axis};
use crate::tensor::{Tensor, Value};

const AFFINE: &[&str] = &["data", "gamma", "beta"];
const AFFINE_ROLES: &[Role] = &[Role::Data, Role::Gain, Role::Offset];
const AXIS: AttrDef = AttrDef::int("axis", 1);
const EPSILON: AttrDef = AttrDef::float("epsilon", 1e-5);
const CENTER: AttrDef = AttrDef::flag("center", true);
const SCALE: AttrDef = AttrDef::flag("scale", true);

pub static OPS: &[OpDef] = &[
    OpDef::new("nn.batch_norm", &["data", "gamma", "beta", "moving_mean", "moving_var"], batch_norm_relation)
        .roles(&[Role::Data, Role::Gain, Role::Offset, Role::Offset])
        .summary("`(data - moving_mean) / sqrt(moving_var + epsilon) * gamma + beta`, with the mean and variance.")
        .attrs("relay.attrs.BatchNormAttrs", &[AXIS, EPSILON, CENTER, SCALE])
        .fusion(Fusion::OutElementwiseFusable)
        .eval_value(batch_norm),
    OpDef::new("nn.instance_norm", AFFINE, instance_norm_relation)
        .roles(AFFINE_ROLES)
        .summary("Normalizes each channel of each item of the batch, then scales and shifts it.")
        .attrs("relay.attrs.InstanceNormAttrs", &[AXIS, EPSILON, CENTER, SCALE])
        .eval(instance_norm),
    OpDef::new("nn.layer_norm", AFFINE, per_channel_relation)
        .roles(AFFINE_ROLES)
        .summary("Normalizes along `axis`, then scales and shifts.")
        .attrs("relay.attrs.LayerNormAttrs", &[AttrDef::int("axis", -1), EPSILON, CENTER, SCALE])
        .eval(layer_norm),
    OpDef::new("nn.group_norm", AFFINE, group_norm_relation)
        .roles(AFFINE_ROLES)
        .summary("Normalizes each group of channels together with the axes after `axis`, then scales and shifts.")
        .attrs("relay.attrs.GroupNormAttrs", &[AttrDef::int("num_groups", 0), AXIS, EPSILON, CENTER, SCALE])
        .eval(group_norm),
    OpDef::new("nn.lrn", &["data"], lrn_relation)
        .summary("Divides by `(bias + alpha * mean(data²)) ^ beta`, the mean being over `size` neighbours on `axis`.")
        .attrs(
            "relay.attrs.LRNAttrs",
            &[
                AttrDef::int("size", 5),
                AXIS,
                AttrDef::float("bias", 2.0),
                AttrDef::float("alpha", 0.0001),
                AttrDef::float("beta", 0.75),
            ],
        )
        .eval(lrn),
    OpDef::new("nn.l2_normalize", &["data"], l2_relation)
        .summary("Divides by `sqrt(max(sum(data²), eps))`, the sum being over `axis`.")
        .attrs(
            "relay.attrs.L2NormalizeAttrs",
            &[AttrDef::required("eps", AttrKind::Float), AttrDef::optional("axis", AttrKind::Ints).always_printed()],
        )
        .eval(l2_normalize),
];

fn batch_norm_relation(call: &TypeCall) -> Result<Type> {
    let (result, data) = (per_channel_relation(call)?, call.tensor(0)?);
    let vector = Type::tensor(data.dtype, [data.shape[normalize_axis(call.attrs.int("axis"), data.rank())?]]);
    Ok(Type::Tuple([result, vector.clone(), vector].into()))
}

fn instance_norm_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    ensure!(data.rank() > 2, "`data` must have a rank of at least 3, but is {data}");
    per_channel_relation(call)
}

fn group_norm_relation(call: &TypeCall) -> Result<Type> {
    let (data, groups) = (call.tensor(0)?, positive(call.attrs, "num_groups")?);
    let channels = data.shape[normalize_axis(call.attrs.int("axis"), data.rank())?];
    let divides = channels.known().is_none_or(|channels| channels % groups == 0);
    ensure!(divides, "the {channels} channels of {data} do not divide into num_groups={groups}");
    per_channel_relation(call)
}

/// Standardizes each element by the mean and variance at `statistic(index)`, then applies `gamma` and `beta`.
fn standardize(
    call: &EvalCall,
    mean: &Tensor,
    variance: &Tensor,
    statistic: &dyn Fn(usize) -> usize,
) -> Result<Tensor> {
    let (data, gamma, beta, channel) =
        (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?, channel_axis(call)?);
    let (scale, center, epsilon) =
        (call.attrs.flag("scale"), call.attrs.flag("center"), call.attrs.float("epsilon"));
    Tensor::from_float_fn(data.dtype(), data.shape(), |index| {
        let (at, channel) = (statistic(index), channel.position(index));
        let standard = (data.float(index) - mean.float(at)) / (variance.float(at) + epsilon).sqrt();
        let scaled = if scale { standard * gamma.float(channel) } else { standard };
        if center { scaled + beta.float(channel) } else { scaled }
    })
}

fn batch_norm(call: &EvalCall) -> Result<Value> {
    let (mean, variance, channel) = (call.tensor(3)?, call.tensor(4)?, channel_axis(call)?);
    let result = standardize(call, mean, variance, &|index| channel.position(index))?;
    Ok(Value::Tuple([result, mean.clone(), variance.clone()].map(Value::from).into()))
}

fn standardize_slices(call: &EvalCall, slices: &Slices) -> Result<Tensor> {
    let data = call.tensor(0)?;
    let mean = slices.mean(&|index| data.float(index))?;
    let variance = slices.mean(&|index| square(data.float(index) - mean.float(slices.of(index))))?;
    standardize(call, &mean, &variance, &|index| slices.of(index))
}

fn square(x: f64) -> f64 {
    x * x
}

fn shape_and_axis<'a>(call: &EvalCall<'a>) -> Result<(&'a [usize], usize)> {
    let shape = call.tensor(0)?.shape();
    Ok((shape, normalize_axis(call.attrs.int("axis"), shape.len())?))
}

fn instance_norm(call: &EvalCall) -> Result<Tensor> {
    let (shape, channels) = shape_and_axis(call)?;
    standardize_slices(call, &Slices::new(shape, &|axis| axis != 0 && axis != channels))
}

fn layer_norm(call: &EvalCall) -> Result<Tensor> {
    let (shape, channels) = shape_and_axis(call)?;
    standardize_slices(call, &Slices::new(shape, &|axis| axis == channels))
}

fn group_norm(call: &EvalCall) -> Result<Tensor> {
    let (shape, channels) = shape_and_axis(call)?;
    if shape.contains(&0) {
        return Ok(call.tensor(0)?.clone());
    }
    let groups = call.attrs.int("num_groups") as usize;
    let grouped = [&shape[..channels], &[groups, shape[channels] / groups], &shape[channels + 1..]].concat();
    standardize_slices(call, &Slices::new(&grouped, &|axis| axis > channels))
}

fn lrn_relation(call: &TypeCall) -> Result<Type> {
    normalize_axis(call.attrs.int("axis"), call.tensor(0)?.rank())?;
    positive(call.attrs, "size")?;
    same_as_first(call)
}

fn lrn(call: &EvalCall) -> Result<Tensor> {
    let (data, channel, size) = (call.tensor(0)?, channel_axis(call)?, call.attrs.int("size") as usize);
    let [bias, alpha, beta] = ["bias", "alpha", "beta"].map(|name| call.attrs.float(name));
    call.float_result(|index| {
        let (start, position) = (channel.line_start(index, channel.size), channel.position(index));
        let near = position.saturating_sub(size / 2)..channel.size.min(position + size.div_ceil(2));
        let sum: f64 = near.map(|other| square(data.float(start + other * channel.stride))).sum();
        data.float(index) / libm::pow(bias + alpha * sum / size as f64, beta)
    })
}

/// None stands for all.
fn l2_axes(attrs: &Attrs, rank: usize) -> Result<Vec<usize>> {
    attrs.ints("axis").into_iter().map(|axis| normalize_axis(axis, rank)).collect()
}

fn l2_relation(call: &TypeCall) -> Result<Type> {
    l2_axes(call.attrs, call.tensor(0)?.rank())?;
    same_as_first(call)
}

fn l2_normalize(call: &EvalCall) -> Result<Tensor> {
    let (data, least) = (call.tensor(0)?, call.attrs.float("eps"));
    let axes = l2_axes(call.attrs, data.rank())?;
    let slices = Slices::new(data.shape(), &|axis| axes.is_empty() || axes.contains(&axis));
    let sums = slices.sum(&|index| square(data.float(index)))?;
    call.float_result(|index| data.float(index) / sums.float(slices.of(index)).max(least).sqrt())
}
