//! DeadCodeElimination: removes the `let`s that nothing needs.

use super::purity::{Effect, Purity};
use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, IdMap, Module};
use crate::passes::{OptionDef, OptionKind, PassDef, Settings};
use crate::rewrite::{Builder, Fix, Remark, transform};

pub const PASS: PassDef = PassDef::new("DeadCodeElimination", run)
    .summary("Removes each `let` whose variable is not used and whose value has no side effect.")
    .options(&[
        OptionDef::new(
            "inline_once",
            OptionKind::Bool,
            "False",
            "Also put a value that is used once in place of its variable.",
        ),
        OptionDef::new(
            "ignore_impurity",
            OptionKind::Bool,
            "False",
            "Treat every value as free of side effects.",
        ),
    ]);

struct Binding {
    value: ExprId,
    effect: Option<Effect>,
    /// How many functions lie around the `let`.
    level: usize,
    /// Exact up to 1. A use inside a closure counts twice, since it may run many times.
    uses: usize,
}

fn run(b: &mut Builder, module: &Module, settings: &Settings) -> Result<Module> {
    let purity = (!settings.flag("ignore_impurity")).then(|| Purity::analyze(b, module));
    let mut result = module.clone();
    for root in result.functions.values_mut() {
        let bindings = live_bindings(b, *root, purity.as_ref());
        *root = eliminate(b, *root, &bindings, settings.flag("inline_once"))?;
    }
    Ok(result)
}

/// The `let`s in live code, by variable. A pure value is live only once its variable is used.
fn live_bindings(b: &Builder, root: ExprId, purity: Option<&Purity>) -> IdMap<Binding> {
    let (mut bindings, mut visits) = (IdMap::<Binding>::default(), IdMap::<usize>::default());
    let mut stack = vec![(root, 0)];
    while let Some((id, level)) = stack.pop() {
        // Two visits tell one use from many, and keep the walk linear.
        if *visits.entry(id).and_modify(|count| *count += 1).or_insert(1) > 2 {
            continue;
        }
        if let Some(binding) = bindings.get_mut(&id) {
            if binding.uses == 0 && binding.effect.is_none() {
                stack.push((binding.value, level));
            }
            binding.uses += if level > binding.level { 2 } else { 1 };
        } else if let Expr::Let { var, value, body } = b[id] {
            let effect = purity.and_then(|purity| purity.effect(value));
            bindings.entry(var).or_insert(Binding { value, effect, level, uses: 0 });
            stack.push((body, level));
            stack.extend(effect.map(|_| (value, level)));
        } else {
            let level = level + usize::from(b.as_function(id).is_some());
            stack.extend(b[id].children().into_iter().rev().map(|child| (child, level)));
        }
    }
    bindings
}

fn eliminate(b: &mut Builder, root: ExprId, bindings: &IdMap<Binding>, inline_once: bool) -> Result<ExprId> {
    let is_inlined = |binding: &&Binding| inline_once && binding.uses == 1 && binding.effect.is_none();
    transform(b, root, "eliminate", &mut |b, old, new, mapping| {
        if let Some(binding) = bindings.get(&old).filter(is_inlined) {
            return Ok(mapping.get(binding.value));
        }
        let Expr::Let { var, body, .. } = b[old] else { return Ok(new) };
        let Some(binding) = bindings.get(&var) else { return Ok(new) };
        let name = b.describe(var);
        let message = match (binding.uses, binding.effect) {
            (0, None) => format!("Removed {name}, which nothing uses."),
            (0, Some(effect)) => {
                let fix = Fix::set_option("Set ignore_impurity", "ignore_impurity", true);
                b.remark(
                    Remark::missed(old, format!("Nothing uses {name}, but {}.", explain(b, effect)))
                        .with_fix(fix),
                );
                return Ok(new);
            }
            _ if is_inlined(&binding) => format!("Put the value of {name} in place of its only use."),
            _ => return Ok(new),
        };
        b.remark(Remark::applied(old, message));
        Ok(mapping.get(body))
    })
}

fn explain(b: &Builder, effect: Effect) -> String {
    match effect {
        Effect::At(id) => format!("its value may have a side effect, through {}", b.describe(id)),
        Effect::TooDeep => "its calls nest so deeply that TVM assumes a side effect".into(),
    }
}
