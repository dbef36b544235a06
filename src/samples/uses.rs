//! Where a value goes.

use std::collections::VecDeque;

use crate::ir::{Callee, Expr, ExprId, IdMap, IdSet, OpCall, Typed, post_order};

/// Nodes that one search may visit, so that choosing all samples stays linear.
const SEARCH_STEPS: usize = 48;

/// Operators that move their first argument but keep its numbers.
const CARRIERS: &[&str] =
    &["reshape", "transpose", "expand_dims", "squeeze", "layout_transform", "broadcast_to", "copy", "cast"];

pub struct Uses<'a> {
    pub(super) typed: Typed<'a>,
    /// The variables that need a value.
    pub(super) open: IdSet,
    /// The operator calls that take a node.
    users: IdMap<Vec<ExprId>>,
    /// Other nodes that hold the same value: a tuple or field, a variable, a function's result.
    aliases: IdMap<Vec<ExprId>>,
    /// The other way round, for variables.
    definitions: IdMap<ExprId>,
}

/// What a search does at an operator call.
pub(super) enum Visit<T> {
    Found(T),
    /// Goes on to the call's own users.
    Follow,
    Stop,
}

impl<'a> Uses<'a> {
    pub fn collect(typed: Typed<'a>, open: IdSet) -> Uses<'a> {
        let (users, aliases, definitions) = Default::default();
        let mut uses = Uses { typed, open, users, aliases, definitions };
        for id in post_order(typed.arena, &typed.module.roots()) {
            match &typed.arena[id] {
                Expr::Call(call) => match call.callee {
                    Callee::Expr(callee) => uses.link_call(id, callee, &call.args),
                    _ => call.args.iter().for_each(|&arg| uses.users.entry(arg).or_default().push(id)),
                },
                Expr::Tuple(fields) => fields.iter().for_each(|&field| uses.alias(field, id)),
                &Expr::Field { tuple, .. } => uses.alias(tuple, id),
                &Expr::Let { var, value, body } => {
                    uses.define(var, value);
                    uses.alias(body, id);
                }
                _ => {}
            }
        }
        uses
    }

    fn alias(&mut self, value: ExprId, holder: ExprId) {
        self.aliases.entry(value).or_default().push(holder);
    }

    fn define(&mut self, var: ExprId, value: ExprId) {
        self.alias(value, var);
        self.definitions.entry(var).or_insert(value);
    }

    fn link_call(&mut self, call: ExprId, callee: ExprId, args: &[ExprId]) {
        let Typed { arena, module, .. } = self.typed;
        let target = match &arena[callee] {
            Expr::Global(name) => module.functions.get(name).copied(),
            _ => Some(callee),
        };
        if let Some(function) = target.and_then(|target| arena.as_function(target)) {
            function.params.iter().zip(args).for_each(|(&param, &arg)| self.define(param, arg));
            self.define(call, function.body);
        }
    }

    /// Looks breadth first at the calls that `start` flows into, each with the index of the argument.
    pub(super) fn search<T>(&self, start: ExprId, visit: &dyn Fn(&OpCall, usize) -> Visit<T>) -> Option<T> {
        let mut queue = VecDeque::from([start]);
        for _ in 0..SEARCH_STEPS {
            let node = queue.pop_front()?;
            queue.extend(self.aliases.get(&node).into_iter().flatten().take(SEARCH_STEPS));
            for &user in self.users.get(&node).into_iter().flatten().take(SEARCH_STEPS) {
                let Some(call) = self.typed.arena.op_call(user) else { continue };
                let index = call.args.iter().position(|&arg| arg == node)?;
                match if index == 0 && carries(&call) { Visit::Follow } else { visit(&call, index) } {
                    Visit::Found(found) => return Some(found),
                    Visit::Follow => queue.push_back(user),
                    Visit::Stop => {}
                }
            }
        }
        None
    }

    /// The node whose numbers `id` holds, past variables and carriers.
    pub(super) fn source(&self, mut id: ExprId) -> ExprId {
        for _ in 0..SEARCH_STEPS {
            let carried = || self.typed.arena.op_call(id).filter(carries).map(|call| call.args[0]);
            match self.definitions.get(&id).copied().or_else(carried) {
                Some(earlier) => id = earlier,
                None => break,
            }
        }
        id
    }

    /// The mean of a constant that the text holds.
    pub(super) fn mean(&self, id: ExprId) -> Option<f64> {
        let tensor = self.typed.arena.as_constant(self.source(id)).filter(|tensor| !tensor.is_empty())?;
        Some(tensor.floats().sum::<f64>() / tensor.len() as f64)
    }

    /// Whether `id` is a constant or needs a value, rather than being computed.
    pub(super) fn is_given(&self, id: ExprId) -> bool {
        let source = self.source(id);
        self.open.contains(&source) || self.typed.arena.as_constant(source).is_some()
    }
}

fn carries(call: &OpCall) -> bool {
    call.op.is_any(CARRIERS) || call.op.is_identity
}
