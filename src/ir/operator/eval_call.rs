//! What a reference evaluation sees of a call.

use std::cell::Cell;

use super::OpDef;
use crate::diagnostic::{Result, error};
use crate::ir::{Attrs, TensorType, Type};
use crate::tensor::{DType, Tensor, Value};

/// Something that TVM lets pass silently, though it spoils the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// A sum, product or cast whose `exact` value did not fit `dtype`, and wrapped.
    Overflow {
        dtype: DType,
        exact: i128,
    },
    DivisionByZero,
}

pub struct Evaluated {
    pub value: Value,
    /// The first hazard that the operator met.
    pub hazard: Option<Hazard>,
}

pub struct EvalCall<'a> {
    pub op: &'a OpDef,
    pub args: &'a [Value],
    pub attrs: &'a Attrs,
    /// What the type relation gave for the real arguments. It has `?` only where the shape depends on data.
    pub result: Type,
    hazard: Cell<Option<Hazard>>,
}

impl<'a> EvalCall<'a> {
    pub(super) fn new(op: &'a OpDef, args: &'a [Value], attrs: &'a Attrs, result: Type) -> EvalCall<'a> {
        EvalCall { op, args, attrs, result, hazard: Cell::new(None) }
    }

    pub(super) fn into_hazard(self) -> Option<Hazard> {
        self.hazard.get()
    }

    pub fn tensor(&self, index: usize) -> Result<&'a Tensor> {
        self.args[index].tensor()
    }

    /// The fields of an argument that is a tuple of tensors.
    pub fn tensors(&self, index: usize) -> Vec<Tensor> {
        self.args[index].flatten()
    }

    pub fn result_type(&self) -> Result<&TensorType> {
        self.result.as_tensor().ok_or_else(|| error!("the result is {}, not a tensor", self.result))
    }

    /// The result's shape, already checked against the size limit.
    pub fn result_shape(&self) -> Result<Vec<usize>> {
        self.result_type()?.concrete_shape()
    }

    pub fn report(&self, hazard: Hazard) {
        if self.hazard.get().is_none() {
            self.hazard.set(Some(hazard));
        }
    }

    /// Stores an exact integer in `dtype` as TVM does, and reports it if it does not fit.
    pub fn wrap(&self, dtype: DType, exact: i128) -> i128 {
        if dtype == DType::Bool {
            // In arithmetic, TVM's bool is a one-bit integer.
            return exact & 1;
        }
        let wrapped = dtype.wrap(exact);
        if wrapped != exact {
            self.report(Hazard::Overflow { dtype, exact });
        }
        wrapped
    }

    /// The result, from the exact value at each flat index.
    pub fn int_result(&self, mut exact: impl FnMut(usize) -> i128) -> Result<Tensor> {
        let dtype = self.result_type()?.dtype;
        Tensor::from_int_fn(dtype, &self.result_shape()?, |index| self.wrap(dtype, exact(index)))
    }

    /// The result, from the value at each flat index.
    pub fn float_result(&self, element: impl FnMut(usize) -> f64) -> Result<Tensor> {
        Tensor::from_float_fn(self.result_type()?.dtype, &self.result_shape()?, element)
    }
}
