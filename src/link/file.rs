//! The repro file, which is JSON. A link holds the same JSON, compressed.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{PassEntry, Repro, VERSION, check_version};
use crate::api::Backend;
use crate::diagnostic::{Result, ensure, error};
use crate::frontend::Setup;
use crate::limits::{PASSES, REPRO_BYTES, in_mib};
use crate::samples::{Data, Sample};
use crate::tensor::{DType, Tensor};

const FORMAT: &str = "relay-playground-repro";

/// What every version, present or future, begins with.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: String,
    version: u64,
    source: String,
    program: usize,
    passes: Vec<PassEntry>,
    inputs: BTreeMap<String, StoredData>,
    weights: BTreeMap<String, StoredData>,
    backend: String,
    view: Json,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredData {
    Uniform { seed: u32, low: f64, high: f64, any_size: u32 },
    Tensor { dtype: String, shape: Vec<usize>, base64: String },
}

fn store(sources: &BTreeMap<String, Data>) -> BTreeMap<String, StoredData> {
    let data = |source: &Data| match source {
        &Data::Sample(Sample { seed, low, high, any_size }) => {
            StoredData::Uniform { seed, low, high, any_size }
        }
        Data::Given(tensor) => StoredData::Tensor {
            dtype: tensor.dtype().name().into(),
            shape: tensor.shape().to_vec(),
            base64: STANDARD.encode(tensor.bytes()),
        },
    };
    sources.iter().map(|(name, source)| (name.clone(), data(source))).collect()
}

fn restore(stored: BTreeMap<String, StoredData>) -> Result<BTreeMap<String, Data>> {
    let source = |data| match data {
        StoredData::Uniform { seed, low, high, any_size } => Ok(Sample { seed, low, high, any_size }.into()),
        StoredData::Tensor { dtype, shape, base64 } => {
            let bytes = STANDARD.decode(base64).map_err(|_| error!("the data is not base64"))?;
            Tensor::from_bytes(DType::parse(&dtype)?, &shape, &bytes).map(Data::Given)
        }
    };
    let mut sources = BTreeMap::new();
    for (name, data) in stored {
        let source = source(data).map_err(|cause| cause.about(format_args!("`{name}`")))?;
        sources.insert(name, source);
    }
    Ok(sources)
}

fn check_size(bytes: usize) -> Result<()> {
    ensure!(bytes <= REPRO_BYTES, "the repro passes the repro size limit of {}", in_mib(REPRO_BYTES));
    Ok(())
}

fn check_passes(passes: &[PassEntry]) -> Result<()> {
    ensure!(passes.len() <= PASSES, "the repro passes the limit of {PASSES} passes");
    Ok(())
}

/// A lower bound of the file's size.
pub(super) fn least_size(repro: &Repro) -> usize {
    let data = repro.setup.inputs.values().chain(repro.setup.weights.values());
    data.fold(repro.source.len(), |size, source| match source {
        Data::Given(tensor) => size.saturating_add(tensor.bytes().len() / 3 * 4),
        Data::Sample(_) => size,
    })
}

pub fn write_file(repro: &Repro) -> Result<Vec<u8>> {
    check_size(least_size(repro))?;
    check_passes(&repro.passes)?;
    let stored = Stored {
        format: FORMAT.into(),
        version: VERSION,
        source: repro.source.clone(),
        program: repro.setup.program,
        passes: repro.passes.iter().map(PassEntry::spelt_out).collect(),
        inputs: store(&repro.setup.inputs),
        weights: store(&repro.setup.weights),
        backend: repro.backend.name().into(),
        view: repro.view.clone(),
    };
    let bytes = serde_json::to_vec(&stored).map_err(|cause| error!("cannot write the repro: {cause}"))?;
    check_size(bytes.len())?;
    Ok(bytes)
}

/// Without the byte-order mark that an editor may have added.
fn json_text(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start()
}

/// Whether this is meant as a repro file, damaged or not.
pub fn is_file(bytes: &[u8]) -> bool {
    let text = json_text(bytes);
    text.starts_with(b"{") && text.windows(FORMAT.len()).any(|word| word == FORMAT.as_bytes())
}

pub fn read_file(bytes: &[u8]) -> Result<Repro> {
    check_size(bytes.len())?;
    read_json(json_text(bytes), "the repro file")
}

pub(super) fn read_json(json: &[u8], subject: &str) -> Result<Repro> {
    let damaged = |cause: &dyn std::fmt::Display| error!("{subject} is damaged: {cause}");
    let header: Header = serde_json::from_slice(json).map_err(|cause| damaged(&cause))?;
    check_version(header.version, subject)?;
    let stored: Stored = serde_json::from_slice(json).map_err(|cause| damaged(&cause))?;
    ensure!(stored.format == FORMAT, "{subject} is not one of Relay Playground");
    check_passes(&stored.passes)?;
    let setup = Setup {
        program: stored.program,
        inputs: restore(stored.inputs).map_err(|cause| damaged(&cause))?,
        weights: restore(stored.weights).map_err(|cause| damaged(&cause))?,
        ..Setup::default()
    };
    let backend = Backend::parse(&stored.backend).map_err(|cause| damaged(&cause))?;
    Ok(Repro { source: stored.source, setup, passes: stored.passes, backend, view: stored.view })
}
