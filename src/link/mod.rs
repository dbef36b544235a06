//! Links and repro files: all that it takes to get the same IR and the same numbers again. docs/links.md
//! states the format.

mod file;
mod fragment;
#[cfg(test)]
mod tests;

pub use file::{is_file, read_file, write_file};
pub use fragment::{is_link, read_link, write_link};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::api::Backend;
use crate::diagnostic::{Result, ensure};
use crate::frontend::Setup;
use crate::passes::PassCall;
use crate::pipeline::Pipeline;

const VERSION: u64 = 1;

#[derive(Clone, Default)]
pub struct Repro {
    pub source: String,
    pub setup: Setup,
    pub passes: Vec<PassEntry>,
    pub backend: Backend,
    /// What the page shows. Only the page reads it.
    pub view: Json,
}

/// A line of the user's list of passes. It need not be valid: a repro may be about the error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassEntry {
    pub name: String,
    #[serde(default)]
    pub options: Map<String, Json>,
    #[serde(default = "enabled")]
    pub enabled: bool,
}

fn enabled() -> bool {
    true
}

impl PassEntry {
    pub fn call(&self) -> Result<PassCall> {
        PassCall::new(&self.name, &self.options)
    }

    /// With every option written out, so that a later change of a default cannot change a link.
    fn spelt_out(&self) -> PassEntry {
        let options = self.call().map_or_else(|_| self.options.clone(), |call| call.options);
        PassEntry { options, name: self.name.clone(), enabled: self.enabled }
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

fn check_version(version: u64, subject: &str) -> Result<()> {
    ensure!(
        version <= VERSION,
        "{subject} has format version {version}, and this Relay Playground reads up to {VERSION}; open it in a newer one"
    );
    Ok(())
}
