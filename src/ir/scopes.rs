//! Where each node of a dataflow graph is evaluated: in the innermost scope that holds all its uses.
//!
//! A function's body, each branch of an `if`, each clause of a `match`, and the value and body of a `let`
//! together are a scope. This is TVM's dependency-graph analysis.

use super::{Arena, Expr, ExprId, IdMap, post_order};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(u32);

struct Scope {
    parent: ScopeId,
    /// A farther ancestor, spaced so that climbing takes logarithmic time even on a long `let` chain.
    jump: ScopeId,
    depth: u32,
    members: Vec<ExprId>,
}

pub struct Scopes {
    scopes: Vec<Scope>,
    placement: IdMap<ScopeId>,
    first_opened: IdMap<ScopeId>,
}

impl Scopes {
    /// The scope that holds the root expression.
    pub const ROOT: ScopeId = ScopeId(0);

    pub fn analyze(arena: &Arena, root: ExprId) -> Scopes {
        let top = Scope { parent: Scopes::ROOT, jump: Scopes::ROOT, depth: 0, members: Vec::new() };
        let mut scopes =
            Scopes { scopes: vec![top], placement: IdMap::default(), first_opened: IdMap::default() };
        scopes.placement.insert(root, Scopes::ROOT);
        let order = post_order(arena, &[root]);
        // Users come before what they use, so a node's scope is final when it is reached.
        for &id in order.iter().rev() {
            scopes.place_children(id, &arena[id]);
        }
        for id in order {
            let scope = scopes.of(id);
            scopes.scopes[scope.0 as usize].members.push(id);
        }
        scopes
    }

    pub fn of(&self, id: ExprId) -> ScopeId {
        self.placement[&id]
    }

    /// The nodes that belong directly to `scope`, in evaluation order.
    pub fn members(&self, scope: ScopeId) -> &[ExprId] {
        &self.get(scope).members
    }

    /// The scope that a function or `let` opens (`index` 0), or that of a branch or clause.
    pub fn opened_by(&self, id: ExprId, index: usize) -> ScopeId {
        ScopeId(self.first_opened[&id].0 + index as u32)
    }

    fn get(&self, scope: ScopeId) -> &Scope {
        &self.scopes[scope.0 as usize]
    }

    fn place_children(&mut self, id: ExprId, expr: &Expr) {
        let here = self.of(id);
        match expr {
            Expr::Let { .. } | Expr::Function(_) => self.open(id, &expr.children()),
            &Expr::If { condition, then, otherwise } => {
                self.place(condition, here);
                self.open(id, &[then]);
                self.open(id, &[otherwise]);
            }
            Expr::Match { subject, clauses, .. } => {
                self.place(*subject, here);
                for clause in clauses.iter() {
                    let mut contents = vec![clause.body];
                    clause.pattern.for_each_var(&mut |var| contents.push(var));
                    self.open(id, &contents);
                }
            }
            _ => expr.children().into_iter().for_each(|child| self.place(child, here)),
        }
    }

    fn open(&mut self, owner: ExprId, contents: &[ExprId]) {
        let parent = self.of(owner);
        let up = self.get(parent);
        let far = self.get(up.jump);
        let evenly_spaced = up.depth - far.depth == far.depth - self.get(far.jump).depth;
        let jump = if evenly_spaced { far.jump } else { parent };
        let scope = ScopeId(self.scopes.len() as u32);
        self.scopes.push(Scope { parent, jump, depth: up.depth + 1, members: Vec::new() });
        self.first_opened.entry(owner).or_insert(scope);
        contents.iter().for_each(|&id| self.place(id, scope));
    }

    fn place(&mut self, id: ExprId, used_in: ScopeId) {
        let scope =
            self.placement.get(&id).map_or(used_in, |&earlier| self.common_ancestor(earlier, used_in));
        self.placement.insert(id, scope);
    }

    fn common_ancestor(&self, a: ScopeId, b: ScopeId) -> ScopeId {
        let depth = self.get(a).depth.min(self.get(b).depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (left, right) = (self.get(a), self.get(b));
            (a, b) =
                if left.jump == right.jump { (left.parent, right.parent) } else { (left.jump, right.jump) };
        }
        a
    }

    fn ancestor_at(&self, mut scope: ScopeId, depth: u32) -> ScopeId {
        while self.get(scope).depth > depth {
            let Scope { parent, jump, .. } = *self.get(scope);
            scope = if self.get(jump).depth >= depth { jump } else { parent };
        }
        scope
    }
}
