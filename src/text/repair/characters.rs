//! Repairs that replace a few characters at a time.

use crate::text::lexer::prefix_len;
use crate::text::paste::Editor;

/// How many bytes to replace, and with what.
type Replacement = Option<(usize, Option<char>)>;

/// Asks `replacement` about the text from each character that is among `starts`.
fn replace_each(editor: &mut Editor, starts: &[char], replacement: fn(&str) -> Replacement) {
    let text = editor.text;
    // Most texts have none, and a search for one character is many times faster.
    if !starts.iter().any(|&start| text.contains(start)) {
        return;
    }
    for (at, _) in text.match_indices(starts) {
        if at >= editor.done()
            && let Some((len, with)) = replacement(&text[at..])
        {
            editor.replace(at..at + len, &String::from_iter(with));
        }
    }
}

fn hex_char(digits: &str) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}

/// Makes every line end hold a `\n`, which the other repairs look for.
pub fn line_ends(editor: &mut Editor) {
    replace_each(editor, &['\r', '\u{85}', '\u{2028}', '\u{2029}'], |text| {
        (!text.starts_with("\r\n")).then(|| (text.chars().next().map_or(0, char::len_utf8), Some('\n')))
    });
}

pub fn quoted_printable(editor: &mut Editor) {
    if editor.text.contains(" =3D") {
        replace_each(editor, &['='], |text| match text.as_bytes() {
            [_, b'\n', ..] => Some((2, None)),
            [_, b'\r', b'\n', ..] => Some((3, None)),
            _ if text.starts_with("=C2=A0") => Some((6, Some(' '))),
            _ => Some((3, Some(hex_char(text.get(1..3)?).filter(char::is_ascii)?))),
        });
    }
}

/// A notebook's JSON, a Python `repr` or C string literals, in one piece or one for each line.
pub fn string_escapes(editor: &mut Editor) {
    let signs = ["{\\n", ";\\n", "]\\n", "{\\r\\n", ";\\r\\n", "=\\\"", "\\\n"];
    if !signs.iter().any(|sign| editor.text.contains(sign)) {
        return;
    }
    replace_each(editor, &['\\'], |text| match text[1..].chars().next()? {
        'n' => Some((2 + joint_len(&text[2..]), Some('\n'))),
        't' => Some((2, Some(' '))),
        'r' | '\n' => Some((2, None)),
        'u' => Some((6, Some(hex_char(text.get(2..6)?)?))),
        'x' => Some((4, Some(hex_char(text.get(2..4)?)?))),
        c @ ('"' | '\'' | '\\' | '/') => Some((2, Some(c))),
        _ => None,
    });
}

/// The end of one string literal and the start of the next: `", "`.
fn joint_len(text: &str) -> usize {
    let next = text.strip_prefix(['"', '\'']).filter(|rest| !rest.starts_with(['"', '\'']));
    let next = next.map(|rest| rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == '+'));
    next.and_then(|next| next.strip_prefix(['"', '\''])).map_or(0, |rest| text.len() - rest.len())
}

pub fn terminal_colours(editor: &mut Editor) {
    replace_each(editor, &['\u{1b}'], |text| {
        let codes = text.strip_prefix("\u{1b}[")?;
        let len = prefix_len(codes, |c| c.is_ascii_digit() || c == ';');
        codes[len..].starts_with(['m', 'K']).then_some((len + 3, None))
    });
}

pub fn html_tags(editor: &mut Editor) {
    const LONGEST_TAG: usize = 300;
    if !editor.text.contains("</") && !editor.text.contains("<br") {
        return;
    }
    replace_each(editor, &['<'], |text| {
        let name = text[1..].strip_prefix('/').unwrap_or(&text[1..]);
        let with = match &name[..prefix_len(name, |c| c.is_ascii_lowercase())] {
            "br" | "p" | "div" | "pre" | "li" | "blockquote" => Some('\n'),
            "span" | "code" | "em" | "strong" | "i" | "b" | "a" | "font" | "wbr" => None,
            _ => return None,
        };
        Some((text.bytes().take(LONGEST_TAG).position(|byte| byte == b'>')? + 1, with))
    });
}

pub fn html_entities(editor: &mut Editor) {
    replace_each(editor, &['&'], |text| {
        // Text that was escaped twice has `&amp;gt;`.
        let entity = text[1..].trim_start_matches("amp;");
        let name = &entity[..prefix_len(entity, |c| c.is_ascii_alphanumeric() || c == '#')];
        let rest = entity[name.len()..].strip_prefix(';')?;
        let with = match name {
            "gt" => '>',
            "lt" => '<',
            "quot" | "ldquo" | "rdquo" => '"',
            "apos" => '\'',
            "nbsp" => ' ',
            _ => match name.strip_prefix("#x").or(name.strip_prefix("#X")) {
                Some(digits) => hex_char(digits)?,
                None => char::from_u32(name.strip_prefix('#')?.parse().ok()?)?,
            },
        };
        Some((text.len() - rest.len(), Some(with)))
    });
}

pub fn typography(editor: &mut Editor) {
    const FULL_WIDTH_OFFSET: u32 = 0xfee0;
    let text = editor.text;
    if text.is_ascii() {
        return;
    }
    for (at, c) in text.char_indices().filter(|(_, c)| !c.is_ascii()) {
        let mut buffer = [0; 4];
        let with = match c {
            '“' | '”' | '„' | '″' => "\"",
            '‘' | '’' => "'",
            '‐'..='—' | '−' => "-",
            '→' | '⟶' => "->",
            '⇒' => "=>",
            '∗' => "*",
            '\u{feff}' if at == 0 => continue,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}' => "",
            '！'..='～' => char::from((c as u32 - FULL_WIDTH_OFFSET) as u8).encode_utf8(&mut buffer),
            _ if c.is_whitespace() => " ",
            _ => continue,
        };
        editor.replace(at..at + c.len_utf8(), with);
    }
}

pub fn markdown_escapes(editor: &mut Editor) {
    replace_each(editor, &['\\'], |text| {
        text[1..].starts_with(|c| "_*[](){}#<>-.@%=".contains(c)).then_some((1, None))
    });
}

pub fn doubled_braces(editor: &mut Editor) {
    if editor.text.contains("{{") {
        replace_each(editor, &['{', '}'], |text| {
            (text.starts_with("{{") || text.starts_with("}}")).then(|| (2, text.chars().next()))
        });
    }
}
