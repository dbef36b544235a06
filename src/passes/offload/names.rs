//! What composites are called.

use crate::ir::{Arena, ExprId};

/// The name of the composite that `id` calls.
pub fn called_composite(arena: &Arena, id: ExprId) -> Option<&str> {
    arena.as_function(arena.callee(id)?)?.attrs.get("Composite").as_str()
}

/// Like `Arena::describe`, but a call of a composite goes by the composite's name, as an operator's does.
pub fn describe_call(arena: &Arena, id: ExprId) -> String {
    called_composite(arena, id).map_or_else(|| arena.describe(id), String::from)
}

/// The target that a composite is meant for: `dnnl` for `dnnl.conv_relu`.
pub fn target_of(composite: &str) -> Option<&str> {
    composite.split_once('.').map(|(target, _)| target)
}
