//! Losses, and the steps of optimizers.

use crate::diagnostic::ensure;
use crate::frontend::onnx::node::{Converter, Node, Output, Outputs, many, one};
use crate::frontend::onnx::ops::gather::from_start;
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;

pub const LOSSES: &[Converter] = &[
    one("NegativeLogLikelihoodLoss", |n| loss(n, n.input(0))),
    many("SoftmaxCrossEntropyLoss", |n| {
        let logarithms = n.input(0).set("nn.softmax", attrs![axis = 1]).apply("log");
        Ok(vec![loss(n, logarithms)?, logarithms])
    }),
];

pub const OPTIMIZERS: &[Converter] =
    &[many("Adagrad", adagrad), many("Adam", adam), many("Momentum", momentum)];

fn loss<'a>(n: &Node<'a>, logarithms: Term<'a>) -> Output<'a> {
    let targets = n.input(1);
    let counts = n.int("ignore_index").map(|ignored| targets.with("not_equal", ignored as f64));
    // The ignored index need not be a class.
    let classes = from_start(counts.map_or(targets, |counts| counts.choose(targets, 0.0)), logarithms, 1)?;
    let picked =
        logarithms.call("gather", &[classes.expand(1)], attrs![axis = 1]).apply("negative").squeeze(1);
    let weights = n.optional(2).map_or_else(|| picked.apply("ones_like"), |weights| weights.take(classes, 0));
    let [losses, weights] =
        [picked * weights, weights].map(|x| counts.map_or(x, |counts| counts.choose(x, 0.0)));
    Ok(match n.choice("reduction", &["mean", "sum", "none"]) {
        "mean" => losses.apply("sum") / weights.apply("sum"),
        "sum" => losses.apply("sum"),
        _ => losses,
    })
}

/// After the rate and the count of updates come all tensors, all their gradients, and all of each of their `N - 1`
/// states. `step` gets the count, the gradient with its penalty, and the tensor with its states, which it updates.
fn optimize<'a, const N: usize>(
    n: &Node<'a>,
    step: &dyn Fn(Term<'a>, Term<'a>, [Term<'a>; N]) -> [Term<'a>; N],
) -> Outputs<'a> {
    let all = n.inputs_from(2);
    ensure!(all.len().is_multiple_of(N + 1), "it needs {} inputs for each tensor", N + 1);
    let (count, penalty) = (all.len() / (N + 1), n.float_or("norm_coefficient", 0.0));
    let update = |index: usize| {
        let (x, gradient) = (all[index], all[count + index]);
        let own = std::array::from_fn(|part| if part == 0 { x } else { all[(part + 1) * count + index] });
        step(n.input(1).cast(x.dtype()), penalty * x + gradient, own)
    };
    let updated: Vec<_> = (0..count).map(update).collect();
    Ok((0..N).flat_map(|part| updated.iter().map(move |own| own[part])).collect())
}

fn adagrad<'a>(n: &Node<'a>) -> Outputs<'a> {
    optimize(n, &|updates, gradient, [x, squares]| {
        let rate = n.input(0).convert(x.dtype()) / (1.0 + updates * n.float_or("decay_factor", 0.0));
        let squares = squares + gradient * gradient;
        [x - rate * gradient / (squares.apply("sqrt") + n.float_or("epsilon", 1e-6)), squares]
    })
}

fn adam<'a>(n: &Node<'a>) -> Outputs<'a> {
    let (alpha, beta, epsilon) = (n.float_or("alpha", 0.9), n.float_or("beta", 0.999), n.float("epsilon"));
    n.differs_if(epsilon.is_none(), "its default `epsilon` of {op} is 0.01");
    optimize(n, &|updates, gradient, [x, mean, squares]| {
        let mean = alpha * mean + (1.0 - alpha) * gradient;
        let squares = beta * squares + (1.0 - beta) * gradient * gradient;
        let [mean_share, square_share] =
            [alpha, beta].map(|decay| 1.0 - x.like(decay).with("power", updates));
        let correction = updates.with("greater", 0.0).choose(square_share.apply("sqrt") / mean_share, 1.0);
        let rate = n.input(0).convert(x.dtype()) * correction;
        let moved = x - rate * (mean / (squares.apply("sqrt") + epsilon.unwrap_or(1e-6)));
        [(1.0 - n.float_or("norm_coefficient_post", 0.0)) * moved, mean, squares]
    })
}

fn momentum<'a>(n: &Node<'a>) -> Outputs<'a> {
    let (alpha, beta) = (n.required("alpha", Node::float)?, n.required("beta", Node::float)?);
    let looks_ahead = n.choice("mode", &["standard", "nesterov"]) == "nesterov";
    optimize(n, &|updates, gradient, [x, velocity]| {
        let velocity = alpha * velocity + updates.with("greater", 0.0).choose(x.like(beta), 1.0) * gradient;
        let direction = if looks_ahead { gradient + alpha * velocity } else { velocity };
        [x - n.input(0).convert(x.dtype()) * direction, velocity]
    })
}
