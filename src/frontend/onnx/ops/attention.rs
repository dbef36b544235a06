//! onnxruntime's fused self-attention.

use crate::diagnostic::{bail, ensure};
use crate::frontend::onnx::node::{Converter, Node, Output, Outputs, many};
use crate::frontend::onnx::ops::quant_layers::{Quantized, integer_matmul};
use crate::frontend::onnx::ops::slice::split_into;
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType;

pub const MICROSOFT: &[Converter] = &[many("Attention", float), many("QAttention", quantized)];

/// The parts of the last axis of a weight or a bias that belong to queries, keys and values.
fn thirds<'a>(n: &Node<'a>, all: Term<'a>) -> Outputs<'a> {
    let Some(sizes) = n.ints("qkv_hidden_sizes") else { return Ok(all.split::<3>(-1).into()) };
    n.differs("it refuses the attribute `qkv_hidden_sizes` of {op}");
    split_into(all, &sizes, -1)
}

fn float<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = n.input(0);
    ensure!(n.optional(6).is_none(), "a past that shares its buffer with the present is not supported");
    let rows = x.reshape(&[-1, x.known_size(2)?]);
    let mut parts: Vec<_> =
        thirds(n, n.input(1))?.into_iter().map(|weight| rows.with("nn.matmul", weight)).collect();
    if let Some(bias) = n.optional(2) {
        parts = parts.into_iter().zip(thirds(n, bias)?).map(|(part, bias)| part + bias).collect();
    }
    attend(n, parts, [3, 4, 5].map(|index| n.optional(index)))
}

fn quantized<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = Quantized::new(n.input(0), n.input(3), n.optional(6));
    let weight = Quantized::new(n.input(1), n.input(4), n.optional(7));
    let (sums, bias) = (integer_matmul(n, x, weight)?, n.input(2));
    let real = Quantized::new(sums, x.scale * weight.scale, None).dequantize(-1).convert(bias.dtype());
    attend(n, thirds(n, real + bias)?, [n.optional(5), n.optional(8), None])
}

/// Whether each of `total` keys counts, in a shape that broadcasts to (batch, heads, queries, keys).
fn kept_keys<'a>(n: &Node<'a>, mask: Term<'a>, batch: i64, total: i64) -> Output<'a> {
    let keys = n.counting(mask.dtype(), total);
    n.differs_if(mask.rank() != 2, "it takes only a mask of rank 2 in {op}");
    Ok(match mask.shape()?[..] {
        [_, _] => mask.set("expand_dims", attrs![axis = 1, num_newaxis = 2]),
        [_, _, _] => mask.expand(1),
        [count] if count == batch => keys.with("less", mask.trailed(3)),
        [count] if count == 2 * batch => {
            let [ends, starts] = mask.trailed(3).split(0);
            keys.with("less", ends).with("logical_and", keys.with("greater_equal", starts))
        }
        _ => bail!("a mask of {} is not supported", mask.ty()),
    })
}

fn attend<'a>(n: &Node<'a>, parts: Vec<Term<'a>>, [mask, past, bias]: [Option<Term<'a>>; 3]) -> Outputs<'a> {
    let (&[batch, length, _], &[queries, keys, values]) = (&n.input(0).shape()?[..], &parts[..]) else {
        bail!("it needs an input of rank 3, and weights for queries, keys and values")
    };
    ensure!(!n.flag("do_rotary", false), "rotary embeddings are not supported");
    let heads = n.required("num_heads", Node::int)?;
    let [queries, mut keys, mut values] = [queries, keys, values]
        .map(|part| part.reshape(&[batch, length, heads, -1]).transpose(&[0, 2, 1, 3]));
    if let Some(past) = past {
        let [old_keys, old_values] = past.split(0).map(|half| half.squeeze(0));
        (keys, values) = (n.concatenate(&[old_keys, keys], 2), n.concatenate(&[old_values, values], 2));
    }
    let (total, width) = (keys.known_size(2)?, keys.known_size(3)?);
    let by_head = |part: Term<'a>| part.set("contrib_reverse_reshape", attrs![newshape = [-1, 0, 0]]);
    let scores = by_head(queries).call("nn.batch_matmul", &[by_head(keys)], attrs![transpose_b = true]);
    let scores = match n.float("scale").filter(|&scale| scale != 0.0) {
        Some(scale) => scores * scale,
        None => scores / (width as f64).sqrt(),
    };
    let mut scores = scores.reshape(&[batch, heads, length, total]);
    let filtered = n.float_or("mask_filter_value", -10000.0);
    if let Some(bias) = bias {
        n.differs("it refuses a bias for the scores of {op}");
        scores = scores + bias;
    }
    match mask {
        Some(mask) => {
            scores = scores + (1.0 - kept_keys(n, mask, batch, total)?.cast(scores.dtype())) * filtered
        }
        None => n.differs("it refuses an {op} without a mask"),
    }
    if n.flag("unidirectional", false) {
        let own_keys = n.counting(DType::Int64, length).expand(1) + n.index(total - length);
        scores = n.counting(DType::Int64, total).with("less_equal", own_keys).choose(scores, filtered);
    }
    let mixed = by_head(scores).apply("nn.softmax").with("nn.batch_matmul", by_head(values));
    let result =
        mixed.reshape(&[batch, heads, length, -1]).transpose(&[0, 2, 1, 3]).reshape(&[batch, length, -1]);
    Ok(if n.has_output(1) { vec![result, n.stack(&[keys, values], 0)] } else { vec![result] })
}
