//! Why a match failed, in words.

use super::part::{Condition, Part, PartId, Parts, Pattern};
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
    /// A type is asked of the node's operator.
    TypeOfOp,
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
                    "it wants {} but finds {}{}",
                    describe(&pattern.parts, part),
                    scalar.map_or(node, describe_scalar),
                    advice(&pattern.parts, part)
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
            Cause::TypeOfOp => {
                format!("it tests the type of the operator {node}; put that test after the operands")
            }
            &Cause::NoParent(parent) => {
                let (wanted, advice) = (describe(&pattern.parts, parent), advice(&pattern.parts, parent));
                format!("a path ends at {node} without meeting {wanted}{advice}")
            }
            Cause::NotDominated => format!("the result of {node} is also used outside the match"),
        }
    }
}

impl Pattern {
    /// Why a pattern that came close nowhere has no match.
    pub fn why_nowhere(&self) -> String {
        let roots = self.parts.alternatives(self.root);
        let all = |test: fn(&Part) -> bool| roots.iter().all(|&root| test(&self.parts[root]));
        let (wanted, advice) = (describe(&self.parts, self.root), advice(&self.parts, self.root));
        if all(|part| matches!(part, Part::Function { .. })) {
            "it stands for a function, and only a call of one can be merged".into()
        } else if all(|part| part.children().is_empty() && !matches!(part, Part::Tuple(_))) {
            format!("it stands for {wanted}, and has no call to merge{advice}")
        } else {
            format!("it ends in {wanted}, and none is left outside other composites{advice}")
        }
    }
}

/// `is_op(…)` without operands is a common slip: it stands for the operator, which is never a node.
fn advice(parts: &Parts, part: PartId) -> String {
    let bare = |id| if let Part::Op(op) = parts[id] { Some(op) } else { None };
    parts.alternatives(part).into_iter().find_map(bare).map_or_else(String::new, |op| {
        let operands = vec!["wildcard()"; op.args.len()].join(", ");
        format!("; a call needs its operands, as in `is_op(\"{}\")({operands})`", op.name)
    })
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
fn describe(parts: &Parts, part: PartId) -> String {
    choices_in_words(&kinds(parts, part))
}

/// The kinds of node that `part` accepts.
pub(super) fn kinds(parts: &Parts, part: PartId) -> Vec<String> {
    let mut kinds = Vec::new();
    for id in parts.alternatives(part) {
        let found = match parts[id] {
            Part::Call { callee, .. } => {
                parts.alternatives(callee).into_iter().map(|callee| describe_callee(&parts[callee])).collect()
            }
            ref other => vec![describe_kind(other)],
        };
        for kind in found {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
    }
    kinds
}

fn describe_callee(part: &Part) -> String {
    match part {
        Part::Op(op) => op.to_string(),
        Part::Function { .. } => "a call of a function".into(),
        _ => "a call".into(),
    }
}

fn describe_kind(part: &Part) -> String {
    match part {
        Part::Op(op) => format!("the operator {op} itself"),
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
