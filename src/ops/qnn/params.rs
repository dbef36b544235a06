//! Scales and zero points: their types, and which of them applies to an element.

use crate::diagnostic::{Result, ensure, error};
use crate::ir::{Dim, TensorType};
use crate::ops::nn::Along;
use crate::ops::{EvalCall, TypeCall, normalize_axis};
use crate::tensor::{DType, Tensor};

pub const SCALE: DType = DType::Float32;
pub const ZERO_POINT: DType = DType::Int32;

pub const EIGHT_BITS: &[DType] = &[DType::Int8, DType::UInt8];
pub const QUANTIZED: &[DType] = &[DType::Int8, DType::UInt8, DType::Int16, DType::UInt16, DType::Int32];

/// Requires `dtype`, which belongs to `name`, to be one of `allowed`.
pub fn check_dtype(name: &str, dtype: Option<DType>, allowed: &[DType]) -> Result<DType> {
    let names = || allowed.iter().map(|dtype| dtype.name()).collect::<Vec<_>>().join(" or ");
    let found = dtype.map_or("not given", DType::name);
    let dtype = dtype.filter(|dtype| allowed.contains(dtype));
    dtype.ok_or_else(|| error!("`{name}` must be {}, but is {found}", names()))
}

/// A tensor argument of one of the `allowed` dtypes.
pub fn typed<'a>(call: &TypeCall<'a>, index: usize, allowed: &[DType]) -> Result<&'a TensorType> {
    let ty = call.tensor(index)?;
    check_dtype(call.op.args[index], Some(ty.dtype), allowed)?;
    Ok(ty)
}

pub fn out_dtype(call: &TypeCall, allowed: &[DType]) -> Result<DType> {
    check_dtype("out_dtype", call.attrs.dtype("out_dtype"), allowed)
}

/// Requires a scale or zero point with one value, or else a vector with one for each of `channels`. If its
/// type is unknown, it is a scalar.
pub fn relate_param(
    call: &TypeCall,
    index: usize,
    dtype: DType,
    channels: &dyn Fn() -> Result<Dim>,
) -> Result<()> {
    if !call.is_known(index) || call.tensor(index)?.rank() == 0 {
        return call.expect(index, TensorType::scalar(dtype));
    }
    let is_single = *call.tensor(index)?.shape == [Dim::Known(1)];
    call.expect(index, TensorType::new(dtype, [if is_single { 1.into() } else { channels()? }]))
}

pub fn relate_single(call: &TypeCall, index: usize, dtype: DType) -> Result<()> {
    relate_param(call, index, dtype, &|| Ok(1.into()))
}

/// The scale at `index` and the zero point after it each hold one value.
pub fn relate_per_tensor(call: &TypeCall, index: usize) -> Result<()> {
    relate_single(call, index, SCALE)?;
    relate_single(call, index + 1, ZERO_POINT)
}

/// The scale at `index` and the zero point after it may each hold a value for every index of `axis` of `data`.
pub fn relate_per_axis(call: &TypeCall, index: usize, data: &TensorType, axis: i64) -> Result<()> {
    let channels = || Ok(data.shape[normalize_axis(axis, data.rank())?]);
    let relate = |index, dtype| {
        relate_param(call, index, dtype, &channels)
            .map_err(|cause| cause.about(format_args!("for axis {axis} of {data}")))
    };
    relate(index, SCALE)?;
    relate(index + 1, ZERO_POINT)
}

/// A scale and a zero point, each with one value or one for every channel.
#[derive(Clone, Copy)]
pub struct Quantization<'a> {
    pub scale: &'a Tensor,
    pub zero_point: &'a Tensor,
}

impl<'a> Quantization<'a> {
    /// The argument at `index` and the one after it.
    pub fn of(call: &EvalCall<'a>, index: usize) -> Result<Quantization<'a>> {
        Ok(Quantization { scale: call.tensor(index)?, zero_point: call.tensor(index + 1)? })
    }

    pub fn is_per_tensor(self) -> bool {
        self.scale.len() == 1 && self.zero_point.len() == 1
    }

    pub fn scale(self, channel: usize) -> f32 {
        self.scale.float(channel % self.scale.len()) as f32
    }

    pub fn zero_point(self, channel: usize) -> i32 {
        self.zero_point.int(channel % self.zero_point.len()) as i32
    }

    /// What gives the channel of each element of a tensor of `shape`.
    pub fn channels(self, shape: &[usize], axis: i64) -> Result<Along> {
        if self.is_per_tensor() {
            return Ok(Along::NONE);
        }
        let along = Along::new(shape, normalize_axis(axis, shape.len())?);
        for count in [self.scale.len(), self.zero_point.len()] {
            ensure!(
                count == 1 || count == along.size,
                "{count} scales or zero points cannot serve {} channels",
                along.size
            );
        }
        Ok(along)
    }

    pub fn dequantize(self, channel: usize, quantized: i128, call: Option<&EvalCall>) -> f32 {
        wrap(call, DType::Int32, quantized - i128::from(self.zero_point(channel))) as i32 as f32
            * self.scale(channel)
    }

    /// What `qnn.quantize` gives for one element. `by_reciprocal` is what `divides_by_reciprocal` says of the call.
    pub fn quantize(self, dtype: DType, channel: usize, real: f32, by_reciprocal: bool) -> i128 {
        let scale = self.scale(channel);
        self.round_into(dtype, channel, if by_reciprocal { real * scale.recip() } else { real / scale })
    }

    /// From a real number that is already divided by the scale. NaN gives the greatest value, as in TVM.
    fn round_into(self, dtype: DType, channel: usize, steps: f32) -> i128 {
        let (least, greatest) = dtype.finite_range();
        ((steps.round() + self.zero_point(channel) as f32).min(greatest as f32).max(least as f32) as i64)
            .into()
    }
}

/// Stores an exact value in `dtype`. If there is a call, it hears of an overflow.
pub fn wrap(call: Option<&EvalCall>, dtype: DType, exact: i128) -> i128 {
    call.map_or_else(|| dtype.wrap(exact), |call| call.wrap(dtype, exact))
}

pub fn saturate(dtype: DType, value: i128) -> i128 {
    let (least, greatest) = dtype.int_range();
    value.clamp(least, greatest)
}
