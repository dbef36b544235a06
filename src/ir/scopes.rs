//! Where each node of a dataflow graph is evaluated: in the innermost scope that holds all its uses.
//!
//! A function's body, each branch of an `if`, each clause of a `match`, and the value and body of a `let`
//! together are a scope. This is TVM's dependency-graph analysis.

use super::forest::Forest;
use super::{Arena, Expr, ExprId, IdMap, post_order};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

#[derive(Default)]
pub struct Scopes {
    nesting: Forest,
    members: Vec<Vec<ExprId>>,
    placement: IdMap<ScopeId>,
    first_opened: IdMap<ScopeId>,
}

impl Scopes {
    pub fn analyze(arena: &Arena, root: ExprId) -> Scopes {
        let mut scopes = Scopes::default();
        scopes.add(None, &[root]);
        let order = post_order(arena, &[root]);
        // Users come before what they use, so a node's scope is final when it is reached.
        for &id in order.iter().rev() {
            scopes.place_children(id, &arena[id]);
        }
        for id in order {
            let scope = scopes.of(id);
            scopes.members[scope.0].push(id);
        }
        scopes
    }

    pub fn of(&self, id: ExprId) -> ScopeId {
        self.placement[&id]
    }

    /// The nodes that belong directly to `scope`, in evaluation order.
    pub fn members(&self, scope: ScopeId) -> &[ExprId] {
        &self.members[scope.0]
    }

    /// The scope that a function or `let` opens (`index` 0), or that of a branch or clause.
    pub fn opened_by(&self, id: ExprId, index: usize) -> ScopeId {
        ScopeId(self.first_opened[&id].0 + index)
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
        let scope = self.add(Some(self.of(owner)), contents);
        self.first_opened.entry(owner).or_insert(scope);
    }

    fn add(&mut self, parent: Option<ScopeId>, contents: &[ExprId]) -> ScopeId {
        let scope = ScopeId(self.nesting.add(parent.map(|parent| parent.0)));
        self.members.push(Vec::new());
        contents.iter().for_each(|&id| self.place(id, scope));
        scope
    }

    fn place(&mut self, id: ExprId, used_in: ScopeId) {
        let shared =
            self.placement.get(&id).and_then(|earlier| self.nesting.common_ancestor(earlier.0, used_in.0));
        self.placement.insert(id, shared.map_or(used_in, ScopeId));
    }
}
