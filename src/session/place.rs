//! Places in the source, and messages that have one.

use serde::Serialize;
use tsify::Tsify;

use crate::diagnostic::{Diagnostic, Severity, Span};
use crate::document::{self, Document};

/// `from`, `to` and `column` count UTF-16 units. `line` and `column` start at 1.
#[derive(Clone, Debug, Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Place {
    pub from: usize,
    pub to: usize,
    pub line: usize,
    pub column: usize,
    /// In a model file, the name of the node.
    pub name: Option<String>,
}

impl Place {
    pub fn of(document: &Document, span: impl Into<Option<Span>>) -> Option<Place> {
        let span = span.into()?;
        let document::Place { from, to, line, column } = document.place(span);
        Some(Place { from, to, line, column, name: document.node_name(span).map(Into::into) })
    }
}

#[derive(Clone, Debug, Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Message {
    #[tsify(type = r#""error" | "warning" | "note""#)]
    pub severity: &'static str,
    pub message: String,
    pub place: Option<Place>,
}

impl Message {
    pub fn new(document: &Document, cause: &Diagnostic) -> Message {
        let severity = match cause.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        Message { severity, message: cause.message.clone(), place: Place::of(document, cause.span) }
    }

    pub fn list(document: &Document, causes: &[Diagnostic]) -> Vec<Message> {
        causes.iter().map(|cause| Message::new(document, cause)).collect()
    }
}
