//! Copying the body of a function to another place.

use super::Builder;
use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{Expr, ExprId, Function, IdMap, IdSet, Name, Type, post_order};
use crate::limits::COPIED_NODES;

/// Bounds all the copies of one pass, which can double at each level of calls.
pub struct Copier {
    rule: &'static str,
    copied: usize,
}

impl Copier {
    pub fn new(rule: &'static str) -> Copier {
        Copier { rule, copied: 0 }
    }

    /// The body of `function` on `args`. Each new node comes from its original and from `function`.
    pub fn inline(&mut self, b: &mut Builder, function: ExprId, args: &[ExprId]) -> Result<ExprId> {
        let Some(callee) = b.as_function(function).cloned() else {
            bail!("{} cannot be inlined", b.describe(function));
        };
        let arguments = callee.params.iter().copied().zip(args.iter().copied()).collect();
        self.copy_under(b, function, callee.body, arguments, &callee.type_params)
    }

    /// Inlines the call at `id`, which calls a function literal.
    pub fn inline_call(&mut self, b: &mut Builder, id: ExprId) -> Result<ExprId> {
        let children = b[id].children();
        children.split_first().map_or(Ok(id), |(&function, args)| self.inline(b, function, args))
    }

    /// `function` with its free variables replaced.
    pub fn copy(&mut self, b: &mut Builder, function: ExprId, replacements: IdMap<ExprId>) -> Result<ExprId> {
        self.copy_under(b, function, function, replacements, &[])
    }

    /// The copy binds new variables, since a variable has one binder. Annotations that mention one of
    /// `open_types` are left for inference to fill in again.
    fn copy_under(
        &mut self,
        b: &mut Builder,
        function: ExprId,
        root: ExprId,
        mut copies: IdMap<ExprId>,
        open_types: &[Name],
    ) -> Result<ExprId> {
        let order = post_order(b, &[root]);
        self.copied += order.len();
        ensure!(self.copied <= COPIED_NODES, "this copies more than the limit of {COPIED_NODES} expressions");
        let bound: IdSet = order.iter().flat_map(|&id| b[id].binders()).collect();
        let is_open = |part: &Type| matches!(part, Type::Param(name) if open_types.contains(name));
        let closed = |ty: &Option<Type>| ty.clone().filter(|ty| !ty.contains(&is_open));
        for old in order {
            let mut expr = b[old].map_children(&mut |child| copies.get(&child).copied().unwrap_or(child));
            match &mut expr {
                Expr::Var(var) if bound.contains(&old) => var.annotation = closed(&var.annotation),
                Expr::Function(inner) => {
                    expr = Function { result: closed(&inner.result), ..Function::clone(inner) }.into()
                }
                // Each copy needs a cell of its own.
                Expr::RefCreate(_) => {}
                unchanged if unchanged.is_atom() || *unchanged == b[old] => continue,
                _ => {}
            }
            b.begin(self.rule, &[old, function]);
            let new = b.add(expr);
            copies.insert(old, new);
        }
        Ok(copies.get(&root).copied().unwrap_or(root))
    }
}
