//! A pasted text under repair, which remembers where each of its bytes came from.

use std::borrow::Cow;
use std::ops::Range;

use crate::diagnostic::{Diagnostic, Span};

/// One replacement: `before` in the text as it was, `after` in the text that resulted.
#[derive(Clone)]
struct Edit {
    before: Span,
    after: Span,
}

#[derive(Clone)]
struct Rewrite {
    note: Option<String>,
    edits: Vec<Edit>,
}

#[derive(Clone)]
pub struct Paste<'a> {
    text: Cow<'a, str>,
    rewrites: Vec<Rewrite>,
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
        Paste { text: source.into(), rewrites: Vec::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Applies the replacements that `edit` makes. `note` tells the user of them.
    pub fn rewrite(&mut self, note: Option<&str>, edit: &mut dyn FnMut(&mut Editor)) {
        let mut editor = Editor { text: &self.text, edited: String::new(), edits: Vec::new() };
        edit(&mut editor);
        if !editor.edits.is_empty() {
            editor.edited.push_str(&editor.text[editor.done()..]);
            let Editor { edited, edits, .. } = editor;
            self.rewrites.push(Rewrite { note: note.map(String::from), edits });
            self.text = edited.into();
        }
    }

    /// Where a range of the repaired text is in the text as it was pasted.
    pub fn span(&self, range: Range<usize>) -> Span {
        undo(&self.rewrites, Span::new(range.start, range.end))
    }

    /// A note for each rewrite that touched `range`, at the first place where it did.
    pub fn notes(&self, range: Range<usize>) -> Vec<Diagnostic> {
        let note = |(index, rewrite): (usize, &Rewrite)| {
            let span = undo(&self.rewrites[index + 1..], Span::new(range.start, range.end));
            let edit = rewrite
                .edits
                .iter()
                .find(|edit| edit.after.end >= span.start && edit.after.start < span.end)?;
            Some(Diagnostic::note(rewrite.note.clone()?).at(undo(&self.rewrites[..index], edit.before)))
        };
        self.rewrites.iter().enumerate().filter_map(note).collect()
    }
}

/// Where `span` was before `rewrites`.
fn undo(rewrites: &[Rewrite], span: Span) -> Span {
    rewrites.iter().rev().fold(span, |span, Rewrite { edits, .. }| {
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
