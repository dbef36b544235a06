//! Normalizations.

use crate::diagnostic::ensure;
use crate::frontend::decompose::norm::group_norm;
use crate::frontend::onnx::node::{Converter, Node, Output, Outputs, many, one};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType;

const TRAINING_ONLY: &[&str] = &["is_test", "momentum"];

pub const OPS: &[Converter] = &[
    many("BatchNormalization", batch).ignoring(TRAINING_ONLY),
    many("SpatialBN", batch).ignoring(TRAINING_ONLY),
    one("InstanceNormalization", |n| {
        Ok(n.call("nn.instance_norm", &n.inputs::<3>(), attrs![epsilon = n.float_or("epsilon", 1e-5)]))
    }),
    many("LayerNormalization", layer).ignoring(&["stash_type"]),
    one("GroupNormalization", |n| {
        let (groups, epsilon) = (n.required("num_groups", Node::int)?, n.float_or("epsilon", 1e-5));
        let [x, scale, bias] = n.inputs();
        x.decomposed(|b, x| group_norm(b, [x, scale.id, bias.id], groups, epsilon))
    })
    .ignoring(&["stash_type"])
    .beyond_tvm(),
    one("LpNormalization", unit_length).beyond_tvm(),
    one("MeanVarianceNormalization", |n| {
        let (x, axes) = (n.input(0), n.ints("axes").unwrap_or_else(|| vec![0, 2, 3]));
        let [mean, mean_square] = [x, x.with("power", 2.0)].map(|x| x.reduce("mean", &axes, true));
        Ok((x - mean) / (mean_square - mean.with("power", 2.0)).apply("sqrt"))
    }),
    one("LRN", local_response),
];

pub const MICROSOFT: &[Converter] = &[
    many("SkipLayerNormalization", skip_layer),
    many("EmbedLayerNormalization", embed_layer).ignoring(&["mask_index_type"]),
];

fn moments<'a>(x: Term<'a>, axes: &[i64]) -> [Term<'a>; 2] {
    let mean = x.reduce("mean", axes, true);
    [mean, x.call("variance", &[mean], attrs![axis = axes, keepdims = true])]
}

fn batch<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = n.input(0);
    let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|index| n.input(index).convert(x.dtype()));
    let epsilon = n.float_or("epsilon", 1e-5);
    if !n.flag("spatial", true) && scale.rank() > 1 {
        n.differs("it ignores the attribute `spatial` of {op}");
        return Ok(vec![(x - mean) / (variance + epsilon).apply("sqrt") * scale + bias]);
    }
    let normalized = |mean, variance| {
        let attrs = attrs![axis = x.rank().min(2) as i64 - 1, epsilon = epsilon];
        x.call("nn.batch_norm", &[scale, bias, mean, variance], attrs).field(0)
    };
    if !n.flag("training_mode", n.opset < 14 && n.has_output(1)) {
        return Ok(vec![normalized(mean, variance), mean, variance]);
    }
    n.differs("it ignores the training mode of {op}");
    let axes: Vec<_> = (0..x.rank() as i64).filter(|&axis| axis != 1).collect();
    let [own_mean, own_variance] = moments(x, &axes).map(|moment| moment.reshape(&[-1]));
    let momentum = n.float_or("momentum", 0.9);
    let running = |old: Term<'a>, new: Term<'a>| old * momentum + new * (1.0 - momentum);
    let result = normalized(own_mean, own_variance);
    Ok(vec![result, running(mean, own_mean), running(variance, own_variance), own_mean, own_variance])
}

fn shifted<'a>(x: Term<'a>, bias: Option<Term<'a>>) -> Term<'a> {
    bias.map_or(x, |bias| x + bias)
}

fn layer<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = n.input(0);
    let axes: Vec<_> = (x.axis(n.axis(-1))? as i64..x.rank() as i64).collect();
    let [mean, variance] = moments(x, &axes);
    let factor = 1.0 / (variance + n.float_or("epsilon", 1e-5)).apply("sqrt");
    let result = shifted((x - mean) * factor * n.input(1), n.optional(2));
    Ok(vec![result, mean.convert(DType::Float32), factor.convert(DType::Float32)])
}

fn unit_length<'a>(n: &Node<'a>) -> Output<'a> {
    let (x, p, axes) = (n.input(0), n.int("p").unwrap_or(2), [n.axis(-1)]);
    ensure!(p == 1 || p == 2, "`p` must be 1 or 2, but is {p}");
    let length = match p {
        1 => x.apply("abs").reduce("sum", &axes, true),
        _ => (x * x).reduce("sum", &axes, true).apply("sqrt"),
    };
    Ok(length.with("greater", 0.0).choose(x / length, 0.0))
}

fn local_response<'a>(n: &Node<'a>) -> Output<'a> {
    let (x, size) = (n.input(0), n.required("size", Node::int)?);
    let (alpha, beta, bias) = (n.float_or("alpha", 1e-4), n.float_or("beta", 0.75), n.float_or("bias", 1.0));
    if size % 2 == 1 {
        return Ok(x.set("nn.lrn", attrs![size = size, alpha = alpha, beta = beta, bias = bias]));
    }
    n.differs("it refuses a {op} of an even size");
    ensure!(size > 0, "`size` must be positive, but is {size}");
    let window = attrs![pool_size = [size], padding = [(size - 1) / 2, size / 2], count_include_pad = true];
    let lines = (x * x).set("reshape", attrs![newshape = [0, 0, -1]]);
    let means = lines.set("nn.avg_pool1d", window.with("layout", "NWC")).reshape_to(x.sizes(..));
    Ok(x / (bias + alpha * means).with("power", beta))
}

/// Over the last axis, as the fused layers of onnxruntime do it: the result, the mean and the deviation.
fn last_axis<'a>(n: &Node<'a>, x: Term<'a>, scale: Term<'a>, bias: Option<Term<'a>>) -> [Term<'a>; 3] {
    let [mean, variance] = moments(x, &[-1]);
    let deviation = (variance + n.float_or("epsilon", 1e-12)).apply("sqrt");
    [shifted((x - mean) / deviation * scale, bias), mean, deviation]
}

fn skip_layer<'a>(n: &Node<'a>) -> Outputs<'a> {
    n.differs_if(
        n.optional(3).and(n.optional(4)).is_none(),
        "it refuses a {op} that lacks one of its biases",
    );
    let sum = shifted(n.input(0) + n.input(1), n.optional(4));
    let [result, mean, deviation] = last_axis(n, sum, n.input(2), n.optional(3));
    Ok(vec![result, mean, 1.0 / deviation, sum])
}

fn embed_layer<'a>(n: &Node<'a>) -> Outputs<'a> {
    let words = n.input(0);
    let positions = match n.optional(8) {
        Some(positions) => positions,
        None => n.counting(DType::Int32, words.known_size(1)?),
    };
    let segments = n.optional(1).map(|segments| n.input(4).take(segments, 0));
    let sum = shifted(n.input(2).take(words, 0) + n.input(3).take(positions, 0), segments);
    let lengths = n.optional(7).unwrap_or_else(|| words.apply("zeros_like")).reduce("sum", &[1], false);
    Ok(vec![last_axis(n, sum, n.input(5), n.optional(6))[0], lengths, sum])
}
