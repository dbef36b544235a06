//! Why a match failed, in words.

use rustc_hash::FxHashSet;

use super::{Condition, Part, PartId, Parts, Pattern};
use crate::ir::{Arena, AttrValue, ExprId, Type};
use crate::rewrite::words::choices_in_words;
use crate::tensor::{Tensor, shape_text};

/// The point at which the attempt that got furthest had to stop.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The node that did not fit.
    pub node: ExprId,
    /// How many calls had fitted until then.
    pub progress: usize,
    pub(super) cause: Cause,
}

#[derive(Clone, Debug)]
pub(super) enum Cause {
    /// The node is not of the kind that this part asks for.
    Kind(PartId),
    Count {
        wanted: usize,
        actual: usize,
    },
    /// The part was already matched to this other node.
    Bound(ExprId),
    Attr {
        name: String,
        wanted: AttrValue,
        actual: Option<AttrValue>,
    },
    Type(Condition, Option<Type>),
    /// A path from the child ends here without meeting this parent.
    NoParent(PartId),
    /// The parent's result is also used outside the child.
    NotDominated,
}

impl Mismatch {
    /// The kinds of node that would have fitted, if the node's kind was the trouble.
    pub fn wanted(&self, pattern: &Pattern) -> Vec<String> {
        if let Cause::Kind(part) = self.cause { kinds(&pattern.parts, part) } else { Vec::new() }
    }

    pub fn explain(&self, pattern: &Pattern, arena: &Arena) -> String {
        let node = arena.describe(self.node);
        match &self.cause {
            &Cause::Kind(part) => {
                let scalar = arena.as_constant(self.node).filter(|value| value.rank() == 0);
                format!(
                    "it wants {} but finds {}",
                    describe(&pattern.parts, part),
                    scalar.map_or(node, describe_scalar)
                )
            }
            Cause::Count { wanted, actual } => {
                format!(
                    "it lists {wanted} operand{} for {node}, which has {actual}",
                    if *wanted == 1 { "" } else { "s" }
                )
            }
            &Cause::Bound(first) => format!(
                "it uses one sub-pattern twice, which needs one node in both places, but finds {} and then {node}",
                arena.describe(first)
            ),
            Cause::Attr { name, wanted, actual: Some(actual) } => {
                format!("it wants {name}={wanted} but {node} has {name}={actual}")
            }
            Cause::Attr { name, .. } => format!("it tests `{name}`, which is not an attribute of {node}"),
            Cause::Type(condition, actual) => {
                let actual = actual.as_ref().map_or("no known type".into(), |ty| format!("the type {ty}"));
                format!("it wants {} but {node} has {actual}", describe_condition(condition))
            }
            &Cause::NoParent(parent) => {
                format!("a path ends at {node} without meeting {}", describe(&pattern.parts, parent))
            }
            Cause::NotDominated => format!("the result of {node} is also used outside the match"),
        }
    }
}

fn describe_scalar(value: &Tensor) -> String {
    format!("the {} constant {}", value.dtype(), value.float(0) as f32)
}

fn describe_condition(condition: &Condition) -> String {
    match condition {
        Condition::Attrs(_) => "other attributes".into(),
        Condition::Type(ty) => format!("the type {ty}"),
        Condition::DType(dtype) => format!("the dtype {dtype}"),
        Condition::Shape(shape) => format!("the shape {}", shape_text(shape)),
    }
}

/// "add or nn.bias_add"
pub(super) fn describe(parts: &Parts, part: PartId) -> String {
    choices_in_words(&kinds(parts, part))
}

/// The kinds of node that `part` accepts.
pub(super) fn kinds(parts: &Parts, part: PartId) -> Vec<String> {
    let mut kinds = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending = vec![(part, false)];
    while let Some((id, is_callee)) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        match parts[id] {
            Part::Either(first, second) => pending.extend([(second, is_callee), (first, is_callee)]),
            Part::Where(inner, _) | Part::Dominates { child: inner, .. } => pending.push((inner, is_callee)),
            Part::Call { callee, .. } => pending.push((callee, true)),
            ref other => {
                let kind = describe_kind(other, is_callee);
                if !kinds.contains(&kind) {
                    kinds.push(kind);
                }
            }
        }
    }
    kinds
}

fn describe_kind(part: &Part, is_callee: bool) -> String {
    match part {
        Part::Op(op) => op.to_string(),
        Part::Function { .. } if is_callee => "a call of a function".into(),
        _ if is_callee => "a call".into(),
        Part::Var(name) if name.is_empty() => "a variable".into(),
        Part::Var(name) => format!("%{name}"),
        Part::Constant => "a constant".into(),
        Part::Scalar(value) => describe_scalar(value),
        Part::Tuple(_) => "a tuple".into(),
        Part::Field { index: Some(index), .. } => format!("field {index} of a tuple"),
        Part::Field { .. } => "a field of a tuple".into(),
        Part::Function { .. } => "a function".into(),
        Part::If(_) => "an `if`".into(),
        Part::Let(_) => "a `let`".into(),
        _ => "any node".into(),
    }
}
