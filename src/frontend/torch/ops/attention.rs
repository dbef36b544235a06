//! Attention, and the fused layers that `nn.MultiheadAttention` and `nn.TransformerEncoderLayer` run without gradients.

use super::matmul::{dense, linear_at};
use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::decompose::activation::gelu;
use crate::frontend::decompose::matmul::{matmul, swap_last_axes};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};
use crate::tensor::DType;

pub const OPS: Table = &[
    ("scaled_dot_product_attention", Converter::Tensor(scaled_dot_product)),
    ("_native_multi_head_attention", Converter::Value(fused_attention)),
    ("_transformer_encoder_layer_fwd", Converter::Tensor(encoder_layer)),
];

fn scores(c: &mut Call, query: ExprId, key: ExprId, scale: Option<f64>) -> Result<ExprId> {
    let depth = c.shape(query)?.last().copied().unwrap_or(1) as f64;
    let products = swap_last_axes(c, key).and_then(|key| matmul(c, query, key))?;
    c.with("multiply", products, scale.unwrap_or(1.0 / depth.sqrt()))
}

/// Takes out the scores where `is_seen` is false.
fn hide(c: &mut Call, scores: ExprId, is_seen: ExprId) -> Result<ExprId> {
    let hidden = c.like(scores, f64::NEG_INFINITY)?;
    c.op("where", &[is_seen, scores, hidden])
}

fn scaled_dot_product(c: &mut Call) -> Result<ExprId> {
    let (query, mut key, mut value) = (c.tensor(0)?, c.tensor(1)?, c.tensor(2)?);
    if c.float_or(4, 0.0)? > 0.0 {
        c.warn_of_dropout();
    }
    if c.flag(7)? {
        (key, value) = (share_heads(c, key, query)?, share_heads(c, value, query)?);
    }
    let scale = c.has(6).then(|| c.float(6)).transpose()?;
    let mut scores = scores(c, query, key, scale)?;
    if c.flag(5)? {
        let shape = c.shape(scores)?;
        let square = &shape[shape.len().saturating_sub(2)..];
        let args = [
            c.call("ones", &[], attrs![shape = square, dtype = DType::Bool])?,
            c.int_scalar(DType::Int32, 0)?,
        ];
        scores =
            c.call("trilu", &args, attrs![upper = false]).and_then(|earlier| hide(c, scores, earlier))?;
    }
    let weights = if c.has(3) { masked_softmax(c, scores) } else { c.unary("nn.softmax", scores) }?;
    matmul(c, weights, value)
}

/// A row that is wholly masked gives zeros, where `nn.softmax` gives NaN.
fn masked_softmax(c: &mut Call, scores: ExprId) -> Result<ExprId> {
    let mask = c.tensor(3)?;
    let scores = match (c.dtype(mask)?, c.dtype(scores)?) {
        (DType::Bool, _) => hide(c, scores, mask)?,
        (_, dtype) => c.convert(mask, dtype).and_then(|mask| c.binary("add", scores, mask))?,
    };
    let is_hidden = c.with("equal", scores, f64::NEG_INFINITY)?;
    let (is_blind, zero) =
        (c.call("all", &[is_hidden], attrs![axis = [-1], keepdims = true])?, c.like(scores, 0.0)?);
    let weights =
        c.op("where", &[is_blind, zero, scores]).and_then(|scores| c.unary("nn.softmax", scores))?;
    c.op("where", &[is_blind, zero, weights])
}

/// With `enable_gqa`, several heads of the query use each head of `x`.
fn share_heads(c: &mut Call, x: ExprId, query: ExprId) -> Result<ExprId> {
    match (&c.shape(x)?[..], &c.shape(query)?[..]) {
        (&[ref outer @ .., own @ 1..=i64::MAX, _, _], &[.., heads, _, _]) if heads % own == 0 => {
            c.call("repeat", &[x], attrs![repeats = heads / own, axis = outer.len()])
        }
        _ => bail!("the query's heads must be a multiple of the key's and the value's"),
    }
}

/// Where a fused layer has its arguments for attention.
struct Positions {
    /// The width, the number of heads, and the weights and biases before and after the heads.
    layer: usize,
    mask: usize,
    mask_kind: usize,
}

/// The result, and each head's weights. The operands are `(batch, length, width)`.
fn multi_head(c: &mut Call, operands: [ExprId; 3], at: Positions) -> Result<[ExprId; 2]> {
    const PADDING_MASK: i64 = 1;
    let (width, heads, like) = (c.int(at.layer)?, c.int(at.layer + 1)?, operands[0]);
    ensure!(heads > 0 && width % heads == 0, "a width of {width} does not divide into {heads} heads");
    let weights: [_; 3] =
        c.weight(at.layer + 2, like, &[3 * width, width]).and_then(|all| c.sections(all, 0))?;
    let biases: [_; 3] = c.weight(at.layer + 3, like, &[3 * width]).and_then(|all| c.sections(all, 0))?;
    let mut by_head = |index: usize| {
        let &[batch, length, _] = &c.shape(operands[index])?[..] else {
            bail!("its operands must have 3 axes")
        };
        let projected = dense(c, operands[index], weights[index], Some(biases[index]))?;
        let split = c.reshape(projected, &[batch, length, heads, width / heads])?;
        c.permute(split, &[0, 2, 1, 3])
    };
    let (query, key, value) = (by_head(0)?, by_head(1)?, by_head(2)?);
    let mut scores = scores(c, query, key, None)?;
    if c.has(at.mask) {
        let mut is_seen = c.tensor_as(at.mask, DType::Bool).and_then(|mask| c.unary("logical_not", mask))?;
        if let (PADDING_MASK, &[batch, length]) = (c.int_or(at.mask_kind, 0)?, &c.shape(is_seen)?[..]) {
            is_seen = c.reshape(is_seen, &[batch, 1, 1, length])?;
        }
        scores = hide(c, scores, is_seen)?;
    }
    let attention = c.unary("nn.softmax", scores)?;
    let mixed = matmul(c, attention, value).and_then(|mixed| c.permute(mixed, &[0, 2, 1, 3]))?;
    let joined = c.shape(like).and_then(|shape| c.reshape(mixed, &shape))?;
    Ok([linear_at(c, joined, at.layer + 4, width)?, attention])
}

fn fused_attention(c: &mut Call) -> Result<Value> {
    let operands = [c.tensor(0)?, c.tensor(1)?, c.tensor(2)?];
    let [result, weights] = multi_head(c, operands, Positions { layer: 3, mask: 9, mask_kind: 12 })?;
    let weights = match (c.flag(10)?, c.flag(11)?) {
        (false, _) => Value::None,
        (true, false) => weights.into(),
        (true, true) => c.call("mean", &[weights], attrs![axis = [1]])?.into(),
    };
    Ok([result.into(), weights].into_iter().collect())
}

fn encoder_layer(c: &mut Call) -> Result<ExprId> {
    let (x, width) = (c.tensor(0)?, c.int(1)?);
    let x = residual(c, x, 10, &|c, x| {
        Ok(multi_head(c, [x; 3], Positions { layer: 1, mask: 18, mask_kind: 19 })?[0])
    })?;
    residual(c, x, 12, &|c, x| {
        // Nothing in the graph tells how wide this layer is.
        let (weight, bias) = (c.tensor(14)?, c.tensor(15)?);
        let inner = dense(c, x, weight, Some(bias))?;
        let inner = if c.flag(7)? { gelu(c, inner) } else { c.unary("nn.relu", inner) }?;
        linear_at(c, inner, 16, width)
    })
}

/// `x + layer(x)`, with the layer norm whose weight is at `norm` before the layer or after the sum.
fn residual(
    c: &mut Call,
    x: ExprId,
    norm: usize,
    layer: &dyn Fn(&mut Call, ExprId) -> Result<ExprId>,
) -> Result<ExprId> {
    let (width, normalizes_first, epsilon) = (c.int(1)?, c.flag(8)?, c.float(9)?);
    let (gamma, beta) = (c.weight(norm, x, &[width])?, c.weight(norm + 1, x, &[width])?);
    let normalize = |c: &mut Call, x| c.call("nn.layer_norm", &[x, gamma, beta], attrs![epsilon = epsilon]);
    let operand = if normalizes_first { normalize(c, x)? } else { x };
    let sum = layer(c, operand).and_then(|change| c.binary("add", x, change))?;
    if normalizes_first { Ok(sum) } else { normalize(c, sum) }
}
