//! The printer's options, its table, and the places that it reports.

use expect_test::expect;

use super::{first_error, parsed, printed, reprinted};
use crate::ir::{Arena, Typed, Types};
use crate::text::printer::{PrintOptions, Printed, print};

fn print_with(source: &str, options: PrintOptions) -> (Arena, Printed) {
    let (arena, parsed) = parsed(source);
    let printed =
        print(Typed { arena: &arena, module: &parsed.module, types: &Types::default() }, &options).unwrap();
    (arena, printed)
}

#[test]
fn the_export_has_only_what_tvm_parses() {
    let source = r#"def @main(%in.1: Tensor[(2), float32]) {
        %0 = annotation.compiler_begin(add(%in.1, nanf), compiler="dnnl");
        on_device(cumsum(%0, axis=0, exclusive=True), virtual_device=VirtualDevice(device_type=2, virtual_device_id=0))
    }"#;
    let exported = print_with(source, PrintOptions { metadata: false, for_tvm: true }).1.text;
    expect![[r##"
        #[version = "0.0.5"]
        // %in_1 is the input "in.1"
        def @main(%in_1: Tensor[(2), float32]) {
          %0 = add(%in_1, meta[relay.Constant][0]);
          %1 = annotation.compiler_begin(%0, meta[relay.attrs.CompilerAttrs][0]);
          %2 = cumsum(%1, meta[relay.attrs.ScanopAttrs][0]);
          on_device(%2, virtual_device=meta[VirtualDevice][0])
        }

        #[metadata]
        {
          "root": 1,
          "nodes": [
            {"type_key": ""},
            {"type_key": "Map", "keys": ["VirtualDevice", "relay.Constant", "relay.attrs.CompilerAttrs", "relay.attrs.ScanopAttrs"], "data": [11, 12, 13, 14]},
            {"type_key": "runtime.String", "repr_str": ""},
            {"type_key": "VirtualDevice", "attrs": {"device_type_int": "-1", "memory_scope": "2", "target": "0", "virtual_device_id": "-1"}},
            {"type_key": "relay.Constant", "attrs": {"_checked_type_": "0", "data": "0", "span": "0", "virtual_device_": "3"}},
            {"type_key": "relay.attrs.CompilerAttrs", "attrs": {"compiler": "dnnl"}},
            {"type_key": "IntImm", "attrs": {"dtype": "int32", "span": "0", "value": "0"}},
            {"type_key": "IntImm", "attrs": {"dtype": "bool", "span": "0", "value": "1"}},
            {"type_key": "relay.attrs.ScanopAttrs", "attrs": {"axis": "6", "dtype": "", "exclusive": "7"}},
            {"type_key": "runtime.String", "repr_str": ""},
            {"type_key": "VirtualDevice", "attrs": {"device_type_int": "2", "memory_scope": "9", "target": "0", "virtual_device_id": "0"}},
            {"type_key": "Array", "data": [10]},
            {"type_key": "Array", "data": [4]},
            {"type_key": "Array", "data": [5]},
            {"type_key": "Array", "data": [8]}
          ],
          "b64ndarrays": [
            "P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAAAAAAIgAQAEAAAAAAAAAAAAwH8="
          ],
          "attrs": {"tvm_version": "0.19.0"}
        }
    "##]].assert_eq(&exported);
    assert_eq!(reprinted(&exported), reprinted(&source.replace("in.1", "in_1")));
}

#[test]
fn the_export_avoids_the_gaps_of_tvms_parser() {
    let source = "def @main(%type: ref(int32), big=[-5000000000]) { let %f: fn [A](A) -> A = match (%type) { _ => @main }; %f }";
    expect![[r##"
        #[version = "0.0.5"]
        // %type_ is the input "type"
        def @main(%type_, big=[-5000000000i64]) {
          let %f = (match (%type_) {
            _ => {
              @main
            },
          });
          %f
        }
    "##]]
    .assert_eq(&print_with(source, PrintOptions { metadata: false, for_tvm: true }).1.text);
}

#[test]
fn reports_where_each_node_is() {
    let source = "def @main(%x: int32) { let %y = abs(%x + 1); -%y }";
    let (arena, Printed { text, nodes }) = print_with(source, PrintOptions::default());
    let first_lines: Vec<_> = nodes
        .into_iter()
        .map(|(range, id)| format!("{}: {}\n", arena.describe(id), text[range].lines().next().unwrap()))
        .collect();
    expect![[r#"
        a function: def @main(%x: int32) {
        %x: %x: int32
        add: %0 = add(%x, 1)
        a constant: 1
        a `let`: let %y = abs(%0)
        %y: %y
        abs: abs(%0)
        negative: negative(%y)
    "#]]
    .assert_eq(&first_lines.concat());
}

#[test]
fn a_constant_without_a_table_is_one_typed_variable() {
    let (arena, parsed) =
        parsed("add(meta[relay.Constant][7], meta[relay.Constant][7] /* ty=Tensor[(2), int8] */)");
    let [missing] = parsed.missing[..] else { panic!("{:?}", parsed.missing) };
    assert_eq!(missing.index, 7);
    assert_eq!(
        arena.as_var(missing.var).unwrap().annotation.as_ref().unwrap().to_string(),
        "Tensor[(2), int8]"
    );
    assert!(
        printed(&arena, &parsed.module).contains("free_var %\"meta[relay.Constant][7]\": Tensor[(2), int8];")
    );
}

#[test]
fn a_damaged_table_names_the_cause() {
    let text = reprinted("def @main() { 5i8 }");
    expect!["#[metadata] is cut off; delete the section to use stand-ins for the constants"]
        .assert_eq(&first_error(&text[..text.len() - 50]));
    expect!["meta[relay.Constant][3]: #[metadata] has only 1 of `relay.Constant`"]
        .assert_eq(&first_error(&text.replace("][0]", "][3]")));
    expect!["meta[relay.Constant][0]: its data is damaged or cut off"]
        .assert_eq(&first_error(&text.replace("AAAA", "A*AA")));
}
