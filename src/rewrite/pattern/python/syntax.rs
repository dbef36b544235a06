//! The part of Python's syntax in which patterns are written.

use crate::diagnostic::{Diagnostic, Span};
use crate::ir::AttrValue;

#[derive(Clone, Debug)]
pub enum Statement<'a> {
    Term(Term<'a>),
    Assign(Vec<Term<'a>>, Term<'a>),
    Return(Term<'a>),
    Def(&'a str, Function<'a>),
    If(Term<'a>, Vec<Statement<'a>>, Vec<Statement<'a>>),
    /// The body of a function that could not be read.
    Unreadable(Diagnostic),
    /// The target, the items and the body.
    For(Term<'a>, Term<'a>, Vec<Statement<'a>>),
}

/// A `def` or a `lambda`.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub params: Vec<(&'a str, Option<Term<'a>>)>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Clone, Debug)]
pub struct Term<'a> {
    pub form: Form<'a>,
    pub at: Span,
}

#[derive(Clone, Debug)]
pub enum Form<'a> {
    Literal(AttrValue),
    Name(&'a str),
    Member(Box<Term<'a>>, &'a str),
    /// Each argument with its keyword, if it has one.
    Call(Box<Term<'a>>, Vec<(Option<&'a str>, Term<'a>)>),
    /// A list or a tuple.
    List(Vec<Term<'a>>),
    Dict(Vec<(Term<'a>, Term<'a>)>),
    /// `*items`
    Spread(Box<Term<'a>>),
    Not(Box<Term<'a>>),
    /// Indexing is the operator `[`.
    Binary(&'a str, Box<[Term<'a>; 2]>),
    /// `then if condition else otherwise`, in that order.
    Choice(Box<[Term<'a>; 3]>),
    /// `[item for target in items]`, in that order.
    Comprehension(Box<[Term<'a>; 3]>),
    Lambda(Function<'a>),
}
