//! The page's read-only views of a session.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{JsResult, Place, to_js};
use super::passes::PassSpec;
use super::session::Session;
use crate::diagnostic::{Result, Span};
use crate::ir::ExprId;
use crate::link::PassEntry;
use crate::passes::{PRESETS, Preset};
use crate::pipeline::Pipeline;
use crate::view::{Catalog, Graph, Hover, Listing, TracedStage, nodes_starting_in, trace};

/// Some nodes, followed through every stage and back to the text.
#[derive(Serialize, Tsify)]
pub struct Trace {
    stages: Vec<TracedStage>,
    places: Vec<Place>,
}

#[wasm_bindgen]
pub fn catalog() -> JsResult<Ts<Catalog>> {
    to_js(&Catalog::collect())
}

/// A ready-made offload target.
#[derive(Serialize, Tsify)]
pub struct Target {
    name: &'static str,
    title: &'static str,
    passes: Vec<PassSpec>,
}

#[wasm_bindgen]
pub fn targets() -> JsResult<Vec<Ts<Target>>> {
    let target = |preset: &Preset| {
        let passes = preset.pipeline()?.into_iter().map(|call| PassEntry::from(call).into()).collect();
        to_js(&Target { name: preset.name, title: preset.title, passes })
    };
    PRESETS.iter().map(target).collect()
}

impl Session {
    fn pipeline_with(&self, stage: usize) -> Result<&Pipeline> {
        self.typed(stage).and_then(|_| self.pipeline())
    }

    /// From UTF-16 units. It walks from the start, which is quick because a model's bulk comes last.
    fn byte_offset(&self, position: usize) -> usize {
        let text = self.document.text();
        let mut units = 0;
        let found = text.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position
        });
        found.map_or(text.len(), |(offset, _)| offset)
    }
}

#[wasm_bindgen]
impl Session {
    pub fn listing(&self, stage: usize) -> JsResult<Ts<Listing>> {
        to_js(&Listing::new(self.pipeline_with(stage)?, stage)?)
    }

    pub fn graph(&self, stage: usize) -> JsResult<Ts<Graph>> {
        to_js(&Graph::new(self.pipeline_with(stage)?, stage))
    }

    pub fn hover(&self, position: usize) -> JsResult<Option<Ts<Hover>>> {
        Hover::at(self.typed(0)?, self.byte_offset(position) as u32).as_ref().map(to_js).transpose()
    }

    /// The nodes of the first stage whose text starts between two positions.
    #[wasm_bindgen(js_name = nodesBetween)]
    pub fn nodes_between(&self, from: usize, to: usize) -> JsResult<Vec<u32>> {
        let range = Span::new(self.byte_offset(from), self.byte_offset(to));
        Ok(nodes_starting_in(self.typed(0)?, range).into_iter().map(|id| id.0).collect())
    }

    /// Nodes that the stage does not hold are ignored.
    pub fn trace(&self, stage: usize, nodes: &[u32]) -> JsResult<Ts<Trace>> {
        let typed = self.typed(stage)?;
        let nodes = nodes.iter().copied().map(ExprId).filter(|id| typed.types.contains_key(id)).collect();
        let stages = trace(self.pipeline()?, stage, nodes);
        let place = |&id: &u32| Place::of(&self.document, typed.arena.span(ExprId(id)));
        let places = stages[0].nodes.iter().filter_map(place).collect();
        to_js(&Trace { stages, places })
    }
}
