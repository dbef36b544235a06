//! Walks the graph's nodes in order, and keeps what each name stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::call::Call;
use super::declared::Declared;
use super::graph::{Graph, Node, Output};
use super::memory::{Memory, TensorId};
use super::ops;
use super::value::Value;
use crate::diagnostic::{Diagnostic, Result, bail, ensure, error};
use crate::frontend::emit::Emitter;
use crate::ir::{ExprId, Function, TensorType};
use crate::limits::TYPE_PARTS;
use crate::tensor::{Tensor, shape_text};
use crate::text::Paste;

pub struct Importer<'a> {
    pub b: Emitter<'a>,
    pub memory: Memory,
    params: &'a BTreeMap<String, Tensor>,
    /// The paths in `params` that the graph has read.
    pub used: BTreeSet<String>,
    /// The parameters read so far, by path: a write to one shows in its later reads.
    loaded: FxHashMap<String, TensorId>,
    values: FxHashMap<&'a str, Value>,
    pub missing: Vec<ExprId>,
    /// Those of the current node have no place yet.
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Importer<'a> {
    pub fn new(b: Emitter<'a>, params: &'a BTreeMap<String, Tensor>) -> Importer<'a> {
        let (loaded, values) = Default::default();
        Importer {
            b,
            memory: Memory::default(),
            params,
            used: BTreeSet::new(),
            loaded,
            values,
            missing: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn function(&mut self, graph: &Graph<'a>, paste: &Paste) -> Result<ExprId> {
        let mut params = Vec::new();
        for input in &graph.inputs {
            let span = paste.span(input.range.clone());
            self.b.place(span);
            params.extend(self.input(input).map_err(|cause| cause.at(span))?);
        }
        for node in &graph.nodes {
            let (span, earlier) = (paste.span(node.range.clone()), self.warnings.len());
            self.b.place(span);
            self.node(node).map_err(|cause| cause.about(node.op).at(span))?;
            self.warnings[earlier..].iter_mut().for_each(|warning| warning.span = Some(span));
        }
        let span = paste.span(graph.return_range.clone());
        self.b.place(span);
        let body = self.results(&graph.results).map_err(|cause| cause.at(span))?;
        self.b.place(paste.span(graph.range.clone()));
        Ok(self.b.function(Function::new(params, body)))
    }

    /// The variable for an input, unless it is the module or a parameter.
    fn input(&mut self, input: &Output<'a>) -> Result<Option<ExprId>> {
        let Output { name, ty, .. } = input;
        if ty.is_tensor() && self.given(name).is_some() {
            let value = self.parameter(name, None)?;
            self.values.insert(name, value);
            return Ok(None);
        }
        if self.values.is_empty() && (name.starts_with("self") || ty.text.contains("__torch__")) {
            self.values.insert(name, Value::Object("".into()));
            return Ok(None);
        }
        ensure!(
            !ty.is_quantized(),
            "the input %{name} is quantized, and the graph does not say with what scale; trace from the float input"
        );
        let Some(tensor_type) = ty.tensor_type() else {
            bail!(
                "the input %{name} is `{}`, but needs a dtype and sizes, as in `Float(1, 3)`; write them there, or use torch.jit.trace",
                ty.text
            )
        };
        let var = self.b.var(name, Some(tensor_type.into()));
        let value = self.settle(var.into(), ty)?;
        self.values.insert(name, value);
        Ok(Some(var))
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

    fn value(&mut self, name: &str) -> Result<Value> {
        match self.values.get(name).cloned() {
            Some(Value::Missing(path)) => self.parameter(&path, None),
            value => value.ok_or_else(|| error!("%{name} is not defined before this line")),
        }
    }

    fn node(&mut self, node: &Node<'a>) -> Result<()> {
        let args = node.args.iter().map(|name| self.value(name)).collect::<Result<Rc<[_]>>>()?;
        let (name, converter, is_in_place) = ops::find(node.op).ok_or_else(|| error!("not supported"))?;
        let mut value = Call::run(self, name, converter, node, args.clone())?;
        if is_in_place && let Some(&Value::Tensor(target)) = args.first() {
            value = self.store(target, value, node.args[0])?;
        }
        let values = match (&node.outputs[..], value) {
            ([], _) => return Ok(()),
            ([_], value) if name != "ListUnpack" && name != "TupleUnpack" => vec![value],
            (outputs, Value::List(values)) if values.len() == outputs.len() => values.to_vec(),
            (outputs, _) => bail!("it does not give {} results here", outputs.len()),
        };
        for (output, value) in node.outputs.iter().zip(values) {
            let value = self.settle(value, &output.ty)?;
            self.values.insert(output.name, value);
        }
        Ok(())
    }

    /// Finishes an in-place operator, whose pure form gave `value`.
    fn store(&mut self, target: TensorId, value: Value, target_name: &'a str) -> Result<Value> {
        let value = match value {
            // `squeeze_`, `t_` and the like change how the name sees its memory.
            Value::Tensor(view) if self.memory.share_memory(view, target) => {
                self.values.insert(target_name, value.clone());
                return Ok(value);
            }
            Value::Fresh(_, quantization) if quantization != self.memory.quantization(target) => {
                bail!("it would change the scale of a quantized tensor in place")
            }
            value => self.expr(&value)?,
        };
        self.memory.write(&mut self.b, target, value)?;
        Ok(Value::Tensor(target))
    }

    /// Gives a fresh result its memory, and compares a tensor with the type that the graph prints for it.
    fn settle(&mut self, value: Value, declared: &Declared) -> Result<Value> {
        let id = match value {
            Value::Fresh(fresh, quantization) => {
                let fresh = declared.dtype.map_or(Ok(fresh), |dtype| self.b.convert(fresh, dtype))?;
                self.memory.allocate(&self.b, fresh, quantization)?
            }
            Value::Tensor(id) => id,
            other => return Ok(other),
        };
        let shape = self.b.shape(self.memory.sample(id))?;
        match (&declared.shape, &declared.strides) {
            (Some(printed), _) if *printed != shape && !printed.is_empty() => {
                self.warn_of_shape(&shape, printed)
            }
            (_, Some(strides)) => self.memory.set_strides(id, strides),
            _ => {}
        }
        Ok(Value::Tensor(id))
    }

    /// Only the first difference is news: the others follow from it.
    fn warn_of_shape(&mut self, found: &[i64], printed: &[i64]) {
        const START: &str = "this line gives the shape";
        if !self.warnings.iter().any(|warning| warning.message.starts_with(START)) {
            let (found, printed) = (shape_text(found), shape_text(printed));
            self.warnings.push(Diagnostic::warning(format!("{START} {found}, but the graph says {printed}")));
        }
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
            Value::Missing(ref path) => Err(unknown_shape(path)),
            Value::Unavailable(what) => bail!("{what} are not supported"),
            _ => bail!("expected a tensor, found {}", value.describe()),
        }
    }

    fn results(&mut self, names: &[&str]) -> Result<ExprId> {
        let values = names.iter().map(|name| self.value(name)).collect::<Result<Vec<_>>>()?;
        let mut budget = TYPE_PARTS;
        match &values[..] {
            [only] => self.result(only, &mut budget),
            _ => self.result(&values.into_iter().collect(), &mut budget),
        }
    }

    fn result(&mut self, value: &Value, budget: &mut usize) -> Result<ExprId> {
        *budget =
            budget.checked_sub(1).ok_or_else(|| error!("the result has more than {TYPE_PARTS} parts"))?;
        match value {
            Value::List(items) => {
                let fields =
                    items.iter().map(|item| self.result(item, budget)).collect::<Result<Vec<_>>>()?;
                Ok(self.b.tuple(&fields))
            }
            Value::None => Ok(self.b.tuple(&[])),
            _ => self.expr(value),
        }
    }
}

pub fn unknown_shape(path: &str) -> Diagnostic {
    error!(
        "the parameter `{path}` is missing, and the graph does not tell its shape; load the model's parameters"
    )
}
