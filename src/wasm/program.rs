//! A prepared program, as a JavaScript class.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{JsResult, list_to_js, to_js};
use super::session::Session;
use super::tensor::{TensorEntries, read_entries};
use crate::backend::Backend;
use crate::session::{self, Basis, Slot};
use crate::tensor::Tensor;

#[wasm_bindgen]
pub struct Program(session::Program);

#[derive(Serialize, Tsify)]
pub struct ProgramResult {
    outputs: Vec<Tensor>,
    basis: Basis,
}

#[wasm_bindgen]
impl Program {
    #[wasm_bindgen(constructor)]
    pub fn new(session: &Session, backend: &str) -> JsResult<Program> {
        Ok(Program(session.0.prepare(Backend::parse(backend)?)?))
    }

    pub fn inputs(&self) -> JsResult<Vec<Ts<Slot>>> {
        list_to_js(self.0.inputs().iter().map(Slot::from))
    }

    pub fn run(&mut self, inputs: Ts<TensorEntries>) -> JsResult<Ts<ProgramResult>> {
        let given = read_entries(inputs, "input")?.into_iter().collect();
        to_js(&ProgramResult { outputs: self.0.run(&given)?, basis: self.0.basis(&given) })
    }
}
