//! Relay expressions that are written as formulas: `(x.apply(exp) + 1.0).apply(log)`.
//!
//! Each step is typed and folded at once. A step that fails leaves its error in the `Terms`, and all later steps do
//! nothing, so a converter need not check each one.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use super::fold::{fold, fold_since};
use crate::diagnostic::{Diagnostic, Result, error};
use crate::frontend::emit::Emitter;
use crate::ir::{Attrs, Dim, ExprId, TensorType, Type, attrs};
use crate::tensor::{DType, Tensor};

/// Makes terms.
pub struct Terms<'a> {
    emitter: RefCell<Emitter<'a>>,
    failure: RefCell<Option<Diagnostic>>,
}

#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub terms: &'a Terms<'a>,
    pub id: ExprId,
}

/// The id of a term that could not be made. Nothing reads it, since nothing is built after a failure.
const FAILED: ExprId = ExprId(u32::MAX);

pub fn ids(terms: &[Term]) -> Vec<ExprId> {
    terms.iter().map(|term| term.id).collect()
}

impl<'a> Terms<'a> {
    pub fn new(emitter: Emitter<'a>) -> Terms<'a> {
        Terms { emitter: emitter.into(), failure: None.into() }
    }

    /// The first failure so far.
    pub fn check(&self) -> Result<()> {
        self.failure.borrow().clone().map_or(Ok(()), Err)
    }

    pub fn fail(&self, cause: Diagnostic) {
        self.failure.borrow_mut().get_or_insert(cause);
    }

    /// Replaces the failure by one that says more.
    pub fn restate(&self, cause: &Diagnostic) {
        self.failure.replace(Some(cause.clone()));
    }

    pub fn emit<T>(&self, work: impl FnOnce(&mut Emitter<'a>) -> Result<T>) -> Result<T> {
        self.check()?;
        work(&mut self.emitter.borrow_mut())
    }

    pub fn term(&'a self, id: Result<ExprId>) -> Term<'a> {
        Term { terms: self, id: id.map_err(|cause| self.fail(cause)).unwrap_or(FAILED) }
    }

    pub fn make(&'a self, build: impl FnOnce(&mut Emitter<'a>) -> Result<ExprId>) -> Term<'a> {
        self.term(self.emit(build))
    }

    /// For what other importers share, which builds on the emitter and does not fold.
    pub fn decompose(
        &'a self,
        build: impl FnOnce(&mut Emitter<'a>) -> Result<Vec<ExprId>>,
    ) -> Result<Vec<Term<'a>>> {
        let roots = self.emit(|b| {
            let first = b.node_count();
            build(b).map(|roots| fold_since(b, first, &roots))
        })?;
        Ok(roots.into_iter().map(|id| Term { terms: self, id }).collect())
    }

    pub fn call(&'a self, op: &str, args: &[Term], attrs: Attrs) -> Term<'a> {
        self.make(|b| b.call(op, &ids(args), attrs).map(|call| fold(b, call)))
    }

    pub fn constant(&'a self, value: Result<Tensor>) -> Term<'a> {
        self.make(|b| Ok(b.constant(value?)))
    }

    pub fn number(&'a self, dtype: DType, value: f64) -> Term<'a> {
        self.make(|b| b.scalar(dtype, value))
    }

    /// An int64 scalar.
    pub fn index(&'a self, value: i64) -> Term<'a> {
        self.make(|b| b.int_scalar(DType::Int64, value))
    }

    /// An int64 vector.
    pub fn vector(&'a self, values: &[i64]) -> Term<'a> {
        self.constant(Tensor::from_ints(DType::Int64, &[values.len()], values))
    }

    /// The vector 0, 1, … below `count`.
    pub fn counting(&'a self, dtype: DType, count: i64) -> Term<'a> {
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        self.constant(Tensor::from_int_fn(dtype, &[count], |index| index as i128))
    }

    pub fn tuple(&'a self, fields: &[Term]) -> Term<'a> {
        self.make(|b| Ok(b.tuple(&ids(fields))))
    }

    pub fn concatenate(&'a self, parts: &[Term], axis: i64) -> Term<'a> {
        self.tuple(parts).set("concatenate", attrs![axis = axis])
    }

    pub fn stack(&'a self, parts: &[Term], axis: i64) -> Term<'a> {
        self.tuple(parts).set("stack", attrs![axis = axis])
    }
}

/// A term, or a number that takes the dtype of the term that it meets.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.like(self)
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $op:expr;)+) => {$(
        impl<'a, T: Operand<'a>> $operator<T> for Term<'a> {
            type Output = Term<'a>;

            fn $method(self, other: T) -> Term<'a> {
                self.with($op, other)
            }
        }

        impl<'a> $operator<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $method(self, other: Term<'a>) -> Term<'a> {
                other.like(self).with($op, other)
            }
        }
    )+};
}

arithmetic! {
    Add add "add";
    Sub sub "subtract";
    Mul mul "multiply";
    Div div "divide";
}

/// What is known of a term.
impl<'a> Term<'a> {
    /// After a failure, that of a scalar.
    pub fn ty(self) -> TensorType {
        let ty = self.terms.emit(|b| b.tensor_type(self.id)).map_err(|cause| self.terms.fail(cause));
        ty.unwrap_or_else(|()| TensorType::scalar(DType::Float32))
    }

    pub fn is_tensor(self) -> bool {
        matches!(self.terms.emit(|b| b.ty(self.id)), Ok(Type::Tensor(_)))
    }

    pub fn dtype(self) -> DType {
        self.ty().dtype
    }

    pub fn rank(self) -> usize {
        self.ty().rank()
    }

    /// An error if a size is known only at run time. Products of the sizes do not overflow.
    pub fn shape(self) -> Result<Vec<i64>> {
        self.terms.emit(|b| b.shape(self.id))
    }

    /// The size of an axis that may count from the end.
    pub fn dim(self, axis: i64) -> Result<Dim> {
        Ok(self.ty().shape[self.axis(axis)?])
    }

    pub fn known_size(self, axis: i64) -> Result<i64> {
        let unknown = || error!("axis {axis} of {} needs a size that is known at import", self.ty());
        self.dim(axis)?.known().ok_or_else(unknown)
    }

    pub fn axis(self, axis: i64) -> Result<usize> {
        crate::ops::normalize_axis(axis, self.rank())
    }

    pub fn is_single(self) -> bool {
        Dim::product(&self.ty().shape) == Dim::Known(1)
    }

    pub fn value(self) -> Option<Tensor> {
        self.terms.emit(|b| Ok(b.as_constant(self.id).cloned())).ok().flatten()
    }

    /// The value of a constant with one element.
    pub fn number(self) -> Option<f64> {
        self.value().filter(|value| value.len() == 1).map(|value| value.float(0))
    }
}

/// Calls with this term as their first argument.
impl<'a> Term<'a> {
    pub fn call(self, op: &str, others: &[Term<'a>], attrs: Attrs) -> Term<'a> {
        self.terms.call(op, &[&[self], others].concat(), attrs)
    }

    /// Applies a function that importers share.
    pub fn decomposed(self, build: impl FnOnce(&mut Emitter, ExprId) -> Result<ExprId>) -> Result<Term<'a>> {
        Ok(self.terms.decompose(|b| Ok(vec![build(b, self.id)?]))?[0])
    }

    pub fn apply(self, op: &str) -> Term<'a> {
        self.call(op, &[], attrs![])
    }

    /// Applies an operator with these attributes set.
    pub fn set(self, op: &str, attrs: Attrs) -> Term<'a> {
        self.call(op, &[], attrs)
    }

    pub fn with(self, op: &str, other: impl Operand<'a>) -> Term<'a> {
        self.call(op, &[other.beside(self)], attrs![])
    }

    /// A scalar of this term's dtype.
    pub fn like(self, value: f64) -> Term<'a> {
        self.terms.number(self.dtype(), value)
    }
}
