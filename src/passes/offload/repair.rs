//! Sets the marks again where they do not describe functions. TVM's own AnnotateTarget leaves such marks
//! around `let` and `match`, its MergeCompilerRegions can make a region that needs its own result, and its
//! PartitionGraph then fails.

use super::regions::{Mark, Regions, mark, mark_at, operands};
use crate::diagnostic::Result;
use crate::ir::{Arena, Expr, ExprId, IdMap, ScopeId, Scopes, let_bindings, post_order};
use crate::rewrite::{Builder, Mapping};

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Nowhere,
    /// Between scopes, and between nodes that come after different numbers of regions.
    BetweenStages,
}

impl Cut {
    pub fn explanation(self) -> &'static str {
        match self {
            Cut::Nowhere => {
                "A value enters or leaves a region here without its marks, on which TVM fails. The marks were set again."
            }
            Cut::BetweenStages => {
                "A region needs its own result, or a variable that is bound after its result is used, on which TVM fails. \
                 The regions of this function were cut into parts that can each be one call."
            }
        }
    }
}

/// Nodes with equal parts end up in one function, if they are connected.
#[derive(Clone, Copy, PartialEq)]
struct Part {
    region: usize,
    stage: Option<(ScopeId, usize)>,
}

pub fn mark_again(b: &mut Builder, regions: &Regions, root: ExprId, cut: Cut) -> Result<ExprId> {
    let mut order = post_order(b, &[root]);
    order.retain(|&id| mark_at(b, id).is_none());
    let (scopes, stages) = (Scopes::analyze(b, root), stages(b, regions, &order));
    let part_of = |id: ExprId| {
        let stage = (cut == Cut::BetweenStages).then(|| (scopes.of(id), stages[&id]));
        regions.of(id).map(|region| Part { region, stage })
    };
    let mut mapping = Mapping::default();
    for old in order {
        b.begin("mark again", &[old]);
        let mut children = b[old].children();
        let first_operand = children.len() - operands(&b[old]).len();
        for (position, child) in children.iter_mut().enumerate() {
            let source = regions.source(*child);
            let (from, into) = (part_of(source), part_of(old).filter(|_| position >= first_operand));
            *child = mapping.get(source);
            for (kind, part) in [(Mark::End, from), (Mark::Begin, into)] {
                if let Some(part) = part.filter(|_| from != into) {
                    *child = mark(b, kind, &regions.list[part.region].target, *child)?;
                }
            }
        }
        let new = b.with_children(old, &children);
        mapping.set(old, new);
        b.replaced(old, new);
    }
    Ok(mapping.get(root))
}

/// For each node, the most times that a path to it leaves a region.
fn stages(arena: &Arena, regions: &Regions, order: &[ExprId]) -> IdMap<usize> {
    let values = IdMap::from_iter(let_bindings(arena, order));
    let mut stages = IdMap::<usize>::default();
    for &id in order {
        let sources = arena[id]
            .children()
            .into_iter()
            .chain(values.get(&id).copied())
            .map(|child| regions.source(child));
        let after = |source| {
            let leaves = regions.of(source).is_some() && regions.of(source) != regions.of(id);
            stages.get(&source).map_or(0, |stage| stage + usize::from(leaves))
        };
        stages.insert(id, sources.map(after).max().unwrap_or(0));
    }
    stages
}

/// Whether each variable is used only where it is bound.
pub fn is_well_scoped(arena: &Arena, root: ExprId) -> bool {
    let scopes = Scopes::analyze(arena, root);
    let order = post_order(arena, &[root]);
    let position: IdMap<usize> = order.iter().copied().zip(0..).collect();
    order.iter().all(|&id| {
        let is_inside = |var, index| scopes.of(var) == scopes.opened_by(id, index);
        match &arena[id] {
            Expr::Let { var, value, .. } => {
                is_inside(*var, 0) && (position[var] > position[value] || arena.as_function(*value).is_some())
            }
            Expr::Function(function) => function.params.iter().all(|&param| is_inside(param, 0)),
            Expr::Match { clauses, .. } => clauses.iter().enumerate().all(|(index, clause)| {
                let mut all_inside = true;
                clause.pattern.for_each_var(&mut |var| all_inside &= is_inside(var, index));
                all_inside
            }),
            _ => true,
        }
    })
}
