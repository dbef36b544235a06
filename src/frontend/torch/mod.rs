//! TorchScript graphs, as `print(traced.inlined_graph)` shows them, turned into Relay.

mod call;
mod declared;
mod graph;
mod importer;
mod inputs;
mod memory;
mod ops;
mod recognise;
mod state;
mod value;

use std::collections::BTreeMap;

use super::format::{Import, Imported, TextFormat};
use super::setup::Setup;
use crate::diagnostic::{Diagnostic, Result, Span, error};
use crate::document::Document;
use crate::frontend::emit::Emitter;
use crate::ir::{Arena, Module, Types};
use crate::order::Order;
use crate::rewrite::{Builder, list_in_words};
use crate::text::{self, Paste};
use graph::Graph;
use importer::Importer;
use recognise::{find_start, is_torchscript};
use state::State;

pub const FORMAT: TextFormat = TextFormat { recognises: is_torchscript, import };

/// Weights go by the dotted path that `prim::GetAttr` reaches. Those that `setup` lacks are `missing`, as
/// variables named by that path.
fn import(arena: &mut Arena, document: &Document, setup: &Setup) -> Import {
    let (source, params) = (document.text(), &setup.given_weights());
    text::check_size(source.len())?;
    let mut paste = Paste::new(source);
    text::repair(&mut paste, |line| find_start(line).map(|at| (at, true)));
    let no_graph = || error!("found no TorchScript graph; one starts with `graph(%`").at(Span::default());
    let graph = graph::read(&paste, find_start(paste.text()).ok_or_else(no_graph)?)?;
    check_support(&graph, &paste, document)?;

    let b = Emitter(Builder::new(arena, Types::default(), "TorchScript"));
    let mut importer = Importer::new(State::new(b, params));
    let main = importer.function(&graph, &paste, &setup.shapes)?;
    let State { missing, used, mut warnings, .. } = importer.state;
    let mut diagnostics = paste.notes(graph.range.clone());
    let header = paste.span(graph.range.start..graph.range.start + "graph".len());
    diagnostics.push(Diagnostic::note("imported a TorchScript graph").at(header));
    diagnostics.append(&mut warnings);
    let module = Module { functions: [("main".into(), main)].into(), type_defs: Vec::new() };
    let given = params.clone().into_iter().filter(|(path, _)| used.contains(path));
    Ok(Imported {
        hints: Default::default(),
        module,
        missing,
        given: given.collect(),
        diagnostics,
        programs: vec![paste.span(graph.range)],
    })
}

/// One error for all the nodes that cannot be imported, so that the user sees at once what it would take.
fn check_support(graph: &Graph, paste: &Paste, source: &Document) -> Result<()> {
    let unsupported: Vec<_> = graph.nodes.iter().filter(|node| ops::find(node.op).is_none()).collect();
    let Some(first) = unsupported.first() else { return Ok(()) };
    let mut lines_by_op: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for node in &unsupported {
        lines_by_op
            .entry(node.op)
            .or_default()
            .push(source.place(paste.span(node.range.clone())).line.to_string());
    }
    let list = |(op, lines): (&&str, &Vec<String>)| {
        format!("{op} (line{} {})", if lines.len() > 1 { "s" } else { "" }, lines.join(", "))
    };
    let mut remedies: Vec<_> = lines_by_op.keys().map(|op| remedy(op)).collect();
    remedies.order();
    remedies.dedup();
    let listed: Vec<_> = lines_by_op.iter().map(list).collect();
    Err(error!("cannot import {}. To go on, {}", listed.join("; "), list_in_words(&remedies))
        .at(paste.span(first.range.clone())))
}

fn remedy(op: &str) -> &'static str {
    match op {
        "prim::CallMethod" | "prim::CallFunction" => "print `traced.inlined_graph` instead of `traced.graph`",
        "prim::If" | "prim::Loop" => "use torch.jit.trace, which unrolls control flow",
        _ => "rewrite or cut out the part of the model that uses an unsupported operator",
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
