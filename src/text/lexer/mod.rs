//! Tokens. The lexer never fails: what it cannot read is a token that the parser reports.

mod comments;
mod names;

use std::ops::Range;

pub use names::{is_name_char, is_plain_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `%x` or `%0`.
    Local,
    /// `@main`.
    Global,
    /// A keyword, a type, or an operator with its namespace: `nn.conv2d`.
    Word,
    Number,
    Str,
    /// One ASCII punctuation mark.
    Mark(u8),
    /// A mark and `=`: `<=`, `>=`, `==` or `!=`.
    MarkEquals(u8),
    /// `->`
    Arrow,
    /// `=>`
    FatArrow,
    /// `...`, where someone left text out.
    Ellipsis,
    /// `#[version = "0.0.5"]`
    Version,
    /// `#[metadata]`
    Metadata,
    /// What ends Markdown's code or a Python string.
    Fence,
    Unknown,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    pub starts_line: bool,
    /// A `/* stand-in */` comment follows.
    pub stand_in: bool,
    /// Where the type begins in a `/* ty=… */` comment that follows, or 0.
    pub type_comment: u32,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn is(self, mark: u8) -> bool {
        self.kind == Kind::Mark(mark)
    }

    /// 1 for an opening bracket of any kind, -1 for a closing one.
    pub fn depth_change(self) -> isize {
        match self.kind {
            Kind::Mark(b'(' | b'[' | b'{') => 1,
            Kind::Mark(b')' | b']' | b'}') => -1,
            _ => 0,
        }
    }
}

pub const METADATA: &str = "#[metadata]";
/// The comment that marks a made-up constant.
pub const STAND_IN: &str = "stand-in";

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    at_line_start: bool,
    previous: Kind,
    names: names::Names<'a>,
    /// The first type comment that was not written as `/* … */`.
    pub damaged_comment: Option<Range<usize>>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, start: usize) -> Lexer<'a> {
        let names = names::Names::default();
        let mut lexer =
            Lexer { text, at: start, at_line_start: true, previous: Kind::End, names, damaged_comment: None };
        lexer.skip_trivia(&mut lexer.token(Kind::End, 0));
        lexer
    }

    pub fn next(&mut self) -> Token {
        let (kind, len) = self.scan();
        let mut token = self.token(kind, len);
        self.names.observe(kind, &self.text[token.range()]);
        (self.at, self.at_line_start, self.previous) = (self.at + len, false, kind);
        self.skip_trivia(&mut token);
        token
    }

    /// All that is left, without the `End`.
    pub fn into_tokens(mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.next()).take_while(|token| token.kind != Kind::End).collect()
    }

    fn token(&self, kind: Kind, len: usize) -> Token {
        let (start, end) = (self.at as u32, (self.at + len) as u32);
        Token { kind, start, end, starts_line: self.at_line_start, stand_in: false, type_comment: 0 }
    }

    /// How far it has read, which is past the comments after the last token.
    pub fn position(&self) -> usize {
        self.at
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn scan(&mut self) -> (Kind, usize) {
        let rest = self.rest();
        match rest.as_bytes() {
            [] => (Kind::End, 0),
            [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] => (Kind::Fence, 3),
            [b'`', ..] => (Kind::Fence, 1),
            [b'"' | b'\'', ..] => quoted(Kind::Str, rest, 0),
            [b'%', ..] => sigil(Kind::Local, rest, |name| self.names.local_len(name)),
            [b'@', ..] => sigil(Kind::Global, rest, names::global_len),
            [b'#', b'[', ..] if rest.starts_with(METADATA) => (Kind::Metadata, METADATA.len()),
            [b'#', b'[', ..] => version_len(rest).map_or((Kind::Unknown, 1), |len| (Kind::Version, len)),
            [b'0'..=b'9', ..] if self.previous == Kind::Mark(b'.') => {
                (Kind::Number, prefix_len(rest, |c| c.is_ascii_digit()))
            }
            [b'0'..=b'9', ..] => (Kind::Number, number_len(rest)),
            [b'-', b'>', ..] => (Kind::Arrow, 2),
            [b'=', b'>', ..] => (Kind::FatArrow, 2),
            [b'.', b'.', b'.', ..] => (Kind::Ellipsis, prefix_len(rest, |c| c == '.')),
            [mark @ (b'<' | b'>' | b'=' | b'!'), b'=', ..] => (Kind::MarkEquals(*mark), 2),
            [mark, ..] if mark.is_ascii_punctuation() && *mark != b'_' => (Kind::Mark(*mark), 1),
            _ => match (word_len(rest), rest.chars().next()) {
                (0, Some('…')) => (Kind::Ellipsis, '…'.len_utf8()),
                (0, first) => (Kind::Unknown, first.map_or(0, char::len_utf8)),
                (len, _) => (Kind::Word, len),
            },
        }
    }
}

/// The length of the start of `text` whose characters pass `test`.
pub fn prefix_len(text: &str, test: fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

pub fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// A name after `%` or `@`, bare or in quotes.
fn sigil(kind: Kind, text: &str, bare_len: impl FnOnce(&str) -> usize) -> (Kind, usize) {
    if text[1..].starts_with('"') {
        return quoted(kind, text, 1);
    }
    match bare_len(&text[1..]) {
        0 => (Kind::Unknown, 1),
        len => (kind, 1 + len),
    }
}

/// A token whose opening quote is at `quote`. One that is not closed takes the rest of its line.
fn quoted(kind: Kind, text: &str, quote: usize) -> (Kind, usize) {
    match string_len(&text[quote..]) {
        Some(len) => (kind, quote + len),
        None => (Kind::Unknown, prefix_len(text, |c| c != '\n')),
    }
}

fn word_len(text: &str) -> usize {
    let mut len = prefix_len(text, is_name_char);
    while len > 0
        && let Some(part) = text[len..].strip_prefix('.')
        && part.starts_with(|c: char| c.is_alphabetic() || c == '_')
    {
        len += 1 + prefix_len(part, is_name_char);
    }
    len
}

/// Digits, fraction, exponent and suffix.
fn number_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => at > 0 && matches!(bytes[at - 1], b'e' | b'E'),
        b'.' => bytes.get(at + 1) != Some(&b'.'),
        byte => byte.is_ascii_alphanumeric(),
    };
    (0..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

/// A string may hold one line break, which mail wrapping puts there.
fn string_len(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut at, mut breaks) = (1, 0);
    while breaks < 2 {
        match *bytes.get(at)? {
            b'\\' => at += 1,
            b'\n' => breaks += 1,
            byte if byte == bytes[0] => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
    None
}

/// The contents of a `Str` token, or of a quoted name.
pub fn unquote(quoted: &str) -> String {
    let inner = &quoted[1..quoted.len() - 1];
    if inner.contains('\n') {
        return inner.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    serde_json::from_str(quoted).unwrap_or_else(|_| inner.to_owned())
}

pub fn version_len(text: &str) -> Option<usize> {
    const LONGEST: usize = 40;
    let end = text.bytes().take(LONGEST).position(|byte| byte == b']')?;
    text.starts_with("#[version").then_some(end + 1)
}
