//! The tables that the page and `--help` are made from.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{JsResult, to_js};
use crate::link::PassEntry;
use crate::passes::{PRESETS, Preset};
use crate::view::Catalog;

#[wasm_bindgen]
pub fn catalog() -> JsResult<Ts<Catalog>> {
    to_js(&Catalog::collect())
}

/// A ready-made offload target.
#[derive(Serialize, Tsify)]
pub struct Target {
    name: &'static str,
    title: &'static str,
    #[tsify(type = "PassSpec[]")]
    passes: Vec<PassEntry>,
}

#[wasm_bindgen]
pub fn targets() -> JsResult<Vec<Ts<Target>>> {
    let target = |preset: &Preset| {
        let passes = preset.pipeline()?.into_iter().map(PassEntry::from).collect();
        to_js(&Target { name: preset.name, title: preset.title, passes })
    };
    PRESETS.iter().map(target).collect()
}
