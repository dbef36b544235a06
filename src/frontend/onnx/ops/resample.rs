//! What ONNX's Resize means along one axis: which elements of the input each one of the output mixes.

use crate::diagnostic::{Result, ensure};
use crate::frontend::onnx::term::Term;
use crate::tensor::{DType, Tensor, element_count};

/// Positions this near to a whole number count as that number, since scales are rounded to float32.
const SLACK: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    /// With ONNX's `nearest_mode`.
    Nearest(&'static str),
    Linear,
    Cubic {
        alpha: f64,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub struct Sampling {
    pub kernel: Kernel,
    /// ONNX's `coordinate_transformation_mode`.
    pub coordinates: &'static str,
    pub antialias: bool,
    pub excludes_outside: bool,
    pub input: i64,
    pub output: i64,
    /// It need not be `output / input`, since the output's size is rounded.
    pub scale: f64,
    /// Where a crop starts and ends, from 0 to 1.
    pub region: [f64; 2],
}

impl Sampling {
    pub fn check(&self) -> Result<()> {
        let (input, output) = (self.input, self.output);
        ensure!(input > 0 && output >= 0 && self.scale > 0.0, "cannot resize an axis of {input} to {output}");
        element_count(&self.table_shape(), size_of::<i64>()).map(drop)
    }

    /// Where an element of the output lies in the input.
    fn position(&self, index: i64) -> f64 {
        let (x, input, output) = (index as f64, self.input as f64, self.output as f64);
        let ([start, end], centred) = (self.region, (x + 0.5) / self.scale - 0.5);
        match (self.coordinates, self.output) {
            ("align_corners" | "pytorch_half_pixel", 1) => 0.0,
            ("align_corners", _) => x * (input - 1.0) / (output - 1.0),
            ("asymmetric", _) => x / self.scale,
            ("tf_half_pixel_for_nn", _) => centred + 0.5,
            ("tf_crop_and_resize", 1) => (start + end) / 2.0 * (input - 1.0),
            ("tf_crop_and_resize", _) => (start + x * (end - start) / (output - 1.0)) * (input - 1.0),
            ("half_pixel_symmetric", _) => centred + (input - output / self.scale) / 2.0,
            _ => centred,
        }
    }

    /// An antialiasing kernel is stretched to cover all that an element of a smaller output stands for.
    fn stretch(&self) -> f64 {
        if self.antialias { self.scale.recip().max(1.0) } else { 1.0 }
    }

    fn tap_count(&self) -> usize {
        match self.kernel {
            Kernel::Nearest(_) => 1,
            Kernel::Linear => (2.0 * self.stretch().ceil()) as usize,
            Kernel::Cubic { .. } => (2.0 * (2.0 * self.stretch()).ceil()) as usize,
        }
    }

    fn table_shape(&self) -> [usize; 2] {
        [usize::try_from(self.output).unwrap_or(usize::MAX), self.tap_count()]
    }

    /// The index and the weight of each tap of an element of the output.
    fn taps(&self, index: i64) -> Vec<(i64, f64)> {
        let (at, last) = (self.position(index), self.input as f64 - 1.0);
        let first = match self.kernel {
            Kernel::Nearest("floor") => (at + SLACK).floor(),
            Kernel::Nearest("ceil") => (at - SLACK).ceil(),
            Kernel::Nearest("round_prefer_ceil") => (at + 0.5 + SLACK).floor(),
            Kernel::Nearest(_) => (at - 0.5 - SLACK).ceil(),
            _ => (at + SLACK).floor() + 1.0 - (self.tap_count() / 2) as f64,
        };
        let weight = |source: f64| match (self.kernel, (source - at).abs() / self.stretch()) {
            (Kernel::Nearest(_), _) => 1.0,
            _ if self.excludes_outside && !(0.0..=last).contains(&source) => 0.0,
            (Kernel::Linear, distance) => (1.0 - distance).max(0.0),
            (Kernel::Cubic { alpha }, d @ ..=1.0) => ((alpha + 2.0) * d - (alpha + 3.0)) * d * d + 1.0,
            (Kernel::Cubic { alpha }, d @ ..2.0) => (((d - 5.0) * d + 8.0) * d - 4.0) * alpha,
            _ => 0.0,
        };
        let sources = (0..self.tap_count()).map(|tap| first + tap as f64);
        let total: f64 = sources.clone().map(weight).sum();
        sources.map(|source| (source.clamp(0.0, last) as i64, weight(source) / total)).collect()
    }

    /// Whether both give the same result, up to rounding.
    pub fn agrees_with(&self, other: &Sampling) -> bool {
        let is_near = |(a, b): (&(i64, f64), (i64, f64))| a.0 == b.0 && (a.1 - b.1).abs() < 10.0 * SLACK;
        let agree_at = |index| self.taps(index).iter().zip(other.taps(index)).all(is_near);
        self == other || (self.tap_count() == other.tap_count() && (0..self.output).all(agree_at))
    }

    pub fn changes_nothing(&self) -> bool {
        let keeps =
            |index| self.taps(index).iter().all(|&(source, weight)| source == index || weight.abs() < SLACK);
        self.input == self.output && (0..self.output).all(keeps)
    }

    /// Resamples an axis of `x` by gathering its taps. What a crop takes from outside the input is `outside`.
    pub fn apply<'a>(&self, x: Term<'a>, axis: usize, outside: f64) -> Term<'a> {
        let (terms, shape, later_axes) = (x.terms, self.table_shape(), x.rank().saturating_sub(axis + 1));
        let table = |dtype, part: fn((i64, f64)) -> f64| {
            let mut taps = (0..self.output).flat_map(|index| self.taps(index));
            terms.constant(Tensor::from_float_fn(dtype, &shape, |_| taps.next().map_or(0.0, part)))
        };
        let sources = table(DType::Int64, |tap| tap.0 as f64);
        let result = match self.kernel {
            Kernel::Nearest(_) => x.take(sources.squeeze(1), axis as i64),
            _ => {
                let weights = table(x.dtype(), |tap| tap.1).trailed(later_axes);
                (x.take(sources, axis as i64) * weights).reduce("sum", &[axis as i64 + 1], false)
            }
        };
        if self.coordinates != "tf_crop_and_resize" {
            return result;
        }
        let is_inside = |index| (0.0..=self.input as f64 - 1.0).contains(&self.position(index as i64));
        let inside = Tensor::from_int_fn(DType::Bool, &shape[..1], |index| is_inside(index).into());
        terms.constant(inside).trailed(later_axes).choose(result, outside)
    }
}
