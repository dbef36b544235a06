//! Graph normal form: no `let`, except for recursive functions.

use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, IdMap, IdSet, Module, let_bindings, post_order};
use crate::passes::Settings;
use crate::rewrite::{Builder, Mapping, Remark, map_functions};

pub fn to_graph_normal_form(b: &mut Builder, module: &Module, _: &Settings) -> Result<Module> {
    map_functions(b, module, &mut |b, root| Ok(remove_lets(b, root)))
}

fn remove_lets(b: &mut Builder, root: ExprId) -> ExprId {
    let order = post_order(b, &[root]);
    let values = IdMap::from_iter(let_bindings(b, &order));
    let mut mapping = Mapping::default();
    let mut done = IdSet::default();
    let mut removed = 0;
    for old in order {
        let new = match (values.get(&old), &b[old]) {
            // A variable comes before its value only if the value uses it.
            (Some(value), _) if done.contains(value) => mapping.get(*value),
            (_, &Expr::Let { var, value, body }) if mapping.get(var) != var => {
                removed += 1;
                warn_of_effect(b, value);
                mapping.get(body)
            }
            (_, &Expr::Let { var, .. }) => {
                let message = format!(
                    "{} keeps its `let`: it is recursive, and a graph has no cycles.",
                    b.describe(var)
                );
                b.remark(Remark::missed(old, message));
                mapping.rebuild(b, old)
            }
            _ => mapping.rebuild(b, old),
        };
        done.insert(old);
        mapping.set(old, new);
        b.replaced(old, new);
    }
    b.remark(match removed {
        0 => Remark::missed(root, "This function has no `let` to remove."),
        1 => Remark::applied(root, "Replaced 1 `let` by dataflow."),
        _ => Remark::applied(root, format!("Replaced {removed} `let`s by dataflow.")),
    });
    mapping.get(root)
}

fn warn_of_effect(b: &mut Builder, value: ExprId) {
    if matches!(b[value], Expr::RefRead(_) | Expr::RefWrite { .. }) {
        let message = format!(
            "Only its `let` kept this {} in order. As in TVM it now runs where its result is used, or never, \
             which can change the program's results.",
            b.describe(value)
        );
        b.remark(Remark::miscompile(value, message));
    }
}
