//! TVM's dataflow patterns: read from their Python spelling, and matched against a graph.

mod dataflow;
#[cfg(test)]
mod fuzz;
mod matcher;
mod mismatch;
mod python;
#[cfg(test)]
mod tests;

use std::ops::Index;

pub use dataflow::Dataflow;
pub use matcher::{Match, Matcher};
pub use mismatch::Mismatch;

use crate::diagnostic::{Result, ensure};
use crate::ir::{Arena, AttrValue, Attrs, Dim, ExprId, Name, Type};
use crate::limits;
use crate::tensor::{DType, Tensor};

/// Whether `id` is a function that was cut out of the graph as the match of a pattern.
pub fn is_from_pattern(arena: &Arena, id: ExprId) -> bool {
    arena.as_function(id).is_some_and(|function| function.attrs.find("PartitionedFromPattern").is_some())
}

/// A graph of parts. A part that is used twice must match the same node both times.
#[derive(Debug)]
pub struct Pattern {
    parts: Parts,
    root: PartId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PartId(usize);

/// Where a list is `None`, it may have any length and any items.
#[derive(Clone, Debug)]
enum Part {
    Wildcard,
    /// A variable of this name, or of any name if it is empty.
    Var(Name),
    Constant,
    Scalar(Tensor),
    Op(&'static str),
    Call {
        callee: PartId,
        args: Option<Vec<PartId>>,
    },
    Tuple(Option<Vec<PartId>>),
    Field {
        tuple: PartId,
        index: Option<usize>,
    },
    Function {
        params: Option<Vec<PartId>>,
        body: PartId,
    },
    If([PartId; 3]),
    /// The variable, the value and the body.
    Let([PartId; 3]),
    Either(PartId, PartId),
    Where(PartId, Condition),
    /// `child`, all of whose inputs lead back to `parent` through nodes that match `path`.
    Dominates {
        parent: PartId,
        path: PartId,
        child: PartId,
    },
}

#[derive(Clone, Debug)]
enum Condition {
    Attrs(Attrs),
    Type(Type),
    DType(DType),
    Shape(Vec<Dim>),
}

impl Part {
    fn children(&self) -> Vec<PartId> {
        let listed = |list: &Option<Vec<PartId>>| list.clone().unwrap_or_default();
        match self {
            Part::Wildcard | Part::Var(_) | Part::Constant | Part::Scalar(_) | Part::Op(_) => Vec::new(),
            Part::Call { callee, args } => [vec![*callee], listed(args)].concat(),
            Part::Tuple(fields) => listed(fields),
            Part::Field { tuple: inner, .. } | Part::Where(inner, _) => vec![*inner],
            Part::Function { params, body } => [listed(params), vec![*body]].concat(),
            Part::If(parts) | Part::Let(parts) => parts.to_vec(),
            &Part::Either(first, second) => vec![first, second],
            &Part::Dominates { parent, path, child } => vec![parent, path, child],
        }
    }
}

/// Parts with their depths, which are bounded so that matching may recurse.
#[derive(Debug, Default)]
struct Parts(Vec<(Part, usize)>);

impl Parts {
    fn add(&mut self, part: Part) -> Result<PartId> {
        let depth = 1 + part.children().iter().map(|child| self.0[child.0].1).max().unwrap_or(0);
        ensure!(
            depth <= limits::PATTERN_NESTING,
            "the pattern is more than {} levels deep",
            limits::PATTERN_NESTING
        );
        self.0.push((part, depth));
        Ok(PartId(self.0.len() - 1))
    }

    /// `part` without its conditions and later alternatives.
    fn core(&self, mut part: PartId) -> PartId {
        while let Part::Where(inner, _) | Part::Either(inner, _) = self[part] {
            part = inner;
        }
        part
    }

    /// Every part under `root` once, children first.
    fn post_order(&self, root: PartId) -> Vec<PartId> {
        fn visit(parts: &Parts, id: PartId, seen: &mut [bool], order: &mut Vec<PartId>) {
            if !std::mem::replace(&mut seen[id.0], true) {
                parts[id].children().into_iter().for_each(|child| visit(parts, child, seen, order));
                order.push(id);
            }
        }
        let mut order = Vec::new();
        visit(self, root, &mut vec![false; self.0.len()], &mut order);
        order
    }
}

impl Index<PartId> for Parts {
    type Output = Part;

    fn index(&self, id: PartId) -> &Part {
        &self.0[id.0].0
    }
}

impl Pattern {
    /// Reads `tvm.relay.dataflow_pattern` Python. An error names a line and a column of `source`.
    pub fn parse(source: &str) -> Result<Pattern> {
        python::read(source)
    }

    /// What the pattern ends in, for a message: "nn.relu or nn.conv2d".
    pub fn describe_root(&self) -> String {
        mismatch::describe(&self.parts, self.root)
    }

    /// The beginnings of the pattern, longest first, each with the call that must follow it. For a relu of
    /// an add of a convolution, they are the add and the convolution.
    fn stems(&self) -> Vec<(PartId, PartId)> {
        let is_call =
            |part| matches!(self.parts[self.parts.core(part)], Part::Call { .. } | Part::Field { .. });
        let stem_of = |part| {
            let next = self.parts.core(part);
            self.parts[next].children().into_iter().find(|&operand| is_call(operand)).map(|stem| (stem, next))
        };
        std::iter::successors(stem_of(self.root), |&(stem, _)| stem_of(stem)).collect()
    }

    /// Whether the pattern stands for a function itself rather than for a call of one.
    pub fn is_function(&self) -> bool {
        matches!(self.parts[self.root], Part::Function { .. })
    }
}

/// Whether an attribute has the value that a pattern asks for. As in TVM, `0` is not `0.0`.
fn attr_matches(wanted: &AttrValue, actual: &AttrValue) -> bool {
    match (wanted, actual) {
        (AttrValue::List(a), AttrValue::List(b)) => {
            a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| attr_matches(a, b))
        }
        // Relay text prints a float attribute with a float32's digits.
        (&AttrValue::Float(a), &AttrValue::Float(b)) => a as f32 == b as f32,
        _ => wanted == actual || wanted.as_int().is_some_and(|value| actual.as_int() == Some(value)),
    }
}
