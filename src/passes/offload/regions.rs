//! The regions that `compiler_begin` and `compiler_end` marks enclose.

use std::collections::LinkedList;

use crate::diagnostic::Result;
use crate::ir::{Arena, AttrValue, Call, Callee, DisjointSets, Expr, ExprId, IdMap, Name, attrs, post_order};
use crate::rewrite::Builder;

/// The target of what is not offloaded.
pub const HOST: &str = "default";

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Begin,
    End,
}

const BEGIN: &str = "annotation.compiler_begin";
const END: &str = "annotation.compiler_end";

pub fn mark(b: &mut Builder, kind: Mark, target: &str, operand: ExprId) -> Result<ExprId> {
    b.call(if kind == Mark::Begin { BEGIN } else { END }, &[operand], attrs![compiler = target])
}

/// The kind, the target and the operand, if `id` is a mark.
pub fn mark_at(arena: &Arena, id: ExprId) -> Option<(Mark, Name, ExprId)> {
    let Expr::Call(Call { callee: Callee::Op(op), args, attrs }) = &arena[id] else {
        return None;
    };
    if !op.is_any(&[BEGIN, END]) {
        return None;
    }
    let AttrValue::Str(target) = attrs.get("compiler") else { return None };
    Some((if *op == BEGIN { Mark::Begin } else { Mark::End }, target.clone(), *args.first()?))
}

/// The children whose values a node computes with, if it is of a kind that a region can hold.
pub fn operands(expr: &Expr) -> Vec<ExprId> {
    match expr {
        Expr::Call(call) => call.args.to_vec(),
        Expr::Let { .. } | Expr::If { .. } | Expr::Match { .. } | Expr::Function(_) => Vec::new(),
        other => other.children(),
    }
}

#[derive(Default)]
pub struct Region {
    pub target: Name,
    /// In TVM's order, which numbers the parameters and orders the results. Linked, to join in constant time.
    pub begins: LinkedList<ExprId>,
    pub ends: LinkedList<ExprId>,
    /// The nodes between the marks, children first.
    pub contents: Vec<ExprId>,
}

/// Each `compiler_begin` starts a numbered region. A node joins those of its operands under the first's number.
#[derive(Default)]
pub struct Regions {
    /// One that was joined to another is empty.
    pub list: Vec<Region>,
    /// The first node at which a value enters or leaves a region without a mark.
    pub leak: Option<ExprId>,
    sets: DisjointSets,
    numbers: IdMap<usize>,
    /// For each value under marks, the node that computes it.
    sources: IdMap<ExprId>,
}

impl Regions {
    pub fn find(arena: &Arena, root: ExprId) -> Regions {
        let mut regions = Regions::default();
        let order = post_order(arena, &[root]);
        for &id in &order {
            regions.place(arena, id);
        }
        for id in order.into_iter().filter(|&id| mark_at(arena, id).is_none()) {
            if let Some(number) = regions.of(id) {
                regions.list[number].contents.push(id);
            }
        }
        regions
    }

    /// The region that holds `id`, which may be one of its marks.
    pub fn of(&self, id: ExprId) -> Option<usize> {
        self.numbers.get(&id).map(|&number| self.sets.find(number))
    }

    /// `id` without the marks on it.
    pub fn source(&self, id: ExprId) -> ExprId {
        self.sources.get(&id).copied().unwrap_or(id)
    }

    fn open_at(&self, arena: &Arena, id: ExprId) -> Option<usize> {
        self.of(id).filter(|_| !matches!(mark_at(arena, id), Some((Mark::End, ..))))
    }

    fn place(&mut self, arena: &Arena, id: ExprId) {
        let mark = mark_at(arena, id);
        self.sources.extend(mark.as_ref().map(|&(_, _, operand)| (id, self.source(operand))));
        let inside = if matches!(mark, Some((Mark::Begin, ..))) { Vec::new() } else { operands(&arena[id]) };
        let open: Vec<_> = inside.iter().filter_map(|&operand| self.open_at(arena, operand)).collect();
        let open_children =
            arena[id].children().into_iter().filter(|&child| self.open_at(arena, child).is_some());
        let is_end = matches!(mark, Some((Mark::End, ..)));
        if open_children.count() > open.len() || (is_end || !open.is_empty()) && open.len() < inside.len() {
            self.leak = self.leak.or(Some(id));
        }
        if let Some((Mark::Begin, target, _)) = mark {
            self.numbers.insert(id, self.sets.add());
            self.list.push(Region { target, begins: [id].into(), ..Region::default() });
        } else if let Some(&first) = open.first() {
            open.iter().for_each(|&other| self.join(other, first));
            self.numbers.insert(id, first);
            self.list[first].ends.extend(is_end.then_some(id));
        }
    }

    fn join(&mut self, from: usize, into: usize) {
        let from = self.sets.find(from);
        if from != into {
            let mut joined = std::mem::take(&mut self.list[from]);
            self.list[into].begins.append(&mut joined.begins);
            self.list[into].ends.append(&mut joined.ends);
            self.sets.merge(from, into);
        }
    }

    /// Orders the nodes children first, with each region complete before the first of its `compiler_end`s.
    pub fn schedule(&self, arena: &Arena, root: ExprId) -> Schedule {
        enum Step {
            Enter,
            CompleteRegion,
            Leave,
        }
        let mut schedule = Schedule::default();
        let mut has_left = IdMap::default();
        let mut is_complete = vec![None; self.list.len()];
        let mut stack = vec![(root, Step::Enter)];
        while let Some((id, step)) = stack.pop() {
            let ended = self.of(id).filter(|_| self.open_at(arena, id).is_none());
            match (step, ended) {
                (Step::Enter, _) if has_left.contains_key(&id) => {
                    schedule.is_cyclic |= has_left.get(&id) == Some(&false)
                }
                (Step::Enter, _) => {
                    has_left.insert(id, false);
                    stack.push((id, Step::CompleteRegion));
                    stack.extend(arena[id].children().into_iter().rev().map(|child| (child, Step::Enter)));
                }
                (Step::CompleteRegion, Some(region)) if is_complete[region].is_none() => {
                    is_complete[region] = Some(false);
                    stack.push((id, Step::Leave));
                    let results = self.list[region].ends.iter().rev().flat_map(|&end| arena[end].children());
                    stack.extend(results.map(|result| (result, Step::Enter)));
                }
                (step, _) => {
                    match (step, ended) {
                        (Step::Leave, Some(region)) => is_complete[region] = Some(true),
                        (_, Some(region)) => schedule.is_cyclic |= is_complete[region] == Some(false),
                        _ => {}
                    }
                    has_left.insert(id, true);
                    schedule.order.push(id);
                }
            }
        }
        schedule
    }
}

#[derive(Default)]
pub struct Schedule {
    pub order: Vec<ExprId>,
    /// Whether a region needs one of its own results, so that no such order exists.
    pub is_cyclic: bool,
}
