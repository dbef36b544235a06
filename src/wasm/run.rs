//! A run in time slices, with its profile and the values that it was asked to watch.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{Diagnostic, JsResult, Place, to_js};
use super::data::Tensor;
use super::now;
use super::session::{Revision, Session};
use crate::api::Backend;
use crate::diagnostic::{Result, ensure};
use crate::interp::{Computed, Engine, Progress};
use crate::ir::{Expr, ExprId, Typed, post_order};
use crate::ops;
use crate::tensor::Value;

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct RunProgress {
    done: bool,
    /// From 0 to 1, where that can be known.
    fraction: Option<f64>,
    /// Kernels that have run.
    steps: f64,
}

/// All runs of the kernel for one call.
#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct ProfileEntry {
    node: u32,
    op: String,
    /// Earlier calls that ran in the same kernel.
    fused: Vec<String>,
    kernel: &'static str,
    calls: f64,
    ms: f64,
    place: Option<Place>,
}

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Hazard {
    node: u32,
    message: String,
    place: Option<Place>,
}

/// The last value that a node had, with tuples flattened.
#[derive(Serialize, Tsify)]
pub struct Watched {
    node: u32,
    tensors: Vec<Tensor>,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null)]
pub struct RunResult {
    /// Empty if the run failed or has not finished.
    outputs: Vec<Tensor>,
    failure: Option<Diagnostic>,
    /// Whether the program holds made-up constants.
    uses_stand_ins: bool,
    ms: f64,
    profile: Vec<ProfileEntry>,
    /// Only the reference back end looks for them.
    hazards: Vec<Hazard>,
    watched: Vec<Watched>,
}

struct Tally {
    /// With the first hazard of any call.
    computed: Computed,
    calls: f64,
    ms: f64,
}

enum State {
    Running(Box<dyn Engine>),
    Ended(Result<Value>),
}

/// To cancel it, free it.
#[wasm_bindgen]
pub struct Run {
    stage: usize,
    revision: Revision,
    state: State,
    /// In the order in which they first ran.
    tallies: Vec<Tally>,
    tally_index: FxHashMap<(ExprId, &'static str), usize>,
    watched: BTreeMap<ExprId, Value>,
    steps: f64,
    ms: f64,
}

impl Run {
    fn count(&mut self, computed: Computed, ms: f64) {
        self.steps += 1.0;
        let index = *self.tally_index.entry((computed.node, computed.kernel)).or_insert(self.tallies.len());
        let Some(tally) = self.tallies.get_mut(index) else {
            return self.tallies.push(Tally { computed, calls: 1.0, ms });
        };
        tally.calls += 1.0;
        tally.ms += ms;
        tally.computed.hazard = tally.computed.hazard.or(computed.hazard);
    }
}

#[wasm_bindgen]
impl Run {
    /// Runs for about `ms` milliseconds, and for at least one step.
    pub fn advance(&mut self, ms: f64) -> JsResult<Ts<RunProgress>> {
        let start = now();
        let mut clock = start;
        while let State::Running(engine) = &mut self.state {
            let progress = engine.step();
            let before = std::mem::replace(&mut clock, now());
            match progress {
                Ok(Progress::Computed(computed)) => self.count(computed, clock - before),
                Ok(Progress::Observed(node, value)) => drop(self.watched.insert(node, value)),
                Ok(Progress::Busy) => {}
                Ok(Progress::Finished(result)) => self.state = State::Ended(Ok(result)),
                Err(cause) => self.state = State::Ended(Err(cause)),
            }
            if clock - start >= ms {
                break;
            }
        }
        self.ms += clock - start;
        let (done, fraction) = match &self.state {
            State::Running(engine) => (false, engine.fraction_done()),
            State::Ended(_) => (true, Some(1.0)),
        };
        to_js(&RunProgress { done, fraction, steps: self.steps })
    }

    /// What is known so far. `session` is the one that started the run, with the same stages.
    pub fn result(&self, session: &Session) -> JsResult<Ts<RunResult>> {
        session.pipeline_at(self.revision)?;
        let typed = session.typed(self.stage)?;
        let place = |node| Place::of(&session.document, typed.arena.span(node));
        let entry = |&Tally { ref computed, calls, ms }: &Tally| ProfileEntry {
            node: computed.node.0,
            op: typed.arena.describe(computed.node),
            fused: computed.fused.iter().map(|&node| typed.arena.describe(node)).collect(),
            kernel: computed.kernel,
            calls,
            ms,
            place: place(computed.node),
        };
        let hazard = |Tally { computed: Computed { node, hazard, .. }, .. }: &Tally| {
            let message = format!("{}: {}", typed.arena.describe(*node), describe((*hazard)?));
            Some(Hazard { node: node.0, message, place: place(*node) })
        };
        let watched = |(node, value): (&ExprId, &Value)| {
            Ok(Watched { node: node.0, tensors: Tensor::list(&value.flatten())? })
        };
        let (outputs, failure) = match &self.state {
            State::Running(_) => (Vec::new(), None),
            State::Ended(Ok(result)) => (Tensor::list(&result.flatten())?, None),
            State::Ended(Err(cause)) => (Vec::new(), Some(Diagnostic::new(&session.document, cause))),
        };
        to_js(&RunResult {
            outputs,
            failure,
            uses_stand_ins: uses_stand_ins(typed),
            ms: self.ms,
            profile: self.tallies.iter().map(entry).collect(),
            hazards: self.tallies.iter().filter_map(hazard).collect(),
            watched: self.watched.iter().map(watched).collect::<Result<_>>()?,
        })
    }
}

fn describe(hazard: ops::Hazard) -> String {
    match hazard {
        ops::Hazard::Overflow { dtype, exact } => {
            format!("overflow: {exact} does not fit {dtype}, and wraps")
        }
        ops::Hazard::DivisionByZero => "division by zero".into(),
    }
}

pub(super) fn uses_stand_ins(typed: Typed) -> bool {
    let is_stand_in =
        |node: ExprId| matches!(&typed.arena[node], Expr::Constant(constant) if constant.stand_in);
    post_order(typed.arena, &typed.module.roots()).into_iter().any(is_stand_in)
}

impl Session {
    fn start_engine(&self, stage: usize, backend: &str, watch: &[ExprId]) -> Result<Box<dyn Engine>> {
        let typed = self.typed(stage)?;
        ensure!(
            watch.iter().all(|node| typed.types.contains_key(node)),
            "a watched node is not in this stage"
        );
        let inputs = self.pipeline()?.inputs_of(stage).values()?;
        let mut engine = Backend::parse(backend)?.engine(typed, watch)?;
        engine.start(inputs)?;
        Ok(engine)
    }
}

#[wasm_bindgen]
impl Session {
    /// A run that cannot start, for instance on an input of the wrong shape, is done at once, with a `failure`.
    #[wasm_bindgen(js_name = startRun)]
    pub fn start_run(
        &self,
        stage: usize,
        #[wasm_bindgen(unchecked_param_type = r#""simd" | "reference""#)] backend: &str,
        watch: &[u32],
    ) -> Run {
        let watch: Vec<_> = watch.iter().copied().map(ExprId).collect();
        let state = self
            .start_engine(stage, backend, &watch)
            .map_or_else(|cause| State::Ended(Err(cause)), State::Running);
        Run {
            stage,
            revision: self.revision,
            state,
            tallies: Vec::new(),
            tally_index: FxHashMap::default(),
            watched: BTreeMap::new(),
            steps: 0.0,
            ms: 0.0,
        }
    }
}
