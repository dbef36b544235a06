//! The text that stands for the file: a line for each input, node and output, in that order.

use super::file::{Declared, Model, Node, Quantization};
use crate::diagnostic::Result;
use crate::frontend::outline::Outline;
use crate::ir::AttrValue;
use crate::tensor::shape_text;
use crate::text::check_size;

pub fn outline(model: &Model) -> Result<Outline> {
    let mut outline = Outline::default();
    outline.line(format!("TFLite model  {}", quoted(model.description)).trim_end());
    let named = |tensor: usize, line: String| (short_name(model, tensor), line, model.tensors[tensor].name);
    let inputs =
        model.inputs.iter().map(|&at| named(at, format!("input %{at}: {}", typed(&model.tensors[at]))));
    let nodes = model.nodes.iter().map(|node| match node.results.first() {
        Some(&first) => named(first, describe(model, node)),
        None => (shortened(&node.op), describe(model, node), ""),
    });
    let outputs = model.outputs.iter().map(|&at| named(at, format!("output %{at}")));
    let mut size = 0;
    for (short_name, line, name) in inputs.chain(nodes).chain(outputs) {
        let line = format!("{line}  {}", quoted(name));
        size += line.len();
        check_size(size).map_err(|cause| cause.about("the outline of this TFLite file"))?;
        outline.node(&short_name, line.trim_end());
    }
    for (name, &tensor) in model.input_names().iter().zip(&model.inputs) {
        let sizes = &model.tensors[tensor].signature;
        if sizes.contains(&None) {
            outline.open_input(name, sizes.clone());
        }
    }
    Ok(outline)
}

/// A converter joins the names of the layers that it fused with `;`.
fn short_name(model: &Model, tensor: usize) -> String {
    let first = shortened(model.tensors[tensor].name).split(';').next().unwrap_or_default().to_owned();
    if first.is_empty() { format!("%{tensor}") } else { first }
}

fn shortened(name: &str) -> String {
    const LONGEST: usize = 200;
    name.char_indices().nth(LONGEST).map_or_else(|| name.into(), |(end, _)| format!("{}…", &name[..end]))
}

fn quoted(name: &str) -> String {
    if name.is_empty() { String::new() } else { format!("\"{}\"", shortened(name)) }
}

/// `%5 = CONV_2D(%0, int8(4, 3, 3, 3) with 4 scales, …, padding=VALID): int8(1, 6, 6, 4) scale 0.5 zero -128`
fn describe(model: &Model, node: &Node) -> String {
    let operands =
        listed(&node.operands, |&tensor| tensor.map_or("none".into(), |tensor| operand(model, tensor)));
    let options = node.options.iter().filter_map(|(name, value)| option(name, value));
    let arguments: Vec<_> = operands.into_iter().chain(options).collect();
    let call = format!("{}({})", shortened(&node.op), arguments.join(", "));
    if node.results.is_empty() {
        return call;
    }
    let names = listed(&node.results, |tensor| format!("%{tensor}")).join(", ");
    format!("{names} = {call}: {}", listed(&node.results, |&tensor| typed(&model.tensors[tensor])).join(", "))
}

fn listed<T>(items: &[T], describe: impl Fn(&T) -> String) -> Vec<String> {
    const SHOWN: usize = 64;
    let more = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
    items.iter().take(SHOWN).map(describe).chain(more).collect()
}

/// A few plain numbers are shown, and any other constant by its type.
fn operand(model: &Model, index: usize) -> String {
    const SHOWN: i64 = 8;
    let tensor = &model.tensors[index];
    if !tensor.is_constant() {
        return if tensor.is_variable { format!("state {}", typed(tensor)) } else { format!("%{index}") };
    }
    let count = tensor.shape.iter().fold(1, |count: i64, &size| count.saturating_mul(size));
    let is_short = count <= if tensor.type_name.starts_with("float") { 1 } else { SHOWN };
    let Some(Ok(values)) = (is_short && tensor.quantization.is_none()).then(|| tensor.values()) else {
        return typed(tensor);
    };
    let number = |at| match values.dtype().is_float() {
        true => (values.float(at) as f32).to_string(),
        false => values.int(at).to_string(),
    };
    let numbers = (0..values.len()).map(number).collect::<Vec<_>>().join(", ");
    if values.rank() == 0 { numbers } else { format!("[{numbers}]") }
}

fn typed(tensor: &Declared) -> String {
    let sizes: Vec<_> =
        tensor.signature.iter().map(|size| size.map_or("?".into(), |size| size.to_string())).collect();
    let quantization = match &tensor.quantization {
        None => String::new(),
        Some(channels) if channels.is_per_channel() => format!(" with {} scales", channels.scales.len()),
        Some(Quantization { scales, zero_points, .. }) => {
            format!(" scale {} zero {}", scales[0], zero_points[0])
        }
    };
    format!("{}{}{quantization}", tensor.type_name, shape_text(&sizes))
}

/// Nothing for an option that changes nothing.
fn option(name: &str, value: &AttrValue) -> Option<String> {
    let neutral = i64::from(name.starts_with("stride") || name.starts_with("dilation"));
    match value {
        AttrValue::Bool(is_set) => is_set.then(|| name.into()),
        AttrValue::Int(number) if *number == neutral && name != "axis" => None,
        AttrValue::Float(number) => (*number != 0.0).then(|| format!("{name}={}", *number as f32)),
        AttrValue::Str(choice) => {
            (!["NONE", "DEFAULT"].contains(&&**choice)).then(|| format!("{name}={choice}"))
        }
        AttrValue::List(items) if items.is_empty() => None,
        _ => Some(format!("{name}={value}")),
    }
}
