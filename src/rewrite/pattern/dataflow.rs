//! The users and post-dominators of each node in a function, computed when they are first needed.

use std::cell::OnceCell;

use crate::ir::{Arena, Expr, ExprId, IdMap, PostDominators, post_order};

pub struct Dataflow<'a> {
    pub arena: &'a Arena,
    root: ExprId,
    order: OnceCell<Vec<ExprId>>,
    edges: OnceCell<Edges>,
}

struct Edges {
    position: IdMap<usize>,
    users: Vec<Vec<usize>>,
    dominators: PostDominators,
}

impl<'a> Dataflow<'a> {
    pub fn new(arena: &'a Arena, root: ExprId) -> Dataflow<'a> {
        Dataflow { arena, root, order: OnceCell::new(), edges: OnceCell::new() }
    }

    /// Every node, children first.
    pub fn order(&self) -> &[ExprId] {
        self.order.get_or_init(|| post_order(self.arena, &[self.root]))
    }

    pub fn users(&self, id: ExprId) -> impl Iterator<Item = ExprId> {
        let edges = self.edges();
        edges.users[edges.position[&id]].iter().map(|&user| self.order()[user])
    }

    /// Whether every use of `id` passes through `sink`.
    pub fn dominates(&self, sink: ExprId, id: ExprId) -> bool {
        let edges = self.edges();
        edges.dominators.dominates(edges.position[&sink], edges.position[&id])
    }

    fn edges(&self) -> &Edges {
        self.edges.get_or_init(|| {
            let position: IdMap<usize> = self.order().iter().copied().zip(0..).collect();
            let mut users = vec![Vec::new(); self.order().len()];
            for (user, &id) in self.order().iter().enumerate() {
                match &self.arena[id] {
                    // A value flows into its variable, unless recursion puts the variable first.
                    Expr::Let { var, value, body } => {
                        let (var, value) = (position[var], position[value]);
                        users[value].push(if var > value { var } else { user });
                        users[position[body]].push(user);
                    }
                    Expr::Function(function) => users[position[&function.body]].push(user),
                    other => other.children().iter().for_each(|child| users[position[child]].push(user)),
                }
            }
            Edges { dominators: PostDominators::new(&users), position, users }
        })
    }
}
