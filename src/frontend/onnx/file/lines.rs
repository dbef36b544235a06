//! The outline of a model, and the line that each of its parts has there.

use std::fmt::Display;

use rustc_hash::FxHashMap;

use super::data::{Files, element_name, external_files, read_tensor};
use super::model::{AttributeValue, Model};
use super::proto;
use crate::diagnostic::Span;
use crate::document::Document;
use crate::frontend::open_sizes::Size;
use crate::frontend::outline::Outline;
use crate::tensor::shape_text;

/// Items of a list, or elements of a tensor, that a line shows.
const SHOWN_ITEMS: usize = 8;
const SHOWN_CHARACTERS: usize = 60;

#[derive(Clone, Copy)]
enum Line<'a> {
    Input(&'a proto::ValueInfo),
    Node(&'a proto::Node),
    /// Comes before the lines of a graph inside a node, and has its attribute's name.
    Heading(&'a str),
    Output(&'a proto::ValueInfo),
}

/// Each line in order, with its depth of nesting.
fn visit<'a>(graph: &'a proto::Graph, depth: usize, line: &mut dyn FnMut(Line<'a>, usize)) {
    graph.open_inputs().into_iter().for_each(|input| line(Line::Input(input), depth));
    for node in &graph.node {
        line(Line::Node(node), depth);
        for attribute in &node.attribute {
            if let Some(inner) = &attribute.g {
                line(Line::Heading(&attribute.name), depth + 1);
                visit(inner, depth + 2, line);
            }
        }
    }
    graph.output.iter().for_each(|output| line(Line::Output(output), depth));
}

pub fn outline(model: &Model) -> Outline {
    let mut outline = Outline::default();
    let producer = if model.producer.is_empty() { String::new() } else { format!(", by {}", model.producer) };
    outline.line(&format!("// ONNX model, opset {}{producer}", model.opset));
    add_needs(&mut outline, &model.graph);
    let mut unnamed = FxHashMap::default();
    visit(&model.graph, 0, &mut |line, depth| {
        let indent = "  ".repeat(depth);
        match line {
            Line::Heading(name) => outline.line(&format!("{indent}{name}:")),
            Line::Input(input) => outline.node(&input.name, &format!("{indent}input {}", declared(input))),
            Line::Output(output) => {
                outline.node(&output.name, &format!("{indent}output {}", declared(output)))
            }
            Line::Node(node) if node.name.is_empty() => {
                // TVM makes up the same names.
                let number = unnamed.entry(&node.op_type).and_modify(|number| *number += 1).or_insert(0);
                outline.node(&format!("{}_{number}", node.op_type), &format!("{indent}{}", call(node)))
            }
            Line::Node(node) => {
                outline.node(&node.name, &format!("{indent}{}  // {}", call(node), node.name))
            }
        }
    });
    outline
}

fn add_needs(outline: &mut Outline, graph: &proto::Graph) {
    external_files(graph).into_iter().for_each(|location| outline.external_file(location));
    for input in graph.open_inputs() {
        let Some(tensor) = &input.ty.tensor else { continue };
        let fixed = |size| if let Size::Fixed(size) = size { Some(size) } else { None };
        // An input whose rank is open is asked for as a vector.
        let sizes = tensor.sizes().map_or(vec![None], |sizes| sizes.into_iter().map(fixed).collect());
        if sizes.contains(&None) {
            outline.open_input(&input.name, sizes);
        }
    }
}

fn declared(value: &proto::ValueInfo) -> String {
    let Some(tensor) = &value.ty.tensor else { return format!("%{}", value.name) };
    let sizes = tensor.sizes().map_or_else(String::new, |sizes| shape_text(&sizes));
    format!("%{}: {}{sizes}", value.name, element_name(tensor.elem_type.into()))
}

fn call(node: &proto::Node) -> String {
    let value = |name: &String| if name.is_empty() { "_".into() } else { format!("%{name}") };
    let outputs: Vec<_> = node.output.iter().map(value).collect();
    let attributes = node.attribute.iter().filter(|attribute| attribute.g.is_none());
    let keywords = attributes.map(|attribute| format!("{}={}", attribute.name, short(attribute.value())));
    let operands: Vec<_> = node.input.iter().map(value).chain(keywords).collect();
    format!("{} = {}({})", outputs.join(", "), node.operator(), operands.join(", "))
}

fn list<T: Display>(items: impl ExactSizeIterator<Item = T>) -> String {
    let more = if items.len() > SHOWN_ITEMS { ", …" } else { "" };
    format!("[{}{more}]", items.take(SHOWN_ITEMS).map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

fn quoted(text: &str) -> String {
    let more = if text.chars().nth(SHOWN_CHARACTERS).is_some() { "…" } else { "" };
    format!("\"{}{more}\"", text.chars().take(SHOWN_CHARACTERS).collect::<String>())
}

fn short(value: AttributeValue) -> String {
    match value {
        AttributeValue::Int(value) => value.to_string(),
        AttributeValue::Float(value) => format!("{value:?}"),
        AttributeValue::Text(text) => quoted(&text),
        AttributeValue::Ints(values) => list(values.iter()),
        AttributeValue::Floats(values) => list(values.iter()),
        AttributeValue::Texts(texts) => list(texts.iter().map(|text| quoted(text))),
        AttributeValue::Tensor(tensor) => {
            let count = tensor.dims.iter().fold(1, |count, &size| size.saturating_mul(count));
            let data = (count <= SHOWN_ITEMS as i64).then(|| read_tensor(tensor, &Files::new()).ok());
            let elements = data.flatten().map_or_else(String::new, |data| match data.dtype().is_float() {
                true => list(data.floats().map(|value| format!("{:?}", value as f32))),
                false => list(data.ints()),
            });
            format!("{}{}{elements}", element_name(tensor.data_type.into()), shape_text(&tensor.dims))
        }
        AttributeValue::Sparse(_) | AttributeValue::Graph(_) | AttributeValue::Other => "…".into(),
    }
}

/// The line of each input, node and output, by its address in the decoded model.
pub struct Places(FxHashMap<usize, Span>);

impl Places {
    pub fn new(model: &Model, outline: &Document) -> Places {
        let mut addresses = Vec::new();
        visit(&model.graph, 0, &mut |line, _| match line {
            Line::Input(value) | Line::Output(value) => addresses.push(address(value)),
            Line::Node(node) => addresses.push(address(node)),
            Line::Heading(_) => {}
        });
        Places(addresses.into_iter().zip((0..).map_while(|index| outline.node_span(index))).collect())
    }

    pub fn of<T>(&self, part: &T) -> Option<Span> {
        self.0.get(&address(part)).copied()
    }
}

fn address<T>(part: &T) -> usize {
    std::ptr::from_ref(part).addr()
}
