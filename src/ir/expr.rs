//! The kinds of expression. Each is cheap to clone, and names its children by id.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Attrs, ExprId, Name, Op, Type};
use crate::tensor::Tensor;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// One node stands for a variable's binder and all its uses; the name is only a hint.
    Var(Var),
    Global(Name),
    Constant(Constant),
    Call(Call),
    Tuple(Arc<[ExprId]>),
    Field {
        tuple: ExprId,
        index: usize,
    },
    /// `var` is visible in `value` if that is a function.
    Let {
        var: ExprId,
        value: ExprId,
        body: ExprId,
    },
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    Function(Arc<Function>),
    RefCreate(ExprId),
    RefRead(ExprId),
    RefWrite {
        cell: ExprId,
        value: ExprId,
    },
    /// A data type's constructor, as a function. Even `Nil` is a call of one.
    Constructor(Name),
    /// `complete` is false for `match?`, which may leave cases out.
    Match {
        subject: ExprId,
        clauses: Arc<[Clause]>,
        complete: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Var {
    pub name: Name,
    pub annotation: Option<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub value: Tensor,
    /// Made up because the paste lacked the data, or computed from such a constant.
    pub stand_in: bool,
}

/// A few lie in the node itself: on a large graph, fetching them from elsewhere would be half of a walk.
type Args = SmallVec<[ExprId; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub args: Args,
    pub attrs: Attrs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Op(Op),
    /// A function, global, variable or constructor.
    Expr(ExprId),
    /// An unknown operator, or a missing global (named with its `@`), whose result type a comment gave.
    Opaque(Name, Arc<Type>),
}

/// An operator call, detached from the arena so that a rewrite can read it while it builds.
#[derive(Clone, Debug)]
pub struct OpCall {
    pub id: ExprId,
    pub op: Op,
    pub args: Args,
    pub attrs: Attrs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub type_params: Vec<Name>,
    pub params: Vec<ExprId>,
    pub result: Option<Type>,
    pub body: ExprId,
    pub attrs: Attrs,
}

impl Function {
    pub fn new(params: Vec<ExprId>, body: ExprId) -> Function {
        Function { type_params: Vec::new(), params, result: None, body, attrs: Attrs::default() }
    }

    /// Fused or offloaded: most passes leave its body alone.
    pub fn is_primitive(&self) -> bool {
        self.attrs.flag("Primitive")
    }
}

impl From<Function> for Expr {
    fn from(function: Function) -> Expr {
        Expr::Function(Arc::new(function))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    pub pattern: Pattern,
    pub body: ExprId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    Wildcard,
    Var(ExprId),
    Constructor(Name, Vec<Pattern>),
    Tuple(Vec<Pattern>),
}

impl Pattern {
    /// Visits the variables that this pattern binds, from left to right.
    pub fn for_each_var(&self, visit: &mut dyn FnMut(ExprId)) {
        match self {
            Pattern::Wildcard => {}
            Pattern::Var(var) => visit(*var),
            Pattern::Constructor(_, parts) | Pattern::Tuple(parts) => {
                parts.iter().for_each(|part| part.for_each_var(visit));
            }
        }
    }

    fn map_vars(&self, replace: &mut dyn FnMut(ExprId) -> ExprId) -> Pattern {
        let mut map_all = |parts: &[Pattern]| parts.iter().map(|part| part.map_vars(replace)).collect();
        match self {
            Pattern::Wildcard => Pattern::Wildcard,
            Pattern::Constructor(name, parts) => Pattern::Constructor(name.clone(), map_all(parts)),
            Pattern::Tuple(parts) => Pattern::Tuple(map_all(parts)),
            Pattern::Var(var) => Pattern::Var(replace(*var)),
        }
    }
}

impl Expr {
    /// The direct children, binders included, in TVM's visiting order: a callee before its arguments, and a
    /// `let`'s value before its variable.
    pub fn children(&self) -> Vec<ExprId> {
        match self {
            Expr::Var(_) | Expr::Global(_) | Expr::Constant(_) | Expr::Constructor(_) => Vec::new(),
            Expr::Call(Call { callee: Callee::Expr(callee), args, .. }) => [&[*callee], &**args].concat(),
            Expr::Call(call) => call.args.to_vec(),
            Expr::Tuple(fields) => fields.to_vec(),
            Expr::Field { tuple: child, .. } | Expr::RefCreate(child) | Expr::RefRead(child) => vec![*child],
            Expr::Let { var, value, body } => vec![*value, *var, *body],
            Expr::If { condition, then, otherwise } => vec![*condition, *then, *otherwise],
            Expr::Function(function) => [&function.params[..], &[function.body]].concat(),
            Expr::RefWrite { cell, value } => vec![*cell, *value],
            Expr::Match { subject, clauses, .. } => {
                let mut children = vec![*subject];
                for clause in clauses.iter() {
                    clause.pattern.for_each_var(&mut |var| children.push(var));
                    children.push(clause.body);
                }
                children
            }
        }
    }

    /// The variables that this expression binds.
    pub fn binders(&self) -> Vec<ExprId> {
        match self {
            Expr::Let { var, .. } => vec![*var],
            Expr::Function(function) => function.params.clone(),
            Expr::Match { clauses, .. } => {
                let mut vars = Vec::new();
                clauses.iter().for_each(|clause| clause.pattern.for_each_var(&mut |var| vars.push(var)));
                vars
            }
            _ => Vec::new(),
        }
    }

    /// This expression with each child replaced, in the order of `children`.
    pub fn map_children(&self, replace: &mut dyn FnMut(ExprId) -> ExprId) -> Expr {
        match self {
            Expr::Var(_) | Expr::Global(_) | Expr::Constant(_) | Expr::Constructor(_) => self.clone(),
            Expr::Call(call) => Expr::Call(Call {
                callee: match &call.callee {
                    Callee::Expr(callee) => Callee::Expr(replace(*callee)),
                    other => other.clone(),
                },
                args: call.args.iter().copied().map(replace).collect(),
                attrs: call.attrs.clone(),
            }),
            Expr::Tuple(fields) => Expr::Tuple(fields.iter().copied().map(replace).collect()),
            &Expr::Field { tuple, index } => Expr::Field { tuple: replace(tuple), index },
            &Expr::Let { var, value, body } => {
                Expr::Let { value: replace(value), var: replace(var), body: replace(body) }
            }
            &Expr::If { condition, then, otherwise } => {
                Expr::If { condition: replace(condition), then: replace(then), otherwise: replace(otherwise) }
            }
            Expr::Function(function) => Expr::from(Function {
                params: function.params.iter().copied().map(&mut *replace).collect(),
                body: replace(function.body),
                ..Function::clone(function)
            }),
            &Expr::RefCreate(value) => Expr::RefCreate(replace(value)),
            &Expr::RefRead(cell) => Expr::RefRead(replace(cell)),
            &Expr::RefWrite { cell, value } => Expr::RefWrite { cell: replace(cell), value: replace(value) },
            Expr::Match { subject, clauses, complete } => Expr::Match {
                subject: replace(*subject),
                clauses: clauses
                    .iter()
                    .map(|clause| Clause {
                        pattern: clause.pattern.map_vars(replace),
                        body: replace(clause.body),
                    })
                    .collect(),
                complete: *complete,
            },
        }
    }

    /// Always printed in place, and free to use twice.
    pub fn is_atom(&self) -> bool {
        matches!(self, Expr::Var(_) | Expr::Global(_) | Expr::Constant(_) | Expr::Constructor(_))
    }
}
