//! One source and its stages, kept between the calls of the page or the command.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use js_sys::JsString;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{Diagnostic, JsResult, Place, from_js, to_js};
use super::data::{NamedTensor, Sample, Setup, Sources};
use super::now;
use super::passes::{PassList, Remark, read_calls, read_entries};
use super::source::document_from;
use crate::api;
use crate::diagnostic::{self, Result, Span, ensure, error};
use crate::document::Document;
use crate::ir::{Arena, ExprId, TensorType, Typed};
use crate::link::{self, PassEntry};
use crate::pipeline::Pipeline;
use crate::samples::{Data, Inputs};
use crate::text::{self, PrintOptions};

/// An input or a stand-in.
#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Slot {
    name: String,
    dtype: &'static str,
    shape: Vec<Option<f64>>,
    /// As Relay writes it.
    #[serde(rename = "type")]
    ty: String,
    /// `null` if the user gave the data.
    sample: Option<Sample>,
    place: Option<Place>,
}

impl Slot {
    fn new(name: &str, ty: &TensorType, source: &Data, place: Option<Place>) -> Slot {
        Slot {
            name: name.into(),
            dtype: ty.dtype.name(),
            shape: ty.shape.iter().map(|dim| dim.known().map(|size| size as f64)).collect(),
            ty: ty.to_string(),
            sample: if let Data::Sample(sample) = source { Some(sample.into()) } else { None },
            place,
        }
    }
}

#[derive(Default, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// Whether the source parsed and has types. If not, `diagnostics` says why, and there are no stages.
    loaded: bool,
    diagnostics: Vec<Diagnostic>,
    programs: Vec<Place>,
    inputs: Vec<Slot>,
    stand_ins: Vec<Slot>,
}

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct StageSummary {
    /// In Python's spelling; `null` for the first stage, which is the source.
    pass: Option<String>,
    /// The position of the pass in the list that was given.
    index: Option<usize>,
    changed: bool,
    ms: f64,
    remarks: Vec<Remark>,
}

#[derive(Serialize, Tsify)]
pub struct PassFailure {
    index: usize,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Default, Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Stages {
    stages: Vec<StageSummary>,
    /// The pass at which the pipeline stopped.
    failure: Option<PassFailure>,
}

/// Changes whenever nodes are dropped, so that a job can tell that its own are gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revision(u32);

impl Revision {
    fn fresh() -> Revision {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Revision(NEXT.fetch_add(1, Relaxed))
    }
}

#[wasm_bindgen]
pub struct Session {
    pub(super) document: Document,
    pub(super) setup: crate::frontend::Setup,
    pub(super) revision: Revision,
    loaded: Result<Pipeline, Vec<diagnostic::Diagnostic>>,
    /// How long each stage took to make.
    stage_ms: Vec<f64>,
}

impl Session {
    pub(super) fn open(document: Document, setup: crate::frontend::Setup) -> Session {
        let start = now();
        let loaded = Pipeline::load(document.text(), &setup);
        Session { document, setup, revision: Revision::fresh(), loaded, stage_ms: vec![now() - start] }
    }

    pub(super) fn pipeline(&self) -> Result<&Pipeline> {
        self.loaded.as_ref().map_err(|_| error!("the source has errors"))
    }

    pub(super) fn typed(&self, stage: usize) -> Result<Typed<'_>> {
        let pipeline = self.pipeline()?;
        ensure!(stage < pipeline.stages.len(), "there is no stage {stage}");
        Ok(pipeline.typed(stage))
    }

    pub(super) fn pipeline_at(&self, revision: Revision) -> Result<&Pipeline> {
        ensure!(revision == self.revision, "the stages have changed since the job began");
        self.pipeline()
    }

    /// What a message calls a node, and its place.
    pub(super) fn describe(&self, node: ExprId) -> Result<(String, Option<Place>)> {
        let arena = &self.pipeline()?.arena;
        Ok((arena.describe(node), Place::of(&self.document, arena.span(node))))
    }

    pub(super) fn locate(&self, causes: impl Into<Vec<diagnostic::Diagnostic>>) -> api::Error {
        api::Error::in_document(&self.document, causes.into())
    }

    /// The programs of a text whose chosen one is wrong, so that the user can still choose another.
    fn other_programs(&self) -> Vec<Span> {
        let parse = |program| text::parse(&mut Arena::default(), self.document.text(), program).ok();
        let neighbour = usize::from(self.setup.program == 0);
        parse(neighbour)
            .or_else(|| parse(self.setup.program))
            .map(|parsed| parsed.programs)
            .unwrap_or_default()
    }

    fn keep_stages(&mut self, count: usize) {
        if let Ok(pipeline) = &mut self.loaded {
            if count < pipeline.stages.len() {
                self.revision = Revision::fresh();
            }
            pipeline.truncate(count);
        }
        self.stage_ms.truncate(count);
    }

    /// Makes `stage` the result of `entry`, unless it already is.
    fn ensure_stage(&mut self, stage: usize, entry: &PassEntry) -> Result<(), Vec<diagnostic::Diagnostic>> {
        let call = entry.call()?;
        let present = self.pipeline()?.stages.get(stage).and_then(|stage| stage.pass.as_ref());
        if present.is_some_and(|pass| pass.def.name == call.def.name && pass.options == call.options) {
            return Ok(());
        }
        self.keep_stages(stage);
        let start = now();
        self.loaded.as_mut().map_err(|causes| causes.clone())?.apply(&call)?;
        self.stage_ms.push(now() - start);
        Ok(())
    }

    fn stage_summary(
        &self,
        stage: usize,
        entries: &[PassEntry],
        index: Option<usize>,
    ) -> Result<StageSummary> {
        let Pipeline { stages, arena, .. } = self.pipeline()?;
        let remark = |remark| Some(Remark::new(remark, &self.document, arena, entries, index?));
        Ok(StageSummary {
            pass: stages[stage].pass.as_ref().map(ToString::to_string),
            index,
            changed: stage > 0 && stages[stage].module != stages[stage - 1].module,
            ms: self.stage_ms[stage],
            remarks: stages[stage].remarks.iter().filter_map(remark).collect(),
        })
    }
}

#[wasm_bindgen]
impl Session {
    /// A wrong source does not throw: see `summary`.
    #[wasm_bindgen(constructor)]
    pub fn new(source: &JsString, setup: Ts<Setup>) -> JsResult<Session> {
        Ok(Session::open(document_from(source)?, from_js::<Setup>(setup)?.read()?))
    }

    pub fn summary(&self) -> JsResult<Ts<Summary>> {
        let document = &self.document;
        let places = |spans: &[Span]| spans.iter().filter_map(|&span| Place::of(document, span)).collect();
        let pipeline = match &self.loaded {
            Ok(pipeline) => pipeline,
            Err(causes) => {
                let (diagnostics, programs) =
                    (Diagnostic::list(document, causes), places(&self.other_programs()));
                return to_js(&Summary { diagnostics, programs, ..Summary::default() });
            }
        };
        let stand_in = |stand_in: &crate::frontend::StandIn| {
            let place = Place::of(document, stand_in.span);
            Slot::new(&stand_in.name, &stand_in.ty, &stand_in.data, place)
        };
        to_js(&Summary {
            loaded: true,
            diagnostics: Diagnostic::list(document, &pipeline.diagnostics),
            programs: places(&pipeline.programs),
            inputs: pipeline
                .inputs
                .list
                .iter()
                .map(|input| Slot::new(&input.name, &input.ty, &input.data, None))
                .collect(),
            stand_ins: pipeline.stand_ins.iter().map(stand_in).collect(),
        })
    }

    /// Drops all stages but the first, since calibration reads the inputs.
    #[wasm_bindgen(js_name = setInputs)]
    pub fn set_inputs(&mut self, inputs: Ts<Sources>) -> JsResult<()> {
        self.setup.inputs = from_js::<Sources>(inputs)?.read()?;
        self.keep_stages(1);
        if let Ok(pipeline) = &mut self.loaded {
            pipeline.inputs = Inputs::choose(pipeline.typed(0), &self.setup.inputs);
        }
        Ok(())
    }

    /// Makes a stage for each pass that is switched on. Stages up to the first difference are kept.
    #[wasm_bindgen(js_name = setPasses)]
    pub fn set_passes(&mut self, passes: Ts<PassList>) -> JsResult<Ts<Stages>> {
        let entries = read_entries(passes)?;
        let mut made = Stages::default();
        if self.loaded.is_err() {
            return to_js(&made);
        }
        made.stages.push(self.stage_summary(0, &entries, None)?);
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.enabled) {
            let stage = made.stages.len();
            if let Err(causes) = self.ensure_stage(stage, entry) {
                made.failure =
                    Some(PassFailure { index, diagnostics: Diagnostic::list(&self.document, &causes) });
                break;
            }
            made.stages.push(self.stage_summary(stage, &entries, Some(index))?);
        }
        self.keep_stages(made.stages.len());
        to_js(&made)
    }

    /// Like `setPasses`, but a fault in the source or a pass throws.
    #[wasm_bindgen(js_name = requirePasses)]
    pub fn require_passes(&mut self, passes: Ts<PassList>) -> JsResult<()> {
        self.loaded.as_ref().map_err(|causes| self.locate(causes.clone()))?;
        let calls = read_calls(passes)?;
        let count = calls.len();
        for (call, stage) in calls.into_iter().zip(1..) {
            self.ensure_stage(stage, &call.into()).map_err(|causes| self.locate(causes))?;
        }
        self.keep_stages(count + 1);
        Ok(())
    }

    pub fn text(&self, stage: usize, metadata: bool, for_tvm: bool) -> JsResult<String> {
        Ok(text::print(self.typed(stage)?, &PrintOptions { metadata, for_tvm })?.text)
    }

    /// The tensors that a run starts from.
    #[wasm_bindgen(js_name = inputValues)]
    pub fn input_values(&self) -> JsResult<Vec<Ts<NamedTensor>>> {
        let inputs = &self.pipeline()?.inputs;
        let tensors = inputs.values()?.into_iter().flat_map(|value| value.flatten());
        inputs
            .list
            .iter()
            .zip(tensors)
            .map(|(input, tensor)| to_js(&NamedTensor::new(&input.name, &tensor)?))
            .collect()
    }

    /// The setup for a link, with the seed and range of every sample and stand-in written out.
    #[wasm_bindgen(js_name = pinnedSetup)]
    pub fn pinned_setup(&self) -> JsResult<Ts<Setup>> {
        let pinned = self.pipeline().map(|pipeline| link::pin(&self.setup, pipeline));
        to_js(&Setup::new(pinned.as_ref().unwrap_or(&self.setup))?)
    }
}

/// Parses without inferring types, so that the scale benchmark can time the two apart.
#[wasm_bindgen(js_name = countNodes)]
pub fn count_nodes(source: &JsString) -> JsResult<usize> {
    let (document, mut arena) = (document_from(source)?, Arena::default());
    text::parse(&mut arena, document.text(), 0)
        .map_err(|causes| api::Error::in_document(&document, causes))?;
    Ok(arena.node_count())
}
