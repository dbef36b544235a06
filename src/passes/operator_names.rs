//! Checks the operators that an option lists.

use crate::ir::{Call, Callee, Expr, Module, post_order};
use crate::ops;
use crate::rewrite::{Builder, Remark};

/// Warns of each name that is no operator: neither one of ours, nor an unknown one that the program calls.
pub fn warn_of_unknown(b: &mut Builder, module: &Module, option: &str, names: &[&str]) {
    let mut unknown: Vec<_> = names.iter().filter(|name| ops::find(name).is_none()).collect();
    if unknown.is_empty() {
        return;
    }
    for id in post_order(b, &module.roots()) {
        if let Expr::Call(Call { callee: Callee::Opaque(called, _), .. }) = &b[id] {
            unknown.retain(|&&name| *name != **called);
        }
    }
    let causes = unknown.into_iter().filter_map(|name| ops::get(name).err());
    b.remarks.extend(causes.map(|cause| Remark::warning(None, format!("{option} lists an {cause}"))));
}
