//! Rebuilding a graph from its leaves up, keeping its sharing.

use super::Builder;
use crate::diagnostic::Result;
use crate::ir::{ExprId, IdMap, IdSet, Module, post_order_where};

/// What each visited node became.
#[derive(Default)]
pub struct Mapping(IdMap<ExprId>);

impl Mapping {
    /// The replacement of `old`, or `old` if it has none.
    pub fn get(&self, old: ExprId) -> ExprId {
        self.0.get(&old).copied().unwrap_or(old)
    }

    pub fn set(&mut self, old: ExprId, new: ExprId) {
        self.0.insert(old, new);
    }

    /// Maps the nodes under `root` to copies in which some nodes are replaced.
    pub fn replacing(b: &mut Builder, root: ExprId, replacements: &IdMap<ExprId>) -> Mapping {
        let mut mapping = Mapping::default();
        for old in post_order_where(b, &[root], &mut |id| !replacements.contains_key(&id)) {
            let new = replacements.get(&old).copied().unwrap_or_else(|| mapping.rebuild(b, old));
            mapping.set(old, new);
        }
        mapping
    }

    /// `old` on the replacements of its children.
    pub fn rebuild(&self, b: &mut Builder, old: ExprId) -> ExprId {
        b.rebuild(old, &mut |child| self.get(child))
    }
}

/// Takes the old node, the same on its rewritten children, and what earlier nodes became; gives its replacement.
pub type Rewrite<'a> = dyn FnMut(&mut Builder, ExprId, ExprId, &Mapping) -> Result<ExprId> + 'a;

/// Rewrites every node under `root` once, children first. New nodes are attributed to `rule` and to the node
/// being visited, unless `rewrite` calls `Builder::begin` itself.
pub fn transform(b: &mut Builder, root: ExprId, rule: &'static str, rewrite: &mut Rewrite) -> Result<ExprId> {
    transform_where(b, root, rule, &|_, _| true, rewrite)
}

/// Like `transform`, but a node that `enter` refuses is visited with its children as they were.
pub fn transform_where(
    b: &mut Builder,
    root: ExprId,
    rule: &'static str,
    enter: &dyn Fn(&Builder, ExprId) -> bool,
    rewrite: &mut Rewrite,
) -> Result<ExprId> {
    let mut closed = IdSet::default();
    let order = post_order_where(b, &[root], &mut |id| enter(b, id) || !closed.insert(id));
    let mut mapping = Mapping::default();
    for old in order {
        let rebuilt = if closed.contains(&old) { old } else { mapping.rebuild(b, old) };
        b.begin(rule, &[old]);
        let new = rewrite(b, old, rebuilt, &mapping).map_err(|cause| cause.at(b.span(old)))?;
        if new != old {
            mapping.set(old, new);
            b.replaced(old, new);
        }
    }
    Ok(mapping.get(root))
}

/// `root` with some nodes, usually variables, replaced.
pub fn substitute(b: &mut Builder, root: ExprId, replacements: &IdMap<ExprId>) -> ExprId {
    let mapping = Mapping::replacing(b, root, replacements);
    mapping.0.iter().for_each(|(&old, &new)| b.replaced(old, new));
    mapping.get(root)
}

/// Rewrites each global function. Like TVM's function passes, it skips those that belong to an external
/// compiler or are marked `SkipOptimization`.
pub fn map_functions(
    b: &mut Builder,
    module: &Module,
    rewrite: &mut dyn FnMut(&mut Builder, ExprId) -> Result<ExprId>,
) -> Result<Module> {
    let mut result = module.clone();
    for root in result.functions.values_mut() {
        let skipped = b.as_function(*root).is_some_and(|function| {
            let attrs = &function.attrs;
            attrs.find("Compiler").is_some() || attrs.flag("Extern") || attrs.flag("SkipOptimization")
        });
        if !skipped {
            *root = rewrite(b, *root)?;
        }
    }
    Ok(result)
}
