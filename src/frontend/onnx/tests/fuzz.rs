//! Damaged files, and sound files whose nodes make no sense.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::cases;
use super::script::Script;
use crate::frontend::onnx::ops::FAMILIES;
use crate::frontend::{self, Setup};
use crate::fuzz::{config, damaged};
use crate::ir::Arena;

/// What imports must also type-check, and an error must lie in the outline.
fn survives(bytes: Vec<u8>) {
    let Ok(source) = frontend::open(bytes) else { return };
    let mut arena = Arena::default();
    match frontend::import(&mut arena, &source, &Setup::default()) {
        Ok(imported) if source.model_bytes().is_some() => {
            assert_eq!(crate::infer::infer(&mut arena, &imported.module).err(), None, "{}", source.text());
        }
        Ok(_) => {}
        Err(errors) => assert!(errors[0].span.is_none_or(|span| span.end as usize <= source.text().len())),
    }
}

const NUMBERS: &[&str] =
    &["0", "1", "2", "3", "-1", "-2", "7", "2147483647", "9223372036854775807", "-9223372036854775808"];
const OPERANDS: &[&str] = &[
    "_",
    "f32()",
    "f32(0)",
    "f32(2,0,3)",
    "i64(2)",
    "u8(2,2)",
    "f32(1,2,3,2)",
    "const:i64(0)",
    "const:f32(4)",
    "const:i64(3)",
];

/// A case with other numbers in its attributes and integer weights, other operands, or another operator.
fn garbled() -> impl Strategy<Value = String> {
    let operators: Vec<_> =
        FAMILIES.iter().flat_map(|family| family.converters).map(|known| known.name).collect();
    let edit = (any::<(Index, Index, bool)>(), select(NUMBERS), select(OPERANDS), select(operators));
    let texts: Vec<_> = cases::all().map(|(_, text)| text).collect();
    (select(texts), prop::collection::vec(edit, 1..3)).prop_map(|(text, edits)| {
        let mut lines: Vec<Vec<String>> =
            text.lines().map(|line| line.split_whitespace().map(String::from).collect()).collect();
        for ((which, place, keeps_kind), number, operand, operator) in edits {
            let is_node =
                |words: &&mut Vec<String>| words.len() > 3 && words[1] == "=" && words[2] != "const";
            let mut nodes: Vec<_> = lines.iter_mut().filter(is_node).collect();
            let count = nodes.len();
            let Some(words) = nodes.get_mut(which.index(count.max(1))) else { continue };
            let at = 2 + place.index(words.len() - 2);
            let has_numbers = words[at].starts_with("const:i64")
                || (words[at].contains('=') && !words[at].contains(['(', '@']));
            let last_number = words[at]
                .rfind(['=', '[', '{', ','])
                .filter(|&start| has_numbers && !words[at][start..].contains(')'));
            words[at] = match last_number {
                _ if at == 2 => operator.into(),
                Some(start) if keeps_kind && !words[at].ends_with("{}") => {
                    let closing: String = words[at].matches([']', '}']).collect();
                    format!("{}{number}{closing}", &words[at][..=start])
                }
                _ => operand.into(),
            };
        }
        lines.iter().map(|words| words.join(" ") + "\n").collect()
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzz_damaged_onnx(bytes in damaged(cases::all().map(|(_, text)| Script::new(text).bytes()).collect())) {
        survives(bytes);
    }

    #[test]
    fn fuzz_onnx_nodes(text in garbled()) {
        survives(Script::new(&text).bytes());
    }
}
