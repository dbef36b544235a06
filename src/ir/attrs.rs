//! Keyword attributes of calls and functions.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Name;
use crate::tensor::DType;

/// Floats compare by their bits.
#[derive(Clone, Debug)]
pub enum AttrValue {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Also a dtype, where `""` means "as the input".
    Str(Name),
    List(Arc<[AttrValue]>),
    /// An object that has no meaning here, such as `VirtualDevice(…)`, kept as it was written.
    Raw(Name),
}

impl AttrValue {
    pub fn as_int(&self) -> Option<i64> {
        match *self {
            AttrValue::Int(value) => Some(value),
            AttrValue::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match *self {
            AttrValue::Float(value) => Some(value),
            _ => self.as_int().map(|value| value as f64),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            AttrValue::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[AttrValue]> {
        match self {
            AttrValue::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_ints(&self) -> Option<Vec<i64>> {
        self.as_list()?.iter().map(AttrValue::as_int).collect()
    }
}

impl PartialEq for AttrValue {
    fn eq(&self, other: &AttrValue) -> bool {
        use AttrValue::*;
        match (self, other) {
            (None, None) => true,
            (Bool(a), Bool(b)) => a == b,
            (Int(a), Int(b)) => a == b,
            (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
            (Str(a), Str(b)) | (Raw(a), Raw(b)) => a == b,
            (List(a), List(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for AttrValue {}

impl Hash for AttrValue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            AttrValue::None => {}
            AttrValue::Bool(value) => value.hash(state),
            AttrValue::Int(value) => value.hash(state),
            AttrValue::Float(value) => value.to_bits().hash(state),
            AttrValue::Str(text) | AttrValue::Raw(text) => text.hash(state),
            AttrValue::List(items) => items.hash(state),
        }
    }
}

/// As Relay text writes it.
impl fmt::Display for AttrValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            AttrValue::None => f.write_str("None"),
            AttrValue::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            AttrValue::Int(value) => write!(f, "{value}"),
            AttrValue::Float(value) => {
                write!(f, "{}f", format!("{value:?}").trim_end_matches(".0").to_lowercase())
            }
            AttrValue::Str(text) => write!(f, "{}", serde_json::Value::from(&**text)),
            AttrValue::List(items) => {
                write!(f, "[{}]", items.iter().map(AttrValue::to_string).collect::<Vec<_>>().join(", "))
            }
            AttrValue::Raw(text) => f.write_str(text),
        }
    }
}

macro_rules! attr_value_from {
    ($($source:ty: |$value:ident| $convert:expr;)+) => {$(
        impl From<$source> for AttrValue {
            fn from($value: $source) -> AttrValue {
                $convert
            }
        }
    )+};
}

attr_value_from! {
    bool: |value| AttrValue::Bool(value);
    i32: |value| AttrValue::Int(value.into());
    i64: |value| AttrValue::Int(value);
    usize: |value| AttrValue::Int(value as i64);
    f64: |value| AttrValue::Float(value);
    &str: |text| AttrValue::Str(text.into());
    String: |text| AttrValue::Str(text.into());
    DType: |dtype| dtype.name().into();
    &AttrValue: |value| value.clone();
}

impl<T: Into<AttrValue> + Clone> From<&[T]> for AttrValue {
    fn from(items: &[T]) -> AttrValue {
        AttrValue::List(items.iter().cloned().map(T::into).collect())
    }
}

impl<T: Into<AttrValue> + Clone> From<Vec<T>> for AttrValue {
    fn from(items: Vec<T>) -> AttrValue {
        items.as_slice().into()
    }
}

impl<T: Into<AttrValue> + Clone, const N: usize> From<[T; N]> for AttrValue {
    fn from(items: [T; N]) -> AttrValue {
        items.as_slice().into()
    }
}

impl<T: Into<AttrValue>> From<Option<T>> for AttrValue {
    fn from(value: Option<T>) -> AttrValue {
        value.map_or(AttrValue::None, T::into)
    }
}

type Entry = (Cow<'static, str>, AttrValue);

/// Ordered `name=value` pairs; cheap to clone.
///
/// An operator call holds every attribute of its definition, checked and with defaults filled in, so the
/// typed getters cannot fail: on `None` they give zero, false or nothing. In a test, it fails to get an attribute
/// that the operator does not declare; code that serves several operators asks `find` or `optional`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(Arc<[Entry]>, Owner);

/// The operator that declares a set of attributes. Only tests keep it, and it plays no part in equality.
#[derive(Clone, Copy, Debug, Default, Eq)]
struct Owner(#[cfg(test)] Option<&'static str>);

impl PartialEq for Owner {
    fn eq(&self, _: &Owner) -> bool {
        true
    }
}

impl Hash for Owner {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Attrs {
    pub(super) fn declared_by(self, _op: &'static str) -> Attrs {
        Attrs(
            self.0,
            Owner(
                #[cfg(test)]
                Some(_op),
            ),
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &AttrValue)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, name: &str) -> Option<&AttrValue> {
        self.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    #[track_caller]
    pub fn get(&self, name: &str) -> &AttrValue {
        #[cfg(test)]
        if let (Some(op), None) = (self.1.0, self.find(name)) {
            panic!("{op} does not declare the attribute `{name}`");
        }
        self.optional(name)
    }

    /// `None` too if the operator has no such attribute.
    pub fn optional(&self, name: &str) -> &AttrValue {
        self.find(name).unwrap_or(&AttrValue::None)
    }

    #[track_caller]
    pub fn int(&self, name: &str) -> i64 {
        self.get(name).as_int().unwrap_or_default()
    }

    #[track_caller]
    pub fn flag(&self, name: &str) -> bool {
        self.int(name) != 0
    }

    #[track_caller]
    pub fn float(&self, name: &str) -> f64 {
        self.get(name).as_float().unwrap_or_default()
    }

    #[track_caller]
    pub fn str(&self, name: &str) -> &str {
        self.get(name).as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn ints(&self, name: &str) -> Vec<i64> {
        self.get(name).as_ints().unwrap_or_default()
    }

    /// `None` for `""`, which means "as the input".
    #[track_caller]
    pub fn dtype(&self, name: &str) -> Option<DType> {
        DType::from_name(self.str(name))
    }

    /// A copy with `name` set; a new name goes last.
    pub fn with(&self, name: &'static str, value: impl Into<AttrValue>) -> Attrs {
        self.with_value(name, value.into())
    }

    fn with_value(&self, name: &'static str, value: AttrValue) -> Attrs {
        let mut entries = self.0.to_vec();
        match entries.iter_mut().find(|(key, _)| key == name) {
            Some(entry) => entry.1 = value,
            None => entries.push((name.into(), value)),
        }
        Attrs(entries.into(), self.1)
    }

    pub fn without(&self, name: &str) -> Attrs {
        self.0.iter().filter(|(key, _)| key != name).cloned().collect()
    }
}

impl FromIterator<Entry> for Attrs {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Attrs {
        Attrs(entries.into_iter().collect(), Owner::default())
    }
}

/// `attrs![axis = 1, out_dtype = DType::Int8]`
macro_rules! attrs {
    ($($name:ident = $value:expr),* $(,)?) => {
        $crate::ir::Attrs::default()$(.with(stringify!($name), $value))*
    };
}

pub(crate) use attrs;
