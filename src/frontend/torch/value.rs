//! What a name of the graph stands for while it is imported. All but tensors' elements is known by then.

use std::ops::Deref;
use std::rc::Rc;

use super::memory::{Quantization, TensorId};
use crate::ir::ExprId;

#[derive(Clone, Debug)]
pub enum Value {
    None,
    Bool(bool),
    /// Also the 0-d `Long` that tracing makes of a Python integer or a size.
    Int(i64),
    /// Also the 0-d `Double` that tracing makes of a Python float.
    Float(f64),
    Str(Rc<str>),
    /// A list or a tuple.
    List(List),
    /// A tensor that has memory, which it may share with others.
    Tensor(TensorId),
    /// A result that is about to get memory of its own.
    Fresh(ExprId, Option<Quantization>),
    PerChannel(PerChannel),
    /// A module or packed parameters, by its dotted path.
    Object(Rc<str>),
    /// A parameter without data, whose shape its first use has to tell.
    Missing(Rc<str>),
    /// An output that is not computed; the text says what it is.
    Unavailable(&'static str),
}

/// A quantized tensor with a scale and a zero point for each place along `axis`.
#[derive(Clone, Copy, Debug)]
pub struct PerChannel {
    pub integers: ExprId,
    pub scales: ExprId,
    pub zero_points: ExprId,
    pub axis: usize,
}

#[derive(Clone, Debug)]
pub struct List {
    items: Rc<[Value]>,
    /// Lists drop recursively, so the importer limits this.
    pub depth: usize,
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

impl Value {
    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Value::Bool(value) => Some(value.into()),
            Value::Int(value) => Some(value as f64),
            Value::Float(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_scalar(&self) -> bool {
        self.as_float().is_some()
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Value::None => "None",
            Value::Bool(_) => "a bool",
            Value::Int(_) => "an integer",
            Value::Float(_) => "a float",
            Value::Str(_) => "a string",
            Value::List(_) => "a list",
            Value::Tensor(_) | Value::Fresh(..) | Value::PerChannel(_) | Value::Missing(_) => "a tensor",
            Value::Object(_) => "a module",
            Value::Unavailable(what) => what,
        }
    }
}

impl From<ExprId> for Value {
    fn from(id: ExprId) -> Value {
        Value::Fresh(id, None)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Value {
        let items: Rc<[Value]> = items.into_iter().collect();
        let depth = items
            .iter()
            .map(|item| if let Value::List(inner) = item { inner.depth + 1 } else { 1 })
            .max()
            .unwrap_or(1);
        Value::List(List { items, depth })
    }
}
