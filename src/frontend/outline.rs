//! A model file as a text with a line for each input, node and output.
//!
//! The user reads it in place of the bytes, and a node's line is the origin of the calls that it becomes. So
//! errors, remarks and provenance treat a model as they treat any text.

use crate::diagnostic::Span;
use crate::document::Document;

#[derive(Default)]
pub struct Outline {
    text: String,
    nodes: Vec<(Span, String)>,
}

impl Outline {
    /// A file's names must not break the line.
    pub fn line(&mut self, line: &str) {
        self.text.extend(line.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }));
        self.text.push('\n');
    }

    /// A line that has a name. `Document::node_span` numbers them from 0, in this order.
    pub fn node(&mut self, name: &str, line: &str) {
        let start = self.text.len() + line.len() - line.trim_start_matches(' ').len();
        self.line(line);
        self.nodes.push((Span::new(start, self.text.len() - 1), name.into()));
    }
}

impl From<Outline> for Document {
    fn from(Outline { text, nodes }: Outline) -> Document {
        Document::with_nodes(text, nodes)
    }
}
