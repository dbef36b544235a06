//! What lies at a place in the pasted text.

use serde::Serialize;
use tsify::Tsify;

use crate::diagnostic::Span;
use crate::ir::{Expr, ExprId, Typed, post_order};

#[derive(Serialize, Tsify)]
pub struct Hover {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// What the operator does; empty for any other node.
    pub summary: &'static str,
}

impl Hover {
    /// Describes the innermost node at a byte offset. Of several there, as when one line of TorchScript became
    /// many calls, it takes the last, which has the line's value.
    pub fn at(typed: Typed, offset: u32) -> Option<Hover> {
        let around = placed_nodes(typed).filter(|(_, span)| span.start <= offset && offset < span.end);
        let (id, _) = around.min_by_key(|(id, span)| (span.end - span.start, u32::MAX - id.0))?;
        let operator = typed.arena.op_call(id).map(|call| call.op);
        Some(Hover {
            name: typed.arena.describe(id),
            ty: typed.types.get(&id)?.to_string(),
            summary: operator.map_or("", |operator| operator.summary),
        })
    }
}

/// The nodes whose text starts within `range`. Constants and variables count only if there is nothing else.
pub fn nodes_starting_in(typed: Typed, range: Span) -> Vec<ExprId> {
    let within = placed_nodes(typed).filter(|(_, span)| range.start <= span.start && span.start < range.end);
    let (atoms, others): (Vec<_>, Vec<_>) =
        within.map(|(id, _)| id).partition(|&id| typed.arena[id].is_atom());
    if others.is_empty() { atoms } else { others }
}

fn placed_nodes(typed: Typed) -> impl Iterator<Item = (ExprId, Span)> {
    let nodes = post_order(typed.arena, &typed.module.roots()).into_iter();
    nodes
        .filter(move |&id| !matches!(typed.arena[id], Expr::Let { .. }))
        .filter_map(move |id| Some((id, typed.arena.span(id)?)))
}
