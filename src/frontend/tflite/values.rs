//! What each tensor of the model stands for so far.

use super::file::Model;
use crate::diagnostic::{Result, ensure};
use crate::frontend::emit::Emitter;
use crate::ir::{Expr, ExprId, IdMap, post_order};
use crate::tensor::{Tensor, Value};

pub struct Values<'a> {
    pub model: &'a Model<'a>,
    exprs: Vec<Option<ExprId>>,
}

impl<'a> Values<'a> {
    pub fn new(model: &'a Model<'a>) -> Values<'a> {
        Values { model, exprs: vec![None; model.tensors.len()] }
    }

    pub fn set(&mut self, tensor: usize, expr: ExprId) {
        self.exprs[tensor] = Some(expr);
    }

    /// Its Relay, if that has been made.
    pub fn made(&self, tensor: usize) -> Option<ExprId> {
        self.exprs[tensor]
    }

    /// Its values, if they are known at import. They do not become part of the program by this.
    pub fn known(&self, b: &Emitter, tensor: usize) -> Result<Option<Tensor>> {
        let declared = &self.model.tensors[tensor];
        match self.exprs[tensor] {
            Some(expr) => Ok(b.as_constant(expr).cloned()),
            None => declared.is_constant().then(|| declared.values()).transpose(),
        }
    }

    pub fn expr(&mut self, b: &mut Emitter, tensor: usize) -> Result<ExprId> {
        if let Some(expr) = self.exprs[tensor] {
            return Ok(expr);
        }
        let declared = &self.model.tensors[tensor];
        ensure!(declared.is_constant(), "%{tensor} has no value: it is no input, constant or earlier result");
        let expr = b.constant(declared.values()?);
        self.set(tensor, expr);
        Ok(expr)
    }
}

/// Arithmetic on shapes is done at import, so that the operators that take a shape get a constant. Such
/// arithmetic is on a few numbers in a vector or a matrix.
pub fn is_shape_sized(b: &Emitter, x: ExprId) -> bool {
    const MOST_ELEMENTS: i64 = 64;
    b.shape(x).is_ok_and(|shape| shape.len() <= 2 && shape.iter().product::<i64>() <= MOST_ELEMENTS)
}

/// The value of calls on constants.
pub fn evaluate(b: &Emitter, root: ExprId) -> Option<Tensor> {
    let mut values: IdMap<Value> = IdMap::default();
    for id in post_order(b, &[root]) {
        let all = |ids: &[ExprId]| ids.iter().map(|id| values.get(id).cloned()).collect::<Option<Vec<_>>>();
        let value = match &b[id] {
            Expr::Constant(constant) => constant.value.clone().into(),
            Expr::Tuple(fields) => Value::Tuple(all(fields)?.into()),
            Expr::Field { tuple, index } => values.get(tuple)?.flatten().get(*index)?.clone().into(),
            _ => b.op_call(id).and_then(|call| call.op.evaluate(&all(&call.args)?, &call.attrs).ok())?.value,
        };
        values.insert(id, value);
    }
    values.get(&root)?.tensor().ok().cloned()
}
