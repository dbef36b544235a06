//! Matching with TVM's rules: alternatives are tried in order and never revisited, `add` and `multiply`
//! commute, and `a * b / c` also matches `a * (b / c)`.

use rustc_hash::FxHashSet;

use super::mismatch::{Cause, Mismatch, kinds};
use super::{Condition, Dataflow, Part, PartId, Pattern, attr_matches};
use crate::diagnostic::{Result, ensure};
use crate::ir::{Arena, AttrValue, Attrs, Callee, Expr, ExprId, IdSet, Type, post_order};
use crate::limits;
use crate::ops::{self, Fusion};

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

pub enum Match {
    /// `inputs` are the nodes at the pattern's leaves, in the pattern's order. Constants that the pattern
    /// asks for by name belong to the match and are not among them.
    Found {
        inputs: Vec<ExprId>,
    },
    Failed(Option<Mismatch>),
}

/// Tries one pattern at the nodes of one function. All tries share a budget in proportion to its size.
pub struct Matcher<'a> {
    pattern: &'a Pattern,
    order: Vec<PartId>,
    stems: Vec<(PartId, PartId)>,
    graph: &'a Dataflow<'a>,
    arena: &'a Arena,
    type_of: &'a dyn Fn(ExprId) -> Option<Type>,
    /// For each part; only the path of a `dominates` matches more than once.
    bound: Vec<Vec<Subject<'a>>>,
    /// The parts in the order that they were bound, to undo a failed attempt.
    trail: Vec<PartId>,
    on_path: bool,
    /// Counts the verdicts that depended on an earlier binding.
    comparisons: usize,
    /// Nodes from which a path is known not to lead to the parent of a `dominates`.
    dead_ends: FxHashSet<(PartId, ExprId)>,
    progress: usize,
    mismatch: Option<Mismatch>,
    steps_left: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(
        pattern: &'a Pattern,
        graph: &'a Dataflow<'a>,
        type_of: &'a dyn Fn(ExprId) -> Option<Type>,
    ) -> Matcher<'a> {
        const SMALL_GRAPH: usize = 2000;
        Matcher {
            pattern,
            order: pattern.parts.post_order(pattern.root),
            stems: pattern.stems(),
            graph,
            arena: graph.arena,
            type_of,
            bound: vec![Vec::new(); pattern.parts.0.len()],
            trail: Vec::new(),
            on_path: false,
            comparisons: 0,
            dead_ends: FxHashSet::default(),
            progress: 0,
            mismatch: None,
            steps_left: graph.order.len().max(SMALL_GRAPH).saturating_mul(limits::MATCH_STEPS_PER_NODE),
        }
    }

    pub fn match_at(&mut self, root: ExprId) -> Result<Match> {
        let found = self.afresh(self.pattern.root, root);
        self.spend(if found { self.order.len() } else { 0 })?;
        Ok(if found { Match::Found { inputs: self.inputs() } } else { Match::Failed(self.mismatch.take()) })
    }

    /// If a beginning of the pattern matches at `id`: how many calls it has, and the kinds that may follow.
    pub fn beginning_at(&mut self, id: ExprId) -> Option<(usize, Vec<String>)> {
        let index = (0..self.stems.len()).find(|&index| self.afresh(self.stems[index].0, id))?;
        Some((self.progress, kinds(&self.pattern.parts, self.stems[index].1)))
    }

    fn afresh(&mut self, part: PartId, id: ExprId) -> bool {
        self.undo_to(0);
        self.progress = 0;
        self.mismatch = None;
        self.node(part, id)
    }

    /// Charges the budget, also for what the caller does with a match.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        ensure!(
            self.steps_left > 0,
            "matching takes more than {} steps for each node; use fewer nested alternatives or a narrower path",
            limits::MATCH_STEPS_PER_NODE
        );
        Ok(())
    }

    fn nodes_of(&self, part: PartId) -> impl Iterator<Item = ExprId> {
        self.bound[part.0].iter().filter_map(|&subject| match subject {
            Subject::Node(id) => Some(id),
            Subject::Op { .. } => None,
        })
    }

    fn inputs(&self) -> Vec<ExprId> {
        let mut taken = IdSet::default();
        for &id in &self.order {
            match self.pattern.parts[id] {
                Part::Dominates { parent, path, .. } => {
                    taken.extend(self.nodes_of(parent).chain(self.nodes_of(path)))
                }
                Part::Function { .. } => {
                    taken.extend(post_order(self.arena, &Vec::from_iter(self.nodes_of(id))))
                }
                _ => {}
            }
        }
        let mut inputs = Vec::new();
        for &id in &self.order {
            for node in self.nodes_of(id) {
                match (&self.pattern.parts[id], &self.arena[node]) {
                    (Part::Wildcard | Part::Var(_), _) => inputs.push(node),
                    (Part::Call { args: None, .. }, Expr::Call(call)) => inputs.extend(&*call.args),
                    (Part::Tuple(None), Expr::Tuple(fields)) => inputs.extend(&**fields),
                    _ => {}
                }
            }
        }
        inputs.retain(|&input| self.arena.as_function(input).is_none() && taken.insert(input));
        inputs
    }

    fn undo_to(&mut self, mark: usize) {
        for part in self.trail.drain(mark..) {
            self.bound[part.0].pop();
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
        if self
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
        if let (Some(&first), false) = (self.bound[part.0].first(), self.on_path) {
            self.comparisons += 1;
            return first.is(subject) || self.fail(subject.node(), Cause::Bound(first.node()));
        }
        let found = self.attempt(&mut |matcher| matcher.unbound(part, subject));
        if found {
            self.bound[part.0].push(subject);
            self.trail.push(part);
        } else {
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
            (&Part::Op(wanted), Subject::Op { name, .. }) => return wanted == name,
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
            (&Part::Op(op), Some(&[a, b])) if callee_fits => self.operands(op, [a, b], &call.args, id),
            (&Part::Op(op), Some(&[a, b])) => self.regrouped(op, a, b, id),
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
            .filter(|_| matches!(self.pattern.parts[*callee], Part::Op(name) if name == op))
    }

    fn holds(&mut self, condition: &Condition, subject: Subject) -> bool {
        if let Condition::Attrs(wanted) = condition {
            return self.has_attrs(wanted, subject);
        }
        let Subject::Node(id) = subject else { return false };
        let ty = (self.type_of)(id);
        let holds = match (condition, &ty) {
            (Condition::Type(wanted), Some(ty)) => wanted == ty,
            (Condition::DType(dtype), Some(Type::Tensor(tensor))) => *dtype == tensor.dtype,
            (Condition::Shape(shape), Some(Type::Tensor(tensor))) => **shape == *tensor.shape,
            _ => false,
        };
        holds || self.fail(id, Cause::Type(condition.clone(), ty))
    }

    fn has_attrs(&mut self, wanted: &Attrs, subject: Subject) -> bool {
        let actual = match (subject, &self.arena[subject.node()]) {
            (Subject::Op { name, .. }, _) => {
                let fusion = ops::find(name).map_or(Fusion::Opaque, |op| op.fusion);
                Attrs::default().with("TOpPattern", pattern_number(fusion))
            }
            (_, Expr::Call(call)) => call.attrs.clone(),
            (_, Expr::Function(function)) => function.attrs.clone(),
            _ => Attrs::default(),
        };
        wanted.iter().all(|(name, wanted): (_, &AttrValue)| {
            let actual = actual.find(name);
            actual.is_some_and(|actual| attr_matches(wanted, actual))
                || self.fail(
                    subject.node(),
                    Cause::Attr { name: name.into(), wanted: wanted.clone(), actual: actual.cloned() },
                )
        })
    }

    /// Follows every input of `child` back to one node that matches `parent`.
    fn dominates(&mut self, part: PartId, parent: PartId, path: PartId, child: ExprId) -> bool {
        let was_on_path = self.on_path;
        let found = self.paths_lead_to(part, parent, path, child);
        self.on_path = was_on_path;
        let parent = self.nodes_of(parent).next().filter(|_| found);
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

/// The value of TVM's `TOpPattern`.
fn pattern_number(fusion: Fusion) -> i64 {
    match fusion {
        Fusion::Tuple => 7,
        Fusion::Opaque => 8,
        other => other as i64,
    }
}
