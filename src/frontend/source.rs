//! What the user brought: a text, or the bytes of a model file.

use std::sync::Arc;

use crate::document::Document;

/// Cheap to clone.
#[derive(Clone)]
pub struct Source {
    document: Arc<Document>,
    model: Option<Arc<Vec<u8>>>,
}

impl Source {
    pub(super) fn model(outline: Document, bytes: Vec<u8>) -> Source {
        Source { document: Arc::new(outline), model: Some(Arc::new(bytes)) }
    }

    /// What messages and origins point into: the text itself, or the outline of a model.
    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn text(&self) -> &str {
        self.document.text()
    }

    pub fn model_bytes(&self) -> Option<&[u8]> {
        self.model.as_deref().map(Vec::as_slice)
    }
}

impl From<String> for Source {
    fn from(text: String) -> Source {
        Source { document: Arc::new(Document::new(text)), model: None }
    }
}

impl From<&str> for Source {
    fn from(text: &str) -> Source {
        text.to_owned().into()
    }
}

impl From<&String> for Source {
    fn from(text: &String) -> Source {
        text.clone().into()
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Source {
        source.clone()
    }
}

impl Default for Source {
    fn default() -> Source {
        String::new().into()
    }
}
