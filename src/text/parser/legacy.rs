//! Rewrites calls as older versions of TVM printed them into those of 0.19.

use super::Parser;
use super::attrs::Keyword;
use super::call::Arguments;
use super::history::{self, Added, DROPPED_ATTRS, ONCE_ARGUMENTS, RENAMED_ATTRS};
use crate::diagnostic::Result;
use crate::ir::{AttrValue, Constant, Dim, Expr, ExprId, Op};
use crate::ops::{self, Class};
use crate::tensor::{DType, Tensor};
use crate::text::lexer::Kind;
use crate::text::reserved::CONSTANT;

impl<'a> Parser<'a> {
    /// Whether TVM printed the text, and nothing shows that it was 0.9 or later, which gives wide numbers a suffix.
    pub(super) fn may_be_old_dump(&self) -> bool {
        let has = |kind, test: fn(&str) -> bool| {
            (0..self.tokens.len()).any(|at| self.tokens[at].kind == kind && test(self.text_at(at)))
        };
        let lacks_table = || self.table.is_none() && has(Kind::Word, |word| word == CONSTANT);
        self.old_header.is_some() || lacks_table() && !has(Kind::Number, |number| number.ends_with("i64"))
    }

    /// Brings the arguments of a call of `name`, which stands for `op`, up to date. Gives today's operator.
    pub(super) fn modernize(
        &mut self,
        name: &str,
        mut op: Op,
        found: &mut Arguments<'a>,
        first: usize,
    ) -> Result<Op> {
        if name == "reshape" && found.get("reverse").and_then(AttrValue::as_int) == Some(1) {
            op = ops::get("contrib_reverse_reshape")?;
        }
        let mut changed = op.name != name;
        if found.args.len() != op.args.len() {
            changed |= self.drop_repeated_arguments(op, found) || self.add_arguments(name, found, first)?;
        }
        for keyword in std::mem::take(&mut found.keywords) {
            changed |= modernize_keyword(op, keyword, &mut found.keywords);
        }
        if let Some((attr, value)) = self.changed_default(name, op, found, first) {
            found.keywords.retain(|keyword| keyword.name != attr);
            found.set(attr, value, self.span_from(first));
            changed = true;
        }
        let is_moot = op.class == Class::Resize && found.get("method") != Some(&"nearest_neighbor".into());
        if let Some((attr, value)) = history::implied_attribute(name).filter(|_| !is_moot)
            && found.get(attr).is_none()
        {
            found.set(attr, value, self.span_from(first));
        }
        if changed {
            self.note(&format!("read `{name}` as an older version of TVM wrote it"), first);
        }
        Ok(op)
    }

    #[inline(never)]
    fn drop_repeated_arguments(&self, op: Op, found: &mut Arguments) -> bool {
        let is_constant = |&id: &ExprId| {
            self.arena.as_constant(id).is_some()
                || self.arena.as_var(id).is_some_and(|var| var.name.starts_with("meta["))
        };
        let is_repeated = ONCE_ARGUMENTS.iter().any(|&(name, attr)| op == name && found.get(attr).is_some())
            && found.args.get(op.args.len()..).is_some_and(|extra| extra.iter().all(is_constant));
        if is_repeated {
            found.args.truncate(op.args.len());
        }
        is_repeated
    }

    /// False if the call is not of the old form either.
    #[inline(never)]
    fn add_arguments(&mut self, name: &str, found: &mut Arguments, first: usize) -> Result<bool> {
        let mut args = Vec::new();
        for &added in history::added_arguments(name, found.args.len()) {
            let arg = match added {
                Added::Same(index) => Some(found.args[index]),
                Added::Zeros(count) => Some(self.constant(Tensor::zeros(DType::Float32, &[count])?, first)?),
                Added::Float(attr, default) | Added::Int(attr, default) => {
                    let dtype = if matches!(added, Added::Int(..)) { DType::Int32 } else { DType::Float32 };
                    self.attribute_as_argument(found.get(attr).unwrap_or(&default.into()), dtype, first)?
                }
            };
            let Some(arg) = arg else { return Ok(false) };
            args.push(arg);
        }
        let former = history::former_attributes(name, found.args.len());
        found.keywords.retain(|keyword| !former.contains(&keyword.name));
        found.args.extend(&args);
        Ok(!args.is_empty())
    }

    fn attribute_as_argument(
        &mut self,
        value: &AttrValue,
        dtype: DType,
        first: usize,
    ) -> Result<Option<ExprId>> {
        let mut scalars = Vec::new();
        for item in value.as_list().unwrap_or(std::slice::from_ref(value)) {
            let Some(number) = item.as_float() else { return Ok(None) };
            scalars.push(self.constant(Tensor::from_floats(dtype, &[], &[number])?, first)?);
        }
        match value.as_list() {
            Some(_) => self.add(Expr::Tuple(scalars.into()), first).map(Some),
            None => Ok(scalars.pop()),
        }
    }

    fn constant(&mut self, value: Tensor, first: usize) -> Result<ExprId> {
        self.add(Expr::Constant(Constant { value, stand_in: false }), first)
    }

    /// An attribute whose default or meaning has changed, with today's value for it, if the call shows its age.
    fn changed_default(
        &mut self,
        name: &str,
        op: Op,
        found: &Arguments,
        first: usize,
    ) -> Option<(&'static str, AttrValue)> {
        const MODE: &str = "coordinate_transformation_mode";
        let is_old = self.old_header.is_some();
        match name {
            // Until 0.8 the second operand was always transposed, and nothing said so.
            "nn.batch_matmul" if found.get("transpose_b").is_none() => {
                self.transposes_second(found).unwrap_or(is_old).then(|| ("transpose_b", true.into()))
            }
            "topk" if is_old && found.get("k").is_none() => Some(("k", 1.into())),
            "image.resize" if is_old && found.get(MODE).is_none() => {
                let is_oldest = self.old_header.is_some_and(|header| header < "v0.0.3");
                let (version, mode) =
                    if is_oldest { ("0.5", "asymmetric") } else { ("0.6", "align_corners") };
                self.warn(
                    &format!("{name}: {MODE}=\"{mode}\" is assumed, the default of TVM {version}"),
                    first,
                );
                Some((MODE, mode.into()))
            }
            _ if op.class == Class::TransposedConvolution => {
                let layout = found.get("kernel_layout")?.as_str()?;
                let swap = |axis| match axis {
                    'I' => 'O',
                    'O' => 'I',
                    _ => axis,
                };
                let is_swapped = self.swaps_channels(found, layout).unwrap_or_else(|| {
                    if is_old {
                        let doubt = "as it is today, though older versions of TVM had `I` and `O` the other way round";
                        self.warn(&format!("{name}: kernel_layout=\"{layout}\" is read {doubt}"), first);
                    }
                    false
                });
                is_swapped.then(|| ("kernel_layout", layout.chars().map(swap).collect::<String>().into()))
            }
            _ => None,
        }
    }

    /// Whether a `batch_matmul` transposes its second operand, if the written types tell.
    pub(super) fn transposes_second(&mut self, found: &Arguments) -> Option<bool> {
        let (result, right) = (self.peek_comment()?, self.written_type(*found.args.get(1)?)?);
        match (&*result.as_tensor()?.shape, &*right.shape) {
            (&[_, _, columns], &[_, rows, last]) if rows != last && columns != Dim::Any => {
                Some(columns == rows)
            }
            _ => None,
        }
    }

    /// Until 0.8 (0.12 in one and three dimensions), the `O` of a transposed convolution's kernel stood for the
    /// input channels. Whether it does here, if the written types tell.
    fn swaps_channels(&mut self, found: &Arguments, kernel_layout: &str) -> Option<bool> {
        let weight = self.written_type(*found.args.get(1)?)?;
        let layouts = ["out_layout", "data_layout"].map(|attr| found.get(attr).and_then(AttrValue::as_str));
        let layout = layouts.into_iter().flatten().find(|layout| !layout.is_empty()).unwrap_or("NC");
        // Without a comment or an old header, nothing shows that some TVM accepted the call.
        let channels = match self.peek_comment() {
            Some(result) => result.as_tensor()?.shape.get(layout.find('C')?)?.known()?,
            None => found.get("channels").filter(|_| self.old_header.is_some())?.as_int()?,
        };
        let groups = found.get("groups").and_then(AttrValue::as_int).unwrap_or(1);
        let gives_channels =
            |axis| Some(*weight.shape.get(kernel_layout.find(axis)?)? * groups == Dim::Known(channels));
        let (by_output, by_input) = (gives_channels('O')?, gives_channels('I')?);
        (by_output != by_input).then_some(by_input)
    }
}

/// Pushes what `keyword` is today, and says whether that differs.
fn modernize_keyword<'a>(op: Op, keyword: Keyword<'a>, modern: &mut Vec<Keyword<'a>>) -> bool {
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
fn modern_method(op: Op, value: &AttrValue) -> Option<String> {
    let old = value.as_str()?;
    let lower = old.to_lowercase();
    let new = match op.attr("cubic_alpha").is_ok() {
        true => lower.trim_start_matches("bi").trim_start_matches("tri"),
        false => &lower,
    };
    (new != old).then(|| new.into())
}
