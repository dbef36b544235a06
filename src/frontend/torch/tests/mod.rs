//! Graphs with parameters, damaged graphs, and the list of operators in the manual.

mod inputs;
mod layers;
mod numbers;
mod one_call;

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;

use super::{is_torchscript, ops};
use crate::document::Document;
use crate::frontend::Setup;
use crate::frontend::format::Import;
use crate::fuzz::{config, damaged};
use crate::interp::{Engine, Interpreter};
use crate::ir::{Arena, Typed};
use crate::samples::Data;
use crate::tensor::{DType, Tensor, Value};

const LINEAR: &str = r#"graph(%self : __torch__.Net, %x : Float(1, 2)):
  %fc : __torch__.Linear = prim::GetAttr[name="fc"](%self)
  %packed : __torch__.torch.classes.quantized.LinearPackedParamsBase = prim::GetAttr[name="_packed_params"](%fc)
  %half : float = prim::Constant[value=0.5]()
  %zero : int = prim::Constant[value=10]()
  %quint8 : int = prim::Constant[value=13]()
  %q : QUInt8(1, 2) = aten::quantize_per_tensor(%x, %half, %zero, %quint8)
  %y : QUInt8(1, 3) = quantized::linear_relu(%q, %packed, %half, %zero)
  %z : Float(1, 3) = aten::dequantize(%y)
  return (%z)"#;

fn import(arena: &mut Arena, graph: &str, params: &BTreeMap<String, Tensor>) -> Import {
    let weights = params.iter().map(|(name, tensor)| (name.clone(), Data::Given(tensor.clone()))).collect();
    super::import(arena, &Document::new(graph.into()), &Setup { weights, ..Setup::default() })
}

fn run(graph: &str, params: &BTreeMap<String, Tensor>, input: Tensor) -> String {
    let mut arena = Arena::default();
    let module = import(&mut arena, graph, params).unwrap().module;
    let types = crate::infer::infer(&mut arena, &module).unwrap();
    let mut interpreter =
        Interpreter::new(Typed { arena: &arena, module: &module, types: &types }, &[]).unwrap();
    format!("{:?}", interpreter.run(vec![Value::Tensor(input)]).unwrap().flatten())
}

fn packed_linear() -> BTreeMap<String, Tensor> {
    let parts = [
        ("weight", Tensor::from_ints(DType::Int8, &[3, 2], &[2, 4, 1, -1, -8, 0])),
        ("weight_scale", Tensor::from_floats(DType::Float32, &[3], &[0.5, 2.0, 1.0])),
        ("weight_zero_point", Tensor::from_ints(DType::Int32, &[1], &[0])),
        ("bias", Tensor::from_floats(DType::Float32, &[3], &[0.5, 7.0, 0.0])),
    ];
    parts.into_iter().map(|(name, tensor)| (format!("fc._packed_params.{name}"), tensor.unwrap())).collect()
}

#[test]
fn packed_parameters_become_constants() {
    let input = Tensor::from_floats(DType::Float32, &[1, 2], &[1.0, 3.0]).unwrap();
    let quoted: String = LINEAR.replace(" = ", " =\n").lines().map(|line| format!("> {line}\r\n")).collect();
    for graph in [LINEAR, &quoted] {
        assert!(is_torchscript(graph));
        assert_eq!(run(graph, &packed_linear(), input.clone()), "[float32(1, 3) [7.5, 3, 0]]");
    }
}

#[test]
fn relay_that_quotes_a_graph_is_relay() {
    assert!(!is_torchscript(&format!("def @main() {{ 1 }}\nfrom\n{LINEAR}")));
    assert!(!is_torchscript("print(traced.graph())"));
}

#[test]
fn the_manual_lists_every_operator() {
    let manual = include_str!("../../../../docs/torchscript.md");
    let absent: Vec<_> =
        ops::all().map(|(_, name, _)| name).filter(|name| !manual.contains(&format!("`{name}`"))).collect();
    assert!(absent.is_empty(), "{absent:?}");
}

fn graphs() -> Vec<Vec<u8>> {
    let read = |name| {
        std::fs::read_to_string(format!("{}/tests/files/import/{name}.relay", env!("CARGO_MANIFEST_DIR")))
    };
    let text =
        ["layers", "mutation", "operators", "quantized", "reading"].map(|name| read(name).unwrap()).concat();
    let cases = text.split("// case:").filter_map(|case| case.split("// expect:").next());
    cases.chain([LINEAR]).map(|case| case.into()).collect()
}

/// What imports must also type-check.
fn survives(graph: &str) {
    let mut arena = Arena::default();
    match import(&mut arena, graph, &packed_linear()) {
        Ok(parsed) => assert_eq!(crate::infer::infer(&mut arena, &parsed.module).err(), None),
        Err(errors) => {
            assert!(errors[0].span.is_some_and(|span| span.end as usize <= graph.len()), "{errors:?}")
        }
    }
}

/// Values of every kind, for calls with arbitrary arguments.
const VALUES: &str = r#"graph(%self : __torch__.Net, %image : Float(1, 4, 3, 2), %matrix : Float(2, 2), %vector : Long(2),
      %scalar : Float(), %empty : Float(0, 2), %mask : Bool(2)):
  %none : NoneType = prim::Constant()
  %zero : int = prim::Constant[value=0]()
  %one : int = prim::Constant[value=1]()
  %two : int = prim::Constant[value=2]()
  %last : int = prim::Constant[value=-1]()
  %huge : int = prim::Constant[value=9223372036854775807]()
  %low : int = prim::Constant[value=-9223372036854775807]()
  %quint8 : int = prim::Constant[value=13]()
  %half : float = prim::Constant[value=0.5]()
  %nan : float = prim::Constant[value=nan]()
  %text : str = prim::Constant[value="same"]()
  %nothing : int[] = prim::ListConstruct()
  %pair : int[] = prim::ListConstruct(%one, %two)
  %odd : int[] = prim::ListConstruct(%huge, %last)
  %tensors : Tensor[] = prim::ListConstruct(%matrix, %matrix)
  %indices : Tensor?[] = prim::ListConstruct(%none, %vector)
  %weight : Tensor = prim::GetAttr[name="weight"](%self)
  %q : QUInt8(1, 4, 3, 2) = aten::quantize_per_tensor(%image, %half, %two, %quint8)
"#;

fn any_call() -> impl Strategy<Value = String> {
    let names: Vec<_> =
        VALUES.split('%').filter_map(|text| Some(format!("%{}", text.split_once(" : ")?.0))).collect();
    let ops: Vec<_> = ops::all().map(|(namespace, name, _)| format!("{namespace}::{name}")).collect();
    let outputs = select(&["%y : Tensor", "%y : Float(1, 2, 3, 2)", "%y : Tensor, %z : Tensor", ""][..]);
    let args = (select(names[..7].to_vec()), prop::collection::vec(select(names), 0..7), any::<bool>());
    (outputs, select(ops), select(&["", "", "_"][..]), args).prop_map(
        |(outputs, op, suffix, (first, mut args, has_first))| {
            args.splice(..0, has_first.then_some(first));
            format!("{VALUES}  {outputs} = {op}{suffix}({})\n  return (%y)", args.join(", "))
        },
    )
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzz_damaged_torchscript(bytes in damaged(graphs())) {
        survives(&String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn fuzz_torchscript_arguments(graph in any_call()) {
        survives(&graph);
    }
}
