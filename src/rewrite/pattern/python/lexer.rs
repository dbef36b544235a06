//! Python's tokens.

use crate::diagnostic::{Result, Span, ensure, error};
use crate::rewrite::python_string;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<'a> {
    /// A name, a keyword or punctuation.
    Word(&'a str),
    Int(i64),
    Float(f64),
    Str(String),
    /// The end of a statement: a `;`, or a line break outside brackets.
    Break,
    End,
}

#[derive(Debug)]
pub struct Token<'a> {
    pub kind: Kind<'a>,
    pub at: Span,
    /// The indentation of the line on which its statement starts.
    pub indent: usize,
}

const PAIRS: &[&str] = &["==", "!=", "|=", "+=", "->"];

/// The last two tokens are always `Break` and `End`.
pub fn tokens(source: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut brackets = Vec::new();
    let (mut rest, mut indent) = line_start(source);
    while let Some(first) = rest.chars().next() {
        let at = place(source.len() - rest.len());
        let (kind, length) = match first {
            '\n' if brackets.is_empty() => {
                tokens.push(Token { kind: Kind::Break, at, indent });
                (rest, indent) = line_start(&rest[1..]);
                continue;
            }
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            '\\' if rest[1..].trim_start_matches([' ', '\r']).starts_with('\n') => {
                (None, rest.find('\n').unwrap_or_default() + 1)
            }
            _ if first.is_whitespace() => (None, first.len_utf8()),
            _ => {
                token(rest, first).map(|(kind, length)| (Some(kind), length)).map_err(|cause| cause.at(at))?
            }
        };
        match kind {
            Some(Kind::Word("(" | "[" | "{")) => brackets.push((first, at)),
            Some(Kind::Word(")" | "]" | "}")) => _ = brackets.pop(),
            _ => {}
        }
        tokens.extend(kind.map(|kind| Token { kind, at, indent }));
        rest = &rest[length..];
    }
    if let Some((bracket, at)) = brackets.pop() {
        return Err(error!("this `{bracket}` is never closed").at(at));
    }
    let at = place(source.trim_end().len());
    tokens.extend([Kind::Break, Kind::End].map(|kind| Token { kind, at, indent: 0 }));
    Ok(tokens)
}

fn place(offset: usize) -> Span {
    Span::new(offset, offset)
}

/// Skips the indentation and the prompt of an interactive session.
fn line_start(line: &str) -> (&str, usize) {
    let line = [">>> ", "... "].iter().find_map(|prompt| line.strip_prefix(prompt)).unwrap_or(line);
    let text = line.trim_start_matches([' ', '\t', '\u{a0}']);
    (text, line[..line.len() - text.len()].chars().map(|space| if space == '\t' { 8 } else { 1 }).sum())
}

fn token(text: &str, first: char) -> Result<(Kind<'_>, usize)> {
    if let Some((value, rest)) = python_string::read(text)? {
        let literal = &text[..text.len() - rest.len()];
        let may_span_lines = literal.starts_with("\"\"\"") || literal.starts_with("'''");
        ensure!(may_span_lines || !literal.contains('\n'), "this string is never closed");
        Ok((Kind::Str(value), literal.len()))
    } else if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        number(text)
    } else if first.is_alphabetic() || first == '_' {
        let length = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        Ok((Kind::Word(&text[..length]), length))
    } else if first == ';' {
        Ok((Kind::Break, 1))
    } else {
        let length = if PAIRS.iter().any(|pair| text.starts_with(pair)) { 2 } else { first.len_utf8() };
        Ok((Kind::Word(&text[..length]), length))
    }
}

fn number(text: &str) -> Result<(Kind<'_>, usize)> {
    let mut previous = ' ';
    let ends = |c: char| {
        let is_exponent_sign = matches!((std::mem::replace(&mut previous, c), c), ('e' | 'E', '+' | '-'));
        !(c.is_ascii_alphanumeric() || c == '.' || is_exponent_sign)
    };
    let digits = &text[..text.find(ends).unwrap_or(text.len())];
    let kind = digits.parse().map(Kind::Int).or_else(|_| digits.parse().map(Kind::Float));
    Ok((kind.map_err(|_| error!("`{digits}` is not a number"))?, digits.len()))
}
