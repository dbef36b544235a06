use super::*;
use crate::diagnostic::Span;
use crate::document::Document;
use crate::frontend::Setup;
use crate::passes::PassCall;
use crate::pipeline::Pipeline;

const SOURCE: &str = "def @main(%x: Tensor[(4, 4), float32]) {
  %0 = add(1f, 2f);
  %1 = multiply(%x, %0);
  %2 = nn.softmax(%1);
  nn.relu(%2)
}";

fn pipeline(source: &str, passes: &[&str]) -> Pipeline {
    let mut pipeline = Pipeline::load(source, &Setup::default()).unwrap();
    passes.iter().for_each(|pass| pipeline.apply(&PassCall::parse(pass).unwrap()).unwrap());
    pipeline
}

fn span_of(text: &str) -> Span {
    let start = SOURCE.find(text).unwrap();
    Span::new(start, start + text.len())
}

fn graph_of(source: &str, passes: &[&str]) -> Graph {
    Graph::new(&pipeline(source, passes), &Document::new(source.into()), passes.len())
}

/// What is said of the character after each `‸`.
fn hovers(marked: &str) -> Vec<String> {
    let source = marked.replace('‸', "");
    let pipeline = pipeline(&source, &[]);
    let offsets =
        marked.match_indices('‸').enumerate().map(|(earlier, (at, mark))| at - earlier * mark.len());
    let hover = |offset| Hover::at(pipeline.typed(0), &source, 0, offset as u32);
    offsets
        .map(|at| hover(at).map_or("nothing".into(), |hover| format!("{}: {}", hover.name, hover.ty)))
        .collect()
}

fn labels(graph: &Graph) -> Vec<String> {
    let group = |node: &graph::GraphNode| node.group.map_or("", |group| graph.groups[group as usize].kind);
    graph.nodes.iter().map(|node| format!("{} {}", node.label, group(node)).trim().to_string()).collect()
}

#[test]
fn marks_only_the_lines_that_a_pass_wrote() {
    let listing = Listing::new(&pipeline(SOURCE, &["FoldConstant"]), 1).unwrap();
    let lines: Vec<_> = listing.text.lines().collect();
    assert_eq!(listing.changed.len(), 1);
    assert!(lines[listing.changed[0] as usize].contains("multiply(%x, 3f"));
    assert!(listing.remark_lines.contains(&Some(listing.changed[0])));
}

#[test]
fn puts_the_remark_on_a_vanished_node_beside_its_user() {
    let listing = Listing::new(&pipeline(&SOURCE.replace("2f", "sqrt(4f)"), &["FoldConstant"]), 1).unwrap();
    assert!(listing.remark_lines.len() >= 2);
    assert!(listing.remark_lines.iter().all(|line| *line == Some(listing.changed[0])));
}

#[test]
fn traces_a_node_forwards_and_back() {
    let pipeline = pipeline(SOURCE, &["FoldConstant", "InferType"]);
    let sum = nodes_starting_in(pipeline.typed(0), span_of("%0 = add(1f, 2f);"));
    let forwards = trace(&pipeline, 0, sum.clone());
    let names: Vec<_> = forwards.iter().map(|stage| stage.names.join(", ")).collect();
    assert_eq!(names, ["add", "a constant", "a constant"]);

    let folded = forwards[2].nodes.iter().copied().map(crate::ir::ExprId).collect();
    assert!(trace(&pipeline, 2, folded)[0].nodes.contains(&sum[0].0));
}

#[test]
fn hover_takes_the_innermost_node() {
    let found = hovers("def @main(%x: Tensor[(4), float32]) { nn.‸softmax(add(%x, ‸2f)) }");
    assert_eq!(found, ["nn.softmax: Tensor[(4), float32]", "a constant: float32"]);
}

#[test]
fn hover_gives_a_name_the_type_of_its_whole_value() {
    let source = "def @main(%x: Tensor[(4), float32]) {
      ‸%0 = 1f ‸< %x;
      %1 = split(%x, indices_or_sections=2).‸0;
      %2 = (%1, %0);
      (‸%0, %‸1, ‸%2.‸1)
    }";
    let (less, half) = ("less: Tensor[(4), bool]", "field 0 of a tuple: Tensor[(2), float32]");
    let tuple = "a tuple: (Tensor[(2), float32], Tensor[(4), bool])";
    assert_eq!(
        hovers(source),
        [less, less, half, less, half, tuple, "field 1 of a tuple: Tensor[(4), bool]"]
    );
}

#[test]
fn hover_reads_names_as_the_parser_does() {
    let source = "def @main(%conv: int8, %conv.weight: int16) {
      %0 = fn (%conv: int64) { ‸%conv };
      %unused = ‸negative(%conv);
      (%‸conv.‸weight, ‸%conv, %0)
    }";
    let weight = "%conv.weight: int16";
    assert_eq!(hovers(source), ["%conv: int64", "nothing", weight, weight, "%conv: int8"]);
}

#[test]
fn hover_follows_the_dotted_names_of_torchscript() {
    let source = "graph(%input : Float(2, 3)):
      %input.1 : Float(3, 2) = aten::t(%input)
      %input.2 : Float(3, 2) = aten::relu(‸%input.‸1)
      return (%input.2)";
    assert_eq!(hovers(source), ["transpose: Tensor[(3, 2), float32]"; 2]);
}

#[test]
fn a_listing_tells_constants_apart_by_their_data() {
    let [one, two] = ["1f", "2f"].map(|value| format!("concatenate((reshape({value}, newshape=[1]),))"));
    let source = format!("def @main(%x: Tensor[(1), float32]) {{ %x + {one} + {two} + {one} }}");
    let constants = Listing::new(&pipeline(&source, &["FoldConstant"]), 1).unwrap().constants;
    assert!(matches!(constants[..], [one, two, one_again] if one != two && one == one_again));
}

#[test]
fn a_drawn_node_is_changed_if_its_constant_is() {
    let nodes = graph_of(SOURCE, &["FoldConstant"]).nodes;
    let changed: Vec<_> = nodes.iter().filter(|node| node.changed).map(|node| &node.label).collect();
    assert_eq!(changed, ["multiply"]);
}

#[test]
fn a_drawn_node_has_the_names_of_the_call_that_it_ends() {
    let names =
        |passes| graph_of(SOURCE, passes).nodes.iter().map(|node| node.names.join(" ")).collect::<Vec<_>>();
    assert_eq!(names(&[]), ["", "%0", "%1", "%2", "", ""]);

    let listing = Listing::new(&pipeline(SOURCE, &["FoldConstant", "FuseOps"]), 2).unwrap();
    let defined = listing.text.lines().filter_map(|line| Some(line.trim().split_once(" = ")?.0));
    let found = names(&["FoldConstant", "FuseOps"]).join(" ");
    assert!(
        defined.filter(|name| name.starts_with('%')).all(|name| found.split(' ').any(|found| found == name))
    );
}

#[test]
fn a_drawn_node_has_the_name_of_the_models_node() {
    let document =
        Document::with_nodes(SOURCE.into(), vec![(span_of("multiply(%x, %0)"), "/scale/Mul".into())]);
    let graph = Graph::new(&pipeline(SOURCE, &["FoldConstant"]), &document, 1);
    let named: Vec<_> =
        graph.nodes.iter().filter_map(|node| Some((&*node.label, node.model_node.as_deref()?))).collect();
    assert_eq!(named, [("multiply", "/scale/Mul")]);
}

#[test]
fn draws_fused_functions_in_place_of_their_calls() {
    let graph = graph_of(SOURCE, &["FoldConstant", "FuseOps"]);
    assert_eq!(labels(&graph), ["%x", "multiply fused", "nn.softmax fused", "nn.relu fused", "result"]);
    assert!(graph.nodes.windows(2).all(|pair| pair[1].inputs == [pair[0].id]));
    assert_eq!(graph.nodes[1].constants, ["rhs: 3"]);
}

#[test]
fn sees_through_a_long_let_chain() {
    let lets: String = (0..5_000).map(|n| format!("let %v{} = negative(%v{n});", n + 1)).collect();
    let graph = graph_of(&format!("def @main(%v0: int8) {{ {lets} %v5000 }}"), &[]);
    assert_eq!(graph.nodes.len(), 5_002);
    assert!(graph.nodes.windows(2).all(|pair| pair[1].inputs == [pair[0].id] && pair[1].precision == "int8"));
}

#[test]
fn draws_a_recursive_function_once() {
    let source = "def @spin(%n: int32) -> int32 { @spin(%n) } def @main() { @spin(1) }";
    let graph = graph_of(source, &[]);
    assert_eq!(labels(&graph), ["@spin", "result", "%n function", "@spin function", "result function"]);
}
