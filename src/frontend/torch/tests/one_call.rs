//! Runs one operator in a graph without types, as a reloaded model has.

use std::collections::BTreeMap;

use crate::document::Document;
use crate::frontend::{Setup, torch};
use crate::interp::{Engine, Interpreter};
use crate::ir::{Arena, Typed};
use crate::samples::Data;
use crate::tensor::{DType, Tensor};

pub fn floats(shape: &[usize], values: &[f64]) -> Tensor {
    Tensor::from_floats(DType::Float32, shape, values).unwrap()
}

/// `sin(seed), sin(seed + 1), …`, which is as easy to make in PyTorch.
pub fn wave(shape: &[usize], seed: usize) -> Tensor {
    Tensor::from_float_fn(DType::Float32, shape, |index| ((seed + index) as f64).sin()).unwrap()
}

/// Defines an argument and gives its name. `%0` is a tensor, `[a b]` a list, and the rest are literals.
fn define(arg: &str, lines: &mut Vec<String>) -> String {
    let node = if let Some(items) = arg.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
        let items: Vec<_> = items.split_whitespace().map(|item| define(item, lines)).collect();
        format!("t[] = prim::ListConstruct({})", items.join(", "))
    } else {
        match arg {
            _ if arg.starts_with('%') => return arg.into(),
            "None" => "NoneType = prim::Constant()".into(),
            "True" | "False" => format!("bool = prim::Constant[value={arg}]()"),
            _ => format!("Scalar = prim::Constant[value={arg}]()"),
        }
    };
    lines.push(format!("%v{} : {node}", lines.len()));
    format!("%v{}", lines.len() - 1)
}

/// The results of a call such as `aten::topk(%0, 2)`.
pub fn call(text: &str, tensors: &[Tensor]) -> Vec<Tensor> {
    let (op, args) = text.trim_end_matches(')').split_once('(').unwrap();
    let mut lines = Vec::new();
    let args: Vec<_> = args.split(", ").map(|arg| define(arg, &mut lines)).collect();
    let inputs: Vec<_> = (0..tensors.len()).map(|index| format!("%{index} : Tensor")).collect();
    let (inputs, lines, args) = (inputs.join(", "), lines.join("\n"), args.join(", "));
    let graph = format!("graph({inputs}):\n{lines}\n%y : Tensor = {op}({args})\nreturn (%y)");
    results(&graph, (0..).zip(tensors).map(|(index, tensor)| (format!("{index}"), tensor.clone())).collect())
}

/// Of a graph whose inputs are all among `params`.
pub fn results(graph: &str, params: BTreeMap<String, Tensor>) -> Vec<Tensor> {
    let weights = params.into_iter().map(|(name, tensor)| (name, Data::Given(tensor))).collect();
    let (mut arena, setup) = (Arena::default(), Setup { weights, ..Setup::default() });
    let module = torch::import(&mut arena, &Document::new(graph.into()), &setup).unwrap().module;
    let types = crate::infer::infer(&mut arena, &module).unwrap();
    let typed = Typed { arena: &arena, module: &module, types: &types };
    Interpreter::new(typed, &[]).unwrap().run(Vec::new()).unwrap().flatten()
}

/// Each element is compared by its own size, however small.
#[track_caller]
pub fn assert_close(found: &Tensor, wanted: &[f64]) {
    let is_close = |(found, wanted): (f64, &f64)| found == *wanted || (found / wanted - 1.0).abs() < 1e-4;
    assert!(
        found.len() == wanted.len() && found.floats().zip(wanted).all(is_close),
        "{found:?} is not {wanted:?}"
    );
}
