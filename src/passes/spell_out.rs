//! SimplifyInference and CanonicalizeOps, which spell operators out as broadcast arithmetic.

use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, Module, OpCall, attrs};
use crate::ops::normalize_axis;
use crate::passes::{Numerics, PassDef};
use crate::rewrite::pattern::Captures;
use crate::rewrite::rules::{Composites, Outcome, Rule, apply_rules};
use crate::rewrite::vectors::along_axis;
use crate::rewrite::{Builder, Remark, map_functions, transform};

pub const SIMPLIFY_INFERENCE: PassDef =
    PassDef::new("SimplifyInference", |b, module, _| simplify_inference(b, module))
        .summary("Spells normalizations out as arithmetic, and removes dropout.")
        .numerics(Numerics::Rounds);

pub const CANONICALIZE_OPS: PassDef =
    PassDef::new("CanonicalizeOps", |b, module, _| canonicalize_ops(b, module))
        .summary("Turns `nn.bias_add` into a broadcast `add`, which more passes understand.");

const NORMALIZATIONS: &[Rule] = &[
    Rule::new("layer-norm", "nn.layer_norm(..)", layer_norm)
        .applied("Spelt nn.layer_norm out as a mean, a variance and arithmetic."),
    Rule::new("instance-norm", "nn.instance_norm(..)", instance_norm)
        .applied("Spelt nn.instance_norm out as a mean, a variance and arithmetic."),
    Rule::new("group-norm", "nn.group_norm(..)", group_norm)
        .applied("Spelt nn.group_norm out as a reshape into groups, a mean, a variance and arithmetic."),
    Rule::new("l2-normalize", "nn.l2_normalize(..)", l2_normalize)
        .applied("Spelt nn.l2_normalize out as a division by the root of a sum of squares."),
];

const BIAS_ADD: Rule =
    Rule::new("bias-add", "nn.bias_add(..)", bias_add).applied("Turned nn.bias_add into a broadcast add.");

pub fn simplify_inference(b: &mut Builder, module: &Module) -> Result<Module> {
    let module = map_functions(b, module, &mut |b, root| {
        transform(b, root, "", &mut |b, old, new, _| training_operator(b, old, new))
    })?;
    apply_rules(b, &module, NORMALIZATIONS, Composites::Enter)
}

pub fn canonicalize_ops(b: &mut Builder, module: &Module) -> Result<Module> {
    apply_rules(b, module, &[BIAS_ADD], Composites::Enter)
}

/// The rank of a call's first argument, and the call's `axis` in it.
fn rank_and_axis(b: &Builder, call: &OpCall) -> Result<(usize, usize)> {
    let rank = b.tensor_type(call.args[0])?.rank();
    Ok((rank, normalize_axis(call.attrs.int("axis"), rank)?))
}

/// Applies `op` to `value` and a vector that runs along the axis of `call`.
fn per_channel(b: &mut Builder, call: &OpCall, op: &str, value: ExprId, vector: ExprId) -> Result<ExprId> {
    let (rank, axis) = rank_and_axis(b, call)?;
    let spread = along_axis(b, vector, rank, axis)?;
    b.op(op, &[value, spread])
}

/// A constant in the dtype of `like`. TVM narrows it to float32 on the way.
fn scalar_like(b: &mut Builder, like: ExprId, value: f64) -> Result<ExprId> {
    let dtype = b.tensor_type(like)?.dtype;
    b.scalar(dtype, f64::from(value as f32))
}

fn bias_add(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    per_channel(b, call, "add", call.args[0], call.args[1]).map(Outcome::Replace)
}

/// Replaces field 0 of `nn.batch_norm` and `nn.dropout`. Their other fields only matter in training.
fn training_operator(b: &mut Builder, old: ExprId, new: ExprId) -> Result<ExprId> {
    let is_training = |call: &OpCall| call.op.is_any(&["nn.batch_norm", "nn.dropout"]);
    if let Expr::Field { tuple, index: 0 } = b[new]
        && let Some(call) = b.op_call(tuple).filter(is_training)
    {
        let source = b[old].children()[0];
        if call.op == "nn.dropout" {
            b.remark(Remark::applied(source, "Removed nn.dropout, which does nothing at inference."));
            return Ok(call.args[0]);
        }
        b.begin("batch-norm", &[source, old]);
        b.remark(Remark::applied(source, "Turned nn.batch_norm into a multiply and an add per channel."));
        return batch_norm(b, &call);
    }
    for child in b[old].children() {
        if let Some(call) = b.op_call(child).filter(is_training) {
            let used = match b[old] {
                Expr::Field { index, .. } => format!("its field {index} is used"),
                _ => format!("{} takes its whole tuple", b.describe(old)),
            };
            let message = format!("{} stays because {used}. Only a direct `.0` of it is replaced.", call.op);
            b.remark(Remark::missed(child, message));
        }
    }
    Ok(new)
}

fn batch_norm(b: &mut Builder, call: &OpCall) -> Result<ExprId> {
    let [data, gamma, beta, mean, variance] = [0, 1, 2, 3, 4].map(|index| call.args[index]);
    let deviation = deviation(b, call, variance)?;
    let one = scalar_like(b, data, 1.0)?;
    let mut scale = b.op("divide", &[one, deviation])?;
    if call.attrs.flag("scale") {
        scale = b.op("multiply", &[scale, gamma])?;
    }
    let negated = b.op("negative", &[mean])?;
    let mut shift = b.op("multiply", &[negated, scale])?;
    if call.attrs.flag("center") {
        shift = b.op("add", &[shift, beta])?;
    }
    let scaled = per_channel(b, call, "multiply", data, scale)?;
    per_channel(b, call, "add", scaled, shift)
}

fn deviation(b: &mut Builder, call: &OpCall, variance: ExprId) -> Result<ExprId> {
    let epsilon = scalar_like(b, variance, call.attrs.float("epsilon"))?;
    let padded = b.op("add", &[variance, epsilon])?;
    b.op("sqrt", &[padded])
}

/// `data` with mean 0 and variance 1 over `axes`.
fn standardize(b: &mut Builder, call: &OpCall, data: ExprId, axes: Vec<i64>) -> Result<ExprId> {
    let over_axes = attrs![axis = axes, keepdims = true];
    let mean = b.call("mean", &[data], over_axes.clone())?;
    let variance = b.call("variance", &[data, mean], over_axes)?;
    let deviation = deviation(b, call, variance)?;
    let centered = b.op("subtract", &[data, mean])?;
    b.op("divide", &[centered, deviation])
}

/// Applies gamma and beta, as far as the call asks for them.
fn affine(b: &mut Builder, call: &OpCall, mut value: ExprId) -> Result<Outcome> {
    for (wanted, op, vector) in [("scale", "multiply", call.args[1]), ("center", "add", call.args[2])] {
        if call.attrs.flag(wanted) {
            value = per_channel(b, call, op, value, vector)?;
        }
    }
    Ok(Outcome::Replace(value))
}

fn layer_norm(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    let standard = standardize(b, call, call.args[0], vec![call.attrs.int("axis")])?;
    affine(b, call, standard)
}

fn instance_norm(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    let (rank, channel) = rank_and_axis(b, call)?;
    let spatial = (1..rank).filter(|&axis| axis != channel).map(|axis| axis as i64).collect();
    let standard = standardize(b, call, call.args[0], spatial)?;
    affine(b, call, standard)
}

fn group_norm(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    let (rank, channel) = rank_and_axis(b, call)?;
    let data = b.tensor_type(call.args[0])?;
    let Some(shape) = data.known_shape() else {
        let reason =
            format!("nn.group_norm stays: splitting {data} into groups needs every size to be known.");
        return Ok(Outcome::Missed(reason, None));
    };
    let groups = call.attrs.int("num_groups").max(1);
    let grouped_shape =
        [&shape[..channel], &[groups, shape[channel] / groups], &shape[channel + 1..]].concat();
    let grouped = reshape(b, call.args[0], grouped_shape)?;
    let standard = standardize(b, call, grouped, (channel as i64 + 1..=rank as i64).collect())?;
    let ungrouped = reshape(b, standard, shape)?;
    affine(b, call, ungrouped)
}

/// In TVM's `reshape` a 0 copies the size at its place, so an empty axis that has moved needs `allowzero`.
fn reshape(b: &mut Builder, data: ExprId, shape: Vec<i64>) -> Result<ExprId> {
    let before = b.tensor_type(data)?.shape;
    let has_moved = |(axis, &size): (usize, &i64)| size == 0 && before.get(axis) != Some(&0.into());
    b.call("reshape", &[data], attrs![allowzero = shape.iter().enumerate().any(has_moved), newshape = shape])
}

fn l2_normalize(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    let data = call.args[0];
    let squares = b.op("multiply", &[data, data])?;
    let sum = b.call("sum", &[squares], attrs![axis = call.attrs.get("axis"), keepdims = true])?;
    let epsilon = scalar_like(b, data, call.attrs.float("eps"))?;
    let bounded = b.op("maximum", &[sum, epsilon])?;
    let norm = b.op("sqrt", &[bounded])?;
    b.op("divide", &[data, norm]).map(Outcome::Replace)
}
