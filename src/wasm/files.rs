//! Links, repro files and files of tensors.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{JsResult, Literal, from_js, to_js};
use super::data::{NamedTensor, Setup, Tensor};
use super::passes::read_entries;
use crate::api::Backend;
use crate::diagnostic::{Result, error};
use crate::ir::TensorType;
use crate::limits::{FILE_BYTES, in_mib};
use crate::link;
use crate::tensor::formats::{self, npy, npz, plain};
use crate::text;

#[derive(Serialize, Deserialize, Tsify)]
pub struct Repro {
    source: String,
    setup: Setup,
    #[tsify(type = "PassSpec[]")]
    passes: Literal,
    #[tsify(type = r#""simd" | "reference""#)]
    backend: String,
    /// Any JSON; it belongs to the page.
    #[serde(default)]
    #[tsify(type = "unknown")]
    view: Literal,
}

impl Repro {
    pub fn new(repro: link::Repro) -> Result<Repro> {
        let passes: Json = serde_json::to_value(&repro.passes).map_err(|cause| error!("{cause}"))?;
        Ok(Repro {
            source: repro.source,
            setup: Setup::new(&repro.setup)?,
            passes: Literal::from(&passes),
            backend: repro.backend.name().into(),
            view: Literal::from(&repro.view),
        })
    }

    pub fn read(repro: Ts<Repro>) -> Result<link::Repro> {
        let repro: Repro = from_js(repro)?;
        Ok(link::Repro {
            source: repro.source,
            setup: repro.setup.read()?,
            passes: read_entries(repro.passes.0)?,
            backend: Backend::parse(&repro.backend)?,
            view: repro.view.to_json()?,
        })
    }
}

/// The fragment of a link, without the `#`.
#[wasm_bindgen(js_name = encodeLink)]
pub fn encode_link(repro: Ts<Repro>) -> JsResult<String> {
    Ok(link::write_link(&Repro::read(repro)?)?)
}

/// Takes a URL or its fragment.
#[wasm_bindgen(js_name = decodeLink)]
pub fn decode_link(link: &str) -> JsResult<Ts<Repro>> {
    to_js(&Repro::new(link::read_link(link)?)?)
}

#[wasm_bindgen(js_name = encodeRepro)]
pub fn encode_repro(repro: Ts<Repro>) -> JsResult<Vec<u8>> {
    Ok(link::write_file(&Repro::read(repro)?)?)
}

/// Throws if a file of this size must not be read.
#[wasm_bindgen(js_name = checkFileSize)]
pub fn check_file_size(bytes: f64) -> JsResult<()> {
    if bytes > FILE_BYTES as f64 {
        return Err(error!("the file passes the file size limit of {}", in_mib(FILE_BYTES)).into());
    }
    Ok(())
}

/// Whether a file holds a repro or a link, and not just a source.
#[wasm_bindgen(js_name = isRepro)]
pub fn is_repro(bytes: &[u8]) -> bool {
    link::is_file(bytes) || str::from_utf8(bytes).is_ok_and(link::is_link)
}

/// Reads a repro file, a link, or a source in UTF-8 or UTF-16.
#[wasm_bindgen(js_name = openFile)]
pub fn open_file(bytes: Vec<u8>) -> JsResult<Ts<Repro>> {
    let repro = if link::is_file(&bytes) {
        link::read_file(&bytes)?
    } else {
        let source = text::decode(bytes)?;
        if link::is_link(&source) {
            link::read_link(&source)?
        } else {
            link::Repro { source, ..Default::default() }
        }
    };
    to_js(&Repro::new(repro)?)
}

/// Reads `.npy`, `.npz`, `.safetensors` or TVM's `.params`. The tensor of a `.npy` file has an empty name.
#[wasm_bindgen(js_name = readTensors)]
pub fn read_tensors(bytes: &[u8]) -> JsResult<Vec<Ts<NamedTensor>>> {
    formats::read(bytes)?.iter().map(|(name, tensor)| to_js(&NamedTensor::new(name, tensor)?)).collect()
}

#[wasm_bindgen(js_name = writeNpz)]
pub fn write_npz(tensors: Vec<Ts<NamedTensor>>) -> JsResult<Vec<u8>> {
    let read = |named| from_js(named).and_then(|NamedTensor { name, tensor }| Ok((name, tensor.read()?)));
    Ok(npz::write(&tensors.into_iter().map(read).collect::<Result<_>>()?)?)
}

#[wasm_bindgen(js_name = writeNpy)]
pub fn write_npy(tensor: Ts<Tensor>) -> JsResult<Vec<u8>> {
    Ok(npy::write(&from_js::<Tensor>(tensor)?.read()?))
}

/// The type on one line, then the elements.
#[wasm_bindgen(js_name = showTensor)]
pub fn show_tensor(tensor: Ts<Tensor>) -> JsResult<String> {
    let tensor = from_js::<Tensor>(tensor)?.read()?;
    Ok(format!("{}\n{}", TensorType::of(&tensor), plain::write(&tensor)))
}
