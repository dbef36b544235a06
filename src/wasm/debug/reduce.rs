//! Shrinks a repro while a symptom stays.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::run_slice;
use crate::debug::{self, Symptom};
use crate::link::{self, PassEntry};
use crate::pipeline::Pipeline;
use crate::wasm::convert::{JsResult, to_js};
use crate::wasm::files::Repro;

#[derive(Serialize, Tsify)]
pub struct ReduceProgress {
    done: bool,
    /// Candidates so far.
    tried: usize,
    /// In the best so far.
    calls: usize,
}

#[wasm_bindgen]
pub struct Reduce(debug::Reduce);

/// Throws unless `symptom` is `overflow`, `mismatch`, `error:TEXT` or `remark:TEXT`.
#[wasm_bindgen(js_name = checkSymptom)]
pub fn check_symptom(symptom: &str) -> JsResult<()> {
    Ok(Symptom::parse(symptom).map(drop)?)
}

#[wasm_bindgen]
impl Reduce {
    #[wasm_bindgen(constructor)]
    pub fn new(repro: Ts<Repro>, symptom: &str) -> JsResult<Reduce> {
        let link::Repro { source, setup, passes, .. } = Repro::read(repro)?;
        let original = debug::Repro { source, setup, passes: link::calls(&passes)? };
        Ok(Reduce(debug::Reduce::new(original, Symptom::parse(symptom)?)))
    }

    /// Throws if the original does not show the symptom.
    pub fn advance(&mut self, ms: f64) -> JsResult<Ts<ReduceProgress>> {
        let done = run_slice(ms, &mut || self.0.step())?;
        to_js(&ReduceProgress { done, tried: self.0.tried, calls: self.0.calls() })
    }

    /// The best so far, with its samples written out for a link.
    pub fn best(&self) -> JsResult<Ts<Repro>> {
        let debug::Repro { source, passes, mut setup } = self.0.best().clone();
        if let Ok(pipeline) = Pipeline::load(&source, &setup) {
            setup = link::pin(&setup, &pipeline);
        }
        let passes = passes.into_iter().map(PassEntry::from).collect();
        to_js(&Repro::new(link::Repro { source, setup, passes, ..Default::default() })?)
    }
}
