//! All that it takes to get the same IR and the same numbers again.

use serde_json::{Map, Value as Json};

use crate::backend::Backend;
use crate::diagnostic::Result;
use crate::frontend::{Setup, Source};
use crate::passes::PassCall;
use crate::pipeline::Pipeline;

#[derive(Clone, Default)]
pub struct Repro {
    pub source: Source,
    pub setup: Setup,
    pub passes: Vec<PassEntry>,
    pub backend: Backend,
    /// What the page shows. Only the page reads it.
    pub view: Json,
}

/// A line of the user's list of passes. It need not be valid: a repro may be about the error.
#[derive(Clone, Debug, PartialEq)]
pub struct PassEntry {
    pub name: String,
    pub options: Map<String, Json>,
    pub enabled: bool,
}

impl PassEntry {
    pub fn call(&self) -> Result<PassCall> {
        PassCall::new(&self.name, &self.options)
    }
}

impl From<PassCall> for PassEntry {
    fn from(call: PassCall) -> PassEntry {
        PassEntry { name: call.def.name.into(), options: call.options, enabled: true }
    }
}

/// The passes that are switched on.
pub fn calls(entries: &[PassEntry]) -> Result<Vec<PassCall>> {
    entries.iter().filter(|entry| entry.enabled).map(PassEntry::call).collect()
}

/// `setup` with the samples that `pipeline` chose, so that a later change of that choice cannot change a link.
pub fn pin(setup: &Setup, pipeline: &Pipeline) -> Setup {
    let mut pinned = setup.clone();
    pinned.inputs =
        pipeline.inputs.list.iter().map(|input| (input.name.clone(), input.data.clone())).collect();
    pinned.weights.extend(pipeline.stand_ins.iter().map(|weight| (weight.name.clone(), weight.data.clone())));
    pinned
}
