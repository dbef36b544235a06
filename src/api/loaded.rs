use super::Error;
use crate::diagnostic::{self, Diagnostic};
use crate::document::Document;
use crate::frontend::Setup;
use crate::passes::PassCall;
use crate::pipeline::Pipeline;
use crate::text::{self, PrintOptions};

/// A program with the text that its messages point into.
pub(crate) struct Loaded {
    pub document: Document,
    pub pipeline: Pipeline,
}

impl Loaded {
    pub fn read(document: Document) -> Result<Loaded, Error> {
        let pipeline = Pipeline::load(document.text(), &Setup::default());
        Loaded::new(document, pipeline)
    }

    pub fn new(mut document: Document, pipeline: Result<Pipeline, Vec<Diagnostic>>) -> Result<Loaded, Error> {
        let pipeline = pipeline.map_err(|causes| Error::in_document(&document, causes))?;
        // What follows is `#[metadata]`, where no message points. Its memory can hold packed weights.
        document.truncate(pipeline.programs.last().map_or(usize::MAX, |program| program.end as usize));
        Ok(Loaded { document, pipeline })
    }

    pub fn after(mut self, passes: &[PassCall]) -> Result<Loaded, Error> {
        self.pipeline.apply_all(passes).map_err(|causes| Error::in_document(&self.document, causes))?;
        Ok(self)
    }

    pub fn print(&self) -> Result<String, Error> {
        let options = PrintOptions { metadata: true, for_tvm: false };
        Ok(self.locate(text::print(self.pipeline.last(), &options))?.text)
    }

    pub fn locate<T>(&self, result: diagnostic::Result<T>) -> Result<T, Error> {
        result.map_err(|cause| Error::in_document(&self.document, vec![cause]))
    }
}
