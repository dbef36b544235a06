//! Finds a function whose `def` or `@` is mistyped, which would otherwise pass for prose and be left out.

use super::lexer::{Kind, Lexer, is_name_char, prefix_len};
use super::paste::Paste;
use crate::diagnostic::{Result, error};

/// More than this before a name on its line is a sentence, not a mistyped `def`.
const LONGEST_KEYWORD: usize = 10;

/// Each false start reads a parameter list, which may reach to the end of the text.
const MOST_TOKENS: usize = 1_000_000;

pub fn check_definitions(paste: &Paste) -> Result<()> {
    let (text, mut tokens_left) = (paste.text(), MOST_TOKENS);
    for (at, _) in text.match_indices('(') {
        let params = text[at + 1..].trim_start();
        if params.starts_with(['%', ')'])
            && let Some((start, keyword, name)) = wrong_heading(&text[..at])
            && let Some(next) = after_brackets(text, at, &mut tokens_left)
            // No call is followed by these. Python has `def name() ->` too.
            && (next == Kind::Mark(b'{') || next == Kind::Arrow && (keyword != "def" || params.starts_with('%')))
        {
            let (name, written) = (name.trim_start_matches('@'), text[start..at].trim_end());
            let cause = if keyword == "def" { "lacks its `@`" } else { "does not start with `def`" };
            let error = error!("the function `{written}` {cause}; write `def @{name}`");
            return Err(error.at(paste.span(start..at)));
        }
    }
    Ok(())
}

/// The start, keyword and name of a heading that `text` ends with, unless that is `def @name`.
fn wrong_heading(text: &str) -> Option<(usize, &str, &str)> {
    let is_type_param = |c| is_name_char(c) || matches!(c, ',' | ' ');
    let plain =
        text.strip_suffix(']').and_then(|rest| rest.trim_end_matches(is_type_param).strip_suffix('['));
    let named = plain.unwrap_or(text).trim_end_matches(' ');
    let before = named.trim_end_matches(|c| is_name_char(c) || c == '.');
    let before = before.strip_suffix('@').unwrap_or(before);
    let name = &named[before.len()..];
    let line = before.trim_end_matches(|c| is_name_char(c) || matches!(c, ' ' | '\t' | ':' | '.'));
    let keyword = before[line.len()..].trim();
    let starts_line = line.is_empty() || line.ends_with(['\n', '}', '\u{feff}']);
    let is_wrong = match name.strip_prefix('@') {
        Some(_) => {
            let last_word = before.trim_end().rsplit(|c| !is_name_char(c)).next();
            keyword.len() <= LONGEST_KEYWORD && !matches!(last_word, Some("def" | "match"))
        }
        None => prefix_len(name, is_name_char) > 0 && keyword == "def",
    };
    let start = before.len() - before[line.len()..].trim_start().len();
    (starts_line && is_wrong).then_some((start, keyword, name))
}

/// What follows the brackets that open at `at`.
fn after_brackets(text: &str, at: usize, tokens_left: &mut usize) -> Option<Kind> {
    let (mut lexer, mut depth) = (Lexer::new(text, at), 0);
    while *tokens_left > 0 {
        *tokens_left -= 1;
        let token = lexer.next();
        depth += token.depth_change();
        if depth == 0 || token.kind == Kind::End {
            return Some(lexer.next().kind);
        }
    }
    None
}
