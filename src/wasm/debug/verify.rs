//! Checks a session's passes, or compares two sessions.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::comparison::Comparison;
use super::run_slice;
use crate::debug;
use crate::diagnostic::{Result, error};
use crate::wasm::convert::{JsResult, Place, to_js};
use crate::wasm::run::uses_stand_ins;
use crate::wasm::session::{Revision, Session};

/// Each fix is checked by reading the whole source again.
const FINDINGS_WITH_A_FIX: usize = 5;

#[derive(Serialize, Tsify)]
pub struct JobProgress {
    done: bool,
    fraction: f64,
}

#[derive(Serialize, Tsify)]
pub struct PassCheck {
    stage: usize,
    /// In Python's spelling.
    pass: String,
    comparison: Comparison,
}

#[derive(Serialize, Tsify)]
pub struct SourceFix {
    label: String,
    /// The whole text after the fix.
    source: String,
}

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Finding {
    /// The first stage that has it.
    stage: usize,
    node: u32,
    #[tsify(type = r#""overflow" | "division by zero" | "not finite""#)]
    kind: &'static str,
    message: String,
    place: Option<Place>,
    fix: Option<SourceFix>,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    /// No pass is wrong, and there are no findings.
    ok: bool,
    uses_stand_ins: bool,
    /// Ends early at a stage that cannot run.
    passes: Vec<PassCheck>,
    findings: Vec<Finding>,
}

fn finished<T>(report: &Option<T>) -> Result<&T> {
    report.as_ref().ok_or_else(|| error!("the job has not finished"))
}

#[wasm_bindgen]
pub struct Verify {
    job: debug::Verify,
    revision: Revision,
    report: Option<debug::Verification>,
}

#[wasm_bindgen]
impl Verify {
    /// Throws if the program cannot run before any pass.
    pub fn advance(&mut self, session: &Session, ms: f64) -> JsResult<Ts<JobProgress>> {
        let pipeline = session.pipeline_at(self.revision)?;
        let mut step = || {
            if self.report.is_none() {
                self.report = self.job.step(pipeline)?;
            }
            Ok(self.report.is_some())
        };
        let done = run_slice(ms, &mut step).map_err(|cause| session.locate(cause))?;
        to_js(&JobProgress { done, fraction: self.job.fraction_done(pipeline) })
    }

    pub fn result(&self, session: &Session) -> JsResult<Ts<Verification>> {
        let (pipeline, report) = (session.pipeline_at(self.revision)?, finished(&self.report)?);
        let check = |(comparison, stage): (_, usize)| {
            let pass = pipeline.stages[stage].pass.as_ref().map(ToString::to_string).unwrap_or_default();
            Ok(PassCheck { stage, pass, comparison: Comparison::new(comparison, session, session)? })
        };
        let finding = |(position, finding): (usize, &debug::Finding)| {
            let widen = || debug::widen(pipeline, session.document.text(), &session.setup, finding);
            let fix = (position < FINDINGS_WITH_A_FIX).then(widen).flatten();
            Finding {
                stage: finding.stage,
                node: finding.node.0,
                kind: finding.kind.name(),
                message: finding.message.clone(),
                place: Place::of(&session.document, pipeline.arena.span(finding.node)),
                fix: fix.map(|debug::SourceFix { label, source }| SourceFix { label, source }),
            }
        };
        to_js(&Verification {
            ok: !report.found_something(),
            uses_stand_ins: uses_stand_ins(pipeline.typed(0)),
            passes: report.passes.iter().zip(1..).map(check).collect::<Result<_>>()?,
            findings: report.findings.iter().enumerate().map(finding).collect(),
        })
    }
}

#[wasm_bindgen]
pub struct Compare {
    job: debug::Compare,
    revisions: [Revision; 2],
    report: Option<debug::Comparison>,
}

#[wasm_bindgen]
impl Compare {
    pub fn advance(&mut self, first: &Session, second: &Session, ms: f64) -> JsResult<Ts<JobProgress>> {
        let (first, second) = (first.pipeline_at(self.revisions[0])?, second.pipeline_at(self.revisions[1])?);
        let mut step = || {
            if self.report.is_none() {
                self.report = self.job.step(first, second)?;
            }
            Ok(self.report.is_some())
        };
        let done = run_slice(ms, &mut step)?;
        to_js(&JobProgress { done, fraction: self.job.fraction_done() })
    }

    /// Nodes and places on the `after` side are those of `second`.
    pub fn result(&self, first: &Session, second: &Session) -> JsResult<Ts<Comparison>> {
        first.pipeline_at(self.revisions[0]).and(second.pipeline_at(self.revisions[1]))?;
        to_js(&Comparison::new(finished(&self.report)?, first, second)?)
    }
}

#[wasm_bindgen]
impl Session {
    /// Runs every stage on the same inputs.
    #[wasm_bindgen(js_name = startVerify)]
    pub fn start_verify(&self) -> Verify {
        Verify { job: debug::Verify::default(), revision: self.revision, report: None }
    }

    /// Runs the last stage of both sessions on this one's inputs.
    #[wasm_bindgen(js_name = startCompare)]
    pub fn start_compare(&self, second: &Session) -> JsResult<Compare> {
        let job = debug::Compare::new(self.pipeline()?, second.pipeline()?)?;
        Ok(Compare { job, revisions: [self.revision, second.revision], report: None })
    }
}
