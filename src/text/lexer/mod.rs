//! Tokens. The lexer never fails: what it cannot read is a token that the parser reports.

mod comments;
mod names;
mod token;

use std::ops::Range;

use comments::Comment;
pub use names::is_plain_name;
pub use token::{Kind, METADATA, STAND_IN, Token, is_line_end, is_name_char, prefix_len, version_len};

/// Besides `...`, what people write for the lines that they leave out.
const OMISSIONS: [&str; 7] = ["<snip>", "[snip]", "<...>", "[...]", "(...)", ". . .", "⋮"];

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

    /// Skips white space and comments. What a comment says is noted on the token `before` it.
    fn skip_trivia(&mut self, before: &mut Token) {
        while let Some(c) = self.rest().chars().next() {
            let len = match c {
                '/' | '#' => self.comment_len(before),
                _ if c.is_whitespace() || c == '\u{feff}' => c.len_utf8(),
                _ => 0,
            };
            if len == 0 {
                return;
            }
            self.at_line_start |= is_line_end(c);
            self.at += len;
        }
    }

    fn comment_len(&mut self, before: &mut Token) -> usize {
        let Comment { len, type_start, is_damaged, is_stand_in } = Comment::read(self.rest());
        if let Some(start) = type_start.filter(|_| before.type_comment == 0) {
            before.type_comment = (self.at + start) as u32;
        }
        if is_damaged {
            self.damaged_comment.get_or_insert(self.at..self.at + len);
        }
        before.stand_in |= is_stand_in;
        len
    }

    fn scan(&mut self) -> (Kind, usize) {
        let rest = self.rest();
        if self.at_line_start
            && let Some(omission) = OMISSIONS.into_iter().find(|omission| rest.starts_with(omission))
        {
            return (Kind::Ellipsis, omission.len());
        }
        if let Some(len) = self.at_line_start.then(|| gap_line_len(rest)).flatten() {
            return (Kind::Ellipsis, len);
        }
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

/// A line of dots, or dots and then words such as `(200 more lines)`, which stands for what was left out.
fn gap_line_len(text: &str) -> Option<usize> {
    let is_dot = |c| matches!(c, '.' | '…' | '。' | '·');
    if !text.starts_with(is_dot) {
        return None;
    }
    let line = text[..prefix_len(text, |c| !is_line_end(c))].trim_end();
    let words = line.trim_start_matches(is_dot);
    let is_remark = line[..line.len() - words.len()].len() >= "...".len()
        && words.chars().all(|c| c.is_alphanumeric() || is_dot(c) || " -()".contains(c))
        && words.matches('(').count() == words.matches(')').count();
    (words.is_empty() || is_remark).then_some(line.len())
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
