//! The URL fragment: `v1.`, the repro file in zlib and base64url, then `.end`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

use super::{Repro, VERSION, check_version, file};
use crate::diagnostic::{Result, ensure, error};
use crate::limits::{LINK_BYTES, LINK_LENGTH, in_mib};

/// Shows that a link is whole, and keeps a last `_` or `-` from being taken for punctuation.
const END: &str = ".end";

pub fn write_link(repro: &Repro) -> Result<String> {
    const BEST_COMPRESSION: u8 = 9;
    let too_long =
        format!("this passes the link length limit of {LINK_LENGTH} characters; save a repro file");
    ensure!(file::least_size(repro) <= LINK_BYTES, "{too_long}");
    let json = file::write_file(repro)?;
    ensure!(json.len() <= LINK_BYTES, "{too_long}");
    let fragment =
        format!("v{VERSION}.{}{END}", URL_SAFE_NO_PAD.encode(compress_to_vec_zlib(&json, BEST_COMPRESSION)));
    ensure!(fragment.len() <= LINK_LENGTH, "{too_long}");
    Ok(fragment)
}

/// The version, and what follows its dot.
fn split_version(link: &str) -> Option<(u64, &str)> {
    let fragment = link.split_once('#').map_or(link, |(_, fragment)| fragment);
    let (version, rest) = fragment.strip_prefix('v')?.split_once('.')?;
    Some((version.parse().ok()?, rest))
}

/// Whether this is meant as a link, damaged or not: a URL with a versioned fragment, or that fragment with its `#`.
pub fn is_link(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    ["#", "http://", "https://"].iter().any(|start| first_word.starts_with(start))
        && split_version(first_word).is_some()
}

/// Reads a URL or its fragment. Line breaks that mail has put into it do no harm.
pub fn read_link(link: &str) -> Result<Repro> {
    let (version, rest) =
        split_version(link.trim()).ok_or_else(|| error!("this is not a Relay Playground link"))?;
    check_version(version, "the link")?;
    let rest: String = rest.split_whitespace().collect();
    let (data, _) =
        rest.split_once(END).ok_or_else(|| error!("the link is cut short: it should end in `{END}`"))?;
    let damaged = || error!("the link is damaged: some of its characters are missing or changed");
    let packed = URL_SAFE_NO_PAD.decode(data).map_err(|_| damaged())?;
    let json =
        decompress_to_vec_zlib_with_limit(&packed, LINK_BYTES).map_err(|cause| match cause.status {
            TINFLStatus::HasMoreOutput => {
                error!("unpacked, the link passes the link size limit of {}", in_mib(LINK_BYTES))
            }
            _ => damaged(),
        })?;
    file::read_json(&json, "the link")
}
