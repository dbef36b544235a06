//! Attributes that the text does not spell out, recovered from the call's type comment.
//!
//! TVM prints some as `meta[relay.attrs.…][n]` or `meta[runtime.BoxInt][n]`, and pastes seldom have the table.

use super::Parser;
use super::call::Arguments;
use crate::ir::{AttrValue, Attrs, ExprId, TensorType, Type, attrs};
use crate::ops::{OpDef, normalize_axis};
use crate::tensor::DType;
use crate::text::INDEX_DTYPE;

/// Whether a value is, or holds, a reference to a table that is not there.
fn is_unread(value: &AttrValue) -> bool {
    match value {
        AttrValue::Raw(text) => text.starts_with("meta["),
        AttrValue::List(items) => items.iter().any(is_unread),
        _ => false,
    }
}

impl Parser<'_> {
    /// The type that the text gives a node, in an annotation or a comment.
    pub(super) fn written_type(&mut self, id: ExprId) -> Option<Type> {
        match (self.arena.as_var(id), self.arena.as_constant(id)) {
            (Some(var), _) => var.annotation.clone(),
            (_, Some(tensor)) => Some(TensorType::of(tensor).into()),
            _ => self.commented_type(self.token(*self.last_tokens.get(&id)?)),
        }
    }

    /// All attributes of a call that has only `meta[relay.attrs.…][n]`, if the result's type settles them.
    #[inline(never)]
    pub(super) fn recover_attrs(&mut self, op: &OpDef, first: usize) -> Option<Attrs> {
        let guessed = match op.name {
            "annotation.compiler_begin" | "annotation.compiler_end" => Some(("compiler", "unknown")),
            "annotation.cast_hint" => Some(("dtype", "int8")),
            _ => None,
        };
        if let Some((name, value)) = guessed {
            self.warn(
                &format!("{}: #[metadata] is missing, so {name}=\"{value}\" is assumed", op.name),
                first,
            );
            return Some(Attrs::default().with(name, value));
        }
        if op.attrs.is_empty() || matches!(op.name, "on_device" | "device_copy") {
            self.note(
                &format!("left out the `meta[…]` attributes of {}, which change no result", op.name),
                first,
            );
            return Some(Attrs::default());
        }
        let ty = self.commented_type(self.previous())?;
        let result = ty.as_tensor()?;
        let attrs = match op.name {
            "cast" | "reinterpret" | "shape_of" | "ndarray_size" => attrs![dtype = result.dtype],
            "zeros" | "ones" | "full" => attrs![shape = result.known_shape()?, dtype = result.dtype],
            "dyn.zeros" | "dyn.ones" | "dyn.full" => attrs![dtype = result.dtype],
            "broadcast_to" | "collapse_sum_to" => attrs![shape = result.known_shape()?],
            "reshape" | "contrib_reverse_reshape" => attrs![newshape = result.known_shape()?],
            "nn.dense" => attrs![out_dtype = result.dtype],
            "nn.batch_matmul" => attrs![out_dtype = result.dtype, transpose_b = true],
            _ => return None,
        };
        self.note_recovery(op, first);
        Some(attrs)
    }

    /// Fills in the keywords whose values are in the missing table. False if the result's type does not settle one.
    pub(super) fn recover_keywords(&mut self, op: &OpDef, found: &mut Arguments, first: usize) -> bool {
        let axis = found.get("axis").and_then(AttrValue::as_int).unwrap_or(0);
        let is_needed = |name: &str| !name.ends_with("virtual_device");
        for keyword in
            found.keywords.iter_mut().filter(|keyword| is_unread(&keyword.value) && is_needed(keyword.name))
        {
            let ty = self.commented_type(self.previous());
            let value = match keyword.name {
                "channels" | "units" => Some(AttrValue::None),
                "shape" | "newshape" => ty.and_then(|ty| ty.as_tensor()?.known_shape()).map(AttrValue::from),
                "indices_or_sections" => ty.and_then(|ty| split_points(&ty, axis, &keyword.value)),
                _ => None,
            };
            let Some(value) = value else { return false };
            keyword.value = value;
            self.note_recovery(op, first);
        }
        true
    }

    fn note_recovery(&mut self, op: &OpDef, first: usize) {
        self.note(
            &format!("took the attributes of {} from its type, since #[metadata] is missing", op.name),
            first,
        );
    }

    /// TVM's `argmax` gives indices as wide as its operand's first size, a width that the IR does not keep.
    pub(super) fn with_index_dtype(&mut self, op: &OpDef, attrs: Attrs) -> Attrs {
        if !op.attrs.iter().any(|attr| attr.name == INDEX_DTYPE) {
            return attrs;
        }
        match self.commented_type(self.previous()).as_ref().and_then(Type::as_tensor) {
            Some(result) if result.dtype == DType::Int64 => attrs.with(INDEX_DTYPE, result.dtype),
            _ => attrs,
        }
    }
}

/// The number of sections, or the indices if `written` is a list.
fn split_points(result: &Type, axis: i64, written: &AttrValue) -> Option<AttrValue> {
    let Type::Tuple(parts) = result else { return None };
    if written.as_list().is_none() {
        return Some(parts.len().into());
    }
    let mut end = 0i64;
    let index_after = |part: &Type| {
        let part = part.as_tensor()?;
        end = end.checked_add(part.shape[normalize_axis(axis, part.rank()).ok()?].known()?)?;
        Some(end)
    };
    parts.split_last()?.1.iter().map(index_after).collect::<Option<Vec<_>>>().map(AttrValue::from)
}
