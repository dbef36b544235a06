//! From the flat index of an element to its place along some axes.

use crate::diagnostic::Result;
use crate::tensor::{DType, Tensor};

/// One axis of a row-major tensor.
#[derive(Clone, Copy, Debug)]
pub struct Along {
    pub size: usize,
    /// Flat indices between neighbours along the axis.
    pub stride: usize,
}

impl Along {
    /// For values that are the same everywhere: every element is at position 0.
    pub const NONE: Along = Along { size: 1, stride: 1 };

    pub fn new(shape: &[usize], axis: usize) -> Along {
        Along { size: shape[axis], stride: shape[axis + 1..].iter().product() }
    }

    pub fn position(self, index: usize) -> usize {
        index / self.stride % self.size
    }

    /// The flat index of the element at position 0 in line with `index`, in a tensor whose only difference
    /// in shape is that this axis has `size`.
    pub fn line_start(self, index: usize, size: usize) -> usize {
        index / self.stride / self.size * size * self.stride + index % self.stride
    }
}

/// The sets of elements that a reduction over some axes combines.
pub struct Slices {
    kept: Vec<Along>,
    elements: usize,
}

impl Slices {
    pub fn new(shape: &[usize], is_reduced: &dyn Fn(usize) -> bool) -> Slices {
        let kept = (0..shape.len()).filter(|&axis| !is_reduced(axis)).map(|axis| Along::new(shape, axis));
        Slices { kept: kept.collect(), elements: shape.iter().product() }
    }

    fn count(&self) -> usize {
        self.kept.iter().map(|axis| axis.size).product()
    }

    /// The number of the slice that holds a flat index.
    pub fn of(&self, index: usize) -> usize {
        self.kept.iter().fold(0, |slice, axis| slice * axis.size + axis.position(index))
    }

    /// A value per slice, from `step(value so far, flat index)` over its elements.
    pub fn fold(&self, start: f64, step: &dyn Fn(f64, usize) -> f64) -> Result<Tensor> {
        Tensor::build(DType::Float64, &[self.count()], |values: &mut [f64]| {
            values.fill(start);
            for index in 0..self.elements {
                let value = &mut values[self.of(index)];
                *value = step(*value, index);
            }
        })
    }

    pub fn sum(&self, term: &dyn Fn(usize) -> f64) -> Result<Tensor> {
        self.fold(0.0, &|sum, index| sum + term(index))
    }

    pub fn max(&self, term: &dyn Fn(usize) -> f64) -> Result<Tensor> {
        self.fold(f64::NEG_INFINITY, &|max, index| max.max(term(index)))
    }

    pub fn mean(&self, term: &dyn Fn(usize) -> f64) -> Result<Tensor> {
        let size = (self.elements / self.count().max(1)) as f64;
        self.sum(&|index| term(index) / size)
    }
}
