//! Where TVM's result would grow with the square of the program, a pass names a limit instead.

use super::PassCall;
use super::testing::after;

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn refusal(source: &str, pass: &str) -> Option<String> {
    let outcome = after(source, &[]).apply(&PassCall::parse(pass).unwrap());
    outcome.err().map(|errors| errors[0].message.clone())
}

#[test]
fn a_wide_tuple_is_not_repeated_without_end() {
    let program = |count: usize| {
        let fields = list(count, |index| format!("abs(%parts.{index}), "));
        format!(
            "def @main(%x: Tensor[({count}), int8]) {{ %parts = split(%x, indices_or_sections={count}); ({fields}) }}"
        )
    };
    let composite = "MergeComposite([('t.field', 'is_tuple_get_item(wildcard())')])";
    for pass in ["FuseOps", "AnnotateTarget('dnnl')", composite] {
        assert_eq!(refusal(&program(50), pass), None);
        let message = refusal(&program(2100), pass).unwrap();
        assert!(
            message.contains("a tuple of 2100 fields") && message.contains("limit of 4000000"),
            "{message}"
        );
    }
}

#[test]
fn shared_operators_are_not_converted_without_end() {
    let program = |count: usize| {
        let chain = list(count, |index| format!("%{} = transpose(%{index}); ", index + 1));
        let taps = list(count, |index| format!("qnn.quantize(%{}, 0.5f, 0), ", index + 1));
        format!("def @main(%x: Tensor[(2), int8]) {{ %0 = qnn.dequantize(%x, 0.5f, 0); {chain} ({taps}) }}")
    };
    assert_eq!(refusal(&program(30), "FakeQuantizationToInteger"), None);
    assert!(refusal(&program(330), "FakeQuantizationToInteger").unwrap().contains("limit of 50000 copies"));
}
