//! text
pub struct PrintOptions { pub metadata: bool, pub for_tvm: bool }
pub struct Printed { pub text: String }
pub fn print(_: crate::ir::Typed, _: &PrintOptions) -> crate::diagnostic::Result<Printed> { crate::diagnostic::bail!("the printer is not there yet") }
