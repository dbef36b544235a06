//! Damaged programs and tables give a module or placed errors, and never a panic.

use proptest::prelude::*;
use proptest::sample::select;

use super::pastes::{DAMAGES, PROGRAM};
use super::{parsed, printed, reprinted};
use crate::fuzz::{config, damaged};
use crate::ir::{Arena, free_vars};
use crate::text::{PrintOptions, decode, parse, print};

const WORDS: &str = "def fn let if else match type free_var ref meta[relay.Constant][0] meta[relay.attrs.CastAttrs][0] \
    @main @hd %x %x.0 %0 %1 Cons Nil List[int32] Tensor[(1,n),int8] int32 add split cast nn.pad arange axis= dtype= \"a\" 1 -2.5f \
    ( ( ) ) { } [ ] , , ; ; : = . ? _ + < -> => /* */ /*ty= ty= // # > \n \n ``` \\n &gt; é … ... v0.0.4 #[metadata]";

/// The programs of the file tests, and one program in each kind of damaged paste.
fn programs() -> Vec<Vec<u8>> {
    let files = ["language", "spellings", "pastes", "errors", "excerpts", "history"];
    let read = |name| {
        std::fs::read_to_string(format!("{}/tests/files/text/{name}.relay", env!("CARGO_MANIFEST_DIR")))
    };
    let text = files.map(|name| read(name).unwrap()).concat();
    let cases = text.split("// case:").filter_map(|case| case.split_once('\n')?.1.split("// expect:").next());
    cases
        .map(String::from)
        .chain(DAMAGES.map(|(_, damage)| damage(PROGRAM)))
        .map(String::into_bytes)
        .collect()
}

fn tables() -> Vec<Vec<u8>> {
    let (arena, parsed) = parsed(
        "fn (%x: Tensor[(2), int8]) { on_device(cumsum(add(%x, 3i8), axis=0), virtual_device=VirtualDevice(device_type=1)) }",
    );
    let typed = crate::ir::Typed { arena: &arena, module: &parsed.module, types: &Default::default() };
    vec![print(typed, &PrintOptions { metadata: true, for_tvm: true }).unwrap().text.into_bytes()]
}

fn survives(source: &str) {
    let mut arena = Arena::default();
    let diagnostics = match parse(&mut arena, source, 0) {
        Ok(parsed) => {
            let is_missing = |var: &_| parsed.missing.iter().any(|missing| missing.var == *var);
            assert!(
                parsed.module.roots().into_iter().all(|root| free_vars(&arena, root).iter().all(is_missing))
            );
            reprinted(&printed(&arena, &parsed.module));
            parsed.diagnostics
        }
        Err(errors) => {
            assert!(!errors.is_empty());
            errors
        }
    };
    for diagnostic in diagnostics {
        let span = diagnostic.span.unwrap_or_else(|| panic!("`{diagnostic}` has no place"));
        assert!(
            source.get(span.start as usize..span.end as usize).is_some(),
            "`{diagnostic}` is at {span:?}"
        );
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzz_damaged_relay(bytes in damaged(programs())) {
        survives(&String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn fuzz_damaged_metadata(bytes in damaged(tables())) {
        survives(&String::from_utf8_lossy(&bytes));
    }

    #[test]
    fn fuzz_relay_words(start in select(&["", "def @main(%x) {"][..]), words in prop::collection::vec(select(WORDS.split(' ').collect::<Vec<_>>()), 0..30)) {
        survives(&format!("{start}{}", words.join(" ")));
        survives(&format!("{start}{}}}", words.concat()));
    }

    #[test]
    fn fuzz_encodings(bytes in damaged(vec![PROGRAM.encode_utf16().flat_map(u16::to_le_bytes).collect()])) {
        decode(bytes).iter().for_each(|text| survives(text));
    }
}
