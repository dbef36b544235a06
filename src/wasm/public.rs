//! What pkg/index.js wraps as the package's public API.

use js_sys::{Array, JsString};
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{JsResult, from_js, list_to_js, to_js};
use super::data::Tensor;
use super::passes::{PassList, read_calls};
use super::session::Session;
use super::source::document_from;
use crate::api::{self, Backend, Loaded};
use crate::diagnostic::Result;
use crate::frontend::Setup;
use crate::passes::PassCall;
use crate::samples::Data;
use crate::tensor::formats::NamedTensors;

#[wasm_bindgen]
pub fn optimize(source: &JsString, passes: Ts<PassList>) -> JsResult<String> {
    Ok(load(source, &read_calls(passes)?)?.print()?)
}

fn load(source: &JsString, passes: &[PassCall]) -> std::result::Result<Loaded, api::Error> {
    let loaded = Loaded::read(document_from(source).map_err(api::Error::unplaced)?)?;
    loaded.after(passes)
}

#[wasm_bindgen(js_name = importTorchScript)]
pub fn import_torchscript(graph: &JsString, params: Ts<TensorEntries>) -> JsResult<String> {
    Ok(api::import_document(document_from(graph)?, read_tensors(params, "parameter")?)?)
}

/// What `Object.entries` gives for a record of tensors.
#[derive(Tsify)]
#[tsify(type = "[string, Tensor][]")]
pub struct TensorEntries;

fn read_tensors(entries: Ts<TensorEntries>, role: &str) -> Result<NamedTensors> {
    let read = |entry: JsValue| {
        let entry: Array = entry.unchecked_into();
        let name = entry.get(0).as_string().unwrap_or_default();
        let tensor = from_js(entry.get(1)).and_then(|tensor: Tensor| tensor.read());
        let tensor = tensor.map_err(|cause| cause.about(format_args!("{role} `{name}`")))?;
        Ok((name, tensor))
    };
    JsValue::from(entries).unchecked_into::<Array>().iter().map(read).collect()
}

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct ProgramInput {
    name: String,
    dtype: &'static str,
    shape: Vec<Option<f64>>,
}

#[wasm_bindgen]
pub struct Program(api::Program);

#[wasm_bindgen]
impl Program {
    #[wasm_bindgen(constructor)]
    pub fn new(source: &JsString, passes: Ts<PassList>, backend: &str) -> JsResult<Program> {
        let (passes, backend) = (read_calls(passes)?, Backend::parse(backend)?);
        Ok(Program(api::Program::new(&|| load(source, &passes), backend)?))
    }

    pub fn inputs(&self) -> JsResult<Vec<Ts<ProgramInput>>> {
        list_to_js(self.0.inputs().into_iter().map(|api::Input { name, dtype, shape }| ProgramInput {
            name,
            dtype,
            shape: shape.iter().map(|size| size.map(|size| size as f64)).collect(),
        }))
    }

    pub fn run(&mut self, inputs: Ts<TensorEntries>) -> JsResult<Vec<Ts<Tensor>>> {
        let inputs = read_tensors(inputs, "input")?;
        let inputs: Vec<_> =
            inputs.iter().map(|(name, tensor)| (name.as_str(), api::Tensor(tensor.clone()))).collect();
        self.0.run(&inputs)?.iter().map(|output| to_js(&Tensor::new(&output.0)?)).collect()
    }
}

#[wasm_bindgen]
impl Session {
    /// A session whose inputs are checked at once, if the source loads.
    #[wasm_bindgen(js_name = withInputs)]
    pub fn with_inputs(source: &JsString, inputs: Ts<TensorEntries>) -> JsResult<Session> {
        let given = read_tensors(inputs, "input")?;
        let inputs = given.iter().map(|(name, tensor)| (name.clone(), Data::Given(tensor.clone()))).collect();
        let session = Session::open(document_from(source)?, Setup { inputs, ..Setup::default() });
        if let Ok(pipeline) = session.pipeline() {
            pipeline.inputs.values_with(&given.into_iter().collect())?;
        }
        Ok(session)
    }
}
