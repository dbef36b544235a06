//! Builds a model from a few lines, whose words are set apart by spaces.
//!
//! ```text
//! opset 13
//! x = f32(2,3)                          an input with made-up values
//! w = const i64(2){1,0}                 a weight
//! y,z = Split x _ f32(3) const:i64(){1} a node: its outputs, and then names, gaps, new inputs and new weights
//! y = com.microsoft.QGemm alpha=0.5 pads=[1,1] mode=edge value=f32(1){2} body=@loop
//! graph loop a b                        a graph with its inputs, up to
//! end c d                               its outputs
//! gives y f32(2){1,2}                   an output, with what it must be
//! ```

use std::collections::BTreeMap;

use prost::Message;

use crate::diagnostic::Diagnostic;
use crate::frontend::onnx::file::{dtype_of, proto};
use crate::frontend::{self, FirstStage, Setup};
use crate::interp::{Engine, Interpreter};
use crate::ir::{Typed, post_order};
use crate::tensor::{DType, Tensor, Value};

#[derive(Clone, Default)]
pub struct Script {
    pub model: proto::Model,
    pub inputs: Vec<Tensor>,
    pub expected: Vec<Tensor>,
    /// The open graphs, with the names of the inner ones.
    open: Vec<(String, proto::Graph)>,
    closed: BTreeMap<String, proto::Graph>,
    tensor_count: usize,
}

fn code_of(dtype: DType) -> i32 {
    (1..).find(|&code| dtype_of(code.into()) == Ok(dtype)).unwrap()
}

fn is_tensor(word: &str) -> bool {
    word.contains('(')
}

fn numbers(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|item| !item.is_empty())
}

/// `f32(2,3){…}`. Without values, it gets some that depend on `seed`.
pub fn tensor(word: &str, seed: usize) -> Tensor {
    let (name, rest) = word.split_once('(').unwrap();
    let (shape, values) = rest.split_once(')').unwrap();
    let long_name = match name.split_at(1) {
        ("f", bits) => format!("float{bits}"),
        ("i", bits) => format!("int{bits}"),
        ("u", bits) => format!("uint{bits}"),
        _ => name.into(),
    };
    let dtype = DType::parse(&long_name).unwrap();
    let shape: Vec<usize> = numbers(shape).map(|size| size.parse().unwrap()).collect();
    if !values.is_empty() {
        let values: Vec<f64> =
            numbers(values.trim_matches(['{', '}'])).map(|value| value.parse().unwrap()).collect();
        return Tensor::from_floats(dtype, &shape, &values).unwrap();
    }
    let made_up = |index: usize| match ((index * 7 + seed * 3) % 23) as f64 {
        step if dtype.is_float() => (step - 11.0) / 8.0,
        step if dtype.is_signed_int() => step - 11.0,
        step if dtype == DType::Bool => step % 2.0,
        step => step * 11.0,
    };
    Tensor::from_float_fn(dtype, &shape, made_up).unwrap()
}

pub fn stored(name: &str, data: &Tensor) -> proto::Tensor {
    proto::Tensor {
        name: name.into(),
        dims: data.shape().iter().map(|&size| size as i64).collect(),
        data_type: code_of(data.dtype()),
        raw_data: data.bytes().to_vec().into(),
        ..Default::default()
    }
}

fn declared(name: &str, data: Option<&Tensor>) -> proto::ValueInfo {
    let dimension = |&size: &usize| proto::Dimension { value: Some(size as i64), param: String::new() };
    let tensor = data.map(|data| proto::TensorType {
        elem_type: code_of(data.dtype()),
        shape: Some(proto::Shape { dim: data.shape().iter().map(dimension).collect() }),
    });
    proto::ValueInfo { name: name.into(), ty: proto::Type { tensor } }
}

impl Script {
    pub fn new(text: &str) -> Script {
        let mut script = Script { open: vec![Default::default()], ..Script::default() };
        script.model.ir_version = 9;
        script.model.opset_import.push(proto::Opset { domain: String::new(), version: 18 });
        text.lines().for_each(|line| script.line(&line.split_whitespace().collect::<Vec<_>>()));
        script.model.graph = script.open.pop().map(|(_, graph)| graph);
        script
    }

    fn innermost(&mut self) -> &mut proto::Graph {
        &mut self.open.last_mut().unwrap().1
    }

    pub fn graph(&mut self) -> &mut proto::Graph {
        self.model.graph.as_mut().unwrap()
    }

    fn line(&mut self, words: &[&str]) {
        match *words {
            [] | ["calls" | "differs" | "warns" | "fails", ..] => {}
            ["opset", version] => self.model.opset_import[0].version = version.parse().unwrap(),
            ["graph", name, ref inputs @ ..] => {
                let input = inputs.iter().map(|name| declared(name, None)).collect();
                self.open.push((name.into(), proto::Graph { input, ..Default::default() }));
            }
            ["end", ref outputs @ ..] => {
                let (name, mut graph) = self.open.pop().unwrap();
                graph.output = outputs.iter().map(|name| declared(name, None)).collect();
                self.closed.insert(name, graph);
            }
            ["gives", name, ref expected @ ..] => {
                let expected = expected.first().map(|word| tensor(word, 0));
                self.innermost().output.push(declared(name, expected.as_ref()));
                self.expected.extend(expected);
            }
            [name, "=", "const", word] => self.operand(name, &format!("const:{word}")),
            [name, "=", word] if is_tensor(word) => self.operand(name, word),
            [outputs, "=", operator, ref operands @ ..] => self.node(outputs, operator, operands),
            _ => panic!("cannot read {words:?}"),
        }
    }

    fn operand(&mut self, name: &str, word: &str) {
        self.tensor_count += 1;
        let data = tensor(word.trim_start_matches("const:"), self.tensor_count);
        if word.starts_with("const:") {
            self.innermost().initializer.push(stored(name, &data));
        } else {
            self.open[0].1.input.push(declared(name, Some(&data)));
            self.inputs.push(data);
        }
    }

    fn node(&mut self, outputs: &str, operator: &str, operands: &[&str]) {
        let (domain, op_type) = operator.rsplit_once('.').unwrap_or(("", operator));
        let named = |name: &str| name.trim_matches('_').to_owned();
        let mut node = proto::Node { op_type: op_type.into(), domain: domain.into(), ..Default::default() };
        node.output = outputs.split(',').map(named).collect();
        for word in operands {
            if let Some((name, value)) = word.split_once('=') {
                node.attribute.push(self.attribute(name, value));
            } else if is_tensor(word) {
                node.input.push(format!("t{}", self.tensor_count));
                self.operand(node.input.last().unwrap(), word);
            } else {
                node.input.push(named(word));
            }
        }
        self.innermost().node.push(node);
    }

    fn attribute(&self, name: &str, value: &str) -> proto::Attribute {
        let mut attribute = proto::Attribute { name: name.into(), ..Default::default() };
        let text = |text: &str| text.as_bytes().to_vec().into();
        if let Some(graph) = value.strip_prefix('@') {
            attribute.g = Some(self.closed[graph].clone().into());
        } else if is_tensor(value) {
            attribute.t = Some(stored("", &tensor(value, 0)).into());
        } else if let Some(list) = value.strip_prefix('[').map(|list| list.trim_end_matches(']')) {
            match (numbers(list).map(str::parse).collect(), numbers(list).map(str::parse).collect()) {
                (Ok(ints), _) => attribute.ints = ints,
                (_, Ok(floats)) => attribute.floats = floats,
                _ => attribute.strings = numbers(list).map(text).collect(),
            }
        } else {
            match (value.parse(), value.parse()) {
                (Ok(int), _) => attribute.i = Some(int),
                (_, Ok(float)) => attribute.f = Some(float),
                _ => attribute.s = Some(text(value)),
            }
        }
        attribute
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.model.encode_to_vec()
    }

    pub fn load(&self, setup: &Setup) -> Result<FirstStage, Diagnostic> {
        frontend::load(&frontend::open(self.bytes())?, setup).map_err(|mut errors| errors.remove(0))
    }

    pub fn run(&self, stage: &FirstStage) -> Result<Vec<Tensor>, Diagnostic> {
        let typed = Typed { arena: &stage.arena, module: &stage.module, types: &stage.types };
        let inputs = self.inputs.iter().cloned().map(Value::Tensor).collect();
        Ok(Interpreter::new(typed, &[])?.run(inputs)?.flatten())
    }
}

/// The operators of the first stage, each after its operands.
pub fn calls(stage: &FirstStage) -> String {
    let nodes = post_order(&stage.arena, &stage.module.roots());
    nodes.iter().filter_map(|&id| Some(stage.arena.op_call(id)?.op.name)).collect::<Vec<_>>().join(" ")
}
