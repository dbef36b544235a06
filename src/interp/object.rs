//! Values while a program runs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::diagnostic::{Result, bail, ensure};
use crate::ir::Name;
use crate::limits::{OBJECTS, TYPE_PARTS};
use crate::tensor::{Tensor, Value};

thread_local! {
    static LIVE_COMPOUNDS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Default)]
pub enum Object {
    /// A slot that is not written yet, or no longer needed.
    #[default]
    Empty,
    Tensor(Tensor),
    Compound(Rc<Compound>),
}

pub enum Tag {
    Tuple,
    Ref,
    Data(Name),
    Constructor(Name),
    /// The index of a routine; the parts are what it captured.
    Closure(usize),
}

pub struct Compound {
    pub tag: Tag,
    /// Only a reference's part ever changes.
    pub parts: RefCell<Vec<Object>>,
}

impl Object {
    pub fn compound(tag: Tag, parts: Vec<Object>) -> Result<Object> {
        ensure!(
            LIVE_COMPOUNDS.get() < OBJECTS,
            "the program passes the limit of {OBJECTS} tuples, closures and data values alive at one time"
        );
        LIVE_COMPOUNDS.set(LIVE_COMPOUNDS.get() + 1);
        Ok(Object::Compound(Rc::new(Compound { tag, parts: parts.into() })))
    }

    pub fn from_value(value: &Value) -> Result<Object> {
        match value {
            Value::Tensor(tensor) => Ok(Object::Tensor(tensor.clone())),
            Value::Tuple(fields) => {
                Object::compound(Tag::Tuple, fields.iter().map(Object::from_value).collect::<Result<_>>()?)
            }
        }
    }

    pub fn as_compound(&self) -> Result<&Compound> {
        match self {
            Object::Compound(compound) => Ok(compound),
            _ => bail!("expected a tuple, reference, function or data value, found a tensor"),
        }
    }

    /// A tuple keeps its shape. A data value or reference becomes the flat tuple of the tensors in it.
    pub fn to_value(&self) -> Result<Value> {
        match self {
            Object::Tensor(tensor) => Ok(tensor.clone().into()),
            Object::Compound(tuple) if matches!(tuple.tag, Tag::Tuple) => {
                Ok(Value::Tuple(tuple.parts.borrow().iter().map(Object::to_value).collect::<Result<_>>()?))
            }
            _ => self.tensors().map(|tensors| Value::Tuple(tensors.into())),
        }
    }

    fn tensors(&self) -> Result<Vec<Value>> {
        let (mut tensors, mut pending) = (Vec::new(), vec![self.clone()]);
        // Counting also ends the walk on a cycle through a reference.
        for _ in 0..4 * TYPE_PARTS {
            match pending.pop() {
                None => return Ok(tensors),
                Some(Object::Tensor(tensor)) => tensors.push(tensor.into()),
                Some(other) => {
                    let compound = other.as_compound()?;
                    ensure!(
                        !matches!(compound.tag, Tag::Closure(_) | Tag::Constructor(_)),
                        "the result is or holds a function, which cannot be shown; call it instead"
                    );
                    pending.extend(compound.parts.borrow().iter().rev().cloned());
                }
            }
        }
        bail!("the result passes the limit of {} parts", 4 * TYPE_PARTS)
    }
}

/// Frees a long list with a loop; the default would recurse once per cell.
impl Drop for Compound {
    fn drop(&mut self) {
        LIVE_COMPOUNDS.set(LIVE_COMPOUNDS.get() - 1);
        let mut pending = self.parts.take();
        while let Some(part) = pending.pop() {
            if let Object::Compound(compound) = part
                && let Some(unshared) = Rc::into_inner(compound)
            {
                pending.append(&mut unshared.parts.take());
            }
        }
    }
}
