//! Inputs whose shapes the user gives.

use super::one_call::wave;
use crate::document::Document;
use crate::frontend::{Setup, torch};
use crate::ir::Arena;
use crate::samples::Data;

const RELOADED: &str = r#"graph(%self : __torch__.Net, %ids.1 : Tensor, %table : Float(*, 2), %state : (Tensor, Half(1))):
  %one : int = prim::Constant[value=1]()
  %column : Tensor = aten::unsqueeze(%ids.1, %one)
  %rows : Tensor = aten::embedding(%table, %column)
  return (%rows, %state)"#;

type Shapes<'s> = &'s [(&'s str, &'s [i64])];

/// The inputs, or the error. The model has a buffer `mask`.
fn inputs(graph: &str, shapes: Shapes) -> String {
    let weights = [("mask".into(), Data::Given(wave(&[2], 0)))].into();
    let shapes = shapes.iter().map(|&(name, shape)| (name.into(), shape.into())).collect();
    let (mut arena, setup) = (Arena::default(), Setup { shapes, weights, ..Setup::default() });
    let module = match torch::import(&mut arena, &Document::new(graph.into()), &setup) {
        Ok(imported) => imported.module,
        Err(errors) => return errors[0].message.clone(),
    };
    let params = &arena.as_function(module.entry().unwrap()).unwrap().params;
    let vars = params.iter().filter_map(|&param| arena.as_var(param));
    vars.map(|var| format!("{}: {}", var.name, var.annotation.as_ref().unwrap()))
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn shapes_fill_what_the_graph_lacks() {
    assert_eq!(
        inputs(RELOADED, &[("ids", &[3]), ("table", &[5, 2]), ("state_0", &[4])]),
        "ids: Tensor[(3), int64]; table: Tensor[(5, 2), float32]; state_0: Tensor[(4), float32]; state_1: Tensor[(1), float16]"
    );
}

#[test]
fn a_shape_that_is_missing_or_wrong_is_an_error() {
    let cases: [(Shapes, _); 5] = [
        (&[], "`--shape ids.1=1,3,224,224`"),
        (&[("id", &[3])], "`id`, which is no input; the graph has ids.1, table, state_0 and state_1"),
        (&[("ids.1", &[-3])], "no negative one"),
        (
            &[("ids", &[3]), ("table", &[5, 3])],
            "(5, 3) was given for %table, but the graph says `Float(*, 2)`",
        ),
        (&[("ids", &[3]), ("table", &[5])], "but the graph says `Float(*, 2)`"),
    ];
    for (shapes, wanted) in cases {
        let found = inputs(RELOADED, shapes);
        assert!(found.contains(wanted), "{found}");
    }
}

#[test]
fn a_name_without_its_number_must_fit_one_input() {
    let graph = "graph(%x.1 : Tensor, %x.2 : Tensor): return (%x.1)";
    assert!(inputs(graph, &[("x", &[1])]).contains("`x`, which is no input"));
}

#[test]
fn an_input_does_not_take_the_name_of_a_buffer() {
    let graph = r#"graph(%self : __torch__.Net, %mask : Float(2)):
      %mask.1 : Float(2) = prim::GetAttr[name="mask"](%self)
      return (%mask, %mask.1)"#;
    assert_eq!(inputs(graph, &[]), "mask_input: Tensor[(2), float32]");
}
