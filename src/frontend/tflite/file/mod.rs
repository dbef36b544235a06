//! Reads the bytes of a `.tflite` file. Nothing here knows what an operator means.
//!
//! The numbers given to `Table` are the places of fields in TFLite's `schema.fbs`.

mod options;
pub mod schema;
mod sparse;
mod table;
mod tensor;

use std::borrow::Cow;
use std::collections::BTreeSet;

pub use options::custom_options;
use table::Table;
pub use tensor::{Declared, Quantization};

use crate::diagnostic::{Result, ensure, error};
use crate::ir::Attrs;

/// The first subgraph, which is the one that runs. Every index into `tensors` is valid.
pub struct Model<'a> {
    pub description: &'a str,
    pub subgraph_count: usize,
    pub tensors: Vec<Declared<'a>>,
    pub inputs: Vec<usize>,
    pub nodes: Vec<Node<'a>>,
    pub outputs: Vec<usize>,
}

pub struct Node<'a> {
    /// `CONV_2D`, or the name of a custom operator.
    pub op: Cow<'a, str>,
    /// `None` for an optional one that is left out.
    pub operands: Vec<Option<usize>>,
    pub results: Vec<usize>,
    pub options: Attrs,
    /// For a custom operator, its options.
    pub custom: Option<&'a [u8]>,
}

impl Model<'_> {
    /// The name that TVM gives a tensor.
    pub fn name(&self, tensor: usize) -> String {
        match self.tensors[tensor].name {
            "" => format!("tvmgen_tensor_{tensor}"),
            name => name.into(),
        }
    }

    /// A name that is taken gets the tensor's number.
    pub fn input_names(&self) -> Vec<String> {
        let mut taken = BTreeSet::new();
        let unique = |&tensor: &usize| match self.name(tensor) {
            name if taken.insert(name.clone()) => name,
            name => format!("{name}_{tensor}"),
        };
        self.inputs.iter().map(unique).collect()
    }
}

pub fn recognises(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"TFL3")
}

pub fn read(bytes: &[u8]) -> Result<Model<'_>> {
    read_model(bytes).map_err(|cause| cause.about("this TFLite file is cut off or damaged"))
}

/// Entries may share their parts, so a small file could unfold into a huge graph. This counts what is read.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, size: usize) -> Result<()> {
        self.0 = self
            .0
            .checked_sub(size)
            .ok_or_else(|| error!("its entries overlap, and unfold to far more than its size"))?;
        Ok(())
    }

    /// Reads each table of a list. `read` also tells how many numbers and letters it took.
    fn each<'a, T>(
        &mut self,
        (parent, field): (Table<'a>, usize),
        noun: &str,
        read: impl Fn(Table<'a>) -> Result<(T, usize)>,
    ) -> Result<Vec<T>> {
        const PER_TABLE: usize = 8;
        let mut entries = Vec::new();
        for (index, table) in parent.tables(field)?.enumerate() {
            let (entry, size) =
                table.and_then(&read).map_err(|cause| cause.about(format_args!("{noun} {index}")))?;
            self.spend(PER_TABLE + size)?;
            entries.push(entry);
        }
        Ok(entries)
    }
}

fn read_model(bytes: &[u8]) -> Result<Model<'_>> {
    let (root, mut budget) = (Table::root(bytes)?, Budget(bytes.len().saturating_mul(3)));
    let graph = root.tables(2)?.next().ok_or_else(|| error!("it has no subgraph"))??;
    let buffers = budget.each((root, 4), "buffer", |table| Ok((read_buffer(table)?, 0)))?;
    let codes = budget.each((root, 1), "operator code", |table| {
        let (op, is_custom) = read_code(table)?;
        let size = if is_custom { op.len() } else { 0 };
        Ok(((op, is_custom), size))
    })?;
    let tensors = budget.each((graph, 0), "tensor", |table| {
        let tensor = Declared::read(table, &buffers)?;
        let scale_count = tensor.quantization.as_ref().map_or(0, |quantization| quantization.scales.len());
        let size = tensor.name.len() + tensor.shape.len() + scale_count;
        Ok((tensor, size))
    })?;
    let nodes = budget.each((graph, 3), "node", |table| {
        let node = read_node(table, &codes, tensors.len())?;
        let size = node.operands.len() + node.results.len() + node.custom.map_or(0, <[u8]>::len);
        Ok((node, size))
    })?;
    let list = |field, noun| required(graph, field, tensors.len()).map_err(|cause| cause.about(noun));
    let (inputs, outputs) = (list(1, "its inputs")?, list(2, "its outputs")?);
    budget.spend(
        inputs
            .iter()
            .chain(&outputs)
            .fold(0, |size, &tensor| tensors[tensor].name.len().saturating_add(size)),
    )?;
    Ok(Model {
        description: root.get(3)?,
        subgraph_count: root.tables(2)?.count(),
        inputs,
        outputs,
        tensors,
        nodes,
    })
}

/// Large models keep their data behind the FlatBuffer, and give its place.
fn read_buffer(table: Table<'_>) -> Result<&[u8]> {
    let (offset, size) = (table.get::<u64>(1)?, table.get::<u64>(2)?);
    if offset <= 1 {
        return table.get(0);
    }
    let data = || table.file().get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?);
    data().ok_or_else(|| error!("its {size} bytes from byte {offset} lie outside the file"))
}

/// The operator's name, and whether it is a custom one.
fn read_code(table: Table<'_>) -> Result<(Cow<'_, str>, bool)> {
    // Codes outgrew their first field, which now holds at most 127.
    let code = table.get::<u32>(3)?.max(table.get::<u8>(0)?.into()) as usize;
    Ok(match schema::BUILTINS.split_whitespace().nth(code) {
        _ if code == schema::CUSTOM => (table.optional(1)?.unwrap_or("CUSTOM").into(), true),
        Some(name) => (name.into(), false),
        None => (format!("BUILTIN_{code}").into(), false),
    })
}

fn read_node<'a>(table: Table<'a>, codes: &[(Cow<'a, str>, bool)], tensor_count: usize) -> Result<Node<'a>> {
    let code = table.get::<u32>(0)? as usize;
    let (op, is_custom) =
        codes.get(code).cloned().ok_or_else(|| error!("its operator code {code} does not exist"))?;
    let options = table.table(4)?.map(|options| options::builtin_options(table.get(3)?, options));
    Ok(Node {
        op,
        operands: references(table, 1, tensor_count)?,
        results: required(table, 2, tensor_count)?,
        options: options.transpose()?.unwrap_or_default(),
        custom: is_custom.then(|| table.get(5)).transpose()?,
    })
}

/// A list of tensors, where -1 stands for none.
fn references(table: Table, field: usize, tensor_count: usize) -> Result<Vec<Option<usize>>> {
    let check = |index: i64| {
        ensure!((-1..tensor_count as i64).contains(&index), "tensor {index} does not exist");
        Ok(usize::try_from(index).ok())
    };
    table.list::<i32, i64>(field)?.into_iter().map(check).collect()
}

fn required(table: Table, field: usize, tensor_count: usize) -> Result<Vec<usize>> {
    let all: Option<_> = references(table, field, tensor_count)?.into_iter().collect();
    all.ok_or_else(|| error!("tensor -1 does not exist"))
}
