//! Undoes what mail, Markdown, HTML, Python and terminals do to a program. Each repair is one rewrite of the
//! paste, from the outermost damage to the innermost.

mod characters;
mod lines;

use lines::FindStart;

use super::paste::{Editor, Paste};

type Repair = (&'static str, fn(&mut Editor));

/// Line prefixes can be stacked: a log in a comment in a quote.
const PREFIX_LAYERS: usize = 3;

const CHARACTERS: [Repair; 7] = [
    ("decoded quoted-printable mail", characters::quoted_printable),
    ("read the program from a string with `\\n` escapes", characters::string_escapes),
    ("removed terminal colours", characters::terminal_colours),
    ("removed HTML tags", characters::html_tags),
    ("decoded HTML entities such as `&gt;`", characters::html_entities),
    ("replaced typographic quotes, dashes and spaces", characters::typography),
    ("removed Markdown's backslashes", characters::markdown_escapes),
];

const CONTENT: [Repair; 2] = [
    ("read the doubled braces of a Python f-string as single", characters::doubled_braces),
    ("left out the type errors that TVM wrote into the program", lines::type_errors),
];

/// How people point at a line.
const HIGHLIGHTS: [Repair; 2] = [
    ("removed Markdown's `**`", lines::bold_marks),
    ("left out the remarks after arrows such as `<--`", lines::arrow_remarks),
];

fn apply(paste: &mut Paste, repairs: &[Repair]) {
    for &(note, mut repair) in repairs {
        paste.rewrite(Some(note), &mut repair);
    }
}

/// Undoes the damage that can be told from the text alone.
pub fn repair(paste: &mut Paste, find_start: FindStart) {
    paste.rewrite(None, &mut characters::line_ends);
    apply(paste, &CHARACTERS);
    apply(paste, &[("removed the `>` of a quote whose lines were joined", lines::flattened_quote)]);
    for _ in 0..PREFIX_LAYERS {
        let Some(prefix) = lines::Prefix::find(paste.text(), find_start) else { break };
        let note = format!("removed the `{}` at the start of each line", prefix.text.trim());
        paste.rewrite(Some(&note), &mut |editor| prefix.remove(editor));
    }
    apply(paste, &CONTENT);
}

/// Guesses, to try in turn on a text that did not parse.
pub const GUESSES: [fn(&mut Paste); 3] = [
    |paste| {
        apply(paste, &[("removed the `>` that a rewrapped quote left inside lines", lines::stray_quotes)])
    },
    |paste| apply(paste, &[("joined lines that were broken in the middle of a word", lines::broken_words)]),
    |paste| apply(paste, &HIGHLIGHTS),
];
