//! What a `%name` refers to.
//!
//! A variable is visible in its block. A graph binding (`%0 = …`) only names a node, and TVM prints it in the
//! block that uses it first, so it stays visible afterwards, as long as the variables under it are.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Result, bail, suggestion};
use crate::ir::{Arena, ExprId, IdSet, Name, post_order_where};

#[derive(Clone, Copy)]
struct Binding {
    id: ExprId,
    /// Counts bindings and scopes, to tell which came later.
    serial: usize,
    /// The `serial` of the scope that it was made in.
    scope: usize,
}

#[derive(Default)]
struct Scope {
    serial: usize,
    /// The id that the first node made in this scope got.
    first_node: usize,
    vars: Vec<Name>,
    /// Nodes from closed scopes inside this one that use none of those scopes' variables.
    portable: IdSet,
}

#[derive(Default)]
pub struct Scopes {
    open: Vec<Scope>,
    vars: FxHashMap<Name, Vec<Binding>>,
    graph: FxHashMap<Name, Binding>,
    closed_vars: IdSet,
    serial: usize,
}

impl Scopes {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn push(&mut self, arena: &Arena) {
        self.serial += 1;
        self.open.push(Scope { serial: self.serial, first_node: arena.node_count(), ..Scope::default() });
    }

    pub fn pop_to(&mut self, depth: usize) {
        for name in self.open.drain(depth..).flat_map(|scope| scope.vars) {
            self.closed_vars.extend(self.vars.get_mut(&name).and_then(Vec::pop).map(|binding| binding.id));
        }
    }

    fn binding(&mut self, id: ExprId) -> Binding {
        self.serial += 1;
        Binding { id, serial: self.serial, scope: self.open.last().map_or(0, |scope| scope.serial) }
    }

    pub fn bind_var(&mut self, name: Name, var: ExprId) {
        let binding = self.binding(var);
        self.vars.entry(name.clone()).or_default().push(binding);
        if let Some(scope) = self.open.last_mut() {
            scope.vars.push(name);
        }
    }

    pub fn bind_graph(&mut self, name: Name, id: ExprId) {
        let binding = self.binding(id);
        self.graph.insert(name, binding);
    }

    pub fn is_bound_here(&self, name: &str) -> bool {
        let last = self.vars.get(name).and_then(|bindings| bindings.last());
        last.zip(self.open.last()).is_some_and(|(binding, scope)| binding.scope == scope.serial)
    }

    /// Whether there has been a binding of this name, even one that is out of scope now.
    pub fn is_declared(&self, name: &str) -> bool {
        self.vars.contains_key(name) || self.graph.contains_key(name)
    }

    pub fn find(&mut self, arena: &Arena, name: &str) -> Result<ExprId> {
        let var = self.vars.get(name).and_then(|bindings| bindings.last()).copied();
        match (var, self.graph.get(name).copied()) {
            (Some(var), Some(node)) if node.serial > var.serial && self.is_open(node) => Ok(node.id),
            (Some(var), _) => Ok(var.id),
            (None, Some(node)) => match self.escaping_var(arena, node) {
                Some(var) => bail!("`%{name}` uses `{}`, which is not in scope here", arena.describe(var)),
                None => Ok(node.id),
            },
            (None, None) if self.vars.contains_key(name) => bail!("`%{name}` is not in scope here"),
            (None, None) if name.bytes().all(|byte| byte.is_ascii_digit()) => {
                bail!("`%{name}` is not defined before this use")
            }
            (None, None) => {
                let visible = self.vars.iter().filter(|(_, bindings)| !bindings.is_empty());
                let names: Vec<_> = visible.map(|(name, _)| format!("%{name}")).collect();
                let nearest = suggestion(&format!("%{name}"), names.iter().map(String::as_str));
                bail!("unknown variable `%{name}`{nearest}")
            }
        }
    }

    fn is_open(&self, binding: Binding) -> bool {
        self.open.iter().any(|scope| scope.serial == binding.scope)
    }

    /// A variable under a graph binding whose scope has closed.
    fn escaping_var(&mut self, arena: &Arena, node: Binding) -> Option<ExprId> {
        if self.is_open(node) {
            return None;
        }
        // Older nodes were checked when the closed scope used them.
        let scope = self.open.iter_mut().rfind(|scope| scope.serial < node.scope)?;
        let is_unchecked = |id: ExprId| id.index() >= scope.first_node && !scope.portable.contains(&id);
        let nodes = post_order_where(arena, &[node.id], &mut |id| is_unchecked(id));
        let bound: IdSet = nodes.iter().flat_map(|&id| arena[id].binders()).collect();
        let escaping = nodes.iter().copied().find(|id| self.closed_vars.contains(id) && !bound.contains(id));
        if escaping.is_none() {
            scope.portable.extend(if bound.is_empty() { nodes } else { vec![node.id] });
        }
        escaping
    }
}
