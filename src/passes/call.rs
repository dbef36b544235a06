//! A pass with its options, and its spelling in Python.

use std::fmt;

use serde_json::{Map, Value as Json};

use super::PassDef;
use super::python::{Reader, is_name_char, spell};
use crate::diagnostic::{Result, ensure, error};

/// A known pass with every option spelt out. It displays as Python, with the options that are not default.
#[derive(Clone)]
pub struct PassCall {
    pub def: &'static PassDef,
    pub options: Map<String, Json>,
}

impl PassCall {
    pub fn new(name: &str, options: &Map<String, Json>) -> Result<PassCall> {
        let def = super::get(name)?;
        Ok(PassCall { def, options: def.complete_options(options)? })
    }

    /// Reads `Name`, `Name(1, option=value)`, or a line such as `mod = relay.transform.Name()(mod)`.
    pub fn parse(text: &str) -> Result<PassCall> {
        let mut reader = Reader::new(text);
        let mut path = reader.name();
        if reader.eat("=") {
            path = reader.name();
        }
        if path.is_empty() {
            return Err(reader.expected("the name of a pass"));
        }
        let call = read_arguments(super::get(&registry_name(path))?, &mut reader)?;
        if reader.eat("(") {
            reader.name();
            reader.eat(")");
        }
        reader.eat(",");
        reader.finish()?;
        Ok(call)
    }

    /// The passes that a piece of Python calls, in order. It skips comments and all other code.
    pub fn find_in_python(text: &str) -> Result<Vec<PassCall>> {
        let mut calls = Vec::new();
        let mut reader = Reader::new(text);
        while let Some(start) = reader.rest.find(|c| is_name_char(c) || c == '#') {
            reader.rest = &reader.rest[start..];
            let name = registry_name(reader.name());
            let called = super::all().find(|def| def.name == name).filter(|_| reader.rest.starts_with('('));
            if let Some(def) = called {
                calls.push(read_arguments(def, &mut reader)?);
            }
        }
        Ok(calls)
    }
}

/// `tvm.relay.qnn.transform.CanonicalizeOps` is `qnn.CanonicalizeOps` in the registry.
fn registry_name(path: &str) -> String {
    let (modules, name) = path.rsplit_once('.').unwrap_or(("", path));
    let within = |module| modules.split('.').any(|part| part == module);
    match name {
        "quantize" if within("quantize") => "Quantize".into(),
        "prerequisite_optimize" => "QuantizePrerequisites".into(),
        "partition" if within("quantize") => "QuantizePartition".into(),
        "annotate" if within("quantize") => "QuantizeAnnotate".into(),
        "realize" if within("quantize") => "QuantizeRealize".into(),
        "CanonicalizeOps" if within("qnn") => "qnn.CanonicalizeOps".into(),
        _ => name.into(),
    }
}

fn read_arguments(def: &'static PassDef, reader: &mut Reader) -> Result<PassCall> {
    let mut options = Map::new();
    let mut positional = def.options.iter();
    let mut read_one = |reader: &mut Reader| {
        let mut ahead = reader.clone();
        let name = match (ahead.name(), ahead.eat("=")) {
            (keyword, true) => {
                *reader = ahead;
                keyword
            }
            // `quantize(mod, params)` takes the module itself, which is no option.
            (word, false) if def.name.starts_with("Quantize") && word.starts_with(char::is_lowercase) => {
                *reader = ahead;
                return Ok(());
            }
            _ => {
                positional
                    .next()
                    .ok_or_else(|| error!("it takes at most {} options", def.options.len()))?
                    .name
            }
        };
        ensure!(options.insert(name.to_string(), reader.value(0)?).is_none(), "`{name}` is given twice");
        Ok(())
    };
    if reader.eat("(") {
        reader.separated(")", &mut read_one).map_err(|cause| cause.about(def.name))?;
    }
    PassCall::new(def.name, &options)
}

impl fmt::Display for PassCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let changed = self.def.options.iter().filter_map(|option| {
            let value = self.options.get(option.name).filter(|&value| *value != option.default_value())?;
            Some(format!("{}={}", option.name, spell(value)))
        });
        match changed.collect::<Vec<_>>().join(", ") {
            options if options.is_empty() => f.write_str(self.def.name),
            options => write!(f, "{}({options})", self.def.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> String {
        PassCall::parse(text).map_or_else(|cause| cause.message, |call| call.to_string())
    }

    #[test]
    fn reads_lines_from_bug_reports() {
        assert_eq!(parsed("FoldConstant"), "FoldConstant");
        assert_eq!(
            parsed("mod = tvm.relay.transform.FoldConstant(True)(mod)"),
            "FoldConstant(fold_qnn=True)"
        );
        assert_eq!(parsed("transform.FoldConstant(fold_qnn = False),  # no qnn"), "FoldConstant");
    }

    #[test]
    fn names_what_is_wrong() {
        assert_eq!(parsed("FoldConstants"), "unknown pass `FoldConstants`; did you mean `FoldConstant`?");
        assert_eq!(
            parsed("FoldConstant(foldqnn=1)"),
            "FoldConstant has no option `foldqnn`; did you mean `fold_qnn`?"
        );
        assert_eq!(
            parsed("FoldConstant('yes')"),
            "FoldConstant: `fold_qnn` must be True or False, not \"yes\""
        );
        assert_eq!(parsed("FoldConstant(True"), "FoldConstant: expected `,` or `)`, but the text is cut off");
    }

    #[test]
    fn finds_passes_in_a_script() {
        let script = "import tvm\n# InferType()\nseq = Sequential([\n  relay.transform.InferType(),\n  FoldConstant(True)])";
        let names: Vec<_> =
            PassCall::find_in_python(script).unwrap().iter().map(PassCall::to_string).collect();
        assert_eq!(names, ["InferType", "FoldConstant(fold_qnn=True)"]);
    }

    #[test]
    fn every_default_is_well_formed() {
        for option in crate::passes::all().flat_map(|pass| pass.options) {
            assert_eq!(option.default_value().is_null(), option.default == "None", "{}", option.name);
        }
    }
}
