//! What a converter sees of one node, and how it is registered.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Deref;

use super::file::{AttributeValue, Files, dtype_of, proto};
use super::term::{Term, Terms};
use crate::diagnostic::{Result, Span, ensure, error};
use crate::tensor::{DType, Tensor};

/// What converters need of the import that they are part of.
pub trait Host<'a> {
    fn terms(&'a self) -> &'a Terms<'a>;
    fn files(&self) -> &Files;
    /// The outputs of a graph inside the node at `span`, given its inputs.
    fn subgraph(&'a self, graph: &'a proto::Graph, inputs: &[Term<'a>], span: Option<Span>) -> Outputs<'a>;
    fn differs(&self, how: String, span: Option<Span>);
    fn warn(&self, message: String, span: Option<Span>);
}

pub type Output<'a> = Result<Term<'a>>;
pub type Outputs<'a> = Result<Vec<Term<'a>>>;

#[derive(Clone, Copy)]
pub enum Conversion {
    /// The same operands, given to this operator.
    Direct(&'static str),
    One(for<'a> fn(&Node<'a>) -> Output<'a>),
    /// It may give more outputs than the node has.
    Many(for<'a> fn(&Node<'a>) -> Outputs<'a>),
}

pub struct Converter {
    pub name: &'static str,
    pub conversion: Conversion,
    /// TVM 0.19 has no converter for it.
    pub is_new: bool,
    /// Attributes that do not change the result of inference.
    pub ignored: &'static [&'static str],
}

impl Converter {
    const fn new(name: &'static str, conversion: Conversion) -> Converter {
        Converter { name, conversion, is_new: false, ignored: &[] }
    }

    pub const fn beyond_tvm(self) -> Converter {
        Converter { is_new: true, ..self }
    }

    pub const fn ignoring(self, ignored: &'static [&'static str]) -> Converter {
        Converter { ignored, ..self }
    }
}

pub const fn direct(name: &'static str, op: &'static str) -> Converter {
    Converter::new(name, Conversion::Direct(op))
}

pub const fn one(name: &'static str, convert: for<'a> fn(&Node<'a>) -> Output<'a>) -> Converter {
    Converter::new(name, Conversion::One(convert))
}

pub const fn many(name: &'static str, convert: for<'a> fn(&Node<'a>) -> Outputs<'a>) -> Converter {
    Converter::new(name, Conversion::Many(convert))
}

/// Dereferences to the `Terms`. A missing input and an attribute of the wrong kind are failures there.
pub struct Node<'a> {
    host: &'a dyn Host<'a>,
    pub terms: &'a Terms<'a>,
    proto: &'a proto::Node,
    span: Option<Span>,
    /// The version of the standard operators.
    pub opset: i64,
    inputs: Vec<Option<Term<'a>>>,
    is_read: Vec<Cell<bool>>,
}

impl<'a> Deref for Node<'a> {
    type Target = &'a Terms<'a>;

    fn deref(&self) -> &&'a Terms<'a> {
        &self.terms
    }
}

impl<'a> Node<'a> {
    pub fn new(
        host: &'a dyn Host<'a>,
        proto: &'a proto::Node,
        span: Option<Span>,
        opset: i64,
        inputs: Vec<Option<Term<'a>>>,
    ) -> Node<'a> {
        let is_read = vec![Cell::new(false); proto.attribute.len()];
        Node { host, terms: host.terms(), proto, span, opset, inputs, is_read }
    }

    pub fn convert(&self, converter: &Converter) -> Outputs<'a> {
        if converter.is_new {
            self.differs("it has no converter for {op}");
        }
        let outputs = match converter.conversion {
            Conversion::Direct(op) => Ok(vec![self.call(op, &self.inputs_from(0), Default::default())]),
            Conversion::One(convert) => convert(self).map(|output| vec![output]),
            Conversion::Many(convert) => convert(self),
        };
        // An error that follows a failure is only its echo.
        let outputs = self.check().and(outputs)?;
        for (attribute, is_read) in self.proto.attribute.iter().zip(&self.is_read) {
            let name = attribute.name.as_str();
            if !is_read.get() && name != "consumed_inputs" && !converter.ignored.contains(&name) {
                self.warn(&format!("the attribute `{name}` is ignored"));
            }
        }
        Ok(outputs)
    }

    /// Notes that TVM 0.19 refuses this node or gets it wrong. `{op}` stands for the operator's name.
    pub fn differs(&self, how: &str) {
        self.host.differs(how.replace("{op}", &self.proto.op_type), self.span);
    }

    pub fn differs_if(&self, condition: bool, how: &str) {
        if condition {
            self.differs(how);
        }
    }

    pub fn warn(&self, message: &str) {
        self.host.warn(format!("{}: {message}", self.proto.op_type), self.span);
    }

    pub fn files(&self) -> &Files {
        self.host.files()
    }

    pub fn run(&self, graph: &'a proto::Graph, inputs: &[Term<'a>]) -> Outputs<'a> {
        self.host.subgraph(graph, inputs, self.span)
    }

    pub fn output_count(&self) -> usize {
        self.proto.output.len()
    }

    pub fn has_output(&self, index: usize) -> bool {
        self.proto.output.get(index).is_some_and(|name| !name.is_empty())
    }

    pub fn optional(&self, index: usize) -> Option<Term<'a>> {
        self.inputs.get(index).copied().flatten()
    }

    pub fn input(&self, index: usize) -> Term<'a> {
        self.optional(index).unwrap_or_else(|| self.term(Err(error!("input {} is missing", index + 1))))
    }

    /// The first `N` inputs.
    pub fn inputs<const N: usize>(&self) -> [Term<'a>; N] {
        std::array::from_fn(|index| self.input(index))
    }

    pub fn inputs_from(&self, first: usize) -> Vec<Term<'a>> {
        (first..self.inputs.len()).map(|index| self.input(index)).collect()
    }

    /// The value of an input that Relay takes as an attribute, if the node has that input.
    pub fn known(&self, index: usize) -> Result<Option<Tensor>> {
        let unknown = || {
            error!(
                "%{} must be a constant, or be computed from constants and shapes",
                self.proto.input[index]
            )
        };
        self.optional(index).map(|input| input.value().ok_or_else(unknown)).transpose()
    }

    pub fn known_int(&self, index: usize) -> Result<Option<i64>> {
        let Some(value) = self.known(index)? else { return Ok(None) };
        ensure!(value.len() == 1, "%{} must hold one number", self.proto.input[index]);
        Ok(value.ints().next())
    }

    /// A list that was an attribute in early opsets, and is an input in later ones.
    pub fn ints_or_input(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>> {
        Ok(self.known(index)?.map(|value| value.ints().collect()).or_else(|| self.ints(name)))
    }

    pub fn attribute(&self, name: &str) -> Option<AttributeValue<'a>> {
        let index = self.proto.attribute.iter().position(|attribute| attribute.name == name)?;
        self.is_read[index].set(true);
        Some(self.proto.attribute[index].value())
    }

    fn mistyped<T>(&self, name: &str, expected: &str) -> Option<T> {
        self.fail(error!("the attribute `{name}` must be {expected}"));
        None
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        match self.attribute(name)? {
            AttributeValue::Int(value) => Some(value),
            _ => self.mistyped(name, "an integer"),
        }
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.int(name).map_or(default, |value| value != 0)
    }

    pub fn axis(&self, default: i64) -> i64 {
        self.int("axis").unwrap_or(default)
    }

    pub fn float(&self, name: &str) -> Option<f64> {
        match self.attribute(name)? {
            AttributeValue::Float(value) => Some(value.into()),
            AttributeValue::Int(value) => Some(value as f64),
            _ => self.mistyped(name, "a number"),
        }
    }

    pub fn float_or(&self, name: &str, default: f64) -> f64 {
        self.float(name).unwrap_or(default)
    }

    pub fn ints(&self, name: &str) -> Option<Vec<i64>> {
        match self.attribute(name)? {
            AttributeValue::Ints(values) => Some(values.to_vec()),
            AttributeValue::Int(value) => Some(vec![value]),
            _ => self.mistyped(name, "a list of integers"),
        }
    }

    pub fn floats(&self, name: &str) -> Option<Vec<f64>> {
        match self.attribute(name)? {
            AttributeValue::Floats(values) => Some(values.iter().map(|&value| value.into()).collect()),
            AttributeValue::Float(value) => Some(vec![value.into()]),
            _ => self.mistyped(name, "a list of numbers"),
        }
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        match self.attribute(name)? {
            AttributeValue::Text(text) => Some(text),
            _ => self.mistyped(name, "a string"),
        }
    }

    pub fn texts(&self, name: &str) -> Option<Vec<Cow<'a, str>>> {
        match self.attribute(name)? {
            AttributeValue::Texts(texts) => Some(texts),
            _ => self.mistyped(name, "a list of strings"),
        }
    }

    /// One of `choices`, of which the first is the default.
    pub fn choice(&self, name: &str, choices: &[&'static str]) -> &'static str {
        let Some(text) = self.text(name).filter(|text| !text.is_empty()) else { return choices[0] };
        let chosen = choices.iter().copied().find(|choice| *choice == text);
        let expected = || format!("one of {}, not \"{text}\"", choices.join(", "));
        chosen.or_else(|| self.mistyped(name, &expected())).unwrap_or(choices[0])
    }

    pub fn dtype_or(&self, name: &str, default: DType) -> Result<DType> {
        self.int(name).filter(|&code| code != 0).map_or(Ok(default), dtype_of)
    }

    pub fn graph(&self, name: &str) -> Option<&'a proto::Graph> {
        match self.attribute(name)? {
            AttributeValue::Graph(graph) => Some(graph),
            _ => self.mistyped(name, "a graph"),
        }
    }

    /// `n.required("axis", Node::int)`
    pub fn required<T>(&self, name: &str, read: fn(&Self, &str) -> Option<T>) -> Result<T> {
        read(self, name).ok_or_else(|| error!("the attribute `{name}` is missing"))
    }
}
