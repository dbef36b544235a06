//! A model file as a text with a line for each input, node and output.
//!
//! The user reads it in place of the bytes, and a node's line is the origin of the calls that it becomes. So
//! errors, remarks and provenance treat a model as they treat any text.

use serde::Serialize;
use tsify::Tsify;

use crate::diagnostic::Span;
use crate::document::Document;

/// What a model leaves to the user.
#[derive(Clone, Default)]
pub struct Needs {
    pub open_inputs: Vec<OpenInput>,
    /// As the model names them, which may be any path.
    pub files: Vec<String>,
}

#[derive(Clone, Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct OpenInput {
    pub name: String,
    /// `null` where the size is open.
    pub shape: Vec<Option<f64>>,
}

#[derive(Default)]
pub struct Outline {
    text: String,
    nodes: Vec<(Span, String)>,
    needs: Needs,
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

    pub fn open_input(&mut self, name: &str, sizes: Vec<Option<i64>>) {
        let shape = sizes.into_iter().map(|size| size.map(|size| size as f64)).collect();
        self.needs.open_inputs.push(OpenInput { name: name.into(), shape });
    }

    pub fn external_file(&mut self, location: &str) {
        if !self.needs.files.iter().any(|file| file == location) {
            self.needs.files.push(location.into());
        }
    }

    pub fn finish(self) -> (Document, Needs) {
        (Document::with_nodes(self.text, self.nodes), self.needs)
    }
}
