//! A text, and the conversion of its byte ranges to positions as editors and JavaScript count them.

use std::sync::OnceLock;

use crate::diagnostic::Span;

/// Bytes between the offsets whose UTF-16 position is stored, so that a long line costs no more than a short one.
const BLOCK: usize = 256;

/// `from`, `to` and `column` count UTF-16 units. `line` and `column` start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub from: usize,
    pub to: usize,
    pub line: usize,
    pub column: usize,
}

pub struct Document {
    text: String,
    /// In the outline of a model, the line and the name of each node, in the order of the text.
    nodes: Vec<(Span, String)>,
    /// Built on first use: most texts never need a position.
    index: OnceLock<Index>,
}

struct Index {
    line_starts: Vec<u32>,
    units_before_block: Vec<usize>,
}

/// UTF-16 units of the characters that begin in `bytes`.
fn units(bytes: &[u8]) -> usize {
    if bytes.is_ascii() {
        return bytes.len();
    }
    bytes.iter().map(|&byte| usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0)).sum()
}

impl Index {
    fn new(bytes: &[u8]) -> Index {
        let mut index = Index { line_starts: vec![0], units_before_block: vec![0] };
        for (offset, &byte) in bytes.iter().enumerate() {
            if byte == b'\n' || (byte == b'\r' && bytes.get(offset + 1) != Some(&b'\n')) {
                index.line_starts.push(offset as u32 + 1);
            }
        }
        let mut before = 0;
        for block in bytes.chunks(BLOCK) {
            before += units(block);
            index.units_before_block.push(before);
        }
        index
    }
}

impl Document {
    pub fn new(text: String) -> Document {
        Document::with_nodes(text, Vec::new())
    }

    pub fn with_nodes(text: String, nodes: Vec<(Span, String)>) -> Document {
        Document { text, nodes, index: OnceLock::new() }
    }

    pub fn node_span(&self, index: usize) -> Option<Span> {
        self.nodes.get(index).map(|(span, _)| *span)
    }

    /// The name of the model's node that is at `span`.
    pub fn node_name(&self, span: Span) -> Option<&str> {
        let index = self.nodes.binary_search_by_key(&span.start, |(span, _)| span.start).ok()?;
        Some(&self.nodes[index].1)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A copy without the text from the byte `end` on.
    pub fn up_to(&self, end: usize) -> Document {
        Document::with_nodes(self.text.get(..end).unwrap_or(&self.text).into(), self.nodes.clone())
    }

    /// From UTF-16 units. It walks from the start, which is quick because a model's bulk comes last.
    pub fn byte_offset(&self, position: usize) -> usize {
        let mut units = 0;
        let found = self.text.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position
        });
        found.map_or(self.text.len(), |(offset, _)| offset)
    }

    pub fn place(&self, span: Span) -> Place {
        let bytes = self.text.as_bytes();
        let index = self.index.get_or_init(|| Index::new(bytes));
        let position = |offset: u32| {
            let offset = bytes.len().min(offset as usize);
            index.units_before_block[offset / BLOCK] + units(&bytes[offset - offset % BLOCK..offset])
        };
        let line = index.line_starts.partition_point(|&start| start <= span.start);
        let from = position(span.start);
        let column = from - position(index.line_starts[line - 1]) + 1;
        Place { from, to: position(span.end).max(from), line, column }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_utf16_units_and_every_kind_of_line_end() {
        let text = format!("a\r\n{}\rc\né😀 here", "é".repeat(300));
        let start = text.find("here").unwrap();
        let place = Document::new(text).place(Span::new(start, start + 99));
        assert_eq!(place, Place { from: 310, to: 314, line: 4, column: 5 });
    }
}
