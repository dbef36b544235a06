//! What a converter declares, and what it sees of its node.

use super::file::{Declared, Node, Quantization};
use super::values::Values;
use crate::diagnostic::{Diagnostic, Result, Span, bail, error};
use crate::frontend::emit::Emitter;
use crate::frontend::gaps::Differences;
use crate::ir::{Attrs, ExprId};
use crate::tensor::{DType, Tensor};

/// Gives a tuple if the node has several results.
pub type Converter = fn(&mut Call) -> Result<ExprId>;

/// What an operator does with quantized tensors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantized {
    /// It moves or compares the stored integers.
    AsStored,
    /// Its converter computes on integers, with their scales.
    InIntegers,
    /// Its converter sees real numbers: operands are dequantized, and the result is quantized.
    InFloats,
}

/// What TVM 0.19 converts correctly of an operator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InTvm {
    Whole,
    FloatsOnly,
    Absent,
}

#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    /// The Relay operator that it becomes, or the chief ones with spaces between them.
    pub gives: &'static str,
    pub convert: Converter,
    pub quantized: Quantized,
    pub in_tvm: InTvm,
}

impl Builtin {
    pub const fn new(name: &'static str, gives: &'static str, convert: Converter) -> Builtin {
        Builtin { name, gives, convert, quantized: Quantized::AsStored, in_tvm: InTvm::Whole }
    }

    /// One that is the operator `gives` of all its operands.
    pub const fn direct(name: &'static str, gives: &'static str) -> Builtin {
        Builtin::new(name, gives, |c| c.inputs().and_then(|args| c.b.op(c.gives, &args)))
    }

    pub const fn in_integers(self) -> Builtin {
        Builtin { quantized: Quantized::InIntegers, ..self }
    }

    pub const fn in_floats(self) -> Builtin {
        Builtin { quantized: Quantized::InFloats, ..self }
    }

    /// TVM refuses quantized operands, or takes their stored integers for the numbers.
    pub const fn in_floats_unlike_tvm(self) -> Builtin {
        Builtin { in_tvm: InTvm::FloatsOnly, ..self.in_floats() }
    }

    pub const fn absent_from_tvm(self) -> Builtin {
        Builtin { in_tvm: InTvm::Absent, ..self }
    }
}

/// Operands are numbered as the file has them, from 0.
pub struct Call<'c, 'a> {
    pub b: &'c mut Emitter<'a>,
    pub node: &'a Node<'a>,
    pub options: &'a Attrs,
    pub gives: &'static str,
    pub sees_reals: bool,
    pub values: &'c mut Values<'a>,
    pub differences: &'c mut Differences,
    pub span: Option<Span>,
}

impl<'a> Call<'_, 'a> {
    pub fn has(&self, operand: usize) -> bool {
        self.tensor(operand).is_ok()
    }

    fn tensor(&self, operand: usize) -> Result<usize> {
        self.node.operands.get(operand).copied().flatten().ok_or_else(|| error!("it lacks operand {operand}"))
    }

    pub fn declared(&self, operand: usize) -> Result<&'a Declared<'a>> {
        Ok(&self.values.model.tensors[self.tensor(operand)?])
    }

    pub fn quantization(&self, operand: usize) -> Option<&'a Quantization> {
        self.declared(operand).ok()?.quantization.as_ref()
    }

    pub fn result(&self, index: usize) -> Result<&'a Declared<'a>> {
        let tensor = self.node.results.get(index).ok_or_else(|| error!("it lacks result {index}"))?;
        Ok(&self.values.model.tensors[*tensor])
    }

    pub fn result_dtype(&self) -> Result<DType> {
        self.result(0)?.dtype()
    }

    pub fn result_quantization(&self) -> Option<&'a Quantization> {
        self.result(0).ok()?.quantization.as_ref()
    }

    pub fn stored(&mut self, operand: usize) -> Result<ExprId> {
        let tensor = self.tensor(operand)?;
        self.values.expr(self.b, tensor)
    }

    /// Dequantized if it is quantized, and widened if it is float16 in a model of float32.
    pub fn real(&mut self, operand: usize) -> Result<ExprId> {
        let x = self.stored(operand)?;
        match self.quantization(operand) {
            Some(quantization) => quantization.dequantize(self.b, x),
            None if self.b.dtype(x)? == DType::Float16 && self.result_dtype()? == DType::Float32 => {
                self.b.cast(x, DType::Float32)
            }
            None => Ok(x),
        }
    }

    /// Real or stored, as the operator declares.
    pub fn input(&mut self, operand: usize) -> Result<ExprId> {
        if self.sees_reals { self.real(operand) } else { self.stored(operand) }
    }

    pub fn inputs(&mut self) -> Result<Vec<ExprId>> {
        (0..self.node.operands.len().max(1)).map(|operand| self.input(operand)).collect()
    }

    pub fn shape(&mut self, operand: usize) -> Result<Vec<i64>> {
        self.stored(operand).and_then(|x| self.b.shape(x))
    }

    /// The sizes of `x`, whose rank must be `N`.
    pub fn sizes<const N: usize>(&self, x: ExprId, what: &str) -> Result<[i64; N]> {
        let wrong_rank =
            |shape: Vec<_>| error!("its {what} must have rank {N}, but has rank {}", shape.len());
        self.b.shape(x)?.try_into().map_err(wrong_rank)
    }

    pub fn known(&self, operand: usize) -> Result<Option<Tensor>> {
        self.values.known(self.b, self.tensor(operand)?)
    }

    pub fn constant(&self, operand: usize) -> Result<Tensor> {
        let computed = || error!("operand {operand} must be a constant, but depends on the model's inputs");
        self.known(operand)?.ok_or_else(computed)
    }

    /// Sizes, axes or bounds. They are limited to int32, which changes none that is valid.
    pub fn ints(&self, operand: usize) -> Result<Vec<i64>> {
        Ok(self
            .constant(operand)?
            .ints()
            .map(|value| value.clamp(i32::MIN.into(), i32::MAX.into()))
            .collect())
    }

    pub fn int(&self, operand: usize) -> Result<i64> {
        self.ints(operand)?
            .try_into()
            .map(|[only]: [i64; 1]| only)
            .map_err(|all| not_single(operand, all.len()))
    }

    pub fn float(&self, operand: usize) -> Result<f64> {
        let values = self.constant(operand)?;
        if values.len() == 1 { Ok(values.float(0)) } else { Err(not_single(operand, values.len())) }
    }

    /// An operand of one element, as a scalar.
    pub fn scalar(&mut self, operand: usize) -> Result<ExprId> {
        match self.known(operand)? {
            Some(values) => Ok(self.b.constant(values.reshape(&[])?)),
            None => self.stored(operand).and_then(|x| self.b.reshape(x, &[])),
        }
    }

    /// The first operator that the table names, of the first operand.
    pub fn apply(&mut self, attrs: Attrs) -> Result<ExprId> {
        let x = self.input(0)?;
        self.b.call(self.gives.split(' ').next().unwrap_or_default(), &[x], attrs)
    }

    /// The plain and the quantized operator, where the table names those two.
    pub fn both_forms(&self) -> [&'static str; 2] {
        self.gives.split_once(' ').unwrap_or_default().into()
    }

    /// Real numbers as the result stores them.
    pub fn store(&mut self, x: ExprId) -> Result<ExprId> {
        let dtype = self.result_dtype()?;
        self.result_quantization().map_or(Ok(x), |quantization| quantization.quantize(self.b, x, dtype))
    }

    /// Applies the activation that is fused into the node, to real numbers or to the result's integers.
    pub fn activate(&mut self, x: ExprId) -> Result<ExprId> {
        let holds_reals = self.b.dtype(x)?.is_float();
        activation(
            self.b,
            self.options.str("activation"),
            x,
            self.result(0)?.quantization.as_ref().filter(|_| !holds_reals),
        )
    }

    /// Notes that TVM 0.19 does something else here. `how` goes on from "it", and `{}` in it is the operator.
    pub fn differs(&mut self, how: &str) {
        self.differences.add(format!("it {}", how.replace("{}", &self.node.op)), self.span);
    }

    pub fn differs_if(&mut self, condition: bool, how: &str) {
        if condition {
            self.differs(how);
        }
    }
}

fn not_single(operand: usize, count: usize) -> Diagnostic {
    error!("operand {operand} must be one number, but has {count}")
}

/// The activation that TFLite calls `name`, of real numbers or else of integers with this quantization.
pub fn activation(
    b: &mut Emitter,
    name: &str,
    x: ExprId,
    quantization: Option<&Quantization>,
) -> Result<ExprId> {
    let (least, most) = match (name, quantization) {
        ("" | "NONE", _) => return Ok(x),
        ("RELU", None) => return b.unary("nn.relu", x),
        ("TANH", None) => return b.unary("tanh", x),
        ("RELU", _) => (0.0, f64::INFINITY),
        ("RELU6", _) => (0.0, 6.0),
        ("RELU_N1_TO_1", _) => (-1.0, 1.0),
        ("RELU_0_TO_1", _) => (0.0, 1.0),
        _ => bail!("the fused activation {name} is not supported here"),
    };
    match quantization {
        Some(quantization) => quantization.clip(b, x, least, most),
        None => b.clip(x, least, most),
    }
}
