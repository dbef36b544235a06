//! A pasted text under repair, which remembers where each of its bytes came from.

use std::borrow::Cow;
use std::ops::Range;

use crate::diagnostic::{Diagnostic, Span};

/// One replacement: `before` in the text as it was, `after` in the text that resulted.
struct Edit {
    before: Span,
    after: Span,
}

pub struct Paste<'a> {
    text: Cow<'a, str>,
    /// The edits of each rewrite, in order.
    rewrites: Vec<Vec<Edit>>,
    pub notes: Vec<Diagnostic>,
}

/// Builds the next version of a text from left to right.
pub struct Editor<'a> {
    pub text: &'a str,
    edited: String,
    edits: Vec<Edit>,
}

impl Editor<'_> {
    /// Where the last replacement ended. The next must not start before.
    pub fn done(&self) -> usize {
        self.edits.last().map_or(0, |edit| edit.before.end as usize)
    }

    pub fn replace(&mut self, range: Range<usize>, with: &str) {
        self.edited.push_str(&self.text[self.done()..range.start]);
        let after = Span::new(self.edited.len(), self.edited.len() + with.len());
        self.edited.push_str(with);
        self.edits.push(Edit { before: Span::new(range.start, range.end), after });
    }
}

impl<'a> Paste<'a> {
    pub fn new(source: &'a str) -> Paste<'a> {
        Paste { text: source.into(), rewrites: Vec::new(), notes: Vec::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Applies the replacements that `edit` makes. If there are any, a `note` points at the first.
    pub fn rewrite(&mut self, note: Option<&str>, edit: &mut dyn FnMut(&mut Editor)) {
        let mut editor = Editor { text: &self.text, edited: String::new(), edits: Vec::new() };
        edit(&mut editor);
        let Some(first) = editor.edits.first() else { return };
        let place = self.span(first.before.start as usize..first.before.end as usize);
        editor.edited.push_str(&editor.text[editor.done()..]);
        let Editor { edited, edits, .. } = editor;
        self.notes.extend(note.map(|note| Diagnostic::note(note).at(place)));
        self.rewrites.push(edits);
        self.text = edited.into();
    }

    /// Where a range of the repaired text is in the text as it was pasted.
    pub fn span(&self, range: Range<usize>) -> Span {
        self.rewrites.iter().rev().fold(Span::new(range.start, range.end), |span, edits| {
            let start = match edits[..edits.partition_point(|edit| edit.after.start <= span.start)].last() {
                Some(edit) if span.start < edit.after.end => edit.before.start,
                Some(edit) => edit.before.end + (span.start - edit.after.end),
                None => span.start,
            };
            let end = match edits[..edits.partition_point(|edit| edit.after.start < span.end)].last() {
                Some(edit) => edit.before.end + span.end.saturating_sub(edit.after.end),
                None => span.end,
            };
            Span { start, end: end.max(start) }
        })
    }
}
