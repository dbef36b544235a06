//! Loss functions.

use super::Along;
use crate::diagnostic::{Result, ensure};
use crate::ir::{TensorType, Type};
use crate::ops::{AttrDef, EvalCall, Fusion, OpDef, TypeCall};
use crate::tensor::Tensor;

pub static OPS: &[OpDef] = &[
    OpDef::new("nn.cross_entropy", &["x", "y"], cross_entropy_relation)
        .summary("`-sum(log(x) * y)`, divided by the batch size.")
        .eval(|call| cross_entropy(call, libm::log)),
    OpDef::new("nn.cross_entropy_with_logits", &["x", "y"], cross_entropy_relation)
        .summary("`-sum(x * y)`, divided by the batch size.")
        .eval(|call| cross_entropy(call, |logarithm| logarithm)),
    OpDef::new("nn.nll_loss", &["predictions", "targets", "weights"], nll_relation)
        .summary("The negated prediction for each target class, times that class's weight.")
        .attrs(
            "relay.attrs.NLLLossAttrs",
            &[
                AttrDef::choice("reduction", &["mean", "sum", "none"]),
                AttrDef::int("ignore_index", -100).always_printed(),
            ],
        )
        .fusion(Fusion::OutElementwiseFusable)
        .eval(nll_loss),
];

fn cross_entropy_relation(call: &TypeCall) -> Result<Type> {
    let x = call.ranked(0, 2)?;
    call.expect(1, x.with_dtype(if call.is_known(1) { call.tensor(1)?.dtype } else { x.dtype }))?;
    Ok(TensorType::scalar(x.dtype).into())
}

fn cross_entropy(call: &EvalCall, logarithm: fn(f64) -> f64) -> Result<Tensor> {
    let (x, y) = (call.tensor(0)?, call.tensor(1)?);
    let sum: f64 = x.floats().zip(y.floats()).map(|(x, y)| logarithm(x) * y).sum();
    call.float_result(|_| -sum / x.shape()[0] as f64)
}

/// The classes are the second axis, or the only one.
fn class_axis(rank: usize) -> usize {
    usize::from(rank > 1)
}

fn nll_relation(call: &TypeCall) -> Result<Type> {
    let (predictions, targets) = (call.tensor(0)?, call.tensor(1)?);
    ensure!(
        predictions.dtype.is_float() && predictions.rank() > 0,
        "`predictions` must hold floats and have an axis of classes, but is {predictions}"
    );
    ensure!(targets.dtype.is_int(), "`targets` must hold integers, but is {targets}");
    let mut shape = predictions.shape.to_vec();
    let classes = shape.remove(class_axis(predictions.rank()));
    call.expect(1, TensorType::new(targets.dtype, shape))?;
    call.expect(2, TensorType::new(predictions.dtype, [classes]))?;
    Ok(match call.attrs.str("reduction") {
        "none" => targets.with_dtype(predictions.dtype).into(),
        _ => TensorType::scalar(predictions.dtype).into(),
    })
}

fn nll_loss(call: &EvalCall) -> Result<Tensor> {
    let (predictions, targets, weights) = (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?);
    let classes = Along::new(predictions.shape(), class_axis(predictions.rank()));
    let ignored = call.attrs.int("ignore_index");
    for class in targets.ints().filter(|&class| class != ignored) {
        ensure!(
            (0..classes.size as i64).contains(&class),
            "the target {class} is not one of {} classes",
            classes.size
        );
    }
    let class = |index| (targets.int(index) != ignored.into()).then(|| targets.int(index) as usize);
    let weight = |index| class(index).map_or(0.0, |class| weights.float(class));
    let loss = |index| {
        let start = Along { size: 1, ..classes }.line_start(index, classes.size);
        class(index).map_or(0.0, |class| -predictions.float(start + class * classes.stride) * weight(index))
    };
    let total = |term: &dyn Fn(usize) -> f64| (0..targets.len()).map(term).sum::<f64>();
    match call.attrs.str("reduction") {
        "none" => call.float_result(loss),
        "sum" => call.float_result(|_| total(&loss)),
        _ => call.float_result(|_| total(&loss) / total(&weight)),
    }
}
