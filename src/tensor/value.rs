use std::sync::Arc;

use super::Tensor;
use crate::diagnostic::{Result, bail};

/// What operators take and give: a tensor or a tuple.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Tensor(Tensor),
    Tuple(Arc<[Value]>),
}

impl Value {
    pub fn tensor(&self) -> Result<&Tensor> {
        match self {
            Value::Tensor(tensor) => Ok(tensor),
            Value::Tuple(_) => bail!("expected a tensor, found a tuple"),
        }
    }

    /// The tensors in order, with tuples flattened.
    pub fn flatten(&self) -> Vec<Tensor> {
        match self {
            Value::Tensor(tensor) => vec![tensor.clone()],
            Value::Tuple(fields) => fields.iter().flat_map(Value::flatten).collect(),
        }
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Value {
        Value::Tensor(tensor)
    }
}
