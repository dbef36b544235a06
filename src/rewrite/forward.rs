//! Forward rewrites, which carry pending state (a layout, a scale, a quantization) along the dataflow.
//!
//! A rewrite may leave a call's result pending. The state travels through tuples and into every call that the
//! pass has a rule for, and is realized as an ordinary expression wherever anything else uses it.

use std::cell::Cell;
use std::rc::Rc;

use super::Builder;
use crate::diagnostic::Result;
use crate::ir::{Expr, ExprId, IdMap, OpCall, post_order, use_counts};

/// What a node of the input has become so far.
pub struct Flow<P> {
    old: ExprId,
    state: State<P>,
    /// The ordinary expression, once a user has needed it.
    settled: Cell<Option<ExprId>>,
}

enum State<P> {
    Plain(ExprId),
    Pending(P),
    Tuple(Vec<Rc<Flow<P>>>),
}

impl<P> Flow<P> {
    fn new(old: ExprId, state: State<P>) -> Rc<Flow<P>> {
        Rc::new(Flow { old, state, settled: Cell::new(None) })
    }

    /// The node of the input that this stands for.
    pub fn old(&self) -> ExprId {
        self.old
    }

    pub fn pending(&self) -> Option<&P> {
        match &self.state {
            State::Pending(pending) => Some(pending),
            _ => None,
        }
    }

    /// The fields of a tuple that is written out, or that a rule has taken apart.
    pub fn fields(&self) -> Option<&[Rc<Flow<P>>]> {
        match &self.state {
            State::Tuple(fields) => Some(fields),
            _ => None,
        }
    }
}

/// What a rule makes of a call.
pub enum Carried<P> {
    /// The call stays, on realized arguments.
    Stop,
    Plain(ExprId),
    Pending(P),
    /// A tuple whose fields are all pending.
    Fields(Vec<P>),
}

pub trait Forward {
    type Pending;

    /// The rule that new nodes are attributed to.
    const RULE: &'static str;

    /// Rewrites a call of the input, given what its arguments have become. Calls come in the order of evaluation.
    fn rewrite(
        &mut self,
        b: &mut Builder,
        call: &OpCall,
        args: &[Rc<Flow<Self::Pending>>],
    ) -> Result<Carried<Self::Pending>>;

    /// The ordinary expression for a pending value, which the node `user` of the input needs.
    fn realize(&mut self, b: &mut Builder, pending: &Self::Pending, user: ExprId) -> Result<ExprId>;

    /// What each user of a pending value sees instead, if it has several users.
    fn share(&mut self, _: &mut Builder, _: &Self::Pending) -> Result<Option<Self::Pending>> {
        Ok(None)
    }

    /// `flow` as an ordinary expression, realized once for all its users.
    fn settle(&mut self, b: &mut Builder, flow: &Flow<Self::Pending>, user: ExprId) -> Result<ExprId> {
        if let Some(settled) = flow.settled.get() {
            return Ok(settled);
        }
        let settled = match &flow.state {
            State::Plain(value) => return Ok(*value),
            State::Pending(pending) => {
                b.begin(Self::RULE, &[flow.old]);
                self.realize(b, pending, user)?
            }
            State::Tuple(fields) => {
                let fields = self.settle_all(b, fields, user)?;
                b.begin(Self::RULE, &[flow.old]);
                if matches!(&b[flow.old], Expr::Tuple(old) if **old == *fields) {
                    flow.old
                } else {
                    b.tuple(&fields)
                }
            }
        };
        b.begin(Self::RULE, &[user]);
        if b.ty(flow.old).ok() == b.ty(settled).ok() {
            b.replaced(flow.old, settled);
        }
        flow.settled.set(Some(settled));
        Ok(settled)
    }

    fn settle_all(
        &mut self,
        b: &mut Builder,
        flows: &[Rc<Flow<Self::Pending>>],
        user: ExprId,
    ) -> Result<Vec<ExprId>> {
        flows.iter().map(|flow| self.settle(b, flow, user)).collect()
    }
}

/// Rewrites all under `root`. As in TVM, a field of a tuple that is written out becomes that field.
pub fn rewrite_forward<F: Forward>(b: &mut Builder, root: ExprId, pass: &mut F) -> Result<ExprId> {
    let uses = use_counts(b, &[root]);
    let mut flows: IdMap<Rc<Flow<F::Pending>>> = IdMap::default();
    for old in post_order(b, &[root]) {
        let is_dataflow = matches!(b[old], Expr::Call(_) | Expr::Tuple(_));
        let mut children = Vec::new();
        for child in b[old].children() {
            let flow = flows[&child].clone();
            let shared = match flow.pending() {
                Some(pending) if is_dataflow && uses[&child] > 1 => {
                    b.begin(F::RULE, &[child]);
                    pass.share(b, pending)?
                }
                _ => None,
            };
            children.push(shared.map_or(flow, |pending| Flow::new(child, State::Pending(pending))));
        }
        let flow = visit(b, old, children, pass).map_err(|cause| cause.at(b.span(old)))?;
        flows.insert(old, flow);
    }
    pass.settle(b, &flows[&root], root)
}

fn visit<F: Forward>(
    b: &mut Builder,
    old: ExprId,
    children: Vec<Rc<Flow<F::Pending>>>,
    pass: &mut F,
) -> Result<Rc<Flow<F::Pending>>> {
    match b[old] {
        Expr::Tuple(_) => return Ok(Flow::new(old, State::Tuple(children))),
        Expr::Field { index, .. } => {
            if let Some(field) = children[0].fields().and_then(|fields| fields.get(index)) {
                return Ok(field.clone());
            }
        }
        _ => {}
    }
    let carried = match b.op_call(old) {
        Some(call) => {
            b.begin(F::RULE, &[old]);
            pass.rewrite(b, &call, &children)?
        }
        None => Carried::Stop,
    };
    let state = match carried {
        Carried::Stop => {
            let settled = pass.settle_all(b, &children, old)?;
            State::Plain(b.with_children(old, &settled))
        }
        Carried::Plain(value) => State::Plain(value),
        Carried::Pending(pending) => State::Pending(pending),
        Carried::Fields(fields) => {
            State::Tuple(fields.into_iter().map(|field| Flow::new(old, State::Pending(field))).collect())
        }
    };
    if let State::Plain(new) = state {
        b.replaced(old, new);
    }
    Ok(Flow::new(old, state))
}

/// `call` on other arguments; `call` itself if they are the same.
pub fn with_args(b: &mut Builder, call: &OpCall, args: &[ExprId]) -> Result<ExprId> {
    if *call.args == *args { Ok(call.id) } else { b.call(call.op, args, call.attrs.clone()) }
}
