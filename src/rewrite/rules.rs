//! Local rules: a pattern, and a small function that replaces its match or says why not.
//!
//! The order shows in the result, so it is that of TVM's pattern rewriter: each rule sweeps the whole function in
//! turn, and its matches are chosen from the result backwards so that they do not overlap.

use super::pattern::{Captures, Dataflow, Matcher, Pattern, is_from_pattern, match_once};
use super::{Builder, Fix, Remark, map_functions, transform};
use crate::diagnostic::Result;
use crate::ir::{Constant, Expr, ExprId, IdMap, IdSet, Module, Op, OpCall, post_order_where, use_counts};
use crate::tensor::Tensor;

/// TVM fails if its rules still fire in this round of SimplifyExpr, so from here on their order is free.
const TVM_ROUNDS: usize = 4;

/// Only rules that undo each other get this far.
const MOST_ROUNDS: usize = 100;

/// Takes the last call of a match, and its captures.
type Apply = fn(&mut Builder, &OpCall, &Captures) -> Result<Outcome>;

#[derive(Clone, Copy)]
pub struct Rule {
    name: &'static str,
    pattern: &'static str,
    when: fn(&Builder, &OpCall) -> bool,
    apply: Apply,
    applied: &'static str,
}

impl Rule {
    /// `pattern` is in the notation of `pattern/notation.rs`. A match takes its calls from other matches even if
    /// `apply` then declines.
    pub const fn new(name: &'static str, pattern: &'static str, apply: Apply) -> Rule {
        Rule { name, pattern, when: |_, _| true, apply, applied: "" }
    }

    /// What the last call must satisfy besides the pattern, for there to be a match.
    pub const fn when(self, when: fn(&Builder, &OpCall) -> bool) -> Rule {
        Rule { when, ..self }
    }

    /// The remark when it fires.
    pub const fn applied(self, applied: &'static str) -> Rule {
        Rule { applied, ..self }
    }
}

/// A rule whose pattern has been read.
struct Ready<'r> {
    rule: &'r Rule,
    pattern: Pattern,
    /// Spares the matcher most calls.
    last_ops: Option<Vec<Op>>,
}

impl Ready<'_> {
    fn new(rule: &Rule) -> Result<Ready<'_>> {
        let pattern = Pattern::from_notation(rule.pattern)?;
        Ok(Ready { rule, last_ops: pattern.last_ops(), pattern })
    }

    fn can_end_in(&self, b: &Builder, call: &OpCall) -> bool {
        self.last_ops.as_ref().is_none_or(|ops| ops.contains(&call.op)) && (self.rule.when)(b, call)
    }
}

pub enum Outcome {
    Replace(ExprId),
    /// The rule came close, and a user would want to know what stopped it.
    Missed(String, Option<Fix>),
    /// The rule has nothing to do with this call.
    Skip,
}

/// Whether rules reach into the functions that MergeComposite made.
#[derive(Clone, Copy, PartialEq)]
pub enum Composites {
    Enter,
    /// They keep matching their patterns.
    Keep,
}

/// The value of a constant, unless it is a stand-in: a rewrite must not rest on a value that was made up.
pub fn known_constant<'a>(b: &'a Builder, id: ExprId) -> Option<&'a Tensor> {
    match &b[id] {
        Expr::Constant(Constant { value, stand_in: false }) => Some(value),
        _ => None,
    }
}

pub fn missed(reason: impl Into<String>) -> Result<Outcome> {
    Ok(Outcome::Missed(reason.into(), None))
}

/// Applies `rules` to each function until none fires.
pub fn apply_rules(
    b: &mut Builder,
    module: &Module,
    rules: &[Rule],
    composites: Composites,
) -> Result<Module> {
    let rules: Vec<_> = rules.iter().map(Ready::new).collect::<Result<_>>()?;
    map_functions(b, module, &mut |b, function| {
        let calls = open_calls(b, function, composites);
        let mut sweeper = Sweeper { root: function, composites, calls, missed: Vec::new() };
        for round in 1..=MOST_ROUNDS {
            // Only the last round's misses are final.
            sweeper.missed.clear();
            let before = sweeper.root;
            rules.iter().try_for_each(|rule| sweeper.sweep(b, rule))?;
            if sweeper.root == before {
                break;
            }
            if round >= TVM_ROUNDS {
                sweeper.sweep_greedily(b, &rules)?;
            }
        }
        b.remarks.append(&mut sweeper.missed);
        Ok(sweeper.root)
    })
}

/// The operator calls under `root`, operands first.
fn open_calls(b: &Builder, root: ExprId, composites: Composites) -> Vec<OpCall> {
    post_order_where(b, &[root], &mut |id| composites == Composites::Enter || !is_from_pattern(b, id))
        .into_iter()
        .filter_map(|id| b.op_call(id))
        .collect()
}

struct Sweeper {
    root: ExprId,
    composites: Composites,
    calls: Vec<OpCall>,
    missed: Vec<Remark>,
}

impl Sweeper {
    fn sweep(&mut self, b: &mut Builder, ready: &Ready) -> Result<()> {
        let (rule, mut matches) = (ready.rule, self.choose_matches(b, ready));
        if matches.is_empty() {
            return Ok(());
        }
        let swept = transform(b, self.root, rule.name, &mut |b, old, new, mapping| {
            let (Some(found), Some(call)) = (matches.remove(&old), b.op_call(new)) else { return Ok(new) };
            let found = found.map(|node| mapping.get(node));
            let outcome = keeping_type(b, new, |b| (rule.apply)(b, &call, &found))?;
            Ok(self.record(b, rule, old, outcome).unwrap_or(new))
        })?;
        self.move_to(b, swept);
        Ok(())
    }

    /// Tries all rules at each call, on what the sweep has just made, and so finishes a long chain in one go.
    fn sweep_greedily(&mut self, b: &mut Builder, rules: &[Ready]) -> Result<()> {
        let open: IdSet = self.calls.iter().map(|call| call.id).collect();
        let (uses, mut shared) = (use_counts(b, &[self.root]), IdSet::default());
        let swept = transform(b, self.root, "", &mut |b, old, mut new, _| {
            for ready @ Ready { rule, pattern, .. } in rules.iter().filter(|_| open.contains(&old)) {
                if let Some(call) = b.op_call(new).filter(|call| ready.can_end_in(b, call))
                    && let Some(found) = match_once(pattern, b, new)
                    && !found.inner_calls().any(|inner| shared.contains(&inner))
                {
                    b.begin(rule.name, &[old]);
                    let outcome = keeping_type(b, new, |b| (rule.apply)(b, &call, &found))?;
                    new = self.record(b, rule, old, outcome).unwrap_or(new);
                }
            }
            shared.extend(uses.get(&old).is_some_and(|&count| count > 1).then_some(new));
            Ok(new)
        })?;
        self.move_to(b, swept);
        Ok(())
    }

    /// Makes the remark for an outcome, and gives the replacement, if there is one.
    fn record(&mut self, b: &mut Builder, rule: &Rule, old: ExprId, outcome: Outcome) -> Option<ExprId> {
        match outcome {
            Outcome::Replace(replacement) => {
                b.remark(Remark::applied(old, rule.applied));
                return Some(replacement);
            }
            Outcome::Missed(reason, fix) => self.missed.push(Remark::missed(old, reason).with_fix(fix)),
            Outcome::Skip => {}
        }
        None
    }

    fn move_to(&mut self, b: &Builder, root: ExprId) {
        if root != self.root {
            (self.root, self.calls) = (root, open_calls(b, root, self.composites));
        }
    }

    fn choose_matches<'p>(&mut self, b: &Builder, ready: &'p Ready) -> IdMap<Captures<'p>> {
        let graph = Dataflow::new(b, self.root);
        let mut matcher = Matcher::new(&ready.pattern, &graph, b.types());
        let (mut matches, mut taken) = (IdMap::default(), IdSet::default());
        for call in self.calls.iter().rev().filter(|call| ready.can_end_in(b, call)) {
            let Some(found) = matcher.match_at(call.id) else {
                continue;
            };
            if found.inner_calls().chain([call.id]).any(|id| taken.contains(&id)) {
                continue;
            }
            // A result that is needed elsewhere would have to be computed anyway.
            if let Some(inner) = found.inner_calls().rfind(|&inner| !graph.dominates(call.id, inner)) {
                let reason = format!(
                    "{} was not merged with the {} before it, whose result is also used elsewhere.",
                    call.op,
                    b.describe(inner)
                );
                self.missed.push(Remark::missed(call.id, reason));
                continue;
            }
            taken.extend(found.inner_calls());
            matches.insert(call.id, found);
        }
        matches
    }
}

/// The outcome of `rewrite`, unless that is a replacement of `id` with another type. TVM does not check this.
pub fn keeping_type(
    b: &mut Builder,
    id: ExprId,
    rewrite: impl FnOnce(&mut Builder) -> Result<Outcome>,
) -> Result<Outcome> {
    let outcome = rewrite(b)?;
    if let Outcome::Replace(new) = outcome
        && let (Ok(before), Ok(after)) = (b.tensor_type(id), b.tensor_type(new))
        && !before.may_equal(&after)
    {
        return missed(format!(
            "{} was kept: rewritten as TVM does it, it would be {after} instead of {before}.",
            b.describe(id)
        ));
    }
    Ok(outcome)
}
