//! Rewrites calls as older versions of TVM printed them into those of 0.19.

use super::Parser;
use super::attrs::Keyword;
use super::call::Arguments;
use crate::diagnostic::Result;
use crate::ir::{AttrValue, Constant, Dim, Expr, ExprId};
use crate::ops::{self, OpDef};
use crate::tensor::{DType, Tensor};

const RENAMED_OPS: [(&str, &str); 9] = [
    ("_contrib_reverse_reshape", "contrib_reverse_reshape"),
    ("annotation.on_device", "on_device"),
    ("contrib.adaptive_avg_pool2d", "nn.adaptive_avg_pool2d"),
    ("contrib.adaptive_max_pool2d", "nn.adaptive_max_pool2d"),
    ("contrib.ndarray_size", "ndarray_size"),
    ("dyn.image.resize", "dyn.image.resize2d"),
    ("image.resize", "image.resize2d"),
    ("scatter", "scatter_elements"),
    ("scatter_add", "scatter_elements"),
];

/// An old name stands for each new one that the operator has.
const RENAMED_ATTRS: [(&str, &[&str]); 7] = [
    ("bicubic_alpha", &["cubic_alpha"]),
    ("bicubic_exclude", &["cubic_exclude"]),
    ("dst_se_scope", &["dst_virtual_device"]),
    ("scale", &["scale_h", "scale_w"]),
    ("se_scope", &["virtual_device"]),
    ("src_se_scope", &["src_virtual_device"]),
    ("weight_layout", &["kernel_layout"]),
];

/// These never change a result.
const DROPPED_ATTRS: [&str; 7] = [
    "auto_scheduler_rewritten_layout",
    "device_type",
    "dst_dev_type",
    "input_tensor_scale",
    "is_fixed",
    "meta_schedule_original_shape",
    "src_dev_type",
];

const QNN_PRODUCT: &[&str] = &["input_zero_point", "kernel_zero_point", "input_scale", "kernel_scale"];

/// The last arguments of these operators used to be attributes.
const NOW_ARGUMENTS: [(&str, &[&str]); 7] = [
    ("arange", &["start", "stop", "step"]),
    ("nn.pad", &["pad_value"]),
    ("qnn.conv2d", QNN_PRODUCT),
    ("qnn.dense", QNN_PRODUCT),
    ("qnn.dequantize", &["input_scale", "input_zero_point"]),
    ("qnn.quantize", &["output_scale", "output_zero_point"]),
    ("qnn.requantize", &["input_scale", "input_zero_point", "output_scale", "output_zero_point"]),
];

/// For some months of 0.7, these operators had an attribute both as a keyword and as arguments.
const ONCE_ARGUMENTS: [(&str, &str); 7] = [
    ("broadcast_to", "shape"),
    ("full", "shape"),
    ("ones", "shape"),
    ("reshape", "newshape"),
    ("strided_slice", "begin"),
    ("topk", "k"),
    ("zeros", "shape"),
];

impl<'a> Parser<'a> {
    /// The operator that `name` stands for, with `found` brought up to date.
    pub(super) fn modernize(
        &mut self,
        name: &str,
        found: &mut Arguments<'a>,
        first: usize,
    ) -> Result<Option<&'static OpDef>> {
        let is_reversed = name == "reshape" && found.get("reverse").and_then(AttrValue::as_int) == Some(1);
        let renamed = RENAMED_OPS.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new);
        let Some(op) = ops::find(if is_reversed { "contrib_reverse_reshape" } else { renamed }) else {
            return Ok(None);
        };
        let mut changed = op.name != name;
        if name == "scatter_add" {
            found.set("reduction", "add".into(), self.span_from(first));
        }
        if found.args.len() != op.args.len() {
            changed |= self.modernize_arguments(op, found, first)?;
        }
        for keyword in std::mem::take(&mut found.keywords) {
            changed |= modernize_keyword(op, keyword, &mut found.keywords);
        }
        if op.name == "nn.batch_matmul"
            && found.get("transpose_b").is_none()
            && self.is_old_batch_matmul(found)
        {
            found.set("transpose_b", true.into(), self.span_from(first));
            changed = true;
        }
        if changed {
            self.note(&format!("read `{name}` as an older version of TVM wrote it"), first);
        }
        Ok(Some(op))
    }

    #[inline(never)]
    fn modernize_arguments(&mut self, op: &OpDef, found: &mut Arguments, first: usize) -> Result<bool> {
        let is_repeated =
            ONCE_ARGUMENTS.iter().any(|&(name, attr)| name == op.name && found.get(attr).is_some());
        let extra = found.args.get(op.args.len()..).filter(|_| is_repeated);
        if extra.is_some_and(|extra| extra.iter().all(|&arg| self.is_constant(arg))) {
            found.args.truncate(op.args.len());
            return Ok(true);
        }
        let Some((_, names)) = NOW_ARGUMENTS.iter().find(|(name, _)| *name == op.name) else {
            return Ok(false);
        };
        let is_old = op.name == "nn.pad" || names.iter().any(|name| found.get(name).is_some());
        if !is_old || found.args.len() + names.len() != op.args.len() {
            return Ok(false);
        }
        for &name in *names {
            let default = if matches!(name, "step" | "input_scale" | "kernel_scale") { 1.0 } else { 0.0 };
            let value = found.get(name).and_then(AttrValue::as_float).unwrap_or(default);
            let dtype = if name.ends_with("zero_point") { DType::Int32 } else { DType::Float32 };
            let constant = Constant { value: Tensor::from_floats(dtype, &[], &[value])?, stand_in: false };
            found.args.push(self.add(Expr::Constant(constant), first)?);
            found.keywords.retain(|keyword| keyword.name != name);
        }
        Ok(true)
    }

    fn is_constant(&self, id: ExprId) -> bool {
        self.arena.as_constant(id).is_some()
            || self.arena.as_var(id).is_some_and(|var| var.name.starts_with("meta["))
    }

    /// Until 0.8 the second operand was always transposed, and nothing said so.
    fn is_old_batch_matmul(&mut self, found: &Arguments) -> bool {
        let result = self.commented_type(self.previous());
        let right = found.args.get(1).and_then(|&right| self.written_type(right));
        let shapes =
            [&result, &right].map(|ty| ty.as_ref().and_then(|ty| ty.as_tensor()).map(|ty| &*ty.shape));
        match shapes {
            [Some(&[_, _, columns]), Some(&[_, rows, last])] if rows != last && columns != Dim::Any => {
                columns == rows
            }
            _ => self.is_old_version,
        }
    }
}

/// Pushes what `keyword` is today, and says whether that differs.
fn modernize_keyword<'a>(op: &OpDef, keyword: Keyword<'a>, modern: &mut Vec<Keyword<'a>>) -> bool {
    let has = |name: &str| op.attrs.iter().any(|attr| attr.name == name);
    let mut push = |name, value| modern.push(Keyword { name, value, span: keyword.span });
    let renamed = RENAMED_ATTRS.iter().find(|(old, new)| *old == keyword.name && has(new[0]));
    let method = if keyword.name == "method" { modern_method(op, &keyword.value) } else { None };
    match (keyword.name, renamed) {
        ("method", _) if method.is_some() => push("method", method.into()),
        (name, _) if has(name) => {
            push(name, keyword.value);
            return false;
        }
        (_, Some((_, names))) => names.iter().for_each(|name| push(name, keyword.value.clone())),
        ("align_corners", _) if has("coordinate_transformation_mode") => {
            let mode = if keyword.value.as_int() == Some(0) { "asymmetric" } else { "align_corners" };
            push("coordinate_transformation_mode", mode.into());
        }
        ("reverse", _) if op.is_any(&["reshape", "contrib_reverse_reshape", "dyn.reshape"]) => {}
        (name, _) if DROPPED_ATTRS.contains(&name) => {}
        (name, _) => {
            push(name, keyword.value);
            return false;
        }
    }
    true
}

/// Methods were once in capitals, and resizing had `bilinear` for `linear`.
#[inline(never)]
fn modern_method(op: &OpDef, value: &AttrValue) -> Option<String> {
    let old = value.as_str()?;
    let lower = old.to_lowercase();
    let new = match op.attr("cubic_alpha").is_ok() {
        true => lower.trim_start_matches("bi").trim_start_matches("tri"),
        false => &lower,
    };
    (new != old).then(|| new.into())
}
