//! The cases under `tests/files/tflite`, damaged files, the manual's table and the gallery's model.
//!
//! A case is a `# title` and a model, as `Draft` reads it. Its outputs' values are those that LiteRT gives, within
//! `# within N` if it says so. Its `>` lines are the calls and messages of the import, which `UPDATE_EXPECT=1`
//! rewrites. `TFLITE_CASES=FOLDER` saves each model and its inputs there, to run them in LiteRT.

mod damage;
mod draft;
mod manual;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use expect_test::{expect, expect_file};

use super::ops::FAMILIES;
use crate::diagnostic::Diagnostic;
use crate::frontend::{self, FirstStage, Setup, Source};
use crate::interp::{Engine, Interpreter};
use crate::ir::{Callee, Expr, Typed, post_order};
use crate::tensor::Tensor;
use draft::Draft;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Each file's path, and its cases.
fn case_files() -> Vec<(PathBuf, Vec<String>)> {
    let paths: BTreeSet<_> =
        fs::read_dir(in_project("tests/files/tflite")).unwrap().map(|entry| entry.unwrap().path()).collect();
    let cases =
        |path: &Path| fs::read_to_string(path).unwrap().trim_end().split("\n\n").map(String::from).collect();
    paths.into_iter().map(|path| (path.clone(), cases(&path))).collect()
}

fn all_cases() -> impl Iterator<Item = String> {
    case_files().into_iter().flat_map(|(_, cases)| cases)
}

fn open(model: &str) -> Source {
    frontend::open(Draft::parse(model).bytes()).unwrap()
}

fn run(stage: &FirstStage, draft: &Draft) -> Vec<Tensor> {
    let typed = Typed { arena: &stage.arena, module: &stage.module, types: &stage.types };
    let inputs = draft.with_role("input").map(|input| input.values().into()).collect();
    Interpreter::new(typed, &[]).unwrap().run(inputs).unwrap().flatten()
}

/// The operators in order of first use, with their counts.
fn calls(stage: &FirstStage) -> String {
    let mut counts: Vec<(String, usize)> = Vec::new();
    for id in post_order(&stage.arena, &stage.module.roots()) {
        let name = match &stage.arena[id] {
            Expr::Call(call) => match &call.callee {
                Callee::Op(op) => op.name.to_string(),
                _ => stage.arena.describe(id).to_string(),
            },
            _ => continue,
        };
        match counts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, count)) => *count += 1,
            None => counts.push((name, 1)),
        }
    }
    let counted = |(name, count): (String, usize)| if count > 1 { format!("{count} {name}") } else { name };
    counts.into_iter().map(counted).collect::<Vec<_>>().join(", ")
}

/// What the import of a case says, and which of its outputs are wrong.
fn report(case: &str) -> Vec<String> {
    let (draft, source) = (Draft::parse(case), open(case));
    let say = |said: &Diagnostic| {
        let line = said.span.map_or(0, |span| source.document().place(span).line);
        format!("{:?} on line {line}: {said}", said.severity)
    };
    let stage = match frontend::load(&source, &Setup::default()) {
        Ok(stage) => stage,
        Err(errors) => return errors.iter().map(say).collect(),
    };
    let mut lines = vec![format!("Calls: {}", calls(&stage))];
    lines.extend(stage.diagnostics.iter().map(say));
    if draft.with_role("output").any(|output| output.has_values()) {
        let slack = case
            .lines()
            .find_map(|line| line.strip_prefix("# within ")?.split([' ', ',']).next()?.parse().ok());
        for (output, found) in draft.with_role("output").zip(run(&stage, &draft)) {
            let wanted = output.values();
            let is_near = |(found, wanted): (f64, f64)| {
                (found - wanted).abs() <= slack.unwrap_or(2e-5 * (1.0 + wanted.abs()))
            };
            if found.shape() != wanted.shape() || !found.floats().zip(wanted.floats()).all(is_near) {
                lines.push(format!("WRONG: {} is {found:?}", output.name));
            }
        }
    }
    lines
}

fn save(folder: &Path, case: &str) {
    let (draft, title) =
        (Draft::parse(case), case.lines().next().unwrap().replace(|c: char| !c.is_alphanumeric(), "_"));
    fs::write(folder.join(format!("{title}.tflite")), draft.bytes()).unwrap();
    for input in draft.with_role("input") {
        fs::write(folder.join(format!("{title}.{}.bin", input.name)), input.values().bytes()).unwrap();
    }
}

#[test]
fn cases_give_their_values_calls_and_messages() {
    if let Ok(folder) = env::var("TFLITE_CASES") {
        all_cases().for_each(|case| save(Path::new(&folder), &case));
    }
    let mut wrong = Vec::new();
    for (path, cases) in case_files() {
        let mut rewrite = |case: &String| {
            let lines = report(case);
            wrong.extend(
                lines.iter().filter(|line| line.starts_with("WRONG")).map(|line| format!("{case}\n{line}")),
            );
            let model = case.lines().filter(|line| !line.starts_with('>')).map(|line| format!("{line}\n"));
            model.chain(lines.iter().map(|line| format!("> {}\n", line.trim_end()))).collect::<String>()
        };
        expect_file![path].assert_eq(&cases.iter().map(&mut rewrite).collect::<Vec<_>>().join("\n"));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn every_operator_has_a_case() {
    let cases: String = all_cases().collect();
    let names = FAMILIES.iter().flat_map(|(_, ops)| *ops).map(|builtin| builtin.name);
    assert_eq!(names.filter(|name| !cases.contains(&format!(" = {name} "))).collect::<Vec<_>>(), [""; 0]);
}

const OPEN_BATCH: &str = "
    image: input int8(?, 4, 4, 1) scale 0.5 zero -1
    w: const int8(2, 3, 3, 1) scale 0.5 0.25 axis 0
    b: const int32(2) scale 0.25 0.125 axis 0
    conv;bias: inner int8(?, 2, 2, 2) scale 64 zero 3
    axes: const int32(2) = 1 2
    mean: output int8(?, 2) scale 32
    conv;bias = CONV_2D image w b padding=VALID stride_w=1 stride_h=1 activation=RELU6
    mean = MEAN conv;bias axes";

#[test]
fn each_call_comes_from_its_line_of_the_outline() {
    let source = open(OPEN_BATCH);
    expect![[r#"
        TFLite model
        input %0: int8(?, 4, 4, 1) scale 0.5 zero -1  "image"
        %3 = CONV_2D(%0, int8(2, 3, 3, 1) with 2 scales, int32(2) with 2 scales, padding=VALID, activation=RELU6): int8(?, 2, 2, 2) scale 64 zero 3  "conv;bias"
        %5 = MEAN(%3, [1, 2]): int8(?, 2) scale 32 zero 0  "mean"
        output %5  "mean"
    "#]]
    .assert_eq(source.text());
    let stage = frontend::load(&source, &Setup::default()).unwrap();
    let calls = post_order(&stage.arena, &stage.module.roots())
        .into_iter()
        .filter(|&id| stage.arena.op_call(id).is_some());
    let names: Vec<_> =
        calls.map(|id| source.document().node_name(stage.arena.span(id).unwrap()).unwrap()).collect();
    assert_eq!(names, ["conv", "conv", "conv", "conv", "mean", "mean", "mean"]);
}

#[test]
fn a_given_shape_runs_through_the_model() {
    let load = |model: &str| {
        let setup = Setup { shapes: [("image".into(), vec![3, 4, 4, 1])].into(), ..Setup::default() };
        frontend::load(&open(model), &setup)
    };
    let stage = load(OPEN_BATCH).unwrap();
    assert!(stage.types[&stage.module.entry().unwrap()].to_string().ends_with("-> Tensor[(3, 2), int8]"));
    assert_eq!(stage.diagnostics, []);
    // The file's shapes no longer hold, so an unknown operator has no type.
    let errors = load(&OPEN_BATCH.replace("= MEAN", "= Median")).err().unwrap();
    assert!(errors[0].message.starts_with("cannot import Median (line 4). To go on"), "{errors:?}");
}

#[test]
fn the_gallery_model_is_current() {
    let draft = Draft::parse(include_str!("small.txt"));
    let path = in_project("www/examples/small.tflite");
    if env::var("UPDATE_EXPECT").is_ok() {
        fs::write(&path, draft.bytes()).unwrap();
    }
    assert!(
        fs::read(path).unwrap() == draft.bytes(),
        "`UPDATE_EXPECT=1 cargo test --lib gallery_model` rewrites it"
    );
}
