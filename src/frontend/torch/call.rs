//! What a converter sees of a node: its arguments by position, and the builder.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::declared::{Declared, dtype_of_code};
use super::graph::Node;
use super::memory::{Quantization, Step, TensorId};
use super::state::{State, unknown_shape};
use super::value::{List, Value};
use crate::diagnostic::{Diagnostic, Result, bail, ensure, error};
use crate::frontend::emit::{Emitter, tensor_type};
use crate::ir::ExprId;
use crate::limits::RANK;
use crate::ops::normalize_axis;
use crate::tensor::DType;

#[derive(Clone, Copy)]
pub enum Converter {
    /// Gives a new tensor, from tensors that are not quantized.
    Tensor(fn(&mut Call) -> Result<ExprId>),
    /// Gives a view, a number, a list or a quantized tensor.
    Value(fn(&mut Call) -> Result<Value>),
}

/// Names, with spaces between them, and their converter.
pub type Table = &'static [(&'static str, Converter)];

pub struct Call<'c, 'a> {
    pub state: &'c mut State<'a>,
    /// Without its namespace, and without the `_` of an in-place form.
    pub name: &'static str,
    pub node: &'c Node<'a>,
    pub args: Rc<[Value]>,
    last_is_read: bool,
}

impl<'a> Deref for Call<'_, 'a> {
    type Target = Emitter<'a>;

    fn deref(&self) -> &Emitter<'a> {
        &self.state.b
    }
}

impl DerefMut for Call<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.state.b
    }
}

impl<'c, 'a> Call<'c, 'a> {
    pub fn run(
        state: &'c mut State<'a>,
        name: &'static str,
        converter: Converter,
        node: &'c Node<'a>,
        args: Rc<[Value]>,
    ) -> Result<Value> {
        let mut call = Call { state, name, node, args, last_is_read: false };
        let value = match converter {
            Converter::Tensor(convert) => convert(&mut call)?.into(),
            Converter::Value(convert) => convert(&mut call)?,
        };
        let has_out = matches!(*call.args, [_, .., Value::Tensor(_)]) && !call.last_is_read;
        ensure!(!has_out, "this form, with `out=` or another tensor as its last argument, is not supported");
        Ok(value)
    }

    /// `None` past the end, so that arguments which later versions added take their defaults.
    pub fn arg(&mut self, index: usize) -> Value {
        self.last_is_read |= index + 1 == self.args.len();
        self.args.get(index).cloned().unwrap_or(Value::None)
    }

    pub fn has(&self, index: usize) -> bool {
        !matches!(self.args.get(index), None | Some(Value::None))
    }

    fn wrong(&mut self, index: usize, wanted: &str) -> Diagnostic {
        let found = match self.arg(index) {
            Value::Tensor(_) | Value::List(_) if wanted.contains("known") => {
                "something that depends on the input"
            }
            other => other.describe(),
        };
        error!("argument {} must be {wanted}, but is {found}", index + 1)
    }

    /// The type that the graph prints for the first output.
    pub fn declared(&self) -> Declared<'a> {
        self.node.outputs.first().map(|output| output.ty.clone()).unwrap_or_default()
    }

    /// The printed shape of the result, from which a missing parameter at `index` gets its own.
    pub fn result_shape(&mut self, index: usize) -> Result<Vec<i64>> {
        match self.arg(index) {
            Value::Missing(path) => {
                self.declared().shape.filter(|shape| !shape.is_empty()).ok_or_else(|| unknown_shape(&path))
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn expr(&mut self, value: &Value) -> Result<ExprId> {
        ensure!(
            self.quantization_of(value).is_none(),
            "it does not take a quantized tensor here; dequantize it first"
        );
        self.integers(value)
    }

    /// A tensor, or the integers of one that has a single scale.
    pub fn integers(&mut self, value: &Value) -> Result<ExprId> {
        ensure!(
            !matches!(value, Value::PerChannel(_)),
            "it does not take a tensor that is quantized per channel; dequantize it first"
        );
        self.state.expr(value)
    }

    pub fn tensor(&mut self, index: usize) -> Result<ExprId> {
        let value = self.arg(index);
        self.expr(&value)
    }

    pub fn float_tensor(&mut self, index: usize) -> Result<ExprId> {
        let x = self.tensor(index)?;
        self.floating(x)
    }

    /// A tensor or a number, in `dtype`.
    pub fn tensor_as(&mut self, index: usize, dtype: DType) -> Result<ExprId> {
        match self.arg(index) {
            Value::Int(value) => self.int_scalar(dtype, value),
            value => match value.as_float() {
                Some(value) => self.scalar(dtype, value),
                None => self.expr(&value).and_then(|x| self.convert(x, dtype)),
            },
        }
    }

    /// A parameter, or a stand-in of this shape and of the dtype of `like` if it is missing.
    pub fn weight(&mut self, index: usize, like: ExprId, shape: &[i64]) -> Result<ExprId> {
        let value = self.arg(index);
        self.weight_of(&value, like, shape)
    }

    pub fn weight_of(&mut self, value: &Value, like: ExprId, shape: &[i64]) -> Result<ExprId> {
        let Value::Missing(path) = value else { return self.expr(value) };
        let ty = tensor_type(self.dtype(like)?, shape);
        let value = self.state.parameter(path, Some(ty))?;
        self.expr(&value)
    }

    pub fn optional_weight(&mut self, index: usize, like: ExprId, shape: &[i64]) -> Result<Option<ExprId>> {
        self.has(index).then(|| self.weight(index, like, shape)).transpose()
    }

    /// A tensor that may be quantized.
    pub fn stored(&mut self, index: usize) -> Result<(ExprId, Option<Quantization>)> {
        let value = self.arg(index);
        Ok((self.integers(&value)?, self.quantization_of(&value)))
    }

    pub fn quantization_of(&self, value: &Value) -> Option<Quantization> {
        match *value {
            Value::Tensor(id) => self.state.memory.quantization(id),
            Value::Fresh(_, quantization) => quantization,
            _ => None,
        }
    }

    /// The memory of an argument; a number gets some.
    pub fn slot(&mut self, index: usize) -> Result<TensorId> {
        match self.arg(index) {
            Value::Tensor(id) => Ok(id),
            value => {
                let x = self.integers(&value)?;
                self.state.memory.allocate(&self.state.b, x, None)
            }
        }
    }

    pub fn view(&mut self, of: TensorId, step: Step) -> Result<TensorId> {
        self.state.memory.view(&mut self.state.b, of, step)
    }

    pub fn flatten(&mut self, x: ExprId) -> Result<ExprId> {
        let count = self.shape(x)?.iter().product();
        self.reshape(x, &[count])
    }

    pub fn sizes(&self, id: TensorId) -> Result<Vec<i64>> {
        self.shape(self.state.memory.sample(id))
    }

    /// A Python number, or the one element of a tensor that does not depend on the input.
    pub fn number(&mut self, value: &Value) -> Option<Value> {
        let Value::Tensor(_) = value else { return value.is_scalar().then(|| value.clone()) };
        let x = self.state.expr(value).ok()?;
        let tensor = self.evaluate(x).filter(|tensor| tensor.len() == 1)?;
        Some(if tensor.dtype().is_float() {
            Value::Float(tensor.float(0))
        } else {
            Value::Int(tensor.int(0) as i64)
        })
    }

    pub fn float(&mut self, index: usize) -> Result<f64> {
        let value = self.arg(index);
        self.number(&value)
            .and_then(|number| number.as_float())
            .ok_or_else(|| self.wrong(index, "a known number"))
    }

    pub fn float_or(&mut self, index: usize, default: f64) -> Result<f64> {
        if self.has(index) { self.float(index) } else { Ok(default) }
    }

    /// A size, an axis or a count. It is limited to 32 bits, so that arithmetic on it cannot overflow.
    pub fn int(&mut self, index: usize) -> Result<i64> {
        Ok((self.float(index)? as i32).into())
    }

    pub fn int_or(&mut self, index: usize, default: i64) -> Result<i64> {
        if self.has(index) { self.int(index) } else { Ok(default) }
    }

    pub fn flag(&mut self, index: usize) -> Result<bool> {
        Ok(self.int_or(index, 0)? != 0)
    }

    pub fn text(&mut self, index: usize) -> Option<Rc<str>> {
        if let Value::Str(text) = self.arg(index) { Some(text) } else { None }
    }

    pub fn list(&mut self, index: usize) -> Result<List> {
        if let Value::List(items) = self.arg(index) { Ok(items) } else { Err(self.wrong(index, "a list")) }
    }

    /// A list of numbers. One number is a list of one, and `None` is empty.
    pub fn floats(&mut self, index: usize) -> Result<Vec<f64>> {
        match self.arg(index) {
            Value::None => Ok(Vec::new()),
            Value::List(items) => {
                let numbers: Option<_> = items.iter().map(|item| self.number(item)?.as_float()).collect();
                numbers.ok_or_else(|| self.wrong(index, "a list of known numbers"))
            }
            _ => Ok(vec![self.float(index)?]),
        }
    }

    pub fn ints(&mut self, index: usize) -> Result<Vec<i64>> {
        Ok(self.floats(index)?.into_iter().map(|value| (value as i32).into()).collect())
    }

    /// One integer for each of `count` axes, from a list that may have one for all, or none.
    pub fn per_axis(&mut self, index: usize, count: usize, default: &[i64]) -> Result<Vec<i64>> {
        let given = self.ints(index)?;
        match if given.is_empty() { default } else { &given } {
            &[all] => Ok(vec![all; count]),
            each if each.len() == count => Ok(each.into()),
            _ => bail!("argument {} must have {count} values", index + 1),
        }
    }

    /// As in PyTorch, a scalar counts as having one axis.
    pub fn axis(&mut self, index: usize, rank: usize) -> Result<usize> {
        normalize_axis(self.int_or(index, 0)?, rank.max(1))
    }

    pub fn axes(&mut self, index: usize, rank: usize) -> Result<Vec<usize>> {
        let axes = self.ints(index)?;
        ensure!(axes.len() <= RANK, "argument {} has more than {RANK} axes", index + 1);
        axes.into_iter().map(|axis| normalize_axis(axis, rank.max(1))).collect()
    }

    /// The dtype whose number is at `index`, else the printed one.
    pub fn result_dtype(&mut self, index: usize) -> Result<Option<DType>> {
        match self.arg(index) {
            Value::Int(code) => dtype_of_code(code).map(Some),
            _ => Ok(self.declared().dtype),
        }
    }

    /// The number in a name such as `max_pool2d`.
    pub fn spatial_rank(&self) -> usize {
        self.name.chars().find_map(|c| c.to_digit(10)).unwrap_or(2) as usize
    }

    pub fn warn_of_dropout(&mut self) {
        self.warn_once(
            "dropout was traced in training mode, and is left out; call model.eval() before tracing",
        );
    }

    /// For what is true of every layer of a model if it is of one.
    pub fn warn_once(&mut self, message: &str) {
        if self.state.warnings.iter().all(|warning| warning.message != message) {
            self.warn(message.into());
        }
    }

    pub fn warn(&mut self, message: String) {
        self.state.warnings.push(Diagnostic::warning(message));
    }
}
