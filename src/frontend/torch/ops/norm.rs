//! Normalization layers.

use crate::diagnostic::{Result, ensure};
use crate::frontend::decompose::norm;
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::ir::{ExprId, attrs};
use crate::tensor::DType;

pub const OPS: Table = &[
    ("batch_norm instance_norm", Converter::Tensor(by_channel)),
    ("layer_norm", Converter::Tensor(|c| c.tensor(0).and_then(|x| layer_norm(c, x)))),
    ("group_norm", Converter::Tensor(|c| c.tensor(0).and_then(|x| group_norm(c, x)))),
    ("rms_norm", Converter::Tensor(rms_norm)),
];

const EPSILON: f64 = 1e-5;

/// The weight at `index` and the bias after it; ones and zeros if the layer has none.
fn affine(c: &mut Call, index: usize, x: ExprId, shape: &[i64]) -> Result<[ExprId; 2]> {
    let mut read = |index, absent| match c.optional_weight(index, x, shape)? {
        Some(given) => Ok(given),
        None => c.dtype(x).and_then(|dtype| c.call(absent, &[], attrs![shape = shape, dtype = dtype])),
    };
    Ok([read(index, "ones")?, read(index + 1, "zeros")?])
}

pub fn channels(c: &Call, x: ExprId) -> Result<[i64; 1]> {
    let shape = c.shape(x)?;
    ensure!(shape.len() >= 2, "its operand needs a batch axis and a channel axis");
    Ok([shape[1]])
}

fn by_channel(c: &mut Call) -> Result<ExprId> {
    let x = c.tensor(0)?;
    let (shape, epsilon) = (channels(c, x)?, c.float_or(7, EPSILON)?);
    let uses_own_statistics = c.flag(5)?;
    if uses_own_statistics && c.name == "instance_norm" {
        return instance_norm(c, x, epsilon);
    }
    let [gamma, beta] = affine(c, 1, x, &shape)?;
    let [mean, variance] = match uses_own_statistics {
        true => batch_statistics(c, x)?,
        false => [c.weight(3, x, &shape)?, c.weight(4, x, &shape)?],
    };
    batch_norm(c, [x, gamma, beta, mean, variance], epsilon)
}

pub fn instance_norm(c: &mut Call, x: ExprId, epsilon: f64) -> Result<ExprId> {
    let [gamma, beta] = channels(c, x).and_then(|shape| affine(c, 1, x, &shape))?;
    c.call("nn.instance_norm", &[x, gamma, beta], attrs![axis = 1, epsilon = epsilon])
}

pub fn batch_norm(c: &mut Call, args: [ExprId; 5], epsilon: f64) -> Result<ExprId> {
    let results = c.call("nn.batch_norm", &args, attrs![epsilon = epsilon])?;
    Ok(c.field(results, 0))
}

/// In training mode, or without running statistics, a batch is normalized by its own.
fn batch_statistics(c: &mut Call, x: ExprId) -> Result<[ExprId; 2]> {
    let over = attrs![axis = [1], exclude = true];
    let mean = c.call("mean", &[x], over.with("keepdims", true))?;
    Ok([c.flatten(mean)?, c.call("variance", &[x, mean], over)?])
}

/// Relay normalizes over one axis, so the last ones are joined.
pub fn layer_norm(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let (normalized, epsilon) = (c.ints(1)?, c.float_or(4, EPSILON)?);
    let shape = c.shape(x)?;
    ensure!(shape.ends_with(&normalized), "{normalized:?} are not the last sizes of its operand");
    let (leading, width) = (&shape[..shape.len() - normalized.len()], normalized.iter().product());
    let [gamma, beta] = affine(c, 2, x, &normalized)?;
    let args = [
        c.reshape(x, &[leading, &[width]].concat())?,
        c.reshape(gamma, &[width])?,
        c.reshape(beta, &[width])?,
    ];
    c.call("nn.layer_norm", &args, attrs![epsilon = epsilon]).and_then(|result| c.reshape(result, &shape))
}

pub fn group_norm(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let (groups, epsilon) = (c.int(1)?, c.float_or(4, EPSILON)?);
    let [gamma, beta] = channels(c, x).and_then(|shape| affine(c, 2, x, &shape))?;
    norm::group_norm(c, [x, gamma, beta], groups, epsilon)
}

/// float16 is normalized in float32, and the default epsilon is the precision of the dtype that is computed in.
fn rms_norm(c: &mut Call) -> Result<ExprId> {
    let (x, normalized) = (c.float_tensor(0)?, c.ints(1)?);
    let dtype = c.dtype(x)?;
    let (wide, precision) = match dtype {
        DType::Float64 => (x, f64::EPSILON),
        _ => (c.convert(x, DType::Float32)?, f32::EPSILON.into()),
    };
    let epsilon = c.float_or(3, precision)?;
    let scaled =
        norm::rms_norm(c, wide, normalized.len(), epsilon).and_then(|wide| c.convert(wide, dtype))?;
    c.optional_weight(2, x, &normalized)?.map_or(Ok(scaled), |weight| c.binary("multiply", scaled, weight))
}
