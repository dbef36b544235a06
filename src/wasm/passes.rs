//! Lists of passes, and the remarks that passes make.

use serde::Serialize;
use serde_json::Value as Json;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::convert::{JsResult, Literal, Place, list_to_js, to_js};
use crate::diagnostic::{Result, bail, error};
use crate::document::Document;
use crate::ir::Arena;
use crate::link::{self, PassEntry};
use crate::passes::PassCall;
use crate::rewrite::{self, FixAction};

#[derive(Serialize, Tsify)]
pub struct PassSpec {
    name: String,
    #[tsify(optional, type = "Record<string, unknown>")]
    options: Literal,
    #[tsify(optional)]
    enabled: bool,
}

impl From<PassEntry> for PassSpec {
    fn from(PassEntry { name, options, enabled }: PassEntry) -> PassSpec {
        PassSpec { name, options: Literal::from(&options.into()), enabled }
    }
}

/// Each is a `PassSpec`, or a string in Python's spelling.
#[derive(Tsify)]
#[tsify(type = "readonly (string | { name: string; options?: object; enabled?: boolean })[]")]
pub struct PassList;

fn read_entry(pass: Json) -> Result<PassEntry> {
    match pass {
        Json::String(text) => PassCall::parse(&text).map(PassEntry::from),
        other => serde_json::from_value(other)
            .map_err(|cause| error!("a pass is a string or {{ name, options }}: {cause}")),
    }
}

pub fn read_entries(passes: impl Into<JsValue>) -> Result<Vec<PassEntry>> {
    let Json::Array(passes) = Literal(passes.into()).to_json()? else { bail!("the passes must be an array") };
    passes.into_iter().map(read_entry).collect()
}

/// The passes that are switched on.
pub fn read_calls(passes: Ts<PassList>) -> Result<Vec<PassCall>> {
    link::calls(&read_entries(passes)?)
}

/// One pass in Python's spelling, with every option filled in.
#[wasm_bindgen(js_name = parsePass)]
pub fn parse_pass(python: &str) -> JsResult<Ts<PassSpec>> {
    to_js(&PassEntry::from(PassCall::parse(python)?).into())
}

/// The passes that a piece of Python calls.
#[wasm_bindgen(js_name = findPasses)]
pub fn find_passes(python: &str) -> JsResult<Vec<Ts<PassSpec>>> {
    list_to_js(PassCall::find_in_python(python)?.into_iter().map(|call| PassEntry::from(call).into()))
}

/// `Name(option=value)`, without the options that have their default.
#[wasm_bindgen(js_name = spellPass)]
pub fn spell_pass(pass: Ts<PassSpec>) -> JsResult<String> {
    Ok(read_entry(Literal(pass.into()).to_json()?)?.call()?.to_string())
}

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Remark {
    #[tsify(type = r#""applied" | "missed" | "note""#)]
    kind: &'static str,
    message: String,
    node: Option<u32>,
    place: Option<Place>,
    fix: Option<Fix>,
}

#[derive(Serialize, Tsify)]
pub struct Fix {
    label: String,
    /// The whole list of passes, with the change made.
    passes: Vec<PassSpec>,
}

impl Remark {
    /// A remark that the pass at `index` of `passes` made.
    pub fn new(
        remark: &rewrite::Remark,
        document: &Document,
        arena: &Arena,
        passes: &[PassEntry],
        index: usize,
    ) -> Remark {
        Remark {
            kind: remark.kind.name(),
            message: remark.message.clone(),
            node: remark.node.map(|node| node.0),
            place: Place::of(document, remark.node.and_then(|node| arena.span(node))),
            fix: remark.fix.as_ref().and_then(|fix| Fix::new(fix, passes.to_vec(), index)),
        }
    }
}

impl Fix {
    fn new(fix: &rewrite::Fix, mut passes: Vec<PassEntry>, index: usize) -> Option<Fix> {
        match &fix.action {
            FixAction::InsertBefore(pass) => passes.insert(index, PassCall::parse(pass).ok()?.into()),
            FixAction::SetOption { name, value } => {
                drop(passes[index].options.insert(name.to_string(), value.clone()))
            }
        }
        Some(Fix { label: fix.label.clone(), passes: passes.into_iter().map(PassSpec::from).collect() })
    }
}
