//! Finds the passes that a paste calls. It may be a script, or a report that also names them in its prose.

use super::call::{PassCall, read_arguments, registry_name};
use super::python::{Reader, is_name_char};
use super::registry;
use crate::diagnostic::Result;

/// In Python, two words stand side by side only if one is among these.
const KEYWORDS: &[&str] =
    &["and", "as", "else", "for", "if", "in", "is", "lambda", "not", "or", "return", "with"];

/// Bounds the look back from each mention, so that one long line does not take quadratic time.
const LONGEST_LEAD: usize = 400;

impl PassCall {
    /// The passes that the code in `text` calls, in order. If it has no such code: those that its prose calls, once each.
    pub fn find_in_python(text: &str) -> Result<Vec<PassCall>> {
        let (mut code, mut prose) = (Vec::new(), Vec::<Result<PassCall>>::new());
        let (mut reader, mut quoted) = (Reader::new(text), quoted_lines(text).into_iter().peekable());
        while let Some(start) = reader.rest.find(|c| is_name_char(c) || c == '#') {
            reader.rest = &reader.rest[start..];
            let path = reader.name();
            let called = Some(path).filter(|_| reader.rest.starts_with('(')).map(registry_name);
            let Some(def) = called.and_then(|name| registry::all().find(|def| def.name == name)) else {
                continue;
            };
            let place = text.len() - reader.rest.len() - path.len();
            while quoted.next_if(|line| line.end <= place).is_some() {}
            let mut after = reader.clone();
            let call = read_arguments(def, &mut after);
            let is_code = quoted.peek().is_none_or(|line| !line.contains(&place))
                && code_can_precede(&text[..place])
                && (call.is_err() || code_can_follow(after.rest));
            reader = after;
            if is_code {
                code.push(call?);
            } else if !prose.iter().flatten().any(|known| known.def.name == def.name) {
                prose.push(call);
            }
        }
        if code.is_empty() { prose.into_iter().collect() } else { Ok(code) }
    }
}

/// The lines that only quote code: those of a traceback, and those in a Markdown fence marked `text`.
fn quoted_lines(text: &str) -> Vec<std::ops::Range<usize>> {
    let (mut lines, mut start, mut in_text, mut after_frame) = (Vec::new(), 0, false, false);
    for line in text.split_inclusive('\n') {
        let words = line.trim();
        if words.starts_with("```") {
            in_text = words.trim_start_matches('`') == "text";
        }
        lines.extend((in_text || after_frame).then_some(start..start + line.len()));
        after_frame = words.starts_with("File \"");
        start += line.len();
    }
    lines
}

/// Whether the last line of `before` reads as Python up to a call, and not as a sentence or an open string.
fn code_can_precede(before: &str) -> bool {
    let mut lead: Vec<char> = before.chars().rev().take_while(|&c| c != '\n').take(LONGEST_LEAD).collect();
    let is_whole = lead.len() < LONGEST_LEAD;
    lead.reverse();
    let lead = String::from_iter(lead);
    let words: Vec<_> = lead.split_whitespace().collect();
    let are_prose = |pair: &[&str]| {
        pair[0].ends_with(char::is_alphanumeric)
            && pair[1].starts_with(char::is_alphabetic)
            && !pair.iter().any(|word| KEYWORDS.contains(word))
    };
    let is_quoted = is_whole && ['"', '\'', '`'].iter().any(|&quote| lead.matches(quote).count() % 2 == 1);
    let opens =
        |last: &&str| last.ends_with(['=', '(', '[', ',', ';', '>']) || ["return", "..."].contains(last);
    !is_quoted && !words.windows(2).any(are_prose) && words.last().is_none_or(opens)
}

fn code_can_follow(after: &str) -> bool {
    after.trim_start_matches([' ', '\t']).chars().next().is_none_or(|next| "(),];#\r\n".contains(next))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> String {
        let names = |calls: Vec<PassCall>| Vec::from_iter(calls.iter().map(PassCall::to_string)).join(" ");
        PassCall::find_in_python(text).map_or_else(|cause| cause.message, names)
    }

    #[test]
    fn finds_passes_in_a_script() {
        let script = "import tvm\n# InferType()\nseq = Sequential([\n  relay.transform.InferType(),\n  FoldConstant(True)])";
        assert_eq!(found(script), "InferType FoldConstant(fold_qnn=True)");
        assert_eq!(found(">>> mod = FuseOps()(mod)\n>>> mod = FuseOps()(mod)"), "FuseOps FuseOps");
        assert_eq!(found("with ctx: mod = FastMath()(Inline()(mod))"), "FastMath Inline");
    }

    #[test]
    fn a_pass_that_is_only_named_is_not_called() {
        let mentions = [
            "After FoldConstant() the graph is wrong.",
            "It crashes in relay.transform.FoldConstant()",
            "FoldConstant() drops my cast",
            "Steps: `mod = FoldConstant()(mod)`",
            "I tried two passes (FoldConstant(), and one more)",
            "Is FoldConstant(the pass) at fault?",
            "print('after, FoldConstant()')",
            "  File \"bug.py\", line 3, in <module>\n    mod = transform.FoldConstant()(mod)",
            "```text\nFoldConstant(fold_qnn=True)  # changed\n```",
        ];
        for mention in mentions {
            let report = format!("{mention}\n```python\nmod = transform.FoldConstant()(mod)\n```\n{mention}");
            assert_eq!(found(&report), "FoldConstant", "{mention}");
        }
    }

    #[test]
    fn prose_counts_once_where_there_is_no_code() {
        assert_eq!(
            found("Run `FastMath()` and then FuseOps(0). Only FastMath() is wrong."),
            "FastMath FuseOps(fuse_opt_level=0)"
        );
    }

    #[test]
    fn a_call_that_cannot_be_read_is_an_error() {
        assert!(found("mod = FuseOps(level)(mod)").starts_with("FuseOps: expected a literal value"));
    }
}
