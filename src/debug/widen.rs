//! The fix for an overflow, as an edit of the user's own text.

use std::ops::Range;

use super::findings::{Finding, FindingKind, averages};
use crate::frontend::{Setup, Source};
use crate::ir::{AttrValue, OpCall, Typed};
use crate::pipeline::Pipeline;
use crate::tensor::DType;

#[derive(Clone, Debug)]
pub struct SourceFix {
    /// An imperative for a button.
    pub label: String,
    /// The whole text after the fix.
    pub source: String,
}

/// `source` with the overflowing call done in a wider dtype. Its result keeps its type, and saturates if it must.
/// `None` if the text does not hold that call, or no integer is wider.
pub fn widen(pipeline: &Pipeline, source: &Source, setup: &Setup, finding: &Finding) -> Option<SourceFix> {
    let (FindingKind::Overflow { dtype, .. }, None) = (finding.kind, source.model_bytes()) else {
        return None;
    };
    let source = source.text();
    let call =
        pipeline.arena.op_call(finding.node).filter(|call| finding.stage == 0 && !call.op.is_quantized)?;
    let span = pipeline.arena.span(call.id)?;
    let (start, end) = (span.start as usize, span.end as usize);
    let (label, text) = rewrite(pipeline.typed(0), &call, source.get(start..end)?, dtype)?;
    let source = [&source[..start], &text, &source[end..]].concat();
    Pipeline::load(&source, setup).is_ok().then_some(SourceFix { label, source })
}

fn rewrite(typed: Typed, call: &OpCall, text: &str, narrow: DType) -> Option<(String, String)> {
    let pieces = argument_ranges(call.op.name, text)?;
    let result = typed.tensor_type(call.id)?.dtype;
    let saturated = |value: &str| {
        let (least, greatest) = result.finite_range();
        format!("clip({value}, a_min={}, a_max={})", AttrValue::Float(least), AttrValue::Float(greatest))
    };
    if call.op.is_any(&["cast", "cast_like"]) {
        let from = typed.tensor_type(call.args[0])?.dtype;
        let fits = |bound: f64| (from.finite_range().0..=from.finite_range().1).contains(&bound);
        // Bounds outside the operand's own dtype would wrap in turn.
        let needs_room = !(fits(result.finite_range().0) && fits(result.finite_range().1));
        let clipped =
            |value: &str| saturated(&if needs_room { cast(value, DType::Int64) } else { value.into() });
        let edited = edit(text, &pieces, &|index, piece| (index == 0).then(|| clipped(piece)));
        return Some((format!("Clip to the range of {result} first"), edited));
    }
    let wide = [DType::Int32, DType::Int64].into_iter().find(|wide| wide.size() > narrow.size())?;
    let is_int = |arg| typed.tensor_type(arg).is_some_and(|ty| ty.dtype.is_int());
    let widened = edit(text, &pieces, &|index, piece| match (call.args.get(index), piece.split_once('=')) {
        (Some(&arg), _) => is_int(arg).then(|| cast(piece, wide)),
        (None, Some((name, _))) => name.trim_end().ends_with("dtype").then(|| format!("{name}=\"{wide}\"")),
        _ => None,
    });
    Some(match averages(call.op) {
        true => (format!("Cast to {wide} before and back after"), cast(&widened, result)),
        false => (format!("Compute in {wide} and saturate"), cast(&saturated(&widened), result)),
    })
}

fn cast(value: &str, dtype: DType) -> String {
    format!("cast({value}, dtype=\"{dtype}\")")
}

/// `text` with some of its `pieces` replaced; the blanks around a piece stay.
fn edit(text: &str, pieces: &[Range<usize>], replace: &dyn Fn(usize, &str) -> Option<String>) -> String {
    let mut edited = text.to_string();
    for (index, range) in pieces.iter().enumerate().rev() {
        let piece = text[range.clone()].trim();
        let start = range.end - text[range.clone()].trim_start().len();
        if let Some(new) = replace(index, piece) {
            edited.replace_range(start..start + piece.len(), &new);
        }
    }
    edited
}

/// Where the arguments and attributes lie in the text of a call, or the operands in `a + b`.
fn argument_ranges(op: &str, text: &str) -> Option<Vec<Range<usize>>> {
    let marks = punctuation(text);
    let outermost =
        |symbol| marks.iter().filter(move |&&(_, c, depth)| c == symbol && depth == 0).map(|mark| mark.0);
    let infix =
        [("add", '+'), ("subtract", '-'), ("multiply", '*')].into_iter().find(|(name, _)| *name == op);
    if let Some(at) = infix.and_then(|(_, symbol)| outermost(symbol).next_back()) {
        return Some(vec![0..at, at + 1..text.len()]);
    }
    let commas = marks.iter().filter(|&&(_, c, depth)| c == ',' && depth == 1).map(|mark| mark.0);
    let bounds: Vec<_> = outermost('(').take(1).chain(commas).chain(outermost(')').take(1)).collect();
    (text.starts_with(op) && bounds.is_sorted())
        .then(|| bounds.windows(2).map(|pair| pair[0] + 1..pair[1]).collect())
}

/// The characters outside comments and strings, each with its offset and the number of brackets around it.
fn punctuation(text: &str) -> Vec<(usize, char, usize)> {
    let (mut marks, mut depth, mut resume) = (Vec::new(), 0usize, 0);
    for (at, c) in text.char_indices() {
        let rest = &text[at..];
        if at < resume {
            continue;
        }
        if let Some((open, close)) =
            [("/*", "*/"), ("\"", "\"")].into_iter().find(|(open, _)| rest.starts_with(open))
        {
            resume =
                rest[open.len()..].find(close).map_or(text.len(), |end| at + open.len() + end + close.len());
            continue;
        }
        depth = depth.saturating_sub(usize::from(")]}".contains(c)));
        marks.push((at, c, depth));
        depth += usize::from("([{".contains(c));
    }
    marks
}
