//! Finds the programs in a text, among prose, Python and logs, and cuts each into tokens.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::lexer::{Kind, Lexer, Token};
use super::literal::is_literal_word;
use super::starts::{Start, first_start, next_live_start, old_header_len, start_of};
use crate::diagnostic::{Result, ensure};
use crate::limits::TOKENS;

pub struct Outline {
    /// From the header, if there is one, to the last token.
    pub range: Range<usize>,
    /// Without the header, and with an `End`.
    pub tokens: Vec<Token>,
    /// The header of TVM 0.5 and 0.6: `v0.0.4`.
    pub old_header: Option<Range<usize>>,
    /// Where the `#[metadata]` that follows the program is.
    pub metadata: Option<Range<usize>>,
    pub damaged_comment: Option<Range<usize>>,
}

/// What the search has read so far.
#[derive(Default)]
struct Effort {
    tokens: usize,
    bytes: usize,
}

/// A false start may read to the end of the text, so many of them would take quadratic time.
const REREADINGS: usize = 8;

/// All programs in order. Fragments count only if there is nothing whole.
pub fn programs(text: &str) -> Result<Vec<Outline>> {
    let (mut whole, mut fragments) = (Vec::new(), Vec::new());
    let (mut from, mut effort) = (0, Effort::default());
    let mut first = first_start(text);
    while let Some(at) = first.take().or_else(|| next_live_start(text, from)) {
        if effort.bytes / REREADINGS > text.len() {
            break;
        }
        let outline = outline(text, at, &mut effort)?;
        from = outline.range.end.max(at + 1);
        let has_body =
            outline.tokens.iter().any(|token| token.is(b'{') || text[token.range()] == *"free_var");
        let has_header = outline.tokens[0].start as usize > at && outline.tokens.len() > 1;
        if has_body || has_header {
            whole.push(outline);
        } else if outline.tokens.len() > 1 || text[outline.range.end..].trim().is_empty() {
            fragments.push(outline);
        }
    }
    Ok(if whole.is_empty() { fragments } else { whole })
}

fn outline(text: &str, start: usize, effort: &mut Effort) -> Result<Outline> {
    let old_header = old_header_len(&text[start..]).map(|len| start..start + len);
    let lexer = Lexer::new(text, old_header.as_ref().map_or(start, |header| header.end));
    let mut reader = Reader::new(text, lexer, &mut effort.tokens);
    let mut end = old_header.as_ref().map_or(start, |header| header.end);
    if reader.next.kind == Kind::Version {
        end = reader.next.end as usize;
        reader.next = reader.lexer.next();
    }
    if matches!(reader.word(), "def" | "type" | "extern") {
        reader.definitions()?
    } else {
        reader.statements()?
    }
    let Reader { mut tokens, next, lexer, .. } = reader;
    end = tokens.last().map_or(end, |last| last.end as usize);
    tokens.push(Token { kind: Kind::End, start: end as u32, end: end as u32, type_comment: 0, ..next });
    effort.bytes += lexer.position() - start;
    let damaged_comment = lexer.damaged_comment.filter(|comment| comment.start < next.start as usize);
    let metadata = (next.kind == Kind::Metadata).then(|| next.range());
    Ok(Outline { range: start..end, tokens, old_header, metadata, damaged_comment })
}

struct Reader<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    next: Token,
    tokens: Vec<Token>,
    token_count: &'a mut usize,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, mut lexer: Lexer<'a>, token_count: &'a mut usize) -> Reader<'a> {
        Reader { text, next: lexer.next(), lexer, tokens: Vec::new(), token_count }
    }

    fn word(&self) -> &'a str {
        &self.text[self.next.range()]
    }

    fn starts(&self, start: Start) -> bool {
        start_of(&self.text[self.next.start as usize..]) == Some(start)
    }

    fn take(&mut self) -> Result<Token> {
        *self.token_count += 1;
        ensure!(*self.token_count <= TOKENS, "the text passes the limit of {TOKENS} tokens");
        let token = std::mem::replace(&mut self.next, self.lexer.next());
        self.tokens.push(token);
        Ok(token)
    }

    /// Whether what comes next cannot be inside a function.
    fn at_boundary(&self) -> bool {
        matches!(self.next.kind, Kind::End | Kind::Fence | Kind::Version | Kind::Metadata)
            || self.word() == "def" && self.starts(Start::Definition)
    }

    /// Reads `def`s and `type`s. A name that comes a second time belongs to the next program.
    fn definitions(&mut self) -> Result<()> {
        let mut names = FxHashSet::default();
        loop {
            let name = Lexer::new(self.text, self.next.end as usize).next();
            let is_definition = match self.word() {
                "def" | "extern" => true,
                "type" => self.starts(Start::Definition) || self.tokens.is_empty() || self.follows("extern"),
                _ => false,
            };
            let is_new = self.word() == "extern" || names.insert(&self.text[name.range()]);
            if !is_definition
                || !is_new
                || self.word() == "def" && name.kind != Kind::Global && names.len() > 1
            {
                break;
            }
            match self.word() {
                "extern" => _ = self.take()?,
                "type" if self.follows("extern") => self.bare_type()?,
                _ => self.definition()?,
            }
        }
        // TVM 0.5 and 0.6 let an expression follow the definitions.
        let is_expression =
            self.starts(Start::Binding) || matches!(self.next.kind, Kind::Global | Kind::Mark(b'('));
        let only_types = names.iter().all(|name| !name.starts_with('@'));
        if !names.contains("@main") && (is_expression || only_types && self.word() != "type") {
            self.statements()?;
        }
        Ok(())
    }

    fn follows(&self, word: &str) -> bool {
        self.tokens.last().is_some_and(|last| self.text[last.range()] == *word)
    }

    /// A type without a body ends with its line.
    fn bare_type(&mut self) -> Result<()> {
        self.take()?;
        while !self.next.starts_line && !self.at_boundary() {
            self.take()?;
        }
        Ok(())
    }

    /// Reads up to the brace that closes the body.
    fn definition(&mut self) -> Result<()> {
        let (mut braces, mut parentheses, mut prose) = (0usize, 0usize, None);
        let mut last = self.take()?;
        loop {
            if self.at_boundary() {
                // The function is cut off, so only the look of a line tells where it ends.
                self.tokens.truncate(prose.filter(|_| self.word() != "def").unwrap_or(usize::MAX));
                break;
            }
            if (last.is(b';') || last.kind == Kind::Ellipsis) && self.starts_prose() {
                prose.get_or_insert(self.tokens.len());
            }
            last = self.take()?;
            match last.kind {
                Kind::Mark(b'(') if braces == 0 => parentheses += 1,
                Kind::Mark(b')') if braces == 0 => parentheses = parentheses.saturating_sub(1),
                Kind::Mark(b'{') => braces += 1,
                Kind::Mark(b'}') if braces <= 1 && parentheses == 0 => break,
                Kind::Mark(b'}') => braces = braces.saturating_sub(1),
                _ => {}
            }
        }
        while self.next.is(b';') {
            self.next = self.lexer.next();
        }
        Ok(())
    }

    /// Reads bindings, and the expression that ends them.
    fn statements(&mut self) -> Result<()> {
        loop {
            while self.next.kind == Kind::Ellipsis {
                self.take()?;
            }
            if !self.tokens.is_empty() && self.starts_prose() {
                return Ok(());
            }
            let is_binding = self.starts(Start::Binding) || self.word() == "free_var";
            let is_function = self.word() == "fn";
            self.statement(is_function)?;
            if !is_binding && !is_function && self.closes_missing_function() {
                self.take()?;
                self.take()?;
                continue;
            }
            let has_semicolon = self.next.is(b';');
            while self.next.is(b';') {
                self.take()?;
            }
            let goes_on = match is_binding {
                true => {
                    self.next.starts_line
                        || self.starts_code()
                        || !self.text[self.next.end as usize..].starts_with(' ')
                }
                false => has_semicolon && !is_function && self.starts_code(),
            };
            if self.at_boundary() || !goes_on {
                return Ok(());
            }
        }
    }

    /// Whether `};` and more code follow, as in an excerpt that starts inside a fused function.
    fn closes_missing_function(&self) -> bool {
        let mut lexer = Lexer::new(self.text, self.next.end as usize);
        self.next.is(b'}') && lexer.next().is(b';') && {
            let after = lexer.next();
            after.kind == Kind::Local || self.text[after.range()] == *"let"
        }
    }

    fn starts_code(&self) -> bool {
        let is_call = self.text[self.next.end as usize..].starts_with('(');
        self.next.kind != Kind::Word
            || is_call
            || matches!(self.word(), "let" | "if" | "match" | "fn" | "free_var")
            || is_literal_word(self.word())
    }

    /// Whether a line starts with a word that code would not have before a space or a stop.
    fn starts_prose(&self) -> bool {
        let mut after = self.text[self.next.end as usize..].chars();
        let is_sentence = after.next().is_some_and(|c| " ',:!?".contains(c)) && after.next() != Some('(');
        self.next.starts_line && is_sentence && self.word() != "def" && !self.starts_code()
    }

    fn statement(&mut self, is_function: bool) -> Result<()> {
        let mut depth = 0;
        while !self.at_boundary() && (depth > 0 || !self.next.is(b';') && self.next.depth_change() >= 0) {
            let last = self.take()?;
            depth += last.depth_change();
            let closes_function = is_function && last.is(b'}') && !self.next.is(b'(');
            if depth == 0 && (closes_function || self.ends_between(last)) {
                break;
            }
        }
        Ok(())
    }

    /// Whether a statement without a semicolon ends after `last`.
    fn ends_between(&self, last: Token) -> bool {
        let is_complete = match last.kind {
            Kind::Word => {
                !matches!(&self.text[last.range()], "fn" | "let" | "if" | "else" | "match" | "free_var")
            }
            kind => matches!(kind, Kind::Local | Kind::Global | Kind::Number) || last.depth_change() < 0,
        };
        let goes_on = matches!(self.word(), "->" | "{" | "else" | "=" | ":" | "+" | "*" | ".");
        let closes_quote = self.word().starts_with(['"', '\'']);
        is_complete && (closes_quote || self.next.starts_line && !goes_on)
    }
}
