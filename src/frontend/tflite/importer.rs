//! Walks the model's nodes in order.

use super::call::{Builtin, Call, InTvm, Quantized};
use super::file::{Declared, Model, Node};
use super::ops;
use super::values::{Values, evaluate, is_shape_sized};
use crate::diagnostic::{Diagnostic, Result, Span, ensure};
use crate::document::Document;
use crate::frontend::emit::{Emitter, tensor_type};
use crate::frontend::gaps::{Differences, Unsupported, opaque_call, report_unsupported};
use crate::frontend::open_sizes::{DeclaredInput, Size, resolve_shapes};
use crate::frontend::setup::Setup;
use crate::ir::{Expr, ExprId, Function, Type, attrs};
use crate::tensor::shape_text;

pub struct Importer<'a> {
    b: Emitter<'a>,
    model: &'a Model<'a>,
    outline: &'a Document,
    values: Values<'a>,
    /// The inputs have other shapes than when the file was written, so its other shapes do not hold.
    is_resized: bool,
    has_warned_of_shape: bool,
    differences: Differences,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Importer<'a> {
    pub fn new(b: Emitter<'a>, model: &'a Model<'a>, outline: &'a Document) -> Importer<'a> {
        let (is_resized, has_warned_of_shape, differences, diagnostics) = Default::default();
        let values = Values::new(model);
        Importer { b, model, outline, values, is_resized, has_warned_of_shape, differences, diagnostics }
    }

    /// The function, and the notes and warnings.
    pub fn run(mut self, setup: &Setup) -> Result<(ExprId, Vec<Diagnostic>)> {
        let model = self.model;
        let params = self.parameters(setup)?;
        self.check_support()?;
        if model.subgraph_count > 1 {
            let count = model.subgraph_count;
            self.differences
                .add(format!("it refuses a file of {count} subgraphs; the first is imported"), None);
        }
        for (index, node) in model.nodes.iter().enumerate() {
            let span = self.enter(model.inputs.len() + index);
            self.node(node, span).map_err(|cause| cause.about(&node.op).at(span))?;
        }
        let mut results = Vec::new();
        for (index, &tensor) in model.outputs.iter().enumerate() {
            let span = self.enter(model.inputs.len() + model.nodes.len() + index);
            results.push(self.values.expr(&mut self.b, tensor).map_err(|cause| cause.at(span))?);
        }
        let body = if let [only] = results[..] { only } else { self.b.tuple(&results) };
        let identifier =
            |&tensor: &usize| model.name(tensor).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let attrs = attrs![output_tensor_names = model.outputs.iter().map(identifier).collect::<Vec<_>>()];
        self.b.place(Span::default());
        let main = self.b.function(Function { attrs, ..Function::new(params, body) });
        self.diagnostics.extend(self.differences.notes(self.outline));
        Ok((main, self.diagnostics))
    }

    /// Goes on to a named line of the outline.
    fn enter(&mut self, line: usize) -> Option<Span> {
        let span = self.outline.node_span(line);
        self.b.place(span.unwrap_or_default());
        span
    }

    fn parameters(&mut self, setup: &Setup) -> Result<Vec<ExprId>> {
        let model = self.model;
        let names = model.input_names();
        let declare = |(line, &tensor): (usize, &usize)| {
            let sizes =
                model.tensors[tensor].signature.iter().map(|size| size.map_or(Size::Open(""), Size::Fixed));
            DeclaredInput {
                name: &names[line],
                sizes: Some(sizes.collect()),
                span: self.outline.node_span(line),
            }
        };
        let declared: Vec<_> = model.inputs.iter().enumerate().map(declare).collect();
        let shapes = resolve_shapes(&declared, &setup.shapes, &mut self.diagnostics)?;
        let mut params = Vec::new();
        for (line, (&tensor, shape)) in model.inputs.iter().zip(shapes).enumerate() {
            let (span, input) = (self.enter(line), &model.tensors[tensor]);
            let ty = tensor_type(input.dtype().map_err(|cause| cause.at(span))?, &shape);
            let var = self.b.var(&names[line], Some(ty.into()));
            self.is_resized |= shape != input.shape;
            self.values.set(tensor, var);
            params.push(var);
        }
        Ok(params)
    }

    fn check_support(&mut self) -> Result<()> {
        let model = self.model;
        let describe = |(index, node): (usize, &Node)| {
            let mut tensors = node.operands.iter().flatten().chain(&node.results);
            let has_types = tensors.all(|&tensor| model.tensors[tensor].dtype().is_ok());
            let span = self.outline.node_span(model.inputs.len() + index);
            Unsupported {
                op: node.op.to_string(),
                span,
                typed: has_types && !node.results.is_empty() && !self.is_resized,
            }
        };
        let nodes = model.nodes.iter().enumerate().filter(|(_, node)| ops::find(node).is_none());
        let warning = report_unsupported(&nodes.map(describe).collect::<Vec<_>>(), self.outline)?;
        self.diagnostics.extend(warning);
        Ok(())
    }

    fn node(&mut self, node: &'a Node<'a>, span: Option<Span>) -> Result<()> {
        let results = match ops::find(node) {
            Some(builtin) => self.convert(builtin, node, span)?,
            None => self.opaque(node)?,
        };
        ensure!(
            results.len() == node.results.len(),
            "it gives {} results, but the file lists {}",
            results.len(),
            node.results.len()
        );
        for (&tensor, expr) in node.results.iter().zip(results) {
            self.compare(expr, &self.model.tensors[tensor], span)?;
            self.values.set(tensor, expr);
        }
        Ok(())
    }

    fn convert(&mut self, builtin: &Builtin, node: &'a Node<'a>, span: Option<Span>) -> Result<Vec<ExprId>> {
        let sees_reals = builtin.quantized == Quantized::InFloats;
        let (b, values, differences) = (&mut self.b, &mut self.values, &mut self.differences);
        let c = &mut Call {
            b,
            node,
            options: &node.options,
            gives: builtin.gives,
            sees_reals,
            values,
            differences,
            span,
        };
        let is_quantized = c.quantization(0).is_some();
        c.differs_if(builtin.in_tvm == InTvm::Absent, "refuses {}");
        c.differs_if(
            builtin.in_tvm == InTvm::FloatsOnly && is_quantized,
            "refuses a quantized {} or ignores its scales; here it is computed in floats",
        );
        let value = (builtin.convert)(c)?;
        let value = if sees_reals { c.store(value)? } else { value };
        let results = match (self.b[value].clone(), self.b.ty(value)?) {
            (Expr::Tuple(fields), _) => fields.to_vec(),
            (_, Type::Tuple(fields)) => (0..fields.len()).map(|index| self.b.field(value, index)).collect(),
            _ => vec![value],
        };
        Ok(if self.is_shape_arithmetic(node) {
            results.into_iter().map(|x| self.fold(x)).collect()
        } else {
            results
        })
    }

    fn is_shape_arithmetic(&mut self, node: &Node) -> bool {
        node.operands.iter().flatten().all(|&tensor| {
            let expr = self.values.made(tensor);
            let is_small_constant = |x| self.b.as_constant(x).is_some() && is_shape_sized(&self.b, x);
            self.model.tensors[tensor].quantization.is_none() && expr.is_none_or(is_small_constant)
        })
    }

    fn fold(&mut self, x: ExprId) -> ExprId {
        let value = (is_shape_sized(&self.b, x) && !self.b[x].is_atom()).then(|| evaluate(&self.b, x));
        value.flatten().map_or(x, |value| self.b.constant(value))
    }

    fn opaque(&mut self, node: &Node) -> Result<Vec<ExprId>> {
        let tensors = &self.model.tensors;
        let operands = node.operands.iter().flatten().filter(|&&tensor| !tensors[tensor].is_variable);
        let args: Vec<_> =
            operands.map(|&tensor| self.values.expr(&mut self.b, tensor)).collect::<Result<_>>()?;
        let type_of =
            |&tensor: &usize| Ok(tensor_type(tensors[tensor].dtype()?, &tensors[tensor].shape).into());
        let types: Vec<Type> = node.results.iter().map(type_of).collect::<Result<_>>()?;
        Ok(opaque_call(&mut self.b, "tflite", &node.op, &args, &types))
    }

    /// Checks a result against its declaration. Only the first shape that differs is news: the others follow.
    fn compare(&mut self, expr: ExprId, declared: &Declared, span: Option<Span>) -> Result<()> {
        let (found, dtype) = (self.b.tensor_type(expr)?, declared.dtype()?);
        ensure!(found.dtype == dtype, "it gives {}, but the file says {dtype}", found.dtype);
        let fits = found.rank() == declared.signature.len()
            && found.shape.iter().zip(&declared.signature).all(|(size, &stated)| size.may_equal(stated));
        // Some converters leave out the shapes of results.
        if !(fits || declared.shape.is_empty() || self.is_resized || self.has_warned_of_shape) {
            let (found, stated) = (shape_text(&found.shape), shape_text(&declared.shape));
            let message = format!("this node gives the shape {found}, but the file says {stated}");
            self.diagnostics.push(Diagnostic::warning(message).at(span));
            self.has_warned_of_shape = true;
        }
        Ok(())
    }
}
