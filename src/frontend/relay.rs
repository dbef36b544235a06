//! Relay text. `text` reads it, since passes and links print and parse it too.

use super::Setup;
use super::format::{Import, Imported};
use crate::document::Document;
use crate::ir::Arena;
use crate::text::{self, Parsed};

pub fn import(arena: &mut Arena, document: &Document, setup: &Setup) -> Import {
    let Parsed { module, missing, diagnostics, programs } =
        text::parse(arena, document.text(), setup.program)?;
    let missing = missing.iter().map(|constant| constant.var).collect();
    Ok(Imported { module, missing, given: Vec::new(), diagnostics, programs })
}
