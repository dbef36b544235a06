//! Local rules: small named functions that replace one operator call, or say why not.

use super::{Builder, Fix, Remark, transform_where};
use crate::diagnostic::Result;
use crate::ir::{ExprId, IdMap, OpCall, use_counts};

/// TVM's pattern rewriter gives up after as many.
const MOST_SWEEPS: usize = 100;

pub struct Rule {
    pub name: &'static str,
    /// The remark when it fires: "Merged two reshapes into one."
    pub applied: &'static str,
    /// The operators whose calls it is tried on; all, if empty.
    pub ops: &'static [&'static str],
    pub apply: fn(&mut Builder, &Site) -> Result<Outcome>,
}

pub enum Outcome {
    Replace(ExprId),
    /// The rule came close, and a user would want to know what stopped it.
    Missed(String, Option<Fix>),
    /// The rule has nothing to do with this call.
    Skip,
}

/// The call that a rule is tried on. Its arguments are already rewritten.
pub struct Site<'a> {
    pub call: OpCall,
    uses: &'a IdMap<usize>,
}

impl Site<'_> {
    /// Whether more than one node uses `id`, so that replacing this call would not remove it.
    pub fn is_shared(&self, id: ExprId) -> bool {
        self.uses.get(&id).is_some_and(|&count| count > 1)
    }
}

/// Applies the first fitting rule to each call under `root`, leaves first, and sweeps again until none fires.
/// With `enter_primitives` false, the bodies of fused functions stay as they are.
pub fn apply_rules(
    b: &mut Builder,
    mut root: ExprId,
    rules: &[Rule],
    enter_primitives: bool,
) -> Result<ExprId> {
    let mut missed = Vec::new();
    for _ in 0..MOST_SWEEPS {
        // Only the last sweep's misses are final.
        missed.clear();
        let mut uses = use_counts(b, &[root]);
        let enter =
            |b: &Builder, id| enter_primitives || !b.as_function(id).is_some_and(|f| f.is_primitive());
        let swept = transform_where(b, root, "", &enter, &mut |b, old, new, _| {
            let result = match b.op_call(new) {
                Some(call) => {
                    try_rules(b, old, &Site { call, uses: &uses }, rules, &mut missed)?.unwrap_or(new)
                }
                None => new,
            };
            if result != old {
                // If the result was an operand of `old`, that use is gone.
                let users = uses.get(&old).copied().unwrap_or(1);
                uses.entry(result).and_modify(|count| *count += users.saturating_sub(1)).or_insert(users);
            }
            Ok(result)
        })?;
        if std::mem::replace(&mut root, swept) == swept {
            break;
        }
    }
    b.remarks.append(&mut missed);
    Ok(root)
}

fn try_rules(
    b: &mut Builder,
    old: ExprId,
    site: &Site,
    rules: &[Rule],
    missed: &mut Vec<Remark>,
) -> Result<Option<ExprId>> {
    for rule in rules.iter().filter(|rule| rule.ops.is_empty() || rule.ops.contains(&site.call.op)) {
        b.begin(rule.name, &[old]);
        match (rule.apply)(b, site)? {
            Outcome::Replace(new) if new != site.call.id => {
                b.remark(Remark::applied(old, rule.applied));
                return Ok(Some(new));
            }
            Outcome::Missed(reason, fix) => missed.push(Remark::missed(old, reason).with_fix(fix)),
            Outcome::Replace(_) | Outcome::Skip => {}
        }
    }
    Ok(None)
}
