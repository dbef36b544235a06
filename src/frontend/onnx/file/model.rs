//! A decoded file, and the questions that its messages answer.

use std::borrow::Cow;

use bytes::Bytes;
use prost::Message;

use super::parts::check_parts;
use super::proto;
use crate::diagnostic::{Result, ensure, error};
use crate::frontend::open_sizes::Size;

pub struct Model {
    /// The tool that wrote the file, with its version.
    pub producer: String,
    /// The version of the standard operators.
    pub opset: i64,
    pub graph: proto::Graph,
}

/// Protobuf has no magic number, but writers put the fields in order: the IR version, which is a small number,
/// and then another field of a model. No text starts with a backspace.
pub fn recognises(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08, 1..=0x7f] | [0x08, 1..=0x7f, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..])
}

impl Model {
    pub fn read(bytes: &Bytes) -> Result<Model> {
        check_parts(bytes)?;
        let damaged = "this ONNX file is damaged or cut short";
        let model = proto::Model::decode(bytes.clone()).map_err(|cause| error!("{damaged}: {cause}"))?;
        let graph = model.graph.ok_or_else(|| error!("{damaged}: it has no graph"))?;
        // The opsets follow the graph, so a file that lacks them has lost its end.
        ensure!(
            model.ir_version < 3 || !model.opset_import.is_empty(),
            "{damaged}: it does not state its opset"
        );
        let standard = model.opset_import.iter().find(|opset| is_standard(&opset.domain));
        let producer = format!("{} {}", model.producer_name, model.producer_version).trim().into();
        Ok(Model { producer, opset: standard.map_or(1, |opset| opset.version), graph })
    }
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

impl proto::Graph {
    /// The inputs that a run must supply. Old files list their weights as inputs too.
    pub fn open_inputs(&self) -> Vec<&proto::ValueInfo> {
        let sparse = self.sparse_initializer.iter().map(|sparse| &sparse.values);
        let weights: rustc_hash::FxHashSet<_> =
            self.initializer.iter().chain(sparse).map(|weight| &weight.name).collect();
        self.input.iter().filter(|input| !weights.contains(&input.name)).collect()
    }

    /// This graph and those inside its nodes, at any depth. The decoder bounds that depth.
    pub fn with_subgraphs(&self) -> Vec<&proto::Graph> {
        let attributes = self.node.iter().flat_map(|node| &node.attribute);
        let inner = attributes.filter_map(|attribute| attribute.g.as_deref());
        [self].into_iter().chain(inner.flat_map(proto::Graph::with_subgraphs)).collect()
    }
}

impl proto::Node {
    /// `""` for the standard operators.
    pub fn domain(&self) -> &str {
        if is_standard(&self.domain) { "" } else { &self.domain }
    }

    /// `Conv`, or `com.microsoft.QGemm`.
    pub fn operator(&self) -> String {
        match self.domain() {
            "" => self.op_type.clone(),
            domain => format!("{domain}.{}", self.op_type),
        }
    }
}

impl proto::TensorType {
    /// `None` if the rank is open. Some writers mark an open size with -1.
    pub fn sizes(&self) -> Option<Vec<Size<'_>>> {
        let sizes = self.shape.as_ref()?.dim.iter().map(|dim| match dim.value {
            Some(size @ 0..) => Size::Fixed(size),
            _ => Size::Open(&dim.param),
        });
        Some(sizes.collect())
    }
}

pub enum AttributeValue<'a> {
    Int(i64),
    Float(f32),
    Text(Cow<'a, str>),
    Ints(&'a [i64]),
    Floats(&'a [f32]),
    Texts(Vec<Cow<'a, str>>),
    Tensor(&'a proto::Tensor),
    Sparse(&'a proto::SparseTensor),
    Graph(&'a proto::Graph),
    /// Types, and lists of tensors or graphs.
    Other,
}

impl proto::Attribute {
    /// The oldest files state no kind, and some writers leave out a value that is zero.
    pub fn value(&self) -> AttributeValue<'_> {
        use AttributeValue::*;
        let is = |kind: i32, is_present: bool| self.kind == kind || (self.kind == 0 && is_present);
        match (&self.t, &self.g, &self.sparse_tensor) {
            (Some(tensor), ..) => Tensor(tensor),
            (_, Some(graph), _) => Graph(graph),
            (.., Some(sparse)) => Sparse(sparse),
            _ if is(1, self.f.is_some()) => Float(self.f()),
            _ if is(2, self.i.is_some()) => Int(self.i()),
            _ if is(3, self.s.is_some()) => Text(String::from_utf8_lossy(self.s())),
            _ if is(6, !self.floats.is_empty()) => Floats(&self.floats),
            _ if is(8, !self.strings.is_empty()) => {
                Texts(self.strings.iter().map(|text| String::from_utf8_lossy(text)).collect())
            }
            _ if is(7, true) => Ints(&self.ints),
            _ => Other,
        }
    }
}
