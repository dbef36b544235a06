//! Whatever is printed parses back to an equal module.

use proptest::prelude::*;

use super::{generate, parsed, printed};
use crate::fuzz::config;
use crate::ir::{Arena, Expr, ExprId, IdMap, Var, post_order};
use crate::tensor::{DType, Tensor};
use crate::text::literal::{parse_scalar, scalar_text};

/// The nodes under `root`, numbered in order and without the names of variables. Sharing counts, except for
/// what the text repeats at each use: scalars, globals and constructors.
pub fn canonical(arena: &Arena, root: ExprId) -> Vec<Expr> {
    let (mut nodes, mut numbers) = (Vec::new(), IdMap::default());
    for id in post_order(arena, &[root]) {
        let (expr, is_repeated) = match &arena[id] {
            Expr::Var(var) => (Expr::Var(Var { name: "".into(), ..var.clone() }), false),
            Expr::Constant(constant) => (arena[id].clone(), constant.value.rank() == 0),
            other => (other.map_children(&mut |child| numbers[&child]), other.is_atom()),
        };
        let number = nodes.iter().position(|node| is_repeated && *node == expr).unwrap_or_else(|| {
            nodes.push(expr);
            nodes.len() - 1
        });
        numbers.insert(id, ExprId(number as u32));
    }
    nodes
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzz_print_then_parse_gives_an_equal_module((arena, module) in generate::module()) {
        let text = printed(&arena, &module);
        let (new_arena, new) = parsed(&text);
        prop_assert_eq!(&new.module.type_defs, &module.type_defs);
        prop_assert!(new.module.functions.keys().eq(module.functions.keys()), "{}", text);
        for (&new, &old) in new.module.functions.values().zip(module.functions.values()) {
            prop_assert_eq!(canonical(&new_arena, new), canonical(&arena, old), "{}", text);
        }
    }

    #[test]
    fn fuzz_float_literals_keep_their_bits(bits in any::<u64>()) {
        for dtype in [DType::Float16, DType::Float32, DType::Float64] {
            let scalar = Tensor::from_bytes(dtype, &[], &bits.to_le_bytes()[..dtype.size()]).unwrap();
            match scalar_text(&scalar) {
                Some(text) => prop_assert_eq!(parse_scalar(&text), Ok(scalar)),
                None => prop_assert!(scalar.float(0).is_nan()),
            }
        }
    }
}
