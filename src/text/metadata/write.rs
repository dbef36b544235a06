//! Writes the table, so that stock TVM loads it too.

use std::collections::BTreeMap;

use base64_simd::STANDARD;
use serde_json::Value;

use crate::ir::{AttrValue, Attrs};
use crate::ops::OpDef;
use crate::tensor::Tensor;
use crate::tensor::formats::tvm::array_header;
use crate::text::lexer::{METADATA, prefix_len};
use crate::text::literal::float_text;
use crate::text::reserved::CONSTANT;

/// Node 0 is null, and node 1 the root.
const FIRST_NODE: usize = 2;

/// How much data is encoded at a time. Base64 pads only what is no multiple of three.
const CHUNK_BYTES: usize = 3 << 14;

#[derive(Default)]
pub struct TableWriter {
    /// The JSON of each node.
    nodes: Vec<String>,
    lists: BTreeMap<&'static str, Vec<usize>>,
    tensors: Vec<Tensor>,
    /// The unconstrained device, which every constant must name.
    any_device: Option<usize>,
}

impl TableWriter {
    pub fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    /// Lists a constant, and gives the `meta[…][…]` that refers to it.
    pub fn constant(&mut self, tensor: &Tensor) -> String {
        let device = self.any_device.unwrap_or_else(|| self.device_node(""));
        self.any_device = Some(device);
        let data = self.tensors.len().to_string();
        self.tensors.push(tensor.clone());
        let device = device.to_string();
        let fields = [("_checked_type_", "0"), ("data", &data), ("span", "0"), ("virtual_device_", &device)];
        let node = self.object(CONSTANT, &fields);
        self.list(CONSTANT, node)
    }

    pub fn attrs(&mut self, op: &OpDef, attrs: &Attrs) -> String {
        let texts: Vec<_> = op
            .public_attrs()
            .map(|attr| match attrs.get(attr.name) {
                value if attr.is_boxed => self.value(value).to_string(),
                AttrValue::Str(text) => text.to_string(),
                AttrValue::Float(value) => float_text(*value),
                value => value.as_int().unwrap_or_default().to_string(),
            })
            .collect();
        let fields: Vec<_> = op.public_attrs().zip(&texts).map(|(attr, text)| (attr.name, &**text)).collect();
        let node = self.object(op.attrs_key, &fields);
        self.list(op.attrs_key, node)
    }

    /// Lists the device that `dump` describes: `VirtualDevice(device_type=1, …)`.
    pub fn device(&mut self, dump: &str) -> String {
        let node = self.device_node(dump);
        self.list("VirtualDevice", node)
    }

    /// Lists a number or a string that TVM cannot read as a literal.
    pub fn scalar(&mut self, value: &AttrValue) -> String {
        let key = match value {
            AttrValue::Int(_) => "IntImm",
            AttrValue::Float(_) => "FloatImm",
            _ => "runtime.String",
        };
        let node = self.value(value);
        self.list(key, node)
    }

    fn device_node(&mut self, dump: &str) -> usize {
        let field = |name| {
            let value =
                dump.split_once(name).map(|(_, rest)| &rest[..prefix_len(rest, |c| c.is_ascii_digit())]);
            value.filter(|digits| !digits.is_empty()).unwrap_or("-1")
        };
        let scope = self.value(&"".into()).to_string();
        let fields = [
            ("device_type_int", field("device_type=")),
            ("memory_scope", &scope),
            ("target", "0"),
            ("virtual_device_id", field("virtual_device_id=")),
        ];
        self.object("VirtualDevice", &fields)
    }

    fn value(&mut self, value: &AttrValue) -> usize {
        let (key, dtype, text) = match value {
            AttrValue::None => return 0,
            AttrValue::Raw(dump) if dump.starts_with("VirtualDevice(") => return self.device_node(dump),
            AttrValue::Str(text) | AttrValue::Raw(text) => {
                // TVM's JSON reader knows no `\u`.
                let field = match text.contains(char::is_control) {
                    true => format!(r#""repr_b64": "{}""#, STANDARD.encode_to_string(text.as_bytes())),
                    false => format!(r#""repr_str": {}"#, Value::from(&**text)),
                };
                return self.add(format!(r#"{{"type_key": "runtime.String", {field}}}"#));
            }
            AttrValue::List(items) => {
                let items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
                return self.array(&items);
            }
            AttrValue::Bool(value) => ("IntImm", "bool", u8::from(*value).to_string()),
            AttrValue::Int(value) if i32::try_from(*value).is_ok() => ("IntImm", "int32", value.to_string()),
            AttrValue::Int(value) => ("IntImm", "int64", value.to_string()),
            AttrValue::Float(value) => ("FloatImm", "float64", float_text(*value)),
        };
        self.object(key, &[("dtype", dtype), ("span", "0"), ("value", &text)])
    }

    fn object(&mut self, key: &str, fields: &[(&str, &str)]) -> usize {
        let fields: Vec<_> =
            fields.iter().map(|(name, text)| format!("\"{name}\": {}", Value::from(*text))).collect();
        self.add(format!(r#"{{"type_key": "{key}", "attrs": {{{}}}}}"#, fields.join(", ")))
    }

    fn array(&mut self, items: &[usize]) -> usize {
        self.add(format!(r#"{{"type_key": "Array", "data": {items:?}}}"#))
    }

    fn add(&mut self, json: String) -> usize {
        self.nodes.push(json);
        FIRST_NODE + self.nodes.len() - 1
    }

    fn list(&mut self, key: &'static str, node: usize) -> String {
        let list = self.lists.entry(key).or_default();
        list.push(node);
        format!("meta[{key}][{}]", list.len() - 1)
    }

    /// About how long the constants' data is as text.
    pub fn data_length(&self) -> usize {
        self.tensors.iter().map(|tensor| tensor.bytes().len() / 3 * 4 + 512).sum()
    }

    /// Appends the table. Between chunks of data, `drain` may take what `out` holds.
    pub fn write(mut self, out: &mut String, mut drain: impl FnMut(&mut String)) {
        let lists = std::mem::take(&mut self.lists);
        let keys: Vec<_> = lists.keys().collect();
        let arrays: Vec<_> = lists.values().map(|list| self.array(list)).collect();
        out.push('\n');
        out.push_str(METADATA);
        out.push_str("\n{\n  \"root\": 1,\n  \"nodes\": [\n    {\"type_key\": \"\"},\n    ");
        out.push_str(&format!(r#"{{"type_key": "Map", "keys": {keys:?}, "data": {arrays:?}}}"#));
        for node in &self.nodes {
            out.push_str(",\n    ");
            out.push_str(node);
        }
        out.push_str("\n  ],\n  \"b64ndarrays\": [");
        for (index, tensor) in self.tensors.iter().enumerate() {
            out.push_str(if index == 0 { "\n    \"" } else { ",\n    \"" });
            let mut head = array_header(tensor);
            let filler = head.len().next_multiple_of(3) - head.len();
            let (first, rest) = tensor.bytes().split_at(filler.min(tensor.bytes().len()));
            head.extend(first);
            for chunk in [&*head].into_iter().chain(rest.chunks(CHUNK_BYTES)) {
                STANDARD.encode_append(chunk, out);
                drain(out);
            }
            out.push('"');
        }
        out.push_str("\n  ],\n  \"attrs\": {\"tvm_version\": \"0.19.0\"}\n}\n");
    }
}
