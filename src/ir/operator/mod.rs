//! What an operator is. The table of all operators is `ops`.
//!
//! `def` and the two kinds of call import each other in a circle: a definition holds functions that take a call,
//! and a call names its operator.

mod attr;
mod def;
mod eval_call;
mod properties;
mod type_call;

pub use attr::{AttrDef, AttrKind};
pub use def::{Op, OpDef};
pub use eval_call::{EvalCall, Evaluated, Hazard};
pub use properties::{Class, Fusion, Role};
pub use type_call::{Relation, TypeCall};
