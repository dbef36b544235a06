//! TVM's everyday passes.

pub mod fold_constant;
pub mod forms;
pub mod fuse;
pub mod layout;
pub mod simplify;

use super::PassDef;

pub static PASSES: &[PassDef] = &[
    // The pipeline infers types around every pass, so nothing is left to do.
    PassDef::new("InferType", |_, module, _| Ok(module.clone()))
        .summary("Infers the type of every expression. This happens before and after each pass anyway."),
    fold_constant::PASS,
];
