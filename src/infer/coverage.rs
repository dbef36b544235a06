//! Whether the clauses of a `match` cover every value.

use crate::diagnostic::{Result, bail};
use crate::ir::{Clause, Module, Name, Pattern};
use crate::limits::NESTING;

/// The search can be exponential. Past this much work the `match` is accepted, and a gap shows when it runs.
const BUDGET: usize = 100_000;

pub fn check(module: &Module, clauses: &[Clause]) -> Result<()> {
    let rows: Vec<_> = clauses.iter().map(|clause| vec![&clause.pattern]).collect();
    match (Search { module, budget: BUDGET }).uncovered(&rows, 1, 0) {
        Some(case) => {
            bail!("this `match` has no clause for `{}`; add one, or write `match?`", case.join(", "))
        }
        None => Ok(()),
    }
}

struct Search<'a> {
    module: &'a Module,
    budget: usize,
}

impl Search<'_> {
    /// A list of `width` values that no row of patterns matches.
    fn uncovered(&mut self, rows: &[Vec<&Pattern>], width: usize, depth: usize) -> Option<Vec<String>> {
        if rows.is_empty() {
            return Some(vec!["_".into(); width]);
        }
        self.budget = self.budget.saturating_sub(rows.len() * width);
        if width == 0 || self.budget == 0 || depth > NESTING {
            return None;
        }
        self.shapes(rows).into_iter().find_map(|(name, arity)| {
            let narrowed: Vec<_> = rows.iter().filter_map(|row| narrow(row, name.as_ref(), arity)).collect();
            let mut case = self.uncovered(&narrowed, arity + width - 1, depth + 1)?;
            let parts = case.drain(..arity).collect::<Vec<_>>().join(", ");
            let head = name.as_deref().unwrap_or(if arity == 0 { "_" } else { "" });
            case.insert(0, if arity == 0 { head.into() } else { format!("{head}({parts})") });
            Some(case)
        })
    }

    /// The constructors that the first column can hold, each with its number of fields. A tuple has no name.
    fn shapes(&self, rows: &[Vec<&Pattern>]) -> Vec<(Option<Name>, usize)> {
        let shapes = rows.iter().find_map(|row| match row[0] {
            Pattern::Wildcard | Pattern::Var(_) => None,
            Pattern::Tuple(parts) => Some(vec![(None, parts.len())]),
            Pattern::Constructor(name, _) => {
                let siblings = &self.module.constructor(name)?.0.constructors;
                Some(
                    siblings
                        .iter()
                        .map(|sibling| (Some(sibling.name.clone()), sibling.fields.len()))
                        .collect(),
                )
            }
        });
        shapes.unwrap_or_else(|| vec![(None, 0)])
    }
}

/// The row with its first pattern replaced by that pattern's parts, if it can match this constructor.
fn narrow<'a>(row: &[&'a Pattern], name: Option<&Name>, arity: usize) -> Option<Vec<&'a Pattern>> {
    let mut parts: Vec<_> = match row[0] {
        Pattern::Wildcard | Pattern::Var(_) => vec![&Pattern::Wildcard; arity],
        Pattern::Constructor(other, _) if Some(other) != name => return None,
        Pattern::Constructor(_, parts) | Pattern::Tuple(parts) => parts.iter().collect(),
    };
    parts.resize(arity, &Pattern::Wildcard);
    parts.extend(&row[1..]);
    Some(parts)
}
