//! What an import has made so far: the Relay, the tensors' memory, the parameters and the warnings.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::memory::{Memory, TensorId};
use super::value::Value;
use crate::diagnostic::{Diagnostic, Result, bail, error};
use crate::frontend::emit::Emitter;
use crate::ir::{ExprId, IdMap, TensorType, post_order_where};
use crate::tensor::Tensor;

pub struct State<'a> {
    pub b: Emitter<'a>,
    pub memory: Memory,
    params: &'a BTreeMap<String, Tensor>,
    /// The paths in `params` that the graph has read.
    pub used: BTreeSet<String>,
    /// The parameters read so far, by path: a write to one shows in its later reads.
    loaded: FxHashMap<String, TensorId>,
    pub missing: Vec<ExprId>,
    /// Those of the current node have no place yet.
    pub warnings: Vec<Diagnostic>,
    /// The constants whose printed digits may not be all that they have.
    pub rounded: Vec<&'a str>,
    follows_dequantize: IdMap<bool>,
}

impl<'a> State<'a> {
    pub fn new(b: Emitter<'a>, params: &'a BTreeMap<String, Tensor>) -> State<'a> {
        let (memory, used, loaded, missing, warnings, rounded, follows_dequantize) = Default::default();
        State { b, memory, params, used, loaded, missing, warnings, rounded, follows_dequantize }
    }

    /// The data that the user gave for `path`.
    pub fn given(&mut self, path: &str) -> Option<&'a Tensor> {
        let tensor = self.params.get(path)?;
        self.used.insert(path.into());
        Some(tensor)
    }

    /// The parameter at `path`: its data if given, else a stand-in if its type is known.
    pub fn parameter(&mut self, path: &str, ty: Option<TensorType>) -> Result<Value> {
        if let Some(&id) = self.loaded.get(path) {
            return Ok(Value::Tensor(id));
        }
        let value = match (self.given(path), ty) {
            (Some(tensor), _) => self.b.constant(tensor.clone()),
            (None, Some(ty)) => self.stand_in(path, ty),
            (None, None) => return Ok(Value::Missing(path.into())),
        };
        let id = self.memory.allocate(&self.b, value, None)?;
        self.loaded.insert(path.into(), id);
        Ok(Value::Tensor(id))
    }

    fn stand_in(&mut self, path: &str, ty: TensorType) -> ExprId {
        let var = self.b.var(path, Some(ty.into()));
        self.missing.push(var);
        var
    }

    /// The Relay for a tensor or a number as it is now. A quantized tensor gives its integers.
    pub fn expr(&mut self, value: &Value) -> Result<ExprId> {
        use crate::tensor::DType::{Bool, Float64, Int64};
        match *value {
            Value::Tensor(id) => self.memory.read(&mut self.b, id),
            Value::Fresh(id, _) => Ok(id),
            Value::Bool(value) => self.b.int_scalar(Bool, value.into()),
            Value::Int(value) => self.b.int_scalar(Int64, value),
            Value::Float(value) => self.b.scalar(Float64, value),
            Value::PerChannel(tensor) => Ok(tensor.integers),
            Value::Missing(ref path) => Err(unknown_shape(path)),
            Value::Unavailable(what) => bail!("{what} are not supported"),
            _ => bail!("expected a tensor, found {}", value.describe()),
        }
    }

    /// Whether a `qnn.dequantize` has a part in `x`.
    pub fn follows_dequantize(&mut self, x: ExprId) -> bool {
        let answers = &mut self.follows_dequantize;
        for id in post_order_where(&self.b, &[x], &mut |id| !answers.contains_key(&id)) {
            let is_inherited = self.b[id].children().iter().any(|child| answers.get(child) == Some(&true));
            answers.entry(id).or_insert(is_inherited || self.b.call_of(id, "qnn.dequantize").is_some());
        }
        answers[&x]
    }
}

pub fn unknown_shape(path: &str) -> Diagnostic {
    error!(
        "the parameter `{path}` is missing, and the graph does not tell its shape; load the model's parameters"
    )
}
