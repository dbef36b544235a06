//! Matching with TVM's rules: alternatives are tried in order and never revisited, `add` and `multiply`
//! commute, and `a * b / c` also matches `a * (b / c)`.

use rustc_hash::FxHashSet;

use super::captures::Captures;
use super::dataflow::Dataflow;
use super::mismatch::{Cause, Mismatch};
use super::part::{Condition, Part, PartId, Pattern};
use crate::ir::{Arena, Callee, Expr, ExprId, IdSet, Types};
use crate::rewrite::builder::Builder;

/// What a part is matched to. Operators are not nodes of the arena.
#[derive(Clone, Copy, PartialEq)]
enum Subject<'a> {
    Node(ExprId),
    Op { name: &'a str, call: ExprId },
}

impl Subject<'_> {
    fn node(self) -> ExprId {
        match self {
            Subject::Node(id) | Subject::Op { call: id, .. } => id,
        }
    }

    fn is(self, other: Subject) -> bool {
        match (self, other) {
            (Subject::Op { name: a, .. }, Subject::Op { name: b, .. }) => a == b,
            _ => self == other,
        }
    }
}

/// For a graph that changes between one try and the next.
pub fn match_once<'p>(pattern: &'p Pattern, b: &Builder, root: ExprId) -> Option<Captures<'p>> {
    Matcher::new(pattern, &Dataflow::new(b, root), b.types()).match_at(root)
}

/// Tries one pattern at the nodes of one function.
pub struct Matcher<'p, 'a> {
    pattern: &'p Pattern,
    graph: &'a Dataflow<'a>,
    arena: &'a Arena,
    types: &'a Types,
    /// The bindings in the order that they were made, to undo a failed attempt.
    trail: Vec<(PartId, Subject<'a>)>,
    /// For each part, the place of its first binding in the trail. Only the path of a `dominates` has more.
    first: Vec<Option<usize>>,
    on_path: bool,
    /// Counts the verdicts that depended on an earlier binding.
    comparisons: usize,
    /// Nodes from which a path is known not to lead to the parent of a `dominates`.
    dead_ends: FxHashSet<(PartId, ExprId)>,
    /// How many calls have fitted.
    pub(super) progress: usize,
    /// Whether to keep the `mismatch`. Rules fail at most nodes, and nobody asks why.
    pub(super) explains: bool,
    pub(super) mismatch: Option<Mismatch>,
    /// Nothing matches once these are used up.
    pub(super) steps_left: usize,
}

impl<'p, 'a> Matcher<'p, 'a> {
    pub fn new(pattern: &'p Pattern, graph: &'a Dataflow<'a>, types: &'a Types) -> Matcher<'p, 'a> {
        Matcher {
            pattern,
            graph,
            arena: graph.arena,
            types,
            trail: Vec::new(),
            first: vec![None; pattern.parts.count()],
            on_path: false,
            comparisons: 0,
            dead_ends: FxHashSet::default(),
            progress: 0,
            explains: false,
            mismatch: None,
            steps_left: usize::MAX,
        }
    }

    pub fn match_at(&mut self, root: ExprId) -> Option<Captures<'p>> {
        let node =
            |&(part, subject): &_| if let Subject::Node(id) = subject { Some((part, id)) } else { None };
        self.afresh(self.pattern.root, root)
            .then(|| Captures::new(self.pattern, self.trail.iter().filter_map(node)))
    }

    pub(super) fn afresh(&mut self, part: PartId, id: ExprId) -> bool {
        self.undo_to(0);
        self.progress = 0;
        self.mismatch = None;
        self.node(part, id)
    }

    fn bound(&self, part: PartId) -> Option<Subject<'a>> {
        self.first[part.0].map(|place| self.trail[place].1)
    }

    fn undo_to(&mut self, mark: usize) {
        for (part, _) in self.trail.drain(mark..) {
            self.first[part.0].take_if(|place| *place >= mark);
        }
    }

    /// Runs `attempt`, and leaves no bindings behind if it fails.
    fn attempt(&mut self, attempt: &mut dyn FnMut(&mut Self) -> bool) -> bool {
        let (mark, progress) = (self.trail.len(), self.progress);
        let found = attempt(self);
        if !found {
            self.undo_to(mark);
            self.progress = progress;
        }
        found
    }

    fn fail(&mut self, node: ExprId, cause: Cause) -> bool {
        // At equal progress, a node of the right kind with the wrong details says more.
        let rank = |progress: usize, cause: &Cause| (progress, !matches!(cause, Cause::Kind(_)));
        if self.explains
            && self
                .mismatch
                .as_ref()
                .is_none_or(|best| rank(best.progress, &best.cause) < rank(self.progress, &cause))
        {
            self.mismatch = Some(Mismatch { node, progress: self.progress, cause });
        }
        false
    }

    fn node(&mut self, part: PartId, id: ExprId) -> bool {
        self.subject(part, Subject::Node(id))
    }

    fn subject(&mut self, part: PartId, subject: Subject<'a>) -> bool {
        if self.steps_left == 0 {
            return false;
        }
        self.steps_left -= 1;
        if let (Some(first), false) = (self.bound(part), self.on_path) {
            self.comparisons += 1;
            return first.is(subject) || self.fail(subject.node(), Cause::Bound(first.node()));
        }
        let found = self.attempt(&mut |matcher| matcher.unbound(part, subject));
        if found {
            self.first[part.0].get_or_insert(self.trail.len());
            self.trail.push((part, subject));
        } else if self.explains {
            self.blame(part, subject.node());
        }
        found
    }

    /// Names `part` as what was wanted, in place of the alternative or operator inside it that failed first.
    fn blame(&mut self, part: PartId, node: ExprId) {
        match &mut self.mismatch {
            Some(Mismatch { node: at, progress, cause: Cause::Kind(wanted) })
                if *at == node && *progress == self.progress =>
            {
                *wanted = part;
            }
            _ => _ = self.fail(node, Cause::Kind(part)),
        }
    }

    fn unbound(&mut self, part: PartId, subject: Subject<'a>) -> bool {
        let (pattern, arena) = (self.pattern, self.arena);
        let id = match (&pattern.parts[part], subject) {
            (Part::Wildcard, _) => return true,
            (&Part::Either(first, second), _) => {
                return self.subject(first, subject) || self.subject(second, subject);
            }
            (Part::Where(inner, condition), _) => {
                return self.subject(*inner, subject) && self.holds(condition, subject);
            }
            (&Part::Op(wanted), Subject::Op { name, .. }) => return wanted.name == name,
            (_, Subject::Op { .. }) => return false,
            (_, Subject::Node(id)) => id,
        };
        match (&pattern.parts[part], &arena[id]) {
            (Part::Var(name), Expr::Var(var)) => name.is_empty() || *name == var.name,
            (Part::Constant, Expr::Constant(_)) => true,
            (Part::Scalar(value), Expr::Constant(constant)) => *value == constant.value,
            (Part::Call { callee, args }, Expr::Call(_)) => self.call(*callee, args.as_deref(), id),
            (Part::Tuple(parts), Expr::Tuple(fields)) => self.list(parts.as_deref(), fields, id),
            (&Part::Field { tuple: inner, index: wanted }, &Expr::Field { tuple, index }) => {
                wanted.is_none_or(|wanted| wanted == index) && self.list(Some(&[inner]), &[tuple], id)
            }
            (Part::Function { params, body }, Expr::Function(function)) => {
                self.list(params.as_deref(), &function.params, id) && self.node(*body, function.body)
            }
            (Part::If(parts), &Expr::If { condition, then, otherwise }) => {
                self.list(Some(parts), &[condition, then, otherwise], id)
            }
            (Part::Let(parts), &Expr::Let { var, value, body }) => {
                self.list(Some(parts), &[var, value, body], id)
            }
            (&Part::Dominates { parent, path, child }, _) => {
                self.node(child, id) && self.dominates(part, parent, path, id)
            }
            _ => false,
        }
    }

    /// Matches the operands of `owner`, which has fitted so far.
    fn list(&mut self, parts: Option<&[PartId]>, nodes: &[ExprId], owner: ExprId) -> bool {
        self.attempt(&mut |matcher| {
            matcher.progress += 1;
            match parts {
                None => true,
                Some(parts) if parts.len() != nodes.len() => {
                    matcher.fail(owner, Cause::Count { wanted: parts.len(), actual: nodes.len() })
                }
                Some(parts) => parts.iter().zip(nodes).all(|(&part, &node)| matcher.node(part, node)),
            }
        })
    }

    fn call(&mut self, callee: PartId, args: Option<&[PartId]>, id: ExprId) -> bool {
        let arena = self.arena;
        let Expr::Call(call) = &arena[id] else { return false };
        let subject = match &call.callee {
            Callee::Op(op) => Subject::Op { name: op.name, call: id },
            Callee::Opaque(name, _) => Subject::Op { name, call: id },
            &Callee::Expr(function) => Subject::Node(function),
        };
        let callee_fits = self.subject(callee, subject);
        match (&self.pattern.parts[callee], args) {
            (&Part::Op(op), Some(&[a, b])) if callee_fits => self.operands(op.name, [a, b], &call.args, id),
            (&Part::Op(op), Some(&[a, b])) => self.regrouped(op.name, a, b, id),
            _ => callee_fits && self.list(args, &call.args, id),
        }
    }

    fn operands(&mut self, op: &str, [a, b]: [PartId; 2], nodes: &[ExprId], call: ExprId) -> bool {
        self.list(Some(&[a, b]), nodes, call)
            || matches!(op, "add" | "multiply") && self.list(Some(&[b, a]), nodes, call)
    }

    /// Matches `op(a, b)` with its multiplication and its division in the other order.
    fn regrouped(&mut self, op: &str, a: PartId, b: PartId, id: ExprId) -> bool {
        let arena = self.arena;
        let args_of = |id: ExprId, op: &str| {
            arena.call_of(id, op).and_then(|call| <[_; 2]>::try_from(&*call.args).ok())
        };
        match (op, args_of(id, "multiply"), args_of(id, "divide")) {
            // (x * y) / b against factor * (dividend / divisor).
            ("divide", Some([left, right]), _) => self.binary(a, "multiply").is_some_and(|[x, y]| {
                let choices =
                    [(y, x, left, right), (y, x, right, left), (x, y, left, right), (x, y, right, left)];
                choices.into_iter().any(|(outer, inner, factor, quotient)| {
                    args_of(quotient, "divide").is_some_and(|[dividend, divisor]| {
                        self.list(Some(&[outer, inner, b]), &[factor, dividend, divisor], id)
                    })
                })
            }),
            // (x / y) * other against (left * right) / divisor.
            ("multiply", _, Some([product, divisor])) => {
                args_of(product, "multiply").is_some_and(|[left, right]| {
                    [(a, b), (b, a)].into_iter().any(|(quotient, other)| {
                        self.binary(quotient, "divide").is_some_and(|[x, y]| {
                            self.list(Some(&[x, other, y]), &[left, right, divisor], id)
                                || self.list(Some(&[other, x, y]), &[left, right, divisor], id)
                        })
                    })
                })
            }
            _ => false,
        }
    }

    /// The operands of `part`, if it is a call of `op`.
    fn binary(&self, part: PartId, op: &str) -> Option<[PartId; 2]> {
        let Part::Call { callee, args: Some(args) } = &self.pattern.parts[part] else { return None };
        args[..]
            .try_into()
            .ok()
            .filter(|_| matches!(self.pattern.parts[*callee], Part::Op(own) if own.name == op))
    }

    fn holds(&mut self, condition: &Condition, subject: Subject) -> bool {
        let objection = match subject {
            Subject::Node(id) => condition.objection_to_node(&self.arena[id], self.types.get(&id)),
            Subject::Op { name, .. } => condition.objection_to_op(name),
        };
        objection.is_none_or(|cause| self.fail(subject.node(), cause))
    }

    /// Follows every input of `child` back to one node that matches `parent`.
    fn dominates(&mut self, part: PartId, parent: PartId, path: PartId, child: ExprId) -> bool {
        let was_on_path = self.on_path;
        let found = self.paths_lead_to(part, parent, path, child);
        self.on_path = was_on_path;
        let parent = self.bound(parent).filter(|_| found).map(Subject::node);
        parent.is_some_and(|parent| {
            self.graph.dominates(child, parent) || self.fail(parent, Cause::NotDominated)
        })
    }

    fn paths_lead_to(&mut self, part: PartId, parent: PartId, path: PartId, child: ExprId) -> bool {
        let comparisons = self.comparisons;
        let mut seen = IdSet::default();
        let mut walk = vec![(child, self.path_inputs(child))];
        let mut blocked = walk[0].1.is_empty().then_some(child);
        while let (None, Some((_, inputs))) = (blocked, walk.last_mut()) {
            let Some(id) = inputs.pop() else {
                walk.pop();
                continue;
            };
            self.on_path = false;
            // A node that is not the parent is no mismatch yet: it may lie on the path.
            let mismatch = self.mismatch.take();
            let is_done = !seen.insert(id) || self.node(parent, id);
            self.mismatch = mismatch;
            if is_done {
                continue;
            }
            self.on_path = true;
            if !self.node(path, id) {
                return false;
            }
            let inputs = self.path_inputs(id);
            blocked = (inputs.is_empty() || self.dead_ends.contains(&(part, id))).then_some(id);
            walk.push((id, inputs));
        }
        let Some(end) = blocked else { return true };
        // Without this, each node of a long chain would walk the whole chain again.
        if comparisons == self.comparisons {
            self.dead_ends.extend(walk.iter().map(|&(id, _)| (part, id)));
        }
        self.fail(end, Cause::NoParent(parent))
    }

    /// The inputs that a path must follow, last first. A call's variables and constants are exempt.
    fn path_inputs(&mut self, id: ExprId) -> Vec<ExprId> {
        let mut inputs = match &self.arena[id] {
            Expr::Call(call) => call.args.to_vec(),
            other => other.children(),
        };
        self.steps_left = self.steps_left.saturating_sub(inputs.len());
        if matches!(self.arena[id], Expr::Call(_)) {
            inputs.retain(|&arg| !matches!(self.arena[arg], Expr::Var(_) | Expr::Constant(_)));
        }
        inputs.reverse();
        inputs
    }
}
