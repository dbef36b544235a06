//! An operator's options, as attributes.

use super::schema::{Kind, OPTIONS};
use super::table::Table;
use crate::diagnostic::{Result, ensure, error};
use crate::ir::{AttrValue, Attrs};
use crate::limits::RANK;

pub fn builtin_options(tag: u8, table: Table) -> Result<Attrs> {
    let fields = OPTIONS.iter().find(|(tags, _)| tags.contains(&tag)).map_or(&[][..], |(_, fields)| fields);
    let mut options = Attrs::default();
    for (field, &(name, kind)) in fields.iter().enumerate() {
        let value: AttrValue = match kind {
            Kind::Flag => (table.get::<u8>(field)? != 0).into(),
            Kind::Int(default) => table.optional(field)?.unwrap_or(default).into(),
            Kind::Float => f64::from(table.get::<f32>(field)?).into(),
            Kind::Ints => {
                let sizes = table.list::<i32, i64>(field)?;
                ensure!(sizes.len() <= RANK, "`{name}` passes the rank limit of {RANK}");
                sizes.into()
            }
            Kind::Choice(choices) => {
                let code = table.get::<u8>(field)?;
                (*choices
                    .get(usize::from(code))
                    .ok_or_else(|| error!("`{name}` has the unknown value {code}"))?)
                .into()
            }
            Kind::Unread => continue,
        };
        options = options.with(name, value);
    }
    Ok(options)
}

/// The numbers of the FlexBuffer map that holds a custom operator's options, for those of `names` that it has.
/// The `flexbuffers` crate is of no use here, since it panics on damaged input.
pub fn custom_options(bytes: &[u8], names: &[&'static str]) -> Result<Attrs> {
    flex_map(bytes, names).ok_or_else(|| error!("its options are damaged"))
}

fn flex_map(bytes: &[u8], names: &[&'static str]) -> Option<Attrs> {
    const INT: u8 = 1;
    const UNSIGNED: u8 = 2;
    const FLOAT: u8 = 3;
    const MAP: u8 = 9;
    const BOOL: u8 = 26;
    let bits = |at: usize, width: usize| {
        let number = bytes.get(at..)?.get(..width).filter(|_| (1..=8).contains(&width))?;
        Some(number.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    let size = |at, width| usize::try_from(bits(at, width)?).ok().filter(|&size| size <= bytes.len());
    let follow = |at: usize, width| at.checked_sub(size(at, width)?);

    // The root is last. A map's values follow the reference to its keys, their width and its length.
    let &[.., packed, root_width] = bytes else { return None };
    let (root_width, width) = (usize::from(root_width), 1 << (packed & 3));
    let values =
        follow(bytes.len().checked_sub(2 + root_width)?, root_width).filter(|_| packed >> 2 == MAP)?;
    let header = values.checked_sub(3 * width)?;
    let (keys, key_width, count) =
        (follow(header, width)?, size(header + width, width)?, size(values - width, width)?);
    let types = bytes.get(values..)?.get(count.checked_mul(width)?..)?.get(..count)?;

    let mut options = Attrs::default();
    for (index, packed) in types.iter().enumerate() {
        let key = &bytes[follow(keys + index * key_width, key_width)?..];
        let is_key =
            |name: &&&str| key.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.first() == Some(&0));
        let Some(name) = names.iter().find(is_key) else { continue };
        let (bits, unused) = (bits(values + index * width, width)?, 64 - 8 * width);
        let value: AttrValue = match (packed >> 2, width) {
            (INT, _) => ((bits as i64) << unused >> unused).into(),
            (UNSIGNED | BOOL, _) => (bits as i64).into(),
            (FLOAT, 4) => f64::from(f32::from_bits(bits as u32)).into(),
            (FLOAT, 8) => f64::from_bits(bits).into(),
            _ => return None,
        };
        options = options.with(name, value);
    }
    Some(options)
}
