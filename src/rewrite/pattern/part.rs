//! What a pattern is made of.

use std::ops::Index;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Result, ensure};
use crate::ir::{Attrs, Dim, Name, Op, Type};
use crate::limits;
use crate::tensor::{DType, Tensor};

/// A graph of parts. A part that is used twice must match the same node both times.
#[derive(Debug)]
pub struct Pattern {
    pub(super) parts: Parts,
    pub(super) root: PartId,
    /// The captures: parts that a rule can ask for by name.
    pub(super) names: Vec<(&'static str, PartId)>,
}

/// A part's id is greater than those of its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PartId(pub(super) usize);

/// Where a list is `None`, it may have any length and any items.
#[derive(Clone, Debug)]
pub(super) enum Part {
    Wildcard,
    /// A variable of this name, or of any name if it is empty.
    Var(Name),
    Constant,
    Scalar(Tensor),
    Op(Op),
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
pub(super) enum Condition {
    Attrs(Attrs),
    Type(Type),
    DType(DType),
    Shape(Vec<Dim>),
}

impl Part {
    pub fn children(&self) -> Vec<PartId> {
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
pub(super) struct Parts(Vec<(Part, usize)>);

impl Parts {
    pub fn add(&mut self, part: Part) -> Result<PartId> {
        let depth = 1 + part.children().iter().map(|child| self.0[child.0].1).max().unwrap_or(0);
        ensure!(
            depth <= limits::PATTERN_NESTING,
            "the pattern is more than {} levels deep",
            limits::PATTERN_NESTING
        );
        self.0.push((part, depth));
        Ok(PartId(self.0.len() - 1))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The parts that may stand for `part` at one node, in the order that they are tried, without their conditions.
    pub fn alternatives(&self, part: PartId) -> Vec<PartId> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![part], FxHashSet::default());
        while let Some(id) = pending.pop() {
            match self[id] {
                _ if !seen.insert(id) => {}
                Part::Either(first, second) => pending.extend([second, first]),
                Part::Where(inner, _) | Part::Dominates { child: inner, .. } => pending.push(inner),
                _ => found.push(id),
            }
        }
        found
    }

    /// `part` without its conditions and later alternatives.
    pub fn core(&self, mut part: PartId) -> PartId {
        while let Part::Where(inner, _) | Part::Either(inner, _) = self[part] {
            part = inner;
        }
        part
    }

    /// Every part under `root` once, children first.
    pub fn post_order(&self, root: PartId) -> Vec<PartId> {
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
    /// The operators that a match can end in; `None` if it can end in anything else.
    pub fn last_ops(&self) -> Option<Vec<Op>> {
        let mut ops = Vec::new();
        for root in self.parts.alternatives(self.root) {
            let Part::Call { callee, .. } = self.parts[root] else { return None };
            for callee in self.parts.alternatives(callee) {
                let Part::Op(op) = self.parts[callee] else { return None };
                ops.push(op);
            }
        }
        Some(ops)
    }
}
