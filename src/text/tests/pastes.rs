//! One program under each kind of damage, alone and two at a time.

use super::{parsed, reprinted};
use crate::diagnostic::Severity;
use crate::ir::Arena;
use crate::text::parse;

pub const PROGRAM: &str = r#"#[version = "0.0.5"]
def @main(%x/in:0: Tensor[(1, 4), int8] /* ty=Tensor[(1, 4), int8] span=a;b:0:0 */) -> (Tensor[(1, 4), int8],) {
  %0 = cast(%x/in:0, dtype="float32") /* ty=Tensor[(1, 4), float32] */;
  %1 = nn.leaky_relu(%0, alpha=-0.5f) /* ty=Tensor[(1, 4), float32] */;
  %2 = vendor.round(%1, 2f /* ty=float32 */) /* ty=Tensor[(1, 4), int8] */;
  (%2,) /* ty=(Tensor[(1, 4), int8],) */
}
"#;

fn prefixed(text: &str, prefix: &dyn Fn(usize) -> String) -> String {
    text.lines().enumerate().map(|(index, line)| format!("{}{line}\n", prefix(index))).collect()
}

/// Breaks lines at spaces, as a mail program does.
fn wrapped(text: &str) -> String {
    let mut column = 0;
    let place = |word: &str| {
        let separator = if column + word.len() > 60 { "\n" } else { " " };
        column = word
            .rfind('\n')
            .map_or(if separator == "\n" { 0 } else { column } + word.len() + 1, |at| word.len() - at);
        format!("{separator}{word}")
    };
    text.split(' ').map(place).collect()
}

type Damage = fn(&str) -> String;

/// A part of the note that it earns, and the damage. Each may come on top of those before it.
pub const DAMAGES: [(&str, Damage); 20] = [
    ("older version", |text| text.replace("#[version = \"0.0.5\"]", "v0.0.4")),
    ("no semicolon", |text| text.replace(";\n", "\n")),
    ("type comments", |text| {
        text.replace("/* ty=Tensor[(1, 4), float32] */", "# ty=Tensor[(1, 4), float32]")
    }),
    ("type comments", |text| text.replace('*', "")),
    ("f-string", |text| format!("parse(f'''\n{}''')\n", text.replace('{', "{{").replace('}', "}}"))),
    ("`#`", |text| prefixed(text, &|_| "    # ".into())),
    ("INFO", |text| prefixed(text, &|line| format!("[10:41:{}] INFO ", 8 + line))),
    ("`1`", |text| prefixed(text, &|line| format!("{:>3} ", 1 + line))),
    ("text around", |text| format!("It's `%0 = cast(…)` in def main:\n```python\n{text}```\nWhy? Thanks!\n")),
    ("colours", |text| text.replace("cast", "\u{1b}[1;31mcast\u{1b}[0m")),
    ("backslashes", |text| text.replace('_', "\\_").replace('*', "\\*")),
    ("typographic", |text| {
        text.replace("\"float32\"", "“float32”").replace("  ", "\u{a0} ").replace("=-", "=−")
    }),
    ("`>`", |text| prefixed(text, &|_| "> > ".into())),
    ("", wrapped),
    ("entities", |text| text.replace('>', "&gt;").replace('"', "&quot;")),
    ("tags", |text| format!("<pre><code>{}</code></pre>", text.replace('\n', "<br>"))),
    ("escapes", |text| {
        serde_json::to_string_pretty(&text.split_inclusive('\n').collect::<Vec<_>>()).unwrap()
    }),
    ("quoted-printable", |text| text.replace('=', "=3D").replace("Tensor", "Ten=\nsor")),
    ("", |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))),
    ("", |text| text.replace("\r\n", "\n").replace('\n', "\r")),
];

#[test]
fn each_damage_is_repaired_and_noted() {
    for (note, damage) in DAMAGES {
        let paste = damage(PROGRAM);
        assert_eq!(reprinted(&paste), reprinted(PROGRAM), "{paste}");
        let notes = parsed(&paste).1.diagnostics;
        assert!(notes.iter().any(|found| found.message.contains(note)), "{note}: {notes:?}");
    }
}

#[test]
fn damages_combine() {
    let expected = reprinted(PROGRAM);
    let mut failures = Vec::new();
    for (index, (first, inner)) in DAMAGES.iter().enumerate() {
        for (second, outer) in &DAMAGES[index + 1..] {
            let (paste, mut arena) = (outer(&inner(PROGRAM)), Arena::default());
            match parse(&mut arena, &paste, 0).map(|parsed| super::printed(&arena, &parsed.module)) {
                Ok(text) if text == expected => {}
                other => failures.push(format!("{first}, then {second}: {other:?}\n{paste}")),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn positions_refer_to_the_pasted_text() {
    for (_, damage) in DAMAGES {
        let paste = damage(&PROGRAM.replace("(%1, ", "(%oops, "));
        let span = parse(&mut Arena::default(), &paste, 0).unwrap_err()[0].span.unwrap();
        assert_eq!(&paste[span.start as usize..span.end as usize], "%oops", "{paste}");
    }
}

#[test]
fn a_quote_whose_lines_were_joined_is_read() {
    for text in DAMAGES[..4].iter().map(|(_, damage)| damage(PROGRAM)) {
        let joined = format!("I see: > ``` > {} ``` > Why?", text.replace('\n', " > "));
        assert_eq!(reprinted(&joined), reprinted(PROGRAM));
        assert_eq!(reprinted(&wrapped(&joined)), reprinted(PROGRAM));
    }
}

#[test]
fn lines_that_a_terminal_broke_are_joined() {
    let pieces = PROGRAM.lines().flat_map(|line| line.as_bytes().chunks(45));
    let broken: String = pieces.map(|piece| format!("{}\n", String::from_utf8_lossy(piece))).collect();
    assert_eq!(reprinted(&broken), reprinted(PROGRAM));
}

#[test]
fn every_cut_says_that_the_text_is_cut_off() {
    let program = PROGRAM.trim_end();
    for end in program.find("@main").unwrap() + 2..program.len() {
        let said = match parse(&mut Arena::default(), &program[..end], 0) {
            // After a whole binding, it is an excerpt.
            Ok(parsed) => parsed.diagnostics.into_iter().rfind(|said| said.severity == Severity::Warning),
            Err(errors) => errors.into_iter().next(),
        };
        assert!(
            said.as_ref().is_some_and(|said| said.message.contains("cut off")),
            "{said:?} for\n{}",
            &program[..end]
        );
    }
}

#[test]
fn each_program_has_its_own_table() {
    let [before, after] = ["1i8", "2i8"].map(|value| reprinted(&format!("def @main() {{ {value} }}")));
    for paste in [
        format!("Before:\n{before}\nAfter:\n{after}"),
        prefixed(&format!("{before}{after}"), &|_| "> ".into()),
    ] {
        for (index, expected) in [&before, &after].into_iter().enumerate() {
            let mut arena = Arena::default();
            let parsed = parse(&mut arena, &paste, index).unwrap();
            assert_eq!(&super::printed(&arena, &parsed.module), expected);
            assert_eq!(parsed.programs.len(), 2);
        }
        assert_eq!(
            parse(&mut Arena::default(), &paste, 2).unwrap_err()[0].message,
            "the text holds only 2 programs"
        );
    }
}

#[test]
fn each_name_is_known_with_the_node_that_it_means() {
    let source = "def @main(%a.b: int32, %t: (int8,)) { %0 = %a.b + meta[relay.Constant][0]; (%0, %t.0) }";
    let (arena, parsed) = parsed(source);
    let mentions = parsed.mentions.iter().map(|&(span, id)| {
        format!("{} is {}", &source[span.start as usize..span.end as usize], arena.describe(id))
    });
    assert_eq!(
        mentions.collect::<Vec<_>>().join(", "),
        "%a.b is %a.b, meta[relay.Constant][0] is %meta[relay.Constant][0], %0 is add, %0 is add, %t is %t"
    );
}
