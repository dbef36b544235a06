//! The wasm-bindgen surface. Nothing else knows about JavaScript.
//!
//! `public` is what the npm package exports. The rest serves the page and the command, and may change.

mod convert;
mod data;
mod debug;
mod files;
#[cfg(all(target_arch = "wasm32", feature = "own-heap"))]
#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
mod heap;
mod passes;
mod public;
mod run;
mod session;
mod source;
mod view;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Milliseconds.
    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;
}

/// Makes a panic throw its message, in place of a bare "unreachable".
#[wasm_bindgen(js_name = reportPanics)]
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        wasm_bindgen::throw_val(js_sys::WebAssembly::RuntimeError::new(&panic.to_string()).into())
    }));
}
