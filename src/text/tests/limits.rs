//! Long programs need no stack, and deep ones are refused.

use super::{first_error, reprinted};
use crate::limits::NESTING;

const LONG: usize = 20_000;

fn main_with(count: usize, line: fn(usize) -> String, result: &str) -> String {
    format!("def @main(%v0: int32) {{\n{}{result}\n}}", (1..=count).map(line).collect::<String>())
}

#[test]
fn long_chains_need_no_stack() {
    let last = format!("%v{LONG}");
    let chains = [
        main_with(LONG, |n| format!("%v{n} = add(%v{0}, %v{0});\n", n - 1), &last),
        main_with(LONG, |n| format!("let %v{n} = abs(%v{});\n", n - 1), &last),
        main_with(LONG, |n| format!("%v{n} = if (%v{}) {{ True }} else {{ False }};\n", n - 1), &last),
        main_with(LONG, |n| format!("%v{n} = ref_read(%v{});\n", n - 1), &last),
        main_with(LONG, |n| format!("%v{n} = if (True) {{ abs(%v{}) }} else {{ 0 }};\n", n - 1), &last),
        main_with(LONG, |n| format!("%v{n} = fn () {{ %v{} }}();\n", n - 1), &last),
        main_with(LONG, |_| "%v0 + ".into(), "1"),
    ];
    let read_all = move || chains.iter().all(|chain| reprinted(chain).lines().count() > LONG);
    assert!(std::thread::Builder::new().stack_size(256 << 10).spawn(read_all).unwrap().join().unwrap());
}

#[test]
fn deep_nesting_is_an_error() {
    let nested =
        |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(LONG), close.repeat(LONG));
    let programs = [
        format!("def @main() {{ {} }}", nested("(", "1", ",)")),
        format!("def @main() {{ {} }}", nested("abs(", "1", ")")),
        format!("def @main() {{ {} }}", nested("fn () {", "1", "}")),
        format!("def @main() {{ {} }}", nested("- ", "abs(1)", "")),
        format!("def @main() {{ {} }}", nested("if (True) { 1 } else ", "{ 2 }", "")),
        format!("def @main() {{ match (1) {{ {} => 1 }} }}", nested("(", "_", ")")),
        format!("def @main(%x: {}) {{ %x }}", nested("(", "int8", ",)")),
        format!("def @main(a={}) {{ 1 }}", nested("[", "1", "]")),
    ];
    for program in programs {
        assert_eq!(first_error(&program), format!("brackets and blocks pass the nesting limit of {NESTING}"));
    }
}

#[test]
fn a_table_that_holds_itself_is_an_error() {
    let source = r#"def @main(a=meta[Array][0]) { 1 }
        #[metadata] {"root": 0, "nodes": [{"keys": ["Array"], "data": [1]}, {"type_key": "Array", "data": [1, 1]}]}"#;
    assert_eq!(
        first_error(source),
        "meta[Array][0]: a value in #[metadata] holds itself, or is too large for an attribute"
    );
}
