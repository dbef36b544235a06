//! Holds the table's declarations, and the way that our code names operators, to account.

use std::path::{Path, PathBuf};

use super::{Class, all, find, get};
use crate::ir::Attrs;

#[test]
fn declared_properties_agree_with_the_rest_of_a_definition() {
    for op in all() {
        for form in op.float_form.iter().chain(&op.static_form) {
            let form = get(form).unwrap();
            assert_eq!((form.class, form.spatial_rank), (op.class, op.spatial_rank), "{op} and {form}");
        }
        let roles = || (0..op.args.len()).map(|index| op.role(index));
        assert_eq!(op.is_quantized, roles().any(|role| role.is_zero_point()), "{op}");
        if op.class.is_convolution() || op.class.is_pool() || op.class == Class::Resize {
            let layout = op.attr("data_layout").or(op.attr("layout")).unwrap().default_value().unwrap();
            assert_eq!(layout.as_str().unwrap().len(), 2 + op.spatial_rank, "{op}");
        }
    }
}

#[test]
#[should_panic(expected = "unknown operator `nn.conv2`")]
fn comparing_with_a_misspelt_operator_fails() {
    get("nn.conv2d").unwrap().is_any(&["nn.conv2d", "nn.conv2"]);
}

#[test]
#[should_panic(expected = "nn.softmax does not declare the attribute `axes`")]
fn reading_an_undeclared_attribute_fails() {
    get("nn.softmax").unwrap().complete_attrs(&Attrs::default()).unwrap().int("axes");
}

fn product_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| !path.file_stem().unwrap().to_str().unwrap().ends_with("tests"))
        .flat_map(|path| if path.is_dir() { product_files(&path) } else { vec![path] })
        .collect()
}

/// What `check` finds in each source file, with the file's name.
fn in_product_code(check: fn(&str) -> Vec<&str>) -> Vec<String> {
    let mut found = Vec::new();
    for path in product_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let code = std::fs::read_to_string(&path).unwrap_or_default();
        found.extend(check(&code).into_iter().map(|text| format!("{}: {}", path.display(), text.trim())));
    }
    found
}

/// The strings in the patterns of each `match` on an operator's name, which no comparison at run time checks.
fn matched_names(code: &str) -> Vec<&str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<_> = code.lines().collect();
    let is_match = |line: &str| line.contains("match ") && line.contains("op.name") && line.ends_with('{');
    let starts = (0..lines.len()).filter(|&start| is_match(lines[start]));
    let arms = starts.flat_map(|start| {
        let outer = indent(lines[start]);
        let body = lines[start + 1..].iter().take_while(move |line| indent(line) > outer);
        body.filter(move |line| indent(line) == outer + 4 && !line.trim_start().starts_with("//"))
    });
    let patterns = arms.filter_map(|arm| arm.split(" =>").next()?.split(" if ").next());
    patterns.flat_map(|pattern| pattern.split('"').skip(1).step_by(2)).collect()
}

#[test]
fn a_match_names_only_operators() {
    let example = "match call.op.name {\n    \"a\" | \"b\" if is(\"c\") => \"d\",\n}\n\"e\"";
    assert_eq!(matched_names(example), ["a", "b"]);
    let unknown =
        in_product_code(|code| matched_names(code).into_iter().filter(|name| find(name).is_none()).collect());
    assert!(unknown.is_empty(), "{unknown:#?}");
}

#[test]
fn nothing_guesses_from_how_an_operator_is_spelt() {
    let guesses = in_product_code(|code| {
        let methods = ["contains(", "starts_with(", "ends_with(", "strip_", "trim_", "split", "rsplit"];
        let is_guess = |line: &&str| {
            let follows =
                |subject| line.split(subject).skip(1).any(|rest| methods.iter().any(|m| rest.starts_with(m)));
            ["op.name.", "attrs_key."].into_iter().any(follows)
        };
        code.lines().filter(is_guess).collect()
    });
    assert!(guesses.is_empty(), "declare these on the operator: {guesses:#?}");
}
