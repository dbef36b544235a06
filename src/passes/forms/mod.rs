//! Normal forms, and passes that move whole functions.

mod bind;
mod eta;
mod globals;
mod lift;
mod unbind;

use crate::passes::{OptionDef, OptionKind, PassDef};

pub static PASSES: &[PassDef] = &[
    PassDef::new("ToANormalForm", bind::to_a_normal_form).summary(
        "Binds every intermediate value with a `let`, in the innermost scope that holds all its uses.",
    ),
    PassDef::new("ToGraphNormalForm", unbind::to_graph_normal_form)
        .summary("Replaces each `let` by a shared node of the dataflow graph."),
    PassDef::new("ToBasicBlockNormalForm", bind::to_basic_block_normal_form)
        .summary("Binds with a `let` only the values that several branches or functions share."),
    PassDef::new("LambdaLift", lift::lambda_lift)
        .summary("Makes each local function a global one, which takes the variables that it captured."),
    PassDef::new("EtaExpand", eta::eta_expand)
        .summary("Wraps constructors or global functions in function literals.")
        .options(&[
            OptionDef::new(
                "expand_constructor",
                OptionKind::Bool,
                "False",
                "Wraps each constructor that is not called at once.",
            ),
            OptionDef::new(
                "expand_global_var",
                OptionKind::Bool,
                "False",
                "Wraps each use of a global function.",
            ),
        ]),
    PassDef::new("Inline", globals::inline)
        .summary("Inlines the global functions that are marked `Inline=1`, and removes them."),
    PassDef::new("RemoveUnusedFunctions", globals::remove_unused_functions)
        .summary("Removes the global functions that no entry function reaches.")
        .options(&[OptionDef::new(
            "entry_functions",
            OptionKind::Strs,
            "[\"main\"]",
            "The functions to keep, without their `@`.",
        )]),
];
