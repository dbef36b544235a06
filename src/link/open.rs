//! Tells a repro file or a link from a source, also where it stands in a message.

use super::{Repro, file, fragment};
use crate::diagnostic::Result;
use crate::frontend::{self, Source};

/// What a file or a paste holds.
pub enum Opened {
    Source(Source),
    Repro(Box<Repro>),
}

impl Opened {
    pub fn file(bytes: Vec<u8>) -> Result<Opened> {
        // A repro file may be larger than a source may.
        if bytes.starts_with(b"{")
            && str::from_utf8(&bytes)
                .ok()
                .and_then(file::find)
                .is_some_and(|repro| repro.len() == bytes.len())
        {
            return Ok(Opened::Repro(file::read_file(&bytes)?.into()));
        }
        Opened::source(frontend::open(bytes)?)
    }

    pub fn source(source: Source) -> Result<Opened> {
        let text = if source.model_bytes().is_some() { "" } else { source.text() };
        let repro = if let Some(repro) = file::find(text) {
            file::read_file(repro.as_bytes())?
        } else if let Some(link) = fragment::find(text)? {
            fragment::read_link(link)?
        } else {
            return Ok(Opened::Source(source));
        };
        Ok(Opened::Repro(repro.into()))
    }
}

impl From<Opened> for Repro {
    fn from(opened: Opened) -> Repro {
        match opened {
            Opened::Source(source) => Repro { source, ..Repro::default() },
            Opened::Repro(repro) => *repro,
        }
    }
}
