//! What a name in a pattern's text can stand for.

use std::rc::Rc;

use super::syntax::Function;
use crate::diagnostic::{Diagnostic, Result, ensure, error};
use crate::ir::{AttrValue, Attrs, Dim, Op, Type};
use crate::rewrite::pattern::part::{Part, PartId, Parts};
use crate::tensor::{DType, Tensor};

/// Items of one list, at any depth. It also bounds how deep lists nest.
pub const LIST_ITEMS: usize = 500;

#[derive(Clone)]
pub(super) enum Value<'a> {
    /// `None`, a truth value, a number or a string.
    Plain(AttrValue),
    List(Rc<[Value<'a>]>),
    Dict(Attrs),
    Pattern(PartId),
    /// `relay.op.get("add")`
    Op(Op),
    /// `relay.const(0)`
    Scalar(Tensor),
    Type(Type),
    /// `relay.Any()`
    AnySize,
    /// With the scope in which it was defined.
    Function(&'a Function<'a>, usize),
    /// With the pattern before the dot, if it is a method.
    Builtin(&'static Builtin, Option<PartId>),
    /// A prefix such as `tvm.relay`, which means nothing by itself.
    Module(&'a str),
}

/// A function or method of the library.
pub(super) struct Builtin {
    pub name: &'static str,
    /// TVM's names. One that ends in `?` may be left out, and is then `None`.
    pub params: &'static [&'static str],
    pub make: Make,
}

pub(super) enum Make {
    Part(fn(&mut Parts, &[Value]) -> Result<Part>),
    Value(fn(&[Value]) -> Result<Value<'static>>),
    /// `optional` calls its argument, which the library cannot do.
    Optional,
}

impl<'a> Value<'a> {
    pub const NONE: Value<'a> = Value::Plain(AttrValue::None);

    pub fn list(items: Vec<Value<'a>>) -> Result<Value<'a>> {
        let list = Value::List(items.into());
        ensure!(list.size() <= LIST_ITEMS, "a list has more than {LIST_ITEMS} items");
        Ok(list)
    }

    pub fn size(&self) -> usize {
        fn type_size(ty: &Type) -> usize {
            1 + ty.parts().map(type_size).sum::<usize>()
        }
        match self {
            Value::List(items) => 1 + items.iter().map(Value::size).sum::<usize>(),
            Value::Type(ty) => type_size(ty),
            _ => 1,
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Value::Plain(AttrValue::None))
    }

    pub fn is_true(&self) -> bool {
        match self {
            Value::Plain(AttrValue::Str(text)) => !text.is_empty(),
            Value::Plain(value) => value.as_float().is_some_and(|number| number != 0.0),
            Value::List(items) => !items.is_empty(),
            _ => true,
        }
    }

    pub fn equals(&self, other: &Value) -> bool {
        self.data().ok().is_some_and(|data| other.data().ok() == Some(data))
    }

    pub fn is_not(&self, wanted: &str) -> Diagnostic {
        let found = match self {
            Value::Plain(value) => value.to_string(),
            Value::List(_) => "a list".into(),
            Value::Dict(_) => "a dictionary".into(),
            Value::Pattern(_) => "a pattern".into(),
            Value::Op(_) | Value::Scalar(_) => "an expression; wrap it in `is_expr(…)`".into(),
            Value::Type(_) | Value::AnySize => "a type".into(),
            Value::Function(..) => "a function that has not been called".into(),
            Value::Builtin(builtin, _) => {
                format!("the function `{0}`; call it, as in `{0}(…)`", builtin.name)
            }
            Value::Module(name) => format!("`{name}`, which is not known here"),
        };
        error!("expected {wanted}, found {found}")
    }

    pub fn pattern(&self) -> Result<PartId> {
        if let Value::Pattern(part) = *self { Ok(part) } else { Err(self.is_not("a pattern")) }
    }

    /// `None` stands for any number of any patterns.
    pub fn patterns(&self) -> Result<Option<Vec<PartId>>> {
        if self.is_none() {
            Ok(None)
        } else {
            self.items()?.iter().map(|item| item.pattern().map(Some)).collect()
        }
    }

    pub fn items(&self) -> Result<&[Value<'a>]> {
        if let Value::List(items) = self { Ok(items) } else { Err(self.is_not("a list")) }
    }

    pub fn str(&self) -> Result<&str> {
        if let Value::Plain(AttrValue::Str(text)) = self { Ok(text) } else { Err(self.is_not("a string")) }
    }

    pub fn int(&self) -> Result<i64> {
        if let Value::Plain(AttrValue::Int(value)) = *self {
            Ok(value)
        } else {
            Err(self.is_not("an integer"))
        }
    }

    pub fn dtype(&self) -> Result<DType> {
        DType::parse(self.str()?)
    }

    pub fn shape(&self) -> Result<Vec<Dim>> {
        let dim =
            |size: &Value| if let Value::AnySize = size { Ok(Dim::Any) } else { size.int().map(Dim::Known) };
        self.items()?.iter().map(dim).collect()
    }

    pub fn ty(&self) -> Result<Type> {
        if let Value::Type(ty) = self { Ok(ty.clone()) } else { Err(self.is_not("a type")) }
    }

    /// As the value of an attribute.
    pub fn data(&self) -> Result<AttrValue> {
        match self {
            Value::Plain(value) => Ok(value.clone()),
            Value::List(items) => items.iter().map(Value::data).collect::<Result<_>>().map(AttrValue::List),
            _ => Err(self.is_not("a number, a string or a list")),
        }
    }
}
