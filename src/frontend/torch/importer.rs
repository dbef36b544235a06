//! Walks the graph's nodes in order, and keeps what each name stands for.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::call::Call;
use super::declared::Declared;
use super::graph::{Graph, Node};
use super::inputs::{Input, Inputs};
use super::memory::TensorId;
use super::ops;
use super::state::State;
use super::value::Value;
use crate::diagnostic::{Diagnostic, Result, Span, bail, error};
use crate::ir::{ExprId, Function};
use crate::limits::TYPE_PARTS;
use crate::rewrite::list_in_words;
use crate::tensor::shape_text;
use crate::text::Paste;

pub struct Importer<'a> {
    pub state: State<'a>,
    values: FxHashMap<&'a str, Value>,
}

impl<'a> Importer<'a> {
    pub fn new(state: State<'a>) -> Importer<'a> {
        Importer { state, values: FxHashMap::default() }
    }

    pub fn function(
        &mut self,
        graph: &Graph<'a>,
        paste: &Paste,
        shapes: &BTreeMap<String, Vec<i64>>,
    ) -> Result<ExprId> {
        let whole = paste.span(graph.range.clone());
        let (mut inputs, mut params) = (Inputs::new(graph, shapes, &mut self.state), Vec::new());
        for (position, input) in graph.inputs.iter().enumerate() {
            let value = self.at(paste.span(input.range.clone()), |this| {
                let input = inputs.read(&mut this.state, position)?;
                this.bind(input, &mut params)
            });
            // A misspelt `--shape` is the likely cause of a missing one.
            let value =
                value.or_else(|cause| inputs.check_names().map_err(|wrong| wrong.at(whole)).and(Err(cause)));
            self.values.insert(input.name, value?);
        }
        inputs.check_names().map_err(|cause| cause.at(whole))?;
        let mut first_rounded = None;
        for node in &graph.nodes {
            let span = paste.span(node.range.clone());
            self.at(span, |this| this.node(node).map_err(|cause| cause.about(node.op)))?;
            first_rounded = first_rounded.or(self.state.rounded.first().map(|_| span));
        }
        if let Some(span) = first_rounded {
            self.state.warnings.push(rounding_warning(&self.state.rounded).at(span));
        }
        let body = self.at(paste.span(graph.return_range.clone()), |this| this.results(&graph.results))?;
        self.state.b.place(whole);
        Ok(self.state.b.function(Function::new(params, body)))
    }

    /// Places at `span` the nodes, the warnings and the error of `work`.
    fn at<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let earlier = self.state.warnings.len();
        self.state.b.place(span);
        let result = work(self).map_err(|cause| cause.at(span));
        self.state.warnings[earlier..].iter_mut().for_each(|warning| warning.span = Some(span));
        result
    }

    /// The value of an input. Its variables join `params`.
    fn bind(&mut self, input: Input, params: &mut Vec<ExprId>) -> Result<Value> {
        match input {
            Input::Known(value) => Ok(value),
            Input::Tensor(var, declared) => {
                params.push(var);
                self.settle(var.into(), &declared)
            }
            Input::Tuple(fields) => fields.into_iter().map(|field| self.bind(field, params)).collect(),
        }
    }

    fn value(&mut self, name: &str) -> Result<Value> {
        match self.values.get(name).cloned() {
            Some(Value::Missing(path)) => self.state.parameter(&path, None),
            value => value.ok_or_else(|| error!("%{name} is not defined before this line")),
        }
    }

    fn node(&mut self, node: &Node<'a>) -> Result<()> {
        let args = node.args.iter().map(|name| self.value(name)).collect::<Result<Rc<[_]>>>()?;
        let (name, converter, is_in_place) = ops::find(node.op).ok_or_else(|| error!("not supported"))?;
        let mut value = Call::run(&mut self.state, name, converter, node, args.clone())?;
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
            Value::Tensor(view) if self.state.memory.share_memory(view, target) => {
                self.values.insert(target_name, value.clone());
                return Ok(value);
            }
            Value::Fresh(_, quantization) if quantization != self.state.memory.quantization(target) => {
                bail!("it would change the scale of a quantized tensor in place")
            }
            value => self.state.expr(&value)?,
        };
        self.state.memory.write(&mut self.state.b, target, value)?;
        Ok(Value::Tensor(target))
    }

    /// Gives a fresh result its memory, and compares a tensor with the type that the graph prints for it.
    fn settle(&mut self, value: Value, declared: &Declared) -> Result<Value> {
        let id = match value {
            Value::Fresh(fresh, quantization) => {
                let fresh = declared.dtype.map_or(Ok(fresh), |dtype| self.state.b.convert(fresh, dtype))?;
                self.state.memory.allocate(&self.state.b, fresh, quantization)?
            }
            Value::Tensor(id) => id,
            other => return Ok(other),
        };
        let shape = self.state.b.shape(self.state.memory.sample(id))?;
        match (&declared.shape, &declared.strides) {
            (Some(printed), _) if *printed != shape && !printed.is_empty() => {
                self.warn_of_shape(&shape, printed)
            }
            (_, Some(strides)) => self.state.memory.set_strides(id, strides),
            _ => {}
        }
        Ok(Value::Tensor(id))
    }

    /// Only the first difference is news: the others follow from it.
    fn warn_of_shape(&mut self, found: &[i64], printed: &[i64]) {
        const START: &str = "this line gives the shape";
        if !self.state.warnings.iter().any(|warning| warning.message.starts_with(START)) {
            let (found, printed) = (shape_text(found), shape_text(printed));
            self.state
                .warnings
                .push(Diagnostic::warning(format!("{START} {found}, but the graph says {printed}")));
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
                Ok(self.state.b.tuple(&fields))
            }
            Value::None => Ok(self.state.b.tuple(&[])),
            _ => self.state.expr(value),
        }
    }
}

fn rounding_warning(constants: &[&str]) -> Diagnostic {
    let names: Vec<_> = constants.iter().map(|name| format!("%{name}")).collect();
    Diagnostic::warning(format!(
        "PyTorch prints {} with few digits, so the results may not be exact; a parameter with a constant's name, such as `{}`, replaces it",
        list_in_words(&names),
        constants[0]
    ))
}
