//! Where in a text a program can begin.

use super::lexer::{Kind, Lexer, is_line_end, is_name_char, prefix_len, version_len};
use super::literal::is_literal_word;
use crate::ops;

/// How a program can begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Header,
    /// `def`, `type`, `fn` or `free_var`.
    Definition,
    /// `%0 = …` or `let %x`, which prose also quotes from a program.
    Binding,
}

/// A text that opens with code, after any comments, may be any expression.
pub fn first_start(text: &str) -> Option<usize> {
    let mut lexer = Lexer::new(text, 0);
    let (first, second) = (lexer.next(), lexer.next());
    let (at, word) = (first.start as usize, &text[first.range()]);
    let is_start = start_of(&text[at..]).is_some();
    let is_expression = match first.kind {
        Kind::Word if matches!(word, "if" | "match") => second.is(b'(') || second.is(b'?'),
        Kind::Global => second.is(b'(') && !word.contains('.') && next_start(text, at).is_none(),
        Kind::Word if second.is(b'(') => ops::find(word).is_some() || matches!(word, "ref" | "Cons" | "Some"),
        Kind::Word | Kind::Number | Kind::Local | Kind::Mark(b'(' | b'{' | b'-') => {
            let is_prose =
                first.kind == Kind::Word && !second.is(b'[') && !is_literal_word(word) && word != "def";
            !is_prose && next_start(text, at).is_none()
        }
        _ => false,
    };
    (is_start || is_expression).then_some(at)
}

pub fn is_comment_line(line: &str) -> bool {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    line.starts_with("//") || line.starts_with('#') && !line.starts_with("#[")
}

pub fn next_live_start(text: &str, mut from: usize) -> Option<usize> {
    const LONGEST_COMMENT: usize = 300;
    loop {
        let (at, _) = next_start(text, from)?;
        let mut before = text[..at].char_indices().rev().take(LONGEST_COMMENT);
        let line_start = before.find(|&(at, c)| at == 0 || is_line_end(c)).map_or(at, |(at, _)| at);
        if line_start == at || !is_comment_line(&text[line_start..]) {
            return Some(at);
        }
        from = at + 1;
    }
}

/// The first place at or after `from` where a program can begin.
pub fn next_start(text: &str, from: usize) -> Option<(usize, Start)> {
    let bytes = text.as_bytes();
    (from..bytes.len()).find_map(|at| {
        let is_candidate = matches!(bytes[at], b'#' | b'%' | b'd' | b'f' | b'l' | b't' | b'v' | b'e')
            && !text[..at].ends_with(|c| is_name_char(c) || c == '%' || c == '@');
        Some((at, is_candidate.then(|| start_of(&text[at..]))??))
    })
}

pub fn start_of(text: &str) -> Option<Start> {
    if version_len(text).is_some() || old_header_len(text).is_some() {
        return Some(Start::Header);
    }
    if let Some(name) = text.strip_prefix('%') {
        let len = prefix_len(name, is_name_char);
        let rest = name[len..].trim_start();
        return (len > 0 && rest.starts_with('=') && !rest.starts_with("==")).then_some(Start::Binding);
    }
    let (word, rest) = text.split_at(prefix_len(text, is_name_char));
    let rest = rest.trim_start();
    let begins = match word {
        "let" => return rest.starts_with('%').then_some(Start::Binding),
        "def" => rest.starts_with('@'),
        "free_var" => rest.starts_with('%'),
        "extern" => rest.starts_with("type "),
        "type" => opens_type_body(rest),
        "fn" => opens_parameters(rest),
        _ => false,
    };
    begins.then_some(Start::Definition)
}

/// What follows `[A, B]` or `<A, B>`, if `text` starts with that.
fn after_type_params(text: &str) -> &str {
    let Some(params) = text.strip_prefix(['[', '<']) else { return text };
    let rest = params.trim_start_matches(|c| is_name_char(c) || matches!(c, ',' | ' ' | ':'));
    rest.strip_prefix([']', '>']).map_or(text, str::trim_start)
}

fn opens_type_body(text: &str) -> bool {
    let len = prefix_len(text, is_name_char);
    len > 0 && after_type_params(text[len..].trim_start()).starts_with('{')
}

/// Tells a function from the type of one, which error messages are full of.
fn opens_parameters(text: &str) -> bool {
    let Some(rest) = after_type_params(text).strip_prefix('(').map(str::trim_start) else { return false };
    rest.starts_with(['%', ')']) || rest[prefix_len(rest, is_name_char)..].starts_with('=')
}

pub fn old_header_len(text: &str) -> Option<usize> {
    let rest = text.strip_prefix("v0.0.")?.strip_prefix(|c: char| c.is_ascii_digit())?;
    let next = rest.trim_start();
    let is_code =
        ["def ", "fn", "type ", "free_var ", "let ", "%"].iter().any(|start| next.starts_with(start));
    (is_code || next[..prefix_len(next, |c| !c.is_whitespace())].contains('('))
        .then_some(text.len() - rest.len())
}
