//! Tests on models that are written as short texts: see `script`.

mod cases;
mod files;
mod fuzz;
mod manual;
mod script;
