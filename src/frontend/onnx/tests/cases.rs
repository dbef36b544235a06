//! Runs the cases of `tests/onnx/`. Each has a title after `#`, a script, and what must come of it:
//!
//! ```text
//! gives y f32(2){1,2}     an output
//! calls add nn.relu       the operators of the import
//! differs WORDS           part of a note that TVM differs; without this line there is no such note
//! warns WORDS             likewise for a warning
//! fails WORDS             part of the error
//! ```

use super::script::{Script, calls};
use crate::diagnostic::{Result, Severity, ensure};
use crate::frontend::Setup;
use crate::frontend::onnx::ops::FAMILIES;
use crate::tensor::Tensor;

const FILES: [&str; 7] = [
    include_str!("../../../../tests/onnx/arithmetic.txt"),
    include_str!("../../../../tests/onnx/movement.txt"),
    include_str!("../../../../tests/onnx/layers.txt"),
    include_str!("../../../../tests/onnx/images.txt"),
    include_str!("../../../../tests/onnx/control.txt"),
    include_str!("../../../../tests/onnx/quantized.txt"),
    include_str!("../../../../tests/onnx/errors.txt"),
];

/// Each title with its script.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().flat_map(|file| file.split("# ").skip(1)).filter_map(|case| case.split_once('\n'))
}

fn is_near(found: &Tensor, wanted: &Tensor) -> bool {
    let tolerance = if wanted.dtype().is_float() { 1e-3 } else { 0.0 };
    let agrees = |(a, b): (f64, f64)| a == b || (a - b).abs() <= tolerance * (b.abs() + 0.05);
    (found.dtype(), found.shape()) == (wanted.dtype(), wanted.shape())
        && found.floats().zip(wanted.floats()).all(agrees)
}

fn check(text: &str) -> Result<()> {
    let said =
        |word: &'static str| text.lines().filter_map(move |line| line.strip_prefix(word)).map(str::trim);
    let script = Script::new(text);
    let stage = match (script.load(&Setup::default()), said("fails ").next()) {
        (Err(cause), Some(words)) if cause.message.contains(words) && cause.span.is_some() => return Ok(()),
        (loaded, wanted) => loaded.and_then(|stage| {
            ensure!(wanted.is_none(), "it imports");
            Ok(stage)
        })?,
    };
    for (word, severity) in [("differs ", Severity::Note), ("warns ", Severity::Warning)] {
        let found: Vec<_> = stage
            .diagnostics
            .iter()
            .filter(|note| note.severity == severity)
            .map(|note| &note.message)
            .collect();
        let are_said = found.iter().all(|message| said(word).any(|words| message.contains(words)));
        let are_found = said(word).all(|words| found.iter().any(|message| message.contains(words)));
        ensure!(are_said && are_found, "it {word}{found:?}");
    }
    ensure!(said("calls").all(|wanted| wanted == calls(&stage)), "it calls {}", calls(&stage));
    let outputs = script.run(&stage)?;
    ensure!(outputs.len() == script.expected.len(), "it gives {outputs:?}");
    for (found, wanted) in outputs.iter().zip(&script.expected) {
        ensure!(is_near(found, wanted), "it gives {found:?}, not {wanted:?}");
    }
    Ok(())
}

#[test]
fn every_case_holds() {
    let failures: Vec<_> =
        all().filter_map(|(title, text)| Some(format!("{title}: {}", check(text).err()?))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_operator_has_a_case() {
    let words = || all().flat_map(|(_, text)| text.split_whitespace());
    let names = FAMILIES.iter().flat_map(|family| family.converters).map(|converter| converter.name);
    let untested: Vec<_> =
        names.filter(|&name| !words().any(|word| word.rsplit('.').next() == Some(name))).collect();
    assert!(untested.is_empty(), "{untested:?}");
}
