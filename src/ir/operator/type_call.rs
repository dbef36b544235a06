//! What a type relation sees of a call.

use std::cell::{Cell, RefCell};

use super::OpDef;
use crate::diagnostic::{Diagnostic, Result, bail, ensure, error};
use crate::ir::{Attrs, Dim, TensorType, Type};
use crate::limits::RANK;
use crate::tensor::Tensor;

/// What a type relation found out.
pub struct Relation {
    /// `None` while it waits for the type of an argument.
    pub result: Option<Type>,
    /// The types that arguments of unknown type must have, by argument index.
    pub implied: Vec<(usize, Type)>,
}

pub struct TypeCall<'a> {
    pub op: &'a OpDef,
    pub attrs: &'a Attrs,
    args: &'a [Type],
    constants: &'a [Option<&'a Tensor>],
    implied: RefCell<Vec<(usize, Type)>>,
    waiting: Cell<bool>,
}

impl<'a> TypeCall<'a> {
    pub(super) fn new(
        op: &'a OpDef,
        args: &'a [Type],
        constants: &'a [Option<&'a Tensor>],
        attrs: &'a Attrs,
    ) -> TypeCall<'a> {
        TypeCall { op, attrs, args, constants, implied: RefCell::default(), waiting: Cell::new(false) }
    }

    pub(super) fn solve(self, relation: fn(&TypeCall) -> Result<Type>) -> Result<Relation> {
        let result = match relation(&self) {
            Ok(result) => Some(result),
            Err(_) if self.waiting.get() => None,
            Err(cause) => return Err(cause),
        };
        result.as_ref().map_or(Ok(()), check_sizes)?;
        let implied = self.implied.into_inner();
        implied.iter().try_for_each(|(_, ty)| check_sizes(ty))?;
        Ok(Relation { result, implied })
    }

    /// Passing this error on with `?` puts the relation off until more types are known.
    fn wait(&self) -> Diagnostic {
        self.waiting.set(true);
        error!("an argument's type is not known yet")
    }

    pub fn is_known(&self, index: usize) -> bool {
        !matches!(self.args[index], Type::Unknown(_))
    }

    /// An argument's type, of any kind.
    pub fn arg(&self, index: usize) -> Result<&'a Type> {
        if self.is_known(index) { Ok(&self.args[index]) } else { Err(self.wait()) }
    }

    pub fn tensor(&self, index: usize) -> Result<&'a TensorType> {
        let ty = self.arg(index)?;
        ty.as_tensor().ok_or_else(|| error!("`{}` must be a tensor, but is {ty}", self.op.args[index]))
    }

    /// A tensor argument that must have this rank.
    pub fn ranked(&self, index: usize, rank: usize) -> Result<&'a TensorType> {
        let ty = self.tensor(index)?;
        ensure!(ty.rank() == rank, "`{}` must have rank {rank}, but is {ty}", self.op.args[index]);
        Ok(ty)
    }

    /// The fields of an argument that is a tuple of tensors.
    pub fn tensors(&self, index: usize) -> Result<Vec<&'a TensorType>> {
        let ty = self.arg(index)?;
        let mismatch = || error!("`{}` must be a tuple of tensors, but is {ty}", self.op.args[index]);
        let Type::Tuple(fields) = ty else { return Err(mismatch()) };
        let field = |field: &'a Type| match field {
            Type::Unknown(_) => Err(self.wait()),
            _ => field.as_tensor().ok_or_else(mismatch),
        };
        fields.iter().map(field).collect()
    }

    /// An argument's value, if it is a constant. At run time every tensor argument has one.
    pub fn constant(&self, index: usize) -> Option<&'a Tensor> {
        self.constants.get(index).copied().flatten()
    }

    /// Requires an argument to have this type. That is how an unannotated weight gets one.
    pub fn expect(&self, index: usize, expected: TensorType) -> Result<()> {
        if !self.is_known(index) {
            self.implied.borrow_mut().push((index, expected.into()));
        } else if !self.tensor(index)?.may_equal(&expected) {
            bail!("`{}` must be {expected}, but is {}", self.op.args[index], self.args[index]);
        }
        Ok(())
    }

    /// Like `expect`, but as where TVM assigns a type: a `?` in it replaces the size that the argument has.
    pub fn assign(&self, index: usize, ty: TensorType) -> Result<()> {
        self.expect(index, ty.clone())?;
        if self.is_known(index) && ty.shape.contains(&Dim::Any) {
            self.implied.borrow_mut().push((index, ty.into()));
        }
        Ok(())
    }
}

fn check_sizes(ty: &Type) -> Result<()> {
    if let Some(tensor) = ty.as_tensor() {
        ensure!(tensor.rank() <= RANK, "rank {} passes the rank limit of {RANK}", tensor.rank());
        for size in tensor.shape.iter().filter_map(|dim| dim.known()) {
            ensure!(size >= 0, "{tensor} would have a negative size");
            ensure!(size < i64::MAX, "a size of the result does not fit in 64 bits");
        }
    }
    ty.parts().try_for_each(check_sizes)
}
