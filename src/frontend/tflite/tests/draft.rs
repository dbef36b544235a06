//! Writes the tests' models, from a few lines each:
//!
//! ```text
//! x: input int8(?, 4) scale 0.5 zero -1 = 1 2 3 4
//! w: const int8(2, 4) scale 0.5 0.25 axis 0
//! y: output int8(1, 2) scale 2 = 7 -1
//! y = FULLY_CONNECTED x w - activation=RELU
//! ```
//!
//! A tensor is an `input`, `const`, `sparse` constant, `state`, `output` or `inner` result. Inputs and constants
//! without values get seeded ones; an output's values are those expected.

use std::collections::BTreeMap;

use flatbuffers::{FlatBufferBuilder, Push, TableFinishedWIPOffset, WIPOffset};

use crate::frontend::tflite::file::schema::{BUILTINS, CUSTOM, Kind, OPTIONS, TYPES};
use crate::tensor::{DType, Tensor};

/// The tag of each operator's options.
const TAGS: &str = "CONV_2D 1 DEPTHWISE_CONV_2D 2 AVERAGE_POOL_2D 5 MAX_POOL_2D 5 L2_POOL_2D 5 FULLY_CONNECTED 8
    SOFTMAX 9 CONCATENATION 10 ADD 11 L2_NORMALIZATION 12 LOCAL_RESPONSE_NORMALIZATION 13 RESIZE_BILINEAR 15
    RESHAPE 17 SPACE_TO_DEPTH 19 MUL 21 GATHER 23 MEAN 27 SUM 27 REDUCE_MAX 27 REDUCE_MIN 27 REDUCE_PROD 27
    REDUCE_ANY 27 REDUCE_ALL 27 SUB 28 DIV 29 SQUEEZE 30 STRIDED_SLICE 32 SPLIT 35 ARG_MAX 40 TRANSPOSE_CONV 49
    SHAPE 55 ARG_MIN 57 FAKE_QUANT 58 PACK 59 ONE_HOT 61 UNPACK 64 UNIDIRECTIONAL_SEQUENCE_LSTM 71
    RESIZE_NEAREST_NEIGHBOR 74 LEAKY_RELU 75 MIRROR_PAD 77 SPLIT_V 79 REVERSE_SEQUENCE 87 DEPTH_TO_SPACE 94
    BATCH_MATMUL 101 CUMSUM 102 GELU 116";

type Offset = WIPOffset<TableFinishedWIPOffset>;

/// The value of a table's field.
#[derive(Clone, Copy)]
enum Slot {
    Byte(u8),
    Int(i32),
    Float(f32),
    Reference(u32),
}

use Slot::*;

#[derive(Default)]
struct Writer(FlatBufferBuilder<'static>);

impl Writer {
    fn table(&mut self, fields: &[(usize, Slot)]) -> Offset {
        let start = self.0.start_table();
        for &(field, slot) in fields {
            let at = 4 + 2 * field as u16;
            match slot {
                Byte(value) => self.0.push_slot_always(at, value),
                Int(value) => self.0.push_slot_always(at, value),
                Float(value) => self.0.push_slot_always(at, value),
                Reference(offset) => self.0.push_slot_always(at, Offset::new(offset)),
            }
        }
        self.0.end_table(start)
    }

    fn list<T: Push<Output: 'static>>(&mut self, items: &[T]) -> Slot {
        Reference(self.0.create_vector(items).value())
    }

    fn text(&mut self, text: &str) -> Slot {
        Reference(self.0.create_string(text).value())
    }

    fn nested(&mut self, fields: &[(usize, Slot)]) -> Slot {
        Reference(self.table(fields).value())
    }
}

pub struct DraftTensor {
    pub name: String,
    pub role: String,
    type_code: usize,
    /// -1 where it is open.
    signature: Vec<i32>,
    /// `scale`, `zero` and `axis`, and the values under `=`.
    lists: BTreeMap<String, Vec<f64>>,
}

impl DraftTensor {
    fn parse(name: &str, rest: &str) -> DraftTensor {
        let ((head, rest), mut lists) = (rest.split_once('(').unwrap(), BTreeMap::<String, Vec<f64>>::new());
        let ((role, type_name), (sizes, rest)) =
            (head.split_once(' ').unwrap(), rest.split_once(')').unwrap());
        let mut key = "";
        for word in rest.split_whitespace() {
            match word.parse() {
                Ok(number) => lists.entry(key.into()).or_default().push(number),
                Err(_) => key = word,
            }
        }
        let sizes = sizes.split(", ").filter(|size| !size.is_empty());
        DraftTensor {
            name: name.into(),
            role: role.into(),
            type_code: TYPES.iter().position(|(name, _)| *name == type_name).unwrap(),
            signature: sizes.map(|size| size.parse().unwrap_or(-1)).collect(),
            lists,
        }
    }

    pub fn has_values(&self) -> bool {
        self.lists.contains_key("=")
    }

    pub fn values(&self) -> Tensor {
        let (type_name, dtype) = (TYPES[self.type_code].0, TYPES[self.type_code].1.unwrap());
        let shape: Vec<_> = self.signature.iter().map(|size| size.unsigned_abs() as usize).collect();
        if let Some(values) = self.lists.get("=") {
            return Tensor::from_floats(dtype, &shape, values).unwrap();
        }
        let mut state =
            self.name.bytes().fold(1, |seed: u32, letter| seed.wrapping_mul(31) ^ u32::from(letter));
        let seeded = |_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let byte = f64::from((state >> 16) % 255) - 127.0;
            match dtype {
                DType::Bool => f64::from(byte > 0.0),
                DType::UInt8 => byte + 128.0,
                DType::Int16 => byte * 101.0,
                _ if dtype.is_float() => (byte / 8.0).round() / 8.0,
                _ if type_name == "int4" => byte % 8.0,
                _ => byte,
            }
        };
        Tensor::from_float_fn(dtype, &shape, seeded).unwrap()
    }

    fn write(&self, w: &mut Writer, buffers: &mut Vec<Offset>) -> Offset {
        let shape: Vec<_> = self.signature.iter().map(|size| size.abs()).collect();
        let mut fields = vec![(0, w.list(&shape)), (1, Byte(self.type_code as u8)), (3, w.text(&self.name))];
        fields.extend(self.signature.contains(&-1).then(|| (7, w.list(&self.signature))));
        fields.extend((self.role == "state").then_some((5, Byte(1))));
        if let Some(scales) = self.lists.get("scale") {
            let first = |key| self.lists.get(key).map_or(0.0, |list| list[0]);
            let zero_points = w.list(&vec![first("zero") as i64; scales.len()]);
            let scales = w.list(&scales.iter().map(|&scale| scale as f32).collect::<Vec<_>>());
            fields.push((4, w.nested(&[(2, scales), (3, zero_points), (6, Int(first("axis") as i32))])));
        }
        let data = match &*self.role {
            "const" if TYPES[self.type_code].0 == "int4" => {
                let pack = |pair: &[u8]| pair[0] & 15 | pair.get(1).map_or(0, |high| high << 4);
                self.values().bytes().chunks(2).map(pack).collect()
            }
            "const" => self.values().bytes().to_vec(),
            "sparse" => compress(&self.values(), w, &mut fields),
            _ => return w.table(&fields),
        };
        fields.push((2, Int(buffers.len() as i32)));
        let data = w.list(&data);
        buffers.push(w.table(&[(0, data)]));
        w.table(&fields)
    }
}

/// A matrix as compressed rows of blocks of 1 by 2.
fn compress(matrix: &Tensor, w: &mut Writer, fields: &mut Vec<(usize, Slot)>) -> Vec<u8> {
    let (mut data, mut segments, mut indices) = (Vec::new(), vec![0], Vec::new());
    for row in matrix.bytes().chunks(matrix.shape()[1] * matrix.dtype().size()) {
        let blocks = row.chunks(2 * matrix.dtype().size()).enumerate();
        for (index, block) in blocks.filter(|(_, block)| block.iter().any(|&byte| byte != 0)) {
            data.extend(block);
            indices.push(index as u8);
        }
        segments.push(indices.len() as i32);
    }
    let [segments, indices] = [w.list(&segments), w.list(&indices)].map(|list| w.nested(&[(0, list)]));
    let compressed = w.table(&[(0, Byte(1)), (2, Byte(1)), (3, segments), (4, Byte(3)), (5, indices)]);
    let levels = [w.table(&[(1, Int(matrix.shape()[0] as i32))]), compressed, w.table(&[(1, Int(2))])];
    let parts = [(0, w.list(&[0, 1, 2])), (1, w.list(&[1])), (2, w.list(&levels))];
    fields.push((6, w.nested(&parts)));
    data
}

/// A FlexBuffer map. A number with a point is a float.
fn flex_map(options: &BTreeMap<&str, &str>) -> Vec<u8> {
    let (mut bytes, mut starts) = (Vec::new(), Vec::new());
    for key in options.keys() {
        starts.push(bytes.len());
        bytes.extend(key.bytes().chain([0]));
    }
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let push = |bytes: &mut Vec<u8>, number: usize| bytes.extend((number as u32).to_le_bytes());
    let refer = |bytes: &mut Vec<u8>, start: usize| push(bytes, bytes.len() - start);
    push(&mut bytes, options.len());
    let keys = bytes.len();
    starts.into_iter().for_each(|start| refer(&mut bytes, start));
    refer(&mut bytes, keys);
    [4, options.len()].into_iter().for_each(|number| push(&mut bytes, number));
    let values = bytes.len();
    for value in options.values() {
        bytes.extend(
            value.parse().map_or_else(|_| value.parse::<f32>().unwrap().to_le_bytes(), i32::to_le_bytes),
        );
    }
    // A type is packed with the logarithm of its width.
    bytes.extend(options.values().map(|value| if value.contains('.') { 3 << 2 | 2 } else { 1 << 2 | 2 }));
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    refer(&mut bytes, values);
    bytes.extend([9 << 2 | 2, 4]);
    bytes
}

pub struct Draft {
    pub tensors: Vec<DraftTensor>,
    nodes: Vec<(String, String)>,
    /// How often the file lists its inputs.
    pub input_repeats: usize,
}

impl Draft {
    /// Lines that are neither a tensor nor a node are passed over.
    pub fn parse(text: &str) -> Draft {
        let (mut tensors, mut nodes) = (Vec::new(), Vec::new());
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '>'])) {
            match (line.split_once(": "), line.split_once("= ")) {
                (Some((name, rest)), _) => tensors.push(DraftTensor::parse(name, rest)),
                (_, Some((results, call))) => nodes.push((results.into(), call.into())),
                _ => {}
            }
        }
        Draft { tensors, nodes, input_repeats: 1 }
    }

    pub fn with_role(&self, role: &'static str) -> impl Iterator<Item = &DraftTensor> {
        self.tensors.iter().filter(move |tensor| tensor.role == role)
    }

    fn indices<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<i32> {
        let index = |name| self.tensors.iter().position(|tensor| tensor.name == name).expect(name) as i32;
        names.map(|name| if name == "-" { -1 } else { index(name) }).collect()
    }

    /// Its operator code and its table.
    fn write_node(&self, w: &mut Writer, number: usize) -> (Offset, Offset) {
        let (results, call) = &self.nodes[number];
        let (op, words) = (call.split(' ').next().unwrap(), call.split(' ').skip(1));
        let operands = self.indices(words.clone().filter(|word| !word.contains('=')));
        let results = self.indices(results.split_whitespace());
        let options: BTreeMap<_, _> = words.filter_map(|word| word.split_once('=')).collect();
        let mut fields = vec![(0, Int(number as i32)), (1, w.list(&operands)), (2, w.list(&results))];
        let Some(code) = BUILTINS.split_whitespace().position(|name| name == op) else {
            fields.push((5, w.list(&flex_map(&options))));
            let code = [(0, Byte(CUSTOM as u8)), (1, w.text(op))];
            return (w.table(&code), w.table(&fields));
        };
        if let Some(tag) = TAGS.split_whitespace().skip_while(|&word| word != op).nth(1) {
            let tag = tag.parse().unwrap();
            let slots: Vec<_> = options.iter().map(|(name, value)| option(w, tag, name, value)).collect();
            fields.extend([(3, Byte(tag)), (4, w.nested(&slots))]);
        }
        (w.table(&[(0, Byte(code.min(127) as u8)), (3, Int(code as i32))]), w.table(&fields))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let w = &mut Writer::default();
        let mut buffers = vec![w.table(&[])];
        let tensors: Vec<_> = self.tensors.iter().map(|tensor| tensor.write(w, &mut buffers)).collect();
        let (codes, nodes): (Vec<_>, Vec<_>) =
            (0..self.nodes.len()).map(|number| self.write_node(w, number)).unzip();
        let [inputs, outputs] =
            ["input", "output"].map(|role| self.indices(self.with_role(role).map(|tensor| &*tensor.name)));
        let graph = [
            (0, w.list(&tensors)),
            (1, w.list(&inputs.repeat(self.input_repeats))),
            (2, w.list(&outputs)),
            (3, w.list(&nodes)),
        ];
        let graph = w.table(&graph);
        let model = [(0, Int(3)), (1, w.list(&codes)), (2, w.list(&[graph])), (4, w.list(&buffers))];
        let model = w.table(&model);
        w.0.finish(model, Some("TFL3"));
        w.0.finished_data().to_vec()
    }
}

/// An option that we do not read, but that TFLite's own runtime needs, is named by its field's number.
fn option(w: &mut Writer, tag: u8, name: &str, value: &str) -> (usize, Slot) {
    if let Ok(field) = name.parse() {
        return (field, Int(value.parse().unwrap()));
    }
    let fields = OPTIONS.iter().find(|(tags, _)| tags.contains(&tag)).expect(name).1;
    let field = fields.iter().position(|(known, _)| *known == name).expect(name);
    let slot = match fields[field].1 {
        Kind::Flag => Byte(value.parse().unwrap()),
        Kind::Int(_) | Kind::Unread => Int(value.parse().unwrap()),
        Kind::Float => Float(value.parse().unwrap()),
        Kind::Ints => w.list(&value.split(',').map(|size| size.parse().unwrap()).collect::<Vec<i32>>()),
        Kind::Choice(choices) => Byte(choices.iter().position(|&choice| choice == value).unwrap() as u8),
    };
    (field, slot)
}
