//! The sums of products behind convolutions and matrix products.
//!
//! Each operator only says which elements make up a row. Rows are copied side by side, a block at a time,
//! and ndarray multiplies the blocks.

use std::num::Wrapping;
use std::ops::Range;

use ndarray::{Array2, LinalgScalar};

use crate::diagnostic::{Result, error};
use crate::ops::EvalCall;
use crate::tensor::{DType, Tensor, element_count};

/// Elements in a block of rows, unless a single row is longer.
const BLOCK_ELEMENTS: usize = 1 << 20;
const BLOCK_ROWS: usize = 1 << 10;

/// Below this, `f64` holds every integer.
const EXACT_IN_F64: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The flat indices of a row's elements; `None` stands for a zero.
pub type Row = [Option<usize>];

/// For each batch, `count` rows of elements of `tensor`.
pub struct Rows<'a> {
    pub tensor: &'a Tensor,
    pub count: usize,
    /// Fills in the row of this batch and number.
    pub locate: &'a dyn Fn(usize, usize, &mut Row),
}

/// The dot product of every left row with every right row, of `depth` elements each, in the result's dtype
/// and the shape (batches, left rows, right rows).
pub fn dot_rows(call: &EvalCall, batches: usize, depth: usize, left: Rows, right: Rows) -> Result<Tensor> {
    let dtype = call.result_type()?.dtype;
    let shape = [batches, left.count, right.count];
    if depth == 0 || shape.contains(&0) {
        return Tensor::zeros(dtype, &shape);
    }
    element_count(&[depth], size_of::<i128>())?;
    // TVM casts the operands to the result's dtype first. For integers, wrapping the sum comes to the same.
    let cast = |tensor: &Tensor| tensor.cast(if tensor.dtype().is_float() { dtype } else { tensor.dtype() });
    let (left_tensor, right_tensor) = (cast(left.tensor)?, cast(right.tensor)?);
    let (left, right) = (Rows { tensor: &left_tensor, ..left }, Rows { tensor: &right_tensor, ..right });
    let product = Product { batches, depth, left, right };

    let mut outcome = Ok(());
    let sums = if dtype.is_float() {
        Tensor::build(DType::Float64, &shape, |sums: &mut [f64]| {
            outcome = product.run(Tensor::float, &mut |index, sum| sums[index] = sum);
        })
    } else {
        Tensor::build(DType::Int64, &shape, |sums: &mut [i64]| {
            outcome = product.run_exactly(&mut |index, sum| sums[index] = call.wrap(dtype, sum) as i64);
        })
    };
    outcome?;
    sums?.cast(dtype)
}

struct Product<'a> {
    batches: usize,
    depth: usize,
    left: Rows<'a>,
    right: Rows<'a>,
}

impl Product<'_> {
    fn run_exactly(&self, store: &mut dyn FnMut(usize, i128)) -> Result<()> {
        let bound = magnitude_bound(self.left.tensor) * magnitude_bound(self.right.tensor);
        if bound * (self.depth as f64) < EXACT_IN_F64 {
            self.run(Tensor::float, &mut |index, sum| store(index, (sum as i64).into()))
        } else {
            self.run::<Wrapping<i128>>(|tensor, index| Wrapping(tensor.int(index)), &mut |index, sum| {
                store(index, sum.0)
            })
        }
    }

    fn run<T: LinalgScalar>(
        &self,
        read: fn(&Tensor, usize) -> T,
        store: &mut dyn FnMut(usize, T),
    ) -> Result<()> {
        for batch in 0..self.batches {
            for right_rows in self.blocks(&self.right) {
                let right = self.copy(&self.right, batch, right_rows.clone(), read)?;
                for left_rows in self.blocks(&self.left) {
                    let sums = self.copy(&self.left, batch, left_rows.clone(), read)?.dot(&right.t());
                    for ((row, column), &sum) in sums.indexed_iter() {
                        let row = batch * self.left.count + left_rows.start + row;
                        store(row * self.right.count + right_rows.start + column, sum);
                    }
                }
            }
        }
        Ok(())
    }

    fn blocks(&self, rows: &Rows) -> impl Iterator<Item = Range<usize>> {
        let (count, size) = (rows.count, (BLOCK_ELEMENTS / self.depth).clamp(1, BLOCK_ROWS));
        (0..count).step_by(size).map(move |start| start..count.min(start + size))
    }

    fn copy<T: LinalgScalar>(
        &self,
        rows: &Rows,
        batch: usize,
        numbers: Range<usize>,
        read: fn(&Tensor, usize) -> T,
    ) -> Result<Array2<T>> {
        let shape = (numbers.len(), self.depth);
        let mut elements = Vec::with_capacity(shape.0 * shape.1);
        let mut row = vec![None; self.depth];
        for number in numbers {
            (rows.locate)(batch, number, &mut row);
            elements
                .extend(row.iter().map(|index| index.map_or(T::zero(), |index| read(rows.tensor, index))));
        }
        Array2::from_shape_vec(shape, elements).map_err(|cause| error!("{cause}"))
    }
}

/// No element of this integer tensor is further from zero.
fn magnitude_bound(tensor: &Tensor) -> f64 {
    match tensor.dtype().bits() {
        bits @ ..=16 => f64::from(1u32 << bits),
        _ => tensor.floats().map(f64::abs).fold(0.0, f64::max),
    }
}
