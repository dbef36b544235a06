//! Comments. A type comment is found however it was damaged.

use super::token::{METADATA, STAND_IN, is_line_end, is_name_char, prefix_len, version_len};
use crate::tensor::DType;

/// What is left of `/*` after Markdown took it for emphasis, and the forms of TVM 0.5 and 0.6.
const OPENERS: [&str; 5] = ["/*", "//", "/_", "/", "#"];
const CLOSERS: [&str; 4] = ["*/", "_/", "*", "/"];

#[derive(Default)]
pub struct Comment {
    /// 0 if there is no comment.
    pub len: usize,
    pub type_start: Option<usize>,
    /// It is a type comment, but not written as `/* ty=… */`.
    pub is_damaged: bool,
    pub is_stand_in: bool,
}

impl Comment {
    /// The comment that `text` starts with.
    #[inline(never)]
    pub fn read(text: &str) -> Comment {
        let opener = OPENERS.into_iter().find(|opener| text.starts_with(opener)).unwrap_or_default();
        let body = text[opener.len()..].trim_start();
        let body_start = text.len() - body.len();
        if body.starts_with("ty=") || body.starts_with("span=") {
            let closed = if opener == "/*" { closed_len(body) } else { None };
            return Comment {
                len: body_start + closed.unwrap_or_else(|| damaged_len(body)),
                type_start: body.starts_with("ty=").then_some(body_start + "ty=".len()),
                is_damaged: closed.is_none(),
                is_stand_in: false,
            };
        }
        match opener {
            "/*" => {
                let len = nested_len(text);
                let type_start = handwritten_type(&text[body_start..len]).map(|start| body_start + start);
                Comment {
                    len,
                    type_start,
                    is_damaged: type_start.is_some(),
                    is_stand_in: body.starts_with(STAND_IN),
                }
            }
            "#" if text.starts_with(METADATA) || version_len(text).is_some() => Comment::default(),
            "//" | "#" => Comment { len: prefix_len(text, |c| !is_line_end(c)), ..Comment::default() },
            _ => Comment::default(),
        }
    }
}

/// Where the type starts in a comment that holds only one, perhaps after `type:` or `ty =`.
fn handwritten_type(body: &str) -> Option<usize> {
    let labelled = |label| body.strip_prefix(label)?.trim_start().strip_prefix(['=', ':']);
    let ty = ["type", "ty"].into_iter().find_map(labelled).unwrap_or(body).trim_start();
    let inner = ty.trim_start_matches(['(', ' ']);
    let word = &inner[..prefix_len(inner, is_name_char)];
    // `int` and `float` are dtypes too, but more often just words.
    let is_type = word == "Tensor" || DType::from_name(word).is_some_and(|dtype| dtype.name() == word);
    (is_type && after_type(ty).trim_start().starts_with("*/")).then_some(body.len() - ty.len())
}

/// Up to the `*/`, unless another comment opens first.
fn closed_len(body: &str) -> Option<usize> {
    let bytes = body.as_bytes();
    let at = bytes.windows(2).position(|pair| matches!(pair, [b'*', b'/'] | [b'/', b'*']))?;
    (bytes[at] == b'*').then_some(at + 2)
}

/// An ordinary comment, which may hold others. The last one need not be closed.
fn nested_len(text: &str) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while at < text.len() {
        match text.as_bytes()[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] if depth == 1 => return at + 2,
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    text.len()
}

/// A type comment whose end cannot be trusted reaches as far as its type, its span and any remains of `*/`.
#[inline(never)]
fn damaged_len(body: &str) -> usize {
    let mut rest = body.strip_prefix("ty=").map_or(body, after_type);
    if let Some(span) = rest.trim_start().strip_prefix("span=") {
        rest = &span[prefix_len(span, |c| !c.is_whitespace())..];
    }
    let next = rest.trim_start();
    let opens_another = next.starts_with("/*") || next.starts_with("//") || next.starts_with("/ ty=");
    if let Some(closer) = CLOSERS.into_iter().find(|closer| !opens_another && next.starts_with(closer)) {
        rest = &next[closer.len()..];
    }
    body.len() - rest.len()
}

fn after_type(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let name_len = prefix_len(text, is_name_char);
        text = if &text[..name_len] == "fn" { text[name_len..].trim_start() } else { &text[name_len..] };
        while text.starts_with(['(', '[']) {
            text = after_brackets(text);
        }
        match text.trim_start().strip_prefix("->") {
            Some(result) => text = result,
            None => return text,
        }
    }
}

/// Stops early at what no type holds, in case the closing bracket is lost too.
fn after_brackets(text: &str) -> &str {
    let mut depth = 0usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth == 1 => return &text[at + 1..],
            b')' | b']' => depth -= 1,
            b';' | b'%' | b'`' | b'"' | b'\'' => return &text[at..],
            _ => {}
        }
    }
    ""
}
