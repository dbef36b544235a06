//! Relay for quantized tensors: their parameters, and conversions from, to and between them.

use super::file::Quantization;
use crate::diagnostic::Result;
use crate::frontend::emit::Emitter;
use crate::ir::{ExprId, attrs};
use crate::tensor::{DType, Tensor};

/// One value is a scalar.
fn shape_for(count: usize) -> Vec<usize> {
    if count == 1 { Vec::new() } else { vec![count] }
}

impl Quantization {
    /// The scale and the zero point, as constants.
    pub fn constants(&self, b: &mut Emitter) -> Result<[ExprId; 2]> {
        let scales = Tensor::from_float_fn(DType::Float32, &shape_for(self.scales.len()), |at| {
            self.scales[at].into()
        })?;
        let zero_points =
            Tensor::from_ints(DType::Int32, &shape_for(self.zero_points.len()), &self.zero_points)?;
        Ok([b.constant(scales), b.constant(zero_points)])
    }

    /// That of a sum of products with `weights`, whose channels lie along `axis`.
    pub fn times(&self, weights: &Quantization, axis: i64) -> Quantization {
        let scales = weights.scales.iter().map(|scale| scale * self.scales[0]).collect();
        Quantization { scales, zero_points: vec![0], axis }
    }

    pub fn quantize(&self, b: &mut Emitter, x: ExprId, dtype: DType) -> Result<ExprId> {
        let (x, [scale, zero_point]) = (b.convert(x, DType::Float32)?, self.constants(b)?);
        b.call("qnn.quantize", &[x, scale, zero_point], attrs![out_dtype = dtype, axis = self.axis])
    }

    pub fn dequantize(&self, b: &mut Emitter, x: ExprId) -> Result<ExprId> {
        let [scale, zero_point] = self.constants(b)?;
        // Only biases are this wide. They are vectors without a zero point.
        if b.dtype(x)? == DType::Int64 {
            return b.cast(x, DType::Float32).and_then(|x| b.binary("multiply", x, scale));
        }
        b.call("qnn.dequantize", &[x, scale, zero_point], attrs![axis = self.axis])
    }

    pub fn requantize(&self, b: &mut Emitter, x: ExprId, to: &Quantization, dtype: DType) -> Result<ExprId> {
        let args = [&[x][..], &self.constants(b)?, &to.constants(b)?].concat();
        b.call("qnn.requantize", &args, attrs![axis = self.axis, out_dtype = dtype])
    }

    /// Limits `x` to the integers that stand for the real numbers from `least` to `most`.
    pub fn clip(&self, b: &mut Emitter, x: ExprId, least: f64, most: f64) -> Result<ExprId> {
        let stored =
            |real: f64| (real / f64::from(self.scales[0])).round_ties_even() + self.zero_points[0] as f64;
        let (lowest, highest) = b.dtype(x)?.finite_range();
        b.clip(x, stored(least).max(lowest), stored(most).min(highest))
    }
}

/// A tensor of stored integers.
pub type Stored<'q> = (ExprId, &'q Quantization);

/// The arguments of `qnn.conv2d`, `qnn.dense` and their like.
pub fn product_args(b: &mut Emitter, (x, x_is): Stored, (weight, weight_is): Stored) -> Result<Vec<ExprId>> {
    let ([x_scale, x_zero_point], [scale, zero_point]) = (x_is.constants(b)?, weight_is.constants(b)?);
    Ok(vec![x, weight, x_zero_point, zero_point, x_scale, scale])
}

/// `qnn.add`, `qnn.subtract` or `qnn.mul`.
pub fn binary(
    b: &mut Emitter,
    op: &str,
    left: Stored,
    right: Stored,
    result: &Quantization,
) -> Result<ExprId> {
    let args = [[left.0, right.0], left.1.constants(b)?, right.1.constants(b)?, result.constants(b)?];
    b.op(op, args.as_flattened())
}
