//! The converter of each PyTorch operator, a file per family.

mod activation;
mod attention;
mod binary;
mod constant;
mod conv;
mod create;
mod grid;
mod index;
mod matmul;
mod norm;
mod packed;
mod pool;
mod precise;
mod prim;
mod qnn;
mod quantize;
mod quantized;
mod recurrent;
mod reduce;
mod resize;
mod view;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::call::{Converter, Table};

const NAMESPACES: [(&str, &[Table]); 3] = [
    ("prim", &[prim::PRIM]),
    ("quantized", &[quantized::QUANTIZED]),
    (
        "aten",
        &[
            activation::OPS,
            attention::OPS,
            binary::OPS,
            conv::OPS,
            create::OPS,
            grid::OPS,
            index::OPS,
            matmul::OPS,
            norm::OPS,
            pool::OPS,
            prim::OPS,
            quantize::OPS,
            recurrent::OPS,
            reduce::OPS,
            resize::OPS,
            view::OPS,
        ],
    ),
];

/// Each namespace, name and converter.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str, Converter)> {
    NAMESPACES.into_iter().flat_map(|(namespace, tables)| {
        let entries = tables.iter().copied().flatten();
        entries.flat_map(move |&(names, converter)| {
            names.split_whitespace().map(move |name| (namespace, name, converter))
        })
    })
}

/// The name of the pure operator behind `op`, its converter, and whether `op` works in place.
pub fn find(op: &str) -> Option<(&'static str, Converter, bool)> {
    static BY_NAME: LazyLock<FxHashMap<String, (&str, Converter)>> = LazyLock::new(|| {
        all()
            .map(|(namespace, name, converter)| (format!("{namespace}::{name}"), (name, converter)))
            .collect()
    });
    if let Some(&(name, converter)) = BY_NAME.get(op) {
        return Some((name, converter, false));
    }
    let pure =
        if op.contains("::__i") { op.replacen("::__i", "::__", 1) } else { op.strip_suffix('_')?.into() };
    BY_NAME.get(&pure).map(|&(name, converter)| (name, converter, true))
}
