//! The random generator. Links store only a `Sample`, so these numbers are part of the link format: never change them.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::diagnostic::{Result, ensure};
use crate::ir::TensorType;
use crate::tensor::{DType, Tensor};

/// Uniform values from `low` to `high`: whole numbers with both ends for an integer dtype.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    pub seed: u32,
    pub low: f64,
    pub high: f64,
    /// The size of every `?` axis.
    pub any_size: u32,
}

/// Where the data of an input or a weight comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Sample(Sample),
    Given(Tensor),
}

impl From<Sample> for Data {
    fn from(sample: Sample) -> Data {
        Data::Sample(sample)
    }
}

impl Data {
    pub fn tensor(&self, ty: &TensorType) -> Result<Tensor> {
        match self {
            Data::Sample(sample) => sample.tensor(ty),
            Data::Given(tensor) => {
                let given = TensorType::of(tensor);
                ensure!(given.may_equal(ty), "expected {ty}, but the data is {given}");
                Ok(tensor.clone())
            }
        }
    }
}

impl Sample {
    /// A sample whose seed follows from `name` (by FNV-1a), so that it does not change when others are added.
    pub fn named(name: &str, low: f64, high: f64) -> Sample {
        let seed = name
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        Sample { seed: seed % 100_000, low, high, any_size: 8 }
    }

    pub fn tensor(&self, ty: &TensorType) -> Result<Tensor> {
        let Sample { low, high, .. } = *self;
        ensure!(
            low <= high && (high - low).is_finite(),
            "the sample range {low} to {high} is empty or not finite"
        );
        let sizes: Vec<_> =
            ty.shape.iter().map(|dim| dim.known().unwrap_or(self.any_size.into()).into()).collect();
        let shape = TensorType::new(ty.dtype, sizes).concrete_shape()?;
        let mut state = u64::from(self.seed);
        if ty.dtype.is_float() {
            return Tensor::from_float_fn(ty.dtype, &shape, |_| {
                low + (high - low) * next_fraction(&mut state)
            });
        }
        let (first, last) = whole_range(ty.dtype, low, high)?;
        Tensor::from_float_fn(ty.dtype, &shape, |_| {
            (first + ((last - first + 1.0) * next_fraction(&mut state)).floor()).min(last)
        })
    }
}

fn whole_range(dtype: DType, low: f64, high: f64) -> Result<(f64, f64)> {
    let (least, greatest) = dtype.finite_range();
    let (first, last) = (low.ceil().max(least), high.floor().min(greatest));
    ensure!(first <= last, "the sample range {low} to {high} holds no {dtype} value");
    Ok((first, last))
}

/// SplitMix64, with its top 53 bits as a fraction below 1.
fn next_fraction(state: &mut u64) -> f64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Dim;

    #[test]
    fn the_generator_is_splitmix64() {
        assert_eq!(next_fraction(&mut 0), (0xe220_a839_7b1d_cdaf_u64 >> 11) as f64 / 2f64.powi(53));
    }

    #[test]
    fn integers_reach_both_ends_and_stay_in_the_dtype() {
        let sample = Sample { seed: 1, low: -5.0, high: 2.5, any_size: 200 };
        let tensor = sample.tensor(&TensorType::new(DType::UInt8, [Dim::Any])).unwrap();
        assert_eq!((tensor.len(), tensor.ints().min(), tensor.ints().max()), (200, Some(0), Some(2)));
    }
}
