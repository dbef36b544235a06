//! Short ways to apply common operators to a term. Each gives its operator even where that changes nothing, as
//! TVM's importer does.

use super::term::{Operand, Term};
use crate::diagnostic::{Result, error};
use crate::ir::{Expr, Type, attrs};
use crate::tensor::DType;

impl<'a> Term<'a> {
    /// `then` where this holds.
    pub fn choose(self, then: Term<'a>, otherwise: impl Operand<'a>) -> Term<'a> {
        self.call("where", &[then, otherwise.beside(then)], attrs![])
    }

    pub fn cast(self, dtype: DType) -> Term<'a> {
        self.set("cast", attrs![dtype = dtype])
    }

    /// A cast, only if the dtype is another.
    pub fn convert(self, dtype: DType) -> Term<'a> {
        if self.dtype() == dtype { self } else { self.cast(dtype) }
    }

    pub fn clip(self, least: f64, most: f64) -> Term<'a> {
        self.set("clip", attrs![a_min = least, a_max = most])
    }

    pub fn field(self, index: usize) -> Term<'a> {
        self.terms.make(|b| {
            if let Expr::Tuple(fields) = &b[self.id]
                && let Some(&field) = fields.get(index)
            {
                return Ok(field);
            }
            Ok(b.field(self.id, index))
        })
    }

    pub fn fields(self) -> Result<Vec<Term<'a>>> {
        match self.terms.emit(|b| b.ty(self.id))? {
            Type::Tuple(fields) => Ok((0..fields.len()).map(|index| self.field(index)).collect()),
            other => Err(error!("expected a sequence, found {other}")),
        }
    }

    /// Into `N` equal parts.
    pub fn split<const N: usize>(self, axis: i64) -> [Term<'a>; N] {
        let parts = self.set("split", attrs![indices_or_sections = N, axis = axis]);
        std::array::from_fn(|index| parts.field(index))
    }

    /// Each slice along an axis, without that axis.
    pub fn unstack(self, axis: i64) -> Result<Vec<Term<'a>>> {
        let parts = self.set("split", attrs![indices_or_sections = self.known_size(axis)?, axis = axis]);
        Ok(parts.fields()?.into_iter().map(|part| part.squeeze(axis)).collect())
    }

    pub fn reshape(self, shape: &[i64]) -> Term<'a> {
        self.set("reshape", attrs![newshape = shape, allowzero = shape.contains(&0)])
    }

    /// To a shape that may be known only at run time.
    pub fn reshape_to(self, shape: Term<'a>) -> Term<'a> {
        let has_zero = shape.value().is_some_and(|shape| shape.ints().any(|size| size == 0));
        self.call("dyn.reshape", &[shape], attrs![allowzero = has_zero])
    }

    /// A tensor of one element, as a scalar.
    pub fn scalar(self) -> Term<'a> {
        if self.rank() == 0 { self } else { self.reshape(&[]) }
    }

    pub fn transpose(self, axes: &[usize]) -> Term<'a> {
        self.set("transpose", attrs![axes = axes])
    }

    /// Keeps the order of the other axes. Both must be axes of this term.
    pub fn move_axis(self, from: usize, to: usize) -> Term<'a> {
        let mut axes: Vec<_> = (0..self.rank()).filter(|&axis| axis != from).collect();
        axes.insert(to.min(axes.len()), from);
        if from == to { self } else { self.transpose(&axes) }
    }

    pub fn expand(self, axis: i64) -> Term<'a> {
        self.set("expand_dims", attrs![axis = axis])
    }

    /// Appends axes of size 1, so that a vector broadcasts along an axis that has `count` axes after it.
    pub fn trailed(self, count: usize) -> Term<'a> {
        let attrs = attrs![axis = self.rank(), num_newaxis = count];
        if count == 0 { self } else { self.set("expand_dims", attrs) }
    }

    pub fn squeeze(self, axis: i64) -> Term<'a> {
        self.set("squeeze", attrs![axis = [axis]])
    }

    pub fn slice(self, axis: usize, begin: i64, end: i64) -> Term<'a> {
        self.set("strided_slice", attrs![begin = [begin], end = [end], strides = [1], axes = [axis]])
    }

    /// The first rows, as many as the vector `count` says at run time.
    pub fn head(self, count: Term<'a>) -> Term<'a> {
        let [begin, stride] = [0, 1].map(|value| self.terms.vector(&[value]).convert(count.dtype()));
        self.call("dyn.strided_slice", &[begin, count, stride], attrs![])
    }

    pub fn take(self, indices: Term<'a>, axis: i64) -> Term<'a> {
        self.call("take", &[indices], attrs![axis = axis])
    }

    pub fn reverse(self, axis: i64) -> Term<'a> {
        self.set("reverse", attrs![axis = axis])
    }

    pub fn reduce(self, op: &str, axes: &[i64], keep_dims: bool) -> Term<'a> {
        self.set(op, attrs![axis = axes, keepdims = keep_dims])
    }

    /// The sizes of some axes as an int64 vector: a constant if those are known, whatever the others are.
    pub fn sizes(self, axes: impl std::ops::RangeBounds<usize>) -> Term<'a> {
        let ty = self.ty();
        let axes: Vec<_> = (0..ty.rank()).filter(|axis| axes.contains(axis)).collect();
        if let Some(known) = axes.iter().map(|&axis| ty.shape[axis].known()).collect::<Option<Vec<_>>>() {
            return self.terms.vector(&known);
        }
        let all = self.set("shape_of", attrs![dtype = DType::Int64]);
        if axes.len() == ty.rank() {
            all
        } else {
            all.slice(0, axes[0] as i64, (axes[0] + axes.len()) as i64)
        }
    }
}
