//! What lies at a place in the pasted text.

use serde::Serialize;
use tsify::Tsify;

use crate::diagnostic::Span;
use crate::ir::{Arena, Expr, ExprId, Typed, post_order};
use crate::text;

#[derive(Serialize, Tsify)]
pub struct Hover {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// What the operator does; empty for any other node.
    pub summary: &'static str,
}

impl Hover {
    /// Describes what the first stage has at a byte offset of `source`, whose `program`th program it was read from.
    pub fn at(typed: Typed, source: &str, program: usize, offset: u32) -> Option<Hover> {
        let mut arena = Arena::default();
        let id = match text::parse(&mut arena, source, program) {
            // The use of a name is no node, so only the parser knows what it means. Spans tie its nodes to ours.
            Ok(parsed) => match parsed.mentions.iter().find(|(span, _)| holds(*span, offset)) {
                Some(&(_, meant)) => {
                    let wanted = arena.span(meant)?;
                    placed_nodes(typed).filter(|(_, span)| *span == wanted).map(|(id, _)| id).max()?
                }
                None => innermost(typed, source, offset)?,
            },
            Err(_) => innermost(typed, source, torch_definition(source, offset as usize)? as u32)?,
        };
        let operator = typed.arena.op_call(id).map(|call| call.op);
        Some(Hover {
            name: typed.arena.describe(id),
            ty: typed.types.get(&id)?.to_string(),
            summary: operator.map_or("", |operator| operator.summary),
        })
    }
}

fn holds(span: Span, offset: u32) -> bool {
    span.start <= offset && offset < span.end
}

/// Of several nodes at one place, as when a line of TorchScript became many calls, the last has the line's value.
fn innermost(typed: Typed, source: &str, offset: u32) -> Option<ExprId> {
    let around = placed_nodes(typed).filter(|(_, span)| holds(*span, offset));
    let (id, span) = around.min_by_key(|(id, span)| (span.end - span.start, u32::MAX - id.0))?;
    // A block also holds comments and unused bindings, which do not have its type.
    let has_blocks = matches!(typed.arena[id], Expr::Function(_) | Expr::If { .. } | Expr::Match { .. });
    let is_past_keyword = source.get(span.start as usize..offset as usize)?.contains('(');
    (!(has_blocks && is_past_keyword)).then_some(id)
}

/// In a TorchScript graph, where the value named at `offset` is declared, or else `offset` itself. `None` if its
/// line gives several values, since the line's nodes do not say which is which.
fn torch_definition(source: &str, offset: usize) -> Option<usize> {
    fn is_in_name(c: char) -> bool {
        c.is_alphanumeric() || matches!(c, '_' | '.')
    }
    let end = offset + text::prefix_len(source.get(offset..)?, |c| is_in_name(c) || c == '%');
    let start = source[..end].trim_end_matches(is_in_name).strip_suffix('%').map(str::len);
    let Some(start) = start else { return Some(offset) };
    let declaration = format!("{} :", &source[start..end]);
    let at = if source[start..].starts_with(&declaration) {
        start
    } else {
        source[..start].rfind(&declaration)?
    };
    let line = source[source[..at].rfind('\n').map_or(0, |end| end + 1)..].lines().next()?;
    let values = line.split_once(" = ").map_or(1, |(declared, _)| declared.matches('%').count());
    (values == 1).then_some(at)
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
        .filter(move |&id| !is_only_structure(&typed.arena[id]))
        .filter_map(move |id| Some((id, typed.arena.span(id)?)))
}

/// A `let`, or the variable that `a; b` binds `a` to.
fn is_only_structure(expr: &Expr) -> bool {
    matches!(expr, Expr::Let { .. }) || matches!(expr, Expr::Var(var) if var.name.is_empty())
}
