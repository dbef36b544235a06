//! Traversals. They keep their own stack, so the length of a chain does not matter.

use super::{Arena, Expr, ExprId, IdMap, IdSet};

/// Every node under `roots` once, children first and from left to right.
pub fn post_order(arena: &Arena, roots: &[ExprId]) -> Vec<ExprId> {
    post_order_where(arena, roots, &mut |_| true)
}

/// Like `post_order`, but a node that `enter` refuses is listed as a leaf.
pub fn post_order_where(
    arena: &Arena,
    roots: &[ExprId],
    enter: &mut dyn FnMut(ExprId) -> bool,
) -> Vec<ExprId> {
    let mut order = Vec::new();
    let mut seen = IdSet::default();
    let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
    while let Some((id, children_done)) = stack.pop() {
        if children_done {
            order.push(id);
        } else if seen.insert(id) {
            stack.push((id, true));
            if enter(id) {
                stack.extend(arena[id].children().into_iter().rev().map(|child| (child, false)));
            }
        }
    }
    order
}

/// How often each node under `roots` is used. Being a root counts; being bound does not.
pub fn use_counts(arena: &Arena, roots: &[ExprId]) -> IdMap<usize> {
    let mut counts: IdMap<usize> = roots.iter().map(|&root| (root, 1)).collect();
    for id in post_order(arena, roots) {
        for child in arena[id].children() {
            *counts.entry(child).or_default() += 1;
        }
        for var in arena[id].binders() {
            counts.entry(var).and_modify(|count| *count -= 1);
        }
    }
    counts
}

/// The variable and the value of each `let` among `nodes`.
pub fn let_bindings(arena: &Arena, nodes: &[ExprId]) -> Vec<(ExprId, ExprId)> {
    let binding =
        |&id: &ExprId| if let Expr::Let { var, value, .. } = arena[id] { Some((var, value)) } else { None };
    nodes.iter().filter_map(binding).collect()
}

/// The variables that `root` uses but does not bind, in order of first use.
pub fn free_vars(arena: &Arena, root: ExprId) -> Vec<ExprId> {
    let mut nodes = post_order(arena, &[root]);
    let bound: IdSet = nodes.iter().flat_map(|&id| arena[id].binders()).collect();
    nodes.retain(|id| matches!(arena[*id], Expr::Var(_)) && !bound.contains(id));
    nodes
}
