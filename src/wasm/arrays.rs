//! Leaves the base64 of `#[metadata]` to the browser, so that most of a real model never comes over as text.
//!
//! This is a short cut for a table as TVM prints it, at the end of the text. Anything else gives `None`, and is
//! then read whole, with the usual repairs and messages.

use std::ops::Range;

use js_sys::JsString;
use wasm_bindgen::prelude::*;

use super::source::{Written, text_from};
use crate::api::Loaded;
use crate::document::Document;
use crate::passes::{Pipeline, Setup};
use crate::tensor::Tensor;
use crate::tensor::formats::tvm::{LONGEST_HEADER, read_array_from};
use crate::text::{DecodedArrays, check_size};

const LIST_START: &str = "\"b64ndarrays\": [";

/// The most units of white space and commas between two arrays.
const GAP: u32 = 64;

/// Whole groups of four digits, which hold an array's header.
const HEAD_DIGITS: u32 = 4 * LONGEST_HEADER.div_ceil(3) as u32;

#[wasm_bindgen]
extern "C" {
    /// Also fails where the browser lacks it.
    #[wasm_bindgen(catch, js_namespace = ["Uint8Array", "prototype", "setFromBase64"], js_name = call)]
    fn decode_into(bytes: &mut [u8], text: &JsString) -> Result<Decoded, JsValue>;

    #[wasm_bindgen(extends = Written)]
    type Decoded;

    #[wasm_bindgen(method, getter)]
    fn read(this: &Decoded) -> u32;
}

pub fn load_without_base64(source: &JsString) -> Option<Loaded> {
    check_size(source.length() as usize).ok()?;
    let start = find(source, LIST_START, 0)? + LIST_START.len() as u32;
    let (tensors, end) = decode_list(source, start)?;
    // Places after the list move, so no program may be there.
    let tail =
        text_from(&source.slice(end, source.length())).ok().filter(|tail| !tail.contains(['(', '%']))?;
    let head = text_from(&source.slice(0, start)).ok()?;
    let arrays = DecodedArrays { at: head.len(), tensors };
    let document = Document::new(head + &tail);
    let pipeline = Pipeline::load_with(document.text(), Some(&arrays), &Setup::default());
    Loaded::new(document, pipeline).ok()
}

fn find(source: &JsString, text: &str, from: u32) -> Option<u32> {
    source.index_of(text, from as i32).try_into().ok()
}

/// The arrays from `at` on, and where the `]` after them is.
fn decode_list(source: &JsString, mut at: u32) -> Option<(Vec<Tensor>, u32)> {
    let mut tensors = Vec::new();
    loop {
        let ahead = source.slice(at, at + GAP).as_string()?;
        let gap = ahead.find(['"', ']']).filter(|&gap| ahead[..gap].is_ascii())?;
        let is_end = ahead[gap..].starts_with(']');
        if ahead[..gap].trim_ascii() != if is_end || tensors.is_empty() { "" } else { "," } {
            return None;
        }
        at += gap as u32;
        if is_end {
            return Some((tensors, at));
        }
        let end = find(source, "\"", at + 1)?;
        tensors.push(decode_array(source, at + 1..end)?);
        at = end + 1;
    }
}

/// All but the head goes straight into the tensor.
fn decode_array(source: &JsString, digits: Range<u32>) -> Option<Tensor> {
    let decode = |bytes: &mut [u8], digits: Range<u32>| {
        let decoded = decode_into(bytes, &source.slice(digits.start, digits.end)).ok()?;
        (decoded.read() == digits.end - digits.start).then(|| decoded.written())
    };
    let (middle, mut head) = (digits.end.min(digits.start + HEAD_DIGITS), [0; HEAD_DIGITS as usize / 4 * 3]);
    let written = decode(&mut head, digits.start..middle)?;
    // A short head before the end had white space or padding in it.
    (written == head.len() || middle == digits.end).then_some(())?;
    let rest = middle..digits.end;
    let fill = |bytes: &mut [u8]| (decode(bytes, rest.clone())? == bytes.len()).then_some(());
    read_array_from(&head[..written], rest.len() / 4 * 3, &fill)
}
