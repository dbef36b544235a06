//! Reads little-endian fields from untrusted bytes.

use crate::diagnostic::{Result, error};

pub struct Cursor<'a> {
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Cursor<'a> {
        Cursor { rest: bytes }
    }

    pub fn at(bytes: &'a [u8], offset: u64) -> Result<Cursor<'a>> {
        let mut cursor = Cursor::new(bytes);
        cursor.take(offset)?;
        Ok(cursor)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        let split = usize::try_from(count).ok().and_then(|count| self.rest.split_at_checked(count));
        let (taken, rest) = split.ok_or_else(|| error!("the data is cut short or damaged"))?;
        self.rest = rest;
        Ok(taken)
    }

    /// An unsigned integer of `size` bytes.
    pub fn int(&mut self, size: u64) -> Result<u64> {
        Ok(self.take(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// Bytes that follow their count, which takes `size` bytes.
    pub fn counted(&mut self, size: u64) -> Result<&'a [u8]> {
        let count = self.int(size)?;
        self.take(count)
    }
}

/// A size from a file. One that does not fit `usize` stays too large for every limit.
pub fn saturate(size: u64) -> usize {
    usize::try_from(size).unwrap_or(usize::MAX)
}
