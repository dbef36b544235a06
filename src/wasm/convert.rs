//! Values and errors, to and from JavaScript.

use std::cell::OnceCell;
use std::rc::Rc;

use js_sys::{JSON, Reflect, Uint8Array};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use serde_wasm_bindgen::Serializer;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::diagnostic::{self, Result, bail, error};
use crate::session;

/// Thrown as an `Error` named `RelayError`.
pub struct RelayError(session::Error);

pub type JsResult<T> = Result<T, RelayError>;

impl From<session::Error> for RelayError {
    fn from(error: session::Error) -> RelayError {
        RelayError(error)
    }
}

impl From<diagnostic::Diagnostic> for RelayError {
    fn from(cause: diagnostic::Diagnostic) -> RelayError {
        RelayError(cause.into())
    }
}

impl From<RelayError> for JsValue {
    fn from(RelayError(error): RelayError) -> JsValue {
        let describe = |fault: &session::Diagnostic| json!({ "message": fault.message, "line": fault.line, "column": fault.column });
        let thrown = js_sys::Error::new(&error.to_string());
        thrown.set_name("RelayError");
        let diagnostics = Literal::from(&error.diagnostics().iter().map(describe).collect::<Json>());
        // Setting a property of a fresh object cannot fail.
        let _ = Reflect::set(&thrown, &"diagnostics".into(), &diagnostics.0);
        thrown.into()
    }
}

/// `None` becomes `null`, and a map an object: give `T` tsify's `missing_as_null` and `hashmap_as_object`.
pub fn to_js<T: Serialize + Tsify>(value: &T) -> JsResult<Ts<T>> {
    let value = value.serialize(&Serializer::json_compatible()).map_err(describe_serde_error)?;
    Ok(Ts::new_unchecked(value))
}

pub fn list_to_js<T: Serialize + Tsify>(items: impl IntoIterator<Item = T>) -> JsResult<Vec<Ts<T>>> {
    items.into_iter().map(|item| to_js(&item)).collect()
}

pub fn from_js<T: DeserializeOwned>(value: impl Into<JsValue>) -> Result<T> {
    serde_wasm_bindgen::from_value(value.into()).map_err(describe_serde_error)
}

fn describe_serde_error(cause: serde_wasm_bindgen::Error) -> diagnostic::Diagnostic {
    error!("{}", cause.to_string().trim_start_matches("Error: "))
}

/// A JavaScript value that passes through serde as it is.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Literal(#[serde(with = "serde_wasm_bindgen::preserve")] pub JsValue);

impl Literal {
    pub fn is_absent(&self) -> bool {
        self.0.is_undefined() || self.0.is_null()
    }

    /// By way of text, which refuses cycles and bounds the nesting.
    pub fn to_json(&self) -> Result<Json> {
        // `stringify` would leave these out without a word.
        let unwritable = Rc::new(OnceCell::new());
        let found = Rc::clone(&unwritable);
        let replacer = Closure::<dyn Fn(String, JsValue) -> JsValue>::new(move |key, value: JsValue| {
            if value.is_function() || value.is_symbol() {
                found.get_or_init(|| key);
            }
            value
        });
        let text = JSON::stringify_with_replacer(&self.0, replacer.as_ref())
            .map_err(|_| error!("the value cannot be written as JSON"))?;
        if let Some(key) = unwritable.get() {
            bail!("`{key}` is a JavaScript function or symbol, and options must be plain data");
        }
        text.as_string()
            .map_or(Ok(Json::Null), |text| serde_json::from_str(&text).map_err(|cause| error!("{cause}")))
    }
}

impl From<&Json> for Literal {
    fn from(json: &Json) -> Literal {
        Literal(JSON::parse(&json.to_string()).unwrap_or_default())
    }
}

impl From<&[u8]> for Literal {
    fn from(bytes: &[u8]) -> Literal {
        Literal(Uint8Array::from(bytes).into())
    }
}
