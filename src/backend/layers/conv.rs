//! A convolution, and the choice of an algorithm for it.

use super::filters::{Filters, Packer};
use super::{Layer, Sliding, direct, winograd};
use crate::backend::graph::Range;
use crate::backend::memory::{Border, Grid};
use crate::diagnostic::Result;
use crate::tensor::{DType, Tensor};

/// The sum of `(data - data_zero) * (weight - weight zero)` over each window. For floats, the zeros are 0.
pub struct Conv {
    pub sliding: Sliding,
    pub groups: usize,
    /// Of the result.
    pub channels: usize,
    /// 1, or the number of images if each has weights of its own.
    pub sets: usize,
    pub filters: Filters,
    pub data_zero: i32,
    /// Of the data as it is stored, with its border.
    pub data_range: Range,
    /// Each serves an equal run of output channels.
    pub weight_zeros: Vec<i16>,
    /// Of the weights less their zeros.
    pub weight_range: Range,
}

impl Conv {
    /// The number of products in each sum.
    pub fn depth(&self, input: &Grid) -> usize {
        input.channels / self.groups * self.sliding.taps()
    }

    /// Whether integer weights fit in `i8` once their zeros are taken off.
    pub fn has_narrow_weights(&self) -> bool {
        self.weight_range.is_within(Range::of(DType::Int8))
    }

    /// Enough for whichever algorithm the weights turn out to allow.
    pub fn border(&self, input: &Grid) -> Border {
        let mut sliding = self.sliding;
        let largest = winograd::schemes(self, input).first().map_or(1, |scheme| scheme.facts().results);
        sliding.slides.iter_mut().for_each(|slide| slide.count = slide.count.next_multiple_of(largest));
        sliding.border(input)
    }

    /// Packs the weights. The sums start from `bias`, which has one lane or one for each channel.
    pub fn prepare(&self, input: &Grid, weights: &Tensor, bias: &[i32]) -> Result<Box<dyn Layer>> {
        let mut packer = Packer::new(self, input, weights, bias)?;
        match winograd::choose(self, input, &mut packer) {
            Some(schemes) => winograd::prepare(self, input, schemes, &packer),
            None => direct::prepare(self, input, &mut packer),
        }
    }
}
