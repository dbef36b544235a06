//! Local rules: small named functions that replace one call or a few neighbouring ones, or say why not.
//!
//! The order shows in the result, so it is that of TVM's pattern rewriter: each rule sweeps the whole function in
//! turn, and its matches are chosen from the result backwards so that they do not overlap.

use std::cell::LazyCell;

use super::pattern::{Dataflow, is_from_pattern};
use super::{Builder, Fix, Remark, map_functions, transform};
use crate::diagnostic::Result;
use crate::ir::{Constant, Expr, ExprId, IdMap, IdSet, Module, OpCall, post_order_where, use_counts};
use crate::tensor::Tensor;

/// TVM fails if its rules still fire in this round of SimplifyExpr, so from here on their order is free.
const TVM_ROUNDS: usize = 4;

/// Only rules that undo each other get this far.
const MOST_ROUNDS: usize = 100;

pub struct Rule {
    pub name: &'static str,
    /// The remark when it fires.
    pub applied: &'static str,
    /// The operators that a match can end in; all, if empty.
    pub ops: &'static [&'static str],
    /// Looks only at structure. A match takes its calls from other matches even if `apply` then declines.
    pub find: fn(&Builder, &OpCall) -> Option<Match>,
    pub apply: fn(&mut Builder, &OpCall, &Match) -> Result<Outcome>,
}

impl Rule {
    fn can_end_in(&self, call: &OpCall) -> bool {
        self.ops.is_empty() || call.op.is_any(self.ops)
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

#[derive(Clone, Default)]
pub struct Match {
    /// The calls before the last one, which the replacement does away with.
    pub inner: Vec<OpCall>,
    /// Operands that `find` picked out for `apply`.
    pub operands: Vec<ExprId>,
}

/// The match of a rule about one call.
pub fn alone(_: &Builder, _: &OpCall) -> Option<Match> {
    Some(Match::default())
}

/// Matches if `operand` is a call of one of `ops`.
pub fn produced_by(b: &Builder, operand: ExprId, ops: &[&str]) -> Option<Match> {
    let inner = b.op_call(operand).filter(|inner| inner.op.is_any(ops))?;
    Some(Match { inner: vec![inner], operands: Vec::new() })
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
                sweeper.sweep_greedily(b, rules)?;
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
    fn sweep(&mut self, b: &mut Builder, rule: &Rule) -> Result<()> {
        let mut matches = self.choose_matches(b, rule);
        if matches.is_empty() {
            return Ok(());
        }
        let swept = transform(b, self.root, rule.name, &mut |b, old, new, mapping| {
            let (Some(found), Some(call)) = (matches.remove(&old), b.op_call(new)) else { return Ok(new) };
            let found = Match {
                inner: found.inner.iter().filter_map(|inner| b.op_call(mapping.get(inner.id))).collect(),
                operands: found.operands.iter().map(|&operand| mapping.get(operand)).collect(),
            };
            let outcome = keeping_type(b, new, |b| (rule.apply)(b, &call, &found))?;
            Ok(self.record(b, rule, old, outcome).unwrap_or(new))
        })?;
        self.move_to(b, swept);
        Ok(())
    }

    /// Tries all rules at each call, on what the sweep has just made, and so finishes a long chain in one go.
    fn sweep_greedily(&mut self, b: &mut Builder, rules: &[Rule]) -> Result<()> {
        let open: IdSet = self.calls.iter().map(|call| call.id).collect();
        let (uses, mut shared) = (use_counts(b, &[self.root]), IdSet::default());
        let swept = transform(b, self.root, "", &mut |b, old, mut new, _| {
            for rule in rules.iter().filter(|_| open.contains(&old)) {
                if let Some(call) = b.op_call(new).filter(|call| rule.can_end_in(call))
                    && let Some(found) = (rule.find)(b, &call)
                    && !found.inner.iter().any(|inner| shared.contains(&inner.id))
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

    fn choose_matches(&mut self, b: &Builder, rule: &Rule) -> IdMap<Match> {
        let graph = LazyCell::new(|| Dataflow::new(b, self.root));
        let (mut matches, mut taken) = (IdMap::default(), IdSet::default());
        for call in self.calls.iter().rev().filter(|call| rule.can_end_in(call)) {
            let Some(found) = (rule.find)(b, call) else { continue };
            if found.inner.iter().chain([call]).any(|part| taken.contains(&part.id)) {
                continue;
            }
            // A result that is needed elsewhere would have to be computed anyway.
            let escapes =
                |inner: &&OpCall| !found.operands.contains(&inner.id) && !graph.dominates(call.id, inner.id);
            if let Some(inner) = found.inner.iter().find(escapes) {
                let reason = format!(
                    "{} was not merged with the {} before it, whose result is also used elsewhere.",
                    call.op, inner.op
                );
                self.missed.push(Remark::missed(call.id, reason));
                continue;
            }
            taken.extend(found.inner.iter().map(|inner| inner.id).filter(|id| !found.operands.contains(id)));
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
