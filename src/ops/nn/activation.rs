//! Activations, softmaxes, the bias and dropout.

use super::{Along, Slices};
use crate::diagnostic::Result;
use crate::ir::{TensorType, Type};
use crate::ops::tensor::same_as_first;
use crate::ops::{AttrDef, EvalCall, Fusion, OpDef, Role, TypeCall, normalize_axis};
use crate::tensor::{Tensor, Value};

const fn softmax_op(name: &'static str) -> OpDef {
    OpDef::new(name, &["data"], softmax_relation)
        .attrs("relay.attrs.SoftmaxAttrs", SOFTMAX_ATTRS)
        .fusion(Fusion::OutElementwiseFusable)
}

const SOFTMAX_ATTRS: &[AttrDef] = &[AttrDef::int("axis", -1)];

pub static OPS: &[OpDef] = &[
    OpDef::new("nn.relu", &["data"], same_as_first)
        .summary("`data` where it is positive, else 0.")
        .fusion(Fusion::Elementwise)
        .eval(relu),
    OpDef::new("nn.leaky_relu", &["data"], same_as_first)
        .summary("`data` where it is positive, else `alpha * data`.")
        .attrs("relay.attrs.LeakyReluAttrs", &[AttrDef::float("alpha", 0.25)])
        .fusion(Fusion::Elementwise)
        .eval(leaky_relu),
    OpDef::new("nn.prelu", &["data", "alpha"], broadcasting_relation)
        .summary(
            "`data` where it is positive, else `alpha * data`, with an `alpha` for each index of `axis`.",
        )
        .attrs("relay.attrs.PReluAttrs", &[AttrDef::int("axis", 1)])
        .fusion(Fusion::Broadcast)
        .eval(prelu),
    OpDef::new("nn.bias_add", &["data", "bias"], broadcasting_relation)
        .roles(&[Role::Data, Role::Offset])
        .summary("Adds the vector `bias` along `axis`.")
        .attrs("relay.attrs.BiasAddAttrs", &[AttrDef::int("axis", 1)])
        .fusion(Fusion::Broadcast)
        .eval(bias_add),
    softmax_op("nn.softmax")
        .summary("`exp(data)`, scaled to sum to 1 along `axis`.")
        .eval(|call| softmax(call, |shifted, sum| libm::exp(shifted) / sum)),
    softmax_op("nn.fast_softmax")
        .summary("`nn.softmax` that may approximate `exp`; here it does not.")
        .eval(|call| softmax(call, |shifted, sum| libm::exp(shifted) / sum)),
    softmax_op("nn.log_softmax")
        .summary("The logarithm of `nn.softmax`.")
        .eval(|call| softmax(call, |shifted, sum| shifted - libm::log(sum))),
    OpDef::new("nn.dropout", &["data"], dropout_relation)
        .summary("As at inference: `data` unchanged, and a mask of ones.")
        .attrs("relay.attrs.DropoutAttrs", &[AttrDef::float("rate", 0.5)])
        .eval_value(dropout),
];

/// Every argument after the first is a vector along the attribute `axis`.
pub(super) fn per_channel_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let axis = normalize_axis(call.attrs.int("axis"), data.rank())?;
    for index in 1..call.op.args.len() {
        call.assign(index, TensorType::new(data.dtype, [data.shape[axis]]))
            .map_err(|cause| cause.about(format_args!("for axis {axis} of {data}")))?;
    }
    Ok(data.clone().into())
}

/// Like `per_channel_relation`, but at run time a vector of one element serves an axis that was `?`.
fn broadcasting_relation(call: &TypeCall) -> Result<Type> {
    match (call.constant(0), call.constant(1)) {
        (Some(data), Some(vector)) if vector.shape() == [1] && vector.dtype() == data.dtype() => {
            same_as_first(call)
        }
        _ => per_channel_relation(call),
    }
}

/// Which element of the vector, the second argument, goes with each element of the data.
fn vector_axis(call: &EvalCall) -> Result<Along> {
    if call.tensor(1)?.len() == 1 { Ok(Along::NONE) } else { channel_axis(call) }
}

/// The axis of the first argument that the attribute `axis` names.
pub(super) fn channel_axis(call: &EvalCall) -> Result<Along> {
    let data = call.tensor(0)?;
    Ok(Along::new(data.shape(), normalize_axis(call.attrs.int("axis"), data.rank())?))
}

fn relu(call: &EvalCall) -> Result<Tensor> {
    let data = call.tensor(0)?;
    if data.dtype().is_float() {
        call.float_result(|index| data.float(index).max(0.0))
    } else {
        call.int_result(|index| data.int(index).max(0))
    }
}

fn leaky_relu(call: &EvalCall) -> Result<Tensor> {
    let alpha = Tensor::from_floats(call.tensor(0)?.dtype(), &[], &[call.attrs.float("alpha")])?;
    leak(call, &alpha, Along::NONE)
}

fn prelu(call: &EvalCall) -> Result<Tensor> {
    leak(call, call.tensor(1)?, vector_axis(call)?)
}

fn leak(call: &EvalCall, alpha: &Tensor, channel: Along) -> Result<Tensor> {
    let data = call.tensor(0)?;
    if data.dtype().is_float() {
        call.float_result(|index| match data.float(index) {
            x if x > 0.0 => x,
            x => x * alpha.float(channel.position(index)),
        })
    } else {
        call.int_result(|index| match data.int(index) {
            x if x > 0 => x,
            x => x * alpha.int(channel.position(index)),
        })
    }
}

fn bias_add(call: &EvalCall) -> Result<Tensor> {
    let (data, bias, channel) = (call.tensor(0)?, call.tensor(1)?, vector_axis(call)?);
    if data.dtype().is_float() {
        call.float_result(|index| data.float(index) + bias.float(channel.position(index)))
    } else {
        call.int_result(|index| data.int(index) + bias.int(channel.position(index)))
    }
}

fn softmax_relation(call: &TypeCall) -> Result<Type> {
    normalize_axis(call.attrs.int("axis"), call.tensor(0)?.rank())?;
    same_as_first(call)
}

/// `finish` takes an element less the greatest of its slice, and the sum of the exponentials of those.
fn softmax(call: &EvalCall, finish: fn(f64, f64) -> f64) -> Result<Tensor> {
    let data = call.tensor(0)?;
    let axis = normalize_axis(call.attrs.int("axis"), data.rank())?;
    let slices = Slices::new(data.shape(), &|other| other == axis);
    let greatest = slices.max(&|index| data.float(index))?;
    let shifted = |index| data.float(index) - greatest.float(slices.of(index));
    let sums = slices.sum(&|index| libm::exp(shifted(index)))?;
    call.float_result(|index| finish(shifted(index), sums.float(slices.of(index))))
}

fn dropout_relation(call: &TypeCall) -> Result<Type> {
    let data = same_as_first(call)?;
    Ok(Type::Tuple([data.clone(), data].into()))
}

fn dropout(call: &EvalCall) -> Result<Value> {
    let data = call.tensor(0)?;
    let mask = Tensor::from_int_fn(data.dtype(), data.shape(), |_| 1)?;
    Ok(Value::Tuple([data.clone().into(), mask.into()].into()))
}
