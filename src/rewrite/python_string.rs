//! Python's string literals, which both patterns and the options of passes hold.

use crate::diagnostic::{Result, error};

/// Each opening quote and its end. The curly ones are what a forum makes of straight ones.
const QUOTES: [(&str, &str); 6] =
    [("\"\"\"", "\"\"\""), ("'''", "'''"), ("\"", "\""), ("'", "'"), ("“", "”"), ("‘", "’")];

/// The value of the literal that `text` starts with, if it does, and the text after it.
pub fn read(text: &str) -> Result<Option<(String, &str)>> {
    let opened = QUOTES.iter().find_map(|&(open, close)| Some((text.strip_prefix(open)?, close)));
    let Some((inside, close)) = opened else { return Ok(None) };
    let (mut value, mut chars) = (String::new(), inside.chars());
    while !chars.as_str().starts_with(close) {
        let mut next = || chars.next().ok_or_else(|| error!("this string is never closed"));
        value.push(match next()? {
            '\\' => match next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'b' => '\u{8}',
                'f' => '\u{c}',
                'u' => {
                    let digits: String = (0..4).map(|_| next()).collect::<Result<_>>()?;
                    let code = u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32);
                    code.ok_or_else(|| error!("`\\u{digits}` is not a character"))?
                }
                other => other,
            },
            other => other,
        });
    }
    Ok(Some((value, &chars.as_str()[close.len()..])))
}

/// A literal on one line, from which no text can break out. JSON's escapes mean the same in Python.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A literal in triple quotes, in which a program stays readable.
pub fn block(text: &str) -> String {
    let (mut literal, mut chars) = (String::from("\"\"\""), text.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '\\' => literal.push_str("\\\\"),
            '"' if chars.peek().is_none_or(|&next| next == '"') => literal.push_str("\\\""),
            _ if c.is_control() && c != '\n' => literal.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => literal.push(c),
        }
    }
    literal + "\"\"\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back() {
        for text in ["", "\"", "a\"\"\"\"b\"", "\\", "\\\"", "é\n\r\0\u{85} '''"] {
            for literal in [quote(text), block(text)] {
                assert_eq!(read(&literal).unwrap(), Some((text.into(), "")), "{literal}");
                assert!(!literal.contains(['\r', '\0']));
            }
        }
    }

    #[test]
    fn reads_quotes_and_escapes() {
        assert_eq!(read(r"'a\n\u00e9\'', 1").unwrap(), Some(("a\né'".into(), ", 1")));
        assert_eq!(read("“NHWC”]").unwrap(), Some(("NHWC".into(), "]")));
        assert_eq!(read("\"\"\"a\"b\"\"\"").unwrap(), Some(("a\"b".into(), "")));
        assert_eq!(read("True").unwrap(), None);
        assert_eq!(read("'open").unwrap_err().message, "this string is never closed");
    }
}
