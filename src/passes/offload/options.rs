//! Reads the structured options: tables of patterns, and targets.

use serde_json::{Value as Json, json};

use super::{PRESETS, Preset};
use crate::diagnostic::{Result, bail, ensure, error};
use crate::rewrite::list_in_words;
use crate::rewrite::pattern::Pattern;

pub struct NamedPattern<'a> {
    pub name: &'a str,
    pub pattern: Pattern,
}

#[derive(Clone)]
pub struct Target<'a> {
    pub name: &'a str,
    pub ops: Vec<&'a str>,
}

/// One entry needs no list around it.
fn entries(option: &Json) -> &[Json] {
    option.as_array().map_or(std::slice::from_ref(option), Vec::as_slice)
}

/// The name and the other member of `{"name": …, key: …}`, or of a pair as in TVM's pattern tables.
fn named<'a>(entry: &'a Json, key: &str) -> Option<(&'a str, &'a Json)> {
    match entry {
        Json::Array(pair) if pair.len() == 2 => Some((pair[0].as_str()?, &pair[1])),
        Json::Object(members) if members.keys().all(|known| known == "name" || known == key) => {
            Some((entry["name"].as_str()?, &entry[key]))
        }
        _ => None,
    }
}

pub fn patterns(option: &Json) -> Result<Vec<NamedPattern<'_>>> {
    let mut sources = Vec::new();
    for (index, entry) in entries(option).iter().enumerate() {
        match (entry, named(entry, "pattern")) {
            (_, Some((name, Json::String(source)))) => sources.push((name, source.as_str())),
            (Json::String(name), _) => {
                let known = || list_in_words(&PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>());
                let preset = Preset::find(name)
                    .ok_or_else(|| error!("`{name}` is not a ready-made target; those are {}", known()))?;
                sources.extend(preset.patterns);
            }
            _ => bail!("entry {} of `patterns` must be {{\"name\": \"…\", \"pattern\": \"…\"}}", index + 1),
        }
    }
    let parse = |(name, source)| {
        let pattern =
            Pattern::parse(source).map_err(|cause| cause.about(format_args!("the pattern {name}")))?;
        Ok(NamedPattern { name, pattern })
    };
    sources.into_iter().map(parse).collect()
}

/// A bare name that is not a ready-made target takes only its composites.
pub fn targets<'a>(option: &'a Json) -> Result<Vec<Target<'a>>> {
    let read = |entry: &'a Json| match (entry, named(entry, "ops")) {
        (Json::String(name), _) => {
            Some(Target { name, ops: Preset::find(name).map_or(Vec::new(), |preset| preset.ops.to_vec()) })
        }
        (_, Some((name, Json::Null))) => Some(Target { name, ops: Vec::new() }),
        (_, Some((name, ops))) => {
            Some(Target { name, ops: entries(ops).iter().map(Json::as_str).collect::<Option<_>>()? })
        }
        _ => None,
    };
    let check = |(index, entry): (usize, &'a Json)| {
        let malformed =
            || error!("entry {} of `targets` must be {{\"name\": \"…\", \"ops\": [\"…\"]}}", index + 1);
        let target = read(entry).ok_or_else(malformed)?;
        ensure!(!target.name.is_empty(), "entry {} of `targets` has an empty name", index + 1);
        Ok(target)
    };
    entries(option).iter().enumerate().map(check).collect()
}

/// The inverse of `targets`.
pub fn targets_option(targets: &[Target]) -> Json {
    targets.iter().map(|target| json!({ "name": target.name, "ops": target.ops })).collect()
}
