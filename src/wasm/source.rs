//! Brings a source text over from JavaScript.
//!
//! A real model has many megabytes. The glue would copy them one character at a time, and `TextEncoder.encode`
//! through several whole copies. Pieces that stay in the cache take a quarter of the time.

use js_sys::JsString;
use wasm_bindgen::prelude::*;

use crate::diagnostic::{Result, error};
use crate::document::Document;
use crate::text::check_size;

/// In UTF-16 units, each of which gives at most three bytes.
const PIECE: u32 = 1 << 15;

const FIRST_HALVES: std::ops::Range<f64> = 0xd800 as f64..0xdc00 as f64;

#[wasm_bindgen]
extern "C" {
    type TextEncoder;

    #[wasm_bindgen(constructor)]
    fn new() -> TextEncoder;

    #[wasm_bindgen(method, js_name = encodeInto)]
    fn encode_into(this: &TextEncoder, text: &JsString, bytes: &mut [u8]) -> Written;

    pub type Written;

    #[wasm_bindgen(method, getter)]
    pub fn written(this: &Written) -> usize;
}

pub fn document_from(source: &JsString) -> Result<Document> {
    text_from(source).map(Document::new)
}

pub fn text_from(source: &JsString) -> Result<String> {
    let units = source.length();
    check_size(units as usize)?;
    let (encoder, mut piece) = (TextEncoder::new(), vec![0; 3 * units.min(PIECE + 1) as usize]);
    let (mut text, mut start) = (String::with_capacity(units as usize), 0);
    while start < units {
        let end = units.min(start + PIECE);
        let end = end + u32::from(FIRST_HALVES.contains(&source.char_code_at(end - 1)));
        let written = encoder.encode_into(&source.slice(start, end), &mut piece).written();
        check_size(text.len() + written)?;
        text.push_str(str::from_utf8(&piece[..written]).map_err(|_| error!("the source is not Unicode"))?);
        start = end;
    }
    Ok(text)
}
