//! What an operator says about each of its attributes.

use crate::diagnostic::{Result, bail, error};
use crate::ir::AttrValue;
use crate::tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrKind {
    Bool,
    Int,
    Float,
    Str,
    /// One of these strings.
    Choice(&'static [&'static str]),
    /// A dtype's name, or `""` for "as the input".
    DType,
    Ints,
    Floats,
    /// Anything; the operator's type relation checks it.
    Any,
}

#[derive(Clone, Copy, Debug)]
enum Literal {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'static str),
    Ints(&'static [i64]),
    Floats(&'static [f64]),
}

#[derive(Clone, Copy, Debug)]
pub struct AttrDef {
    pub name: &'static str,
    pub kind: AttrKind,
    /// TVM holds it as an object (`Integer`, `Bool`, `String`, an array), so `#[metadata]` has the number of a node
    /// in place of the value. The JSON does not say so: `"axis": "4"` may be either.
    pub is_boxed: bool,
    /// Not TVM's, and so never in the text.
    pub is_internal: bool,
    default: Option<Literal>,
    always_printed: bool,
}

impl AttrDef {
    const fn new(name: &'static str, kind: AttrKind, default: Option<Literal>) -> AttrDef {
        // Only an object can be a list or `None`.
        let is_boxed = matches!(kind, AttrKind::Ints | AttrKind::Floats | AttrKind::Any)
            || matches!(default, Some(Literal::None));
        AttrDef { name, kind, is_boxed, is_internal: false, default, always_printed: default.is_none() }
    }

    const fn with_default(name: &'static str, kind: AttrKind, default: Literal) -> AttrDef {
        AttrDef::new(name, kind, Some(default))
    }

    pub const fn required(name: &'static str, kind: AttrKind) -> AttrDef {
        AttrDef::new(name, kind, None)
    }

    /// May be `None`, which is its default.
    pub const fn optional(name: &'static str, kind: AttrKind) -> AttrDef {
        AttrDef::with_default(name, kind, Literal::None)
    }

    pub const fn flag(name: &'static str, default: bool) -> AttrDef {
        AttrDef::with_default(name, AttrKind::Bool, Literal::Bool(default))
    }

    pub const fn int(name: &'static str, default: i64) -> AttrDef {
        AttrDef::with_default(name, AttrKind::Int, Literal::Int(default))
    }

    pub const fn float(name: &'static str, default: f64) -> AttrDef {
        AttrDef::with_default(name, AttrKind::Float, Literal::Float(default))
    }

    pub const fn str(name: &'static str, default: &'static str) -> AttrDef {
        AttrDef::with_default(name, AttrKind::Str, Literal::Str(default))
    }

    /// The first choice is the default.
    pub const fn choice(name: &'static str, choices: &'static [&'static str]) -> AttrDef {
        AttrDef::with_default(name, AttrKind::Choice(choices), Literal::Str(choices[0]))
    }

    pub const fn dtype(name: &'static str, default: &'static str) -> AttrDef {
        AttrDef::with_default(name, AttrKind::DType, Literal::Str(default))
    }

    pub const fn ints(name: &'static str, default: &'static [i64]) -> AttrDef {
        AttrDef::with_default(name, AttrKind::Ints, Literal::Ints(default))
    }

    pub const fn floats(name: &'static str, default: &'static [f64]) -> AttrDef {
        AttrDef::with_default(name, AttrKind::Floats, Literal::Floats(default))
    }

    pub const fn boxed(self) -> AttrDef {
        AttrDef { is_boxed: true, ..self }
    }

    /// `attrs` for an operator whose strings TVM holds as objects, or as plain fields.
    pub const fn with_strings_boxed<const N: usize>(mut attrs: [AttrDef; N], is_boxed: bool) -> [AttrDef; N] {
        let mut index = 0;
        while index < N {
            if matches!(attrs[index].kind, AttrKind::Str) {
                attrs[index].is_boxed = is_boxed;
            }
            index += 1;
        }
        attrs
    }

    pub const fn internal(self) -> AttrDef {
        AttrDef { is_internal: true, ..self }
    }

    /// For an attribute that has no default in TVM, which therefore prints it always, but that a paste may omit.
    pub const fn always_printed(self) -> AttrDef {
        AttrDef { always_printed: true, ..self }
    }

    pub fn default_value(&self) -> Option<AttrValue> {
        Some(match self.default? {
            Literal::None => AttrValue::None,
            Literal::Bool(value) => value.into(),
            Literal::Int(value) => value.into(),
            Literal::Float(value) => value.into(),
            Literal::Str(text) => text.into(),
            Literal::Ints(values) => values.into(),
            Literal::Floats(values) => values.into(),
        })
    }

    /// Whether TVM prints this attribute when it has `value`.
    pub fn is_printed(&self, value: &AttrValue) -> bool {
        !self.is_internal && (self.always_printed || self.default_value().as_ref() != Some(value))
    }

    /// The value in the one form that its kind has: `1` becomes `True` for a flag, and `1f` for a float.
    pub fn check(&self, value: &AttrValue) -> Result<AttrValue> {
        if let (AttrValue::None, Some(default)) = (value, self.default_value()) {
            return Ok(default);
        }
        let list = |convert: fn(&AttrValue) -> Option<AttrValue>| {
            let items = value.as_list().unwrap_or(std::slice::from_ref(value));
            items.iter().map(convert).collect::<Option<_>>().map(AttrValue::List)
        };
        let converted = match (self.kind, value.as_str()) {
            (AttrKind::Any, _) | (AttrKind::Str, Some(_)) => Some(value.clone()),
            (AttrKind::Choice(choices), Some(text)) => choices.contains(&text).then(|| value.clone()),
            (AttrKind::DType, Some("" | "void")) if self.default.is_none() => {
                bail!("`{}` needs a dtype", self.name)
            }
            (AttrKind::DType, Some("" | "void")) => Some("".into()),
            (AttrKind::DType, Some(name)) => Some(DType::parse(name)?.into()),
            (AttrKind::Bool, _) => value.as_int().map(|value| (value != 0).into()),
            (AttrKind::Int, _) => value.as_int().map(AttrValue::Int),
            (AttrKind::Float, _) => value.as_float().map(AttrValue::Float),
            (AttrKind::Ints, _) => list(|item| item.as_int().map(AttrValue::Int)),
            (AttrKind::Floats, _) => list(|item| item.as_float().map(AttrValue::Float)),
            _ => None,
        };
        converted.ok_or_else(|| error!("`{}` must be {}, not {value}", self.name, self.kind.describe()))
    }
}

impl AttrKind {
    pub fn describe(self) -> String {
        match self {
            AttrKind::Bool => "True or False",
            AttrKind::Int => "an integer",
            AttrKind::Float => "a number",
            AttrKind::Str => "a string",
            AttrKind::Choice(choices) => return format!("one of {}", AttrValue::from(choices)),
            AttrKind::DType => "a dtype",
            AttrKind::Ints => "a list of integers",
            AttrKind::Floats => "a list of numbers",
            AttrKind::Any => "any value",
        }
        .into()
    }
}
