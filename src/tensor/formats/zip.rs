//! As much of the zip format as NumPy uses: stored and deflated entries, with or without zip64.

use std::borrow::Cow;

use miniz_oxide::inflate::decompress_slice_iter_to_slice;

use super::cursor::{Cursor, saturate};
use crate::diagnostic::{Result, bail, ensure, error};
use crate::limits::{ARCHIVE_BYTES, in_mib};

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const DIRECTORY_HEADER: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const ZIP64_LOCATOR: &[u8] = b"PK\x06\x07";
const ZIP64_EXTRA: u64 = 1;
/// In a 32-bit field: the value is in the zip64 extra field.
const SEE_ZIP64: u64 = 0xffff_ffff;
const STORED: u64 = 0;
const DEFLATED: u64 = 8;
const MOST_DEFLATE_RATIO: u64 = 1032;

const CRC_TABLE: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut crc, mut bit) = (byte as u32, 0);
        while bit < 8 {
            crc = (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
            bit += 1;
        }
        table[byte] = crc;
        byte += 1;
    }
    table
};

fn crc32(parts: &[&[u8]]) -> u32 {
    let step = |crc: u32, &byte: &u8| CRC_TABLE[usize::from(crc as u8 ^ byte)] ^ (crc >> 8);
    !parts.iter().fold(!0, |crc, part| part.iter().fold(crc, step))
}

pub struct Entry {
    pub name: String,
    /// Unpacked.
    pub size: u64,
    packed_size: u64,
    offset: u64,
    method: u64,
    crc: u64,
}

/// The number of entries, and the offset of the first one's directory header.
fn find_directory(archive: &[u8]) -> Result<(u64, u64)> {
    const LOCATOR_SIZE: usize = 20;
    let end = archive.windows(END.len()).rposition(|bytes| bytes == END);
    let (before, end) = archive.split_at(end.ok_or_else(|| error!("the archive is cut short"))?);
    let locator = &before[before.len().saturating_sub(LOCATOR_SIZE)..];
    if locator.starts_with(ZIP64_LOCATOR) {
        let end = Cursor::at(archive, Cursor::at(locator, 8)?.int(8)?)?.rest();
        return Ok((Cursor::at(end, 32)?.int(8)?, Cursor::at(end, 48)?.int(8)?));
    }
    Ok((Cursor::at(end, 10)?.int(2)?, Cursor::at(end, 16)?.int(4)?))
}

fn read_entry(directory: &mut Cursor) -> Result<Entry> {
    let header = directory.take(46)?;
    ensure!(header.starts_with(DIRECTORY_HEADER), "the archive's directory is damaged");
    let field = |offset, size| Cursor::at(header, offset)?.int(size);
    let mut entry = Entry {
        name: String::from_utf8_lossy(directory.take(field(28, 2)?)?).into_owned(),
        size: field(24, 4)?,
        packed_size: field(20, 4)?,
        offset: field(42, 4)?,
        method: field(10, 2)?,
        crc: field(16, 4)?,
    };
    let mut extras = Cursor::new(directory.take(field(30, 2)?)?);
    directory.take(field(32, 2)?)?;
    while !extras.rest().is_empty() {
        let (kind, mut extra) = (extras.int(2)?, Cursor::new(extras.counted(2)?));
        for value in [&mut entry.size, &mut entry.packed_size, &mut entry.offset] {
            if kind == ZIP64_EXTRA && *value == SEE_ZIP64 {
                *value = extra.int(8)?;
            }
        }
    }
    Ok(entry)
}

pub fn entries(archive: &[u8]) -> Result<Vec<Entry>> {
    let (count, offset) = find_directory(archive)?;
    let mut directory = Cursor::at(archive, offset)?;
    (0..count).map(|_| read_entry(&mut directory)).collect()
}

impl Entry {
    pub fn unpack<'a>(&self, archive: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let mut cursor = Cursor::at(archive, self.offset)?;
        ensure!(cursor.take(26)?.starts_with(LOCAL_HEADER), "the archive is damaged");
        let name_and_extras = cursor.int(2)? + cursor.int(2)?;
        cursor.take(name_and_extras)?;
        let packed = cursor.take(self.packed_size)?;
        let file = match self.method {
            STORED => Cow::Borrowed(packed),
            DEFLATED => Cow::Owned(self.inflate(packed)?),
            method => bail!("zip compression method {method} is not supported; use numpy.savez_compressed"),
        };
        let intact = file.len() as u64 == self.size && u64::from(crc32(&[&file])) == self.crc;
        ensure!(intact, "the data is damaged: its checksum is wrong");
        Ok(file)
    }

    fn inflate(&self, packed: &[u8]) -> Result<Vec<u8>> {
        const DAMAGED: &str = "the compressed data is damaged";
        ensure!(self.size / MOST_DEFLATE_RATIO <= self.packed_size, "{DAMAGED}");
        let mut file = Vec::new();
        reserve(&mut file, saturate(self.size))?;
        file.resize(saturate(self.size), 0);
        decompress_slice_iter_to_slice(&mut file, [packed].into_iter(), false, true)
            .map_err(|_| error!("{DAMAGED}"))?;
        Ok(file)
    }
}

fn reserve(bytes: &mut Vec<u8>, more: usize) -> Result<()> {
    bytes.try_reserve(more).map_err(|_| error!("out of memory for a file of {}", in_mib(more)))
}

/// Appends `(value, size in bytes)` pairs.
fn put(out: &mut Vec<u8>, fields: &[(usize, usize)]) {
    for &(value, size) in fields {
        out.extend_from_slice(&(value as u64).to_le_bytes()[..size]);
    }
}

/// Writes stored entries. The archive size limit keeps it clear of zip64.
#[derive(Default)]
pub struct Writer {
    files: Vec<u8>,
    directory: Vec<u8>,
    count: usize,
}

impl Writer {
    /// Adds a file that consists of `parts`.
    pub fn add(&mut self, name: &str, parts: &[&[u8]]) -> Result<()> {
        const VERSION: usize = 20;
        const UTF8_NAME: usize = 1 << 11;
        const JANUARY_1_1980: usize = 1 << 5 | 1;
        let size: usize = parts.iter().map(|part| part.len()).sum();
        let offset = self.files.len();
        ensure!(
            offset + size <= ARCHIVE_BYTES,
            "the tensors pass the archive size limit of {}",
            in_mib(ARCHIVE_BYTES)
        );
        ensure!(
            name.len() < 0xffff && self.count < 0xffff,
            "too many tensors, or too long a name, for one .npz"
        );
        let mut shared = Vec::new();
        put(&mut shared, &[(VERSION, 2), (UTF8_NAME, 2), (STORED as usize, 2), (0, 2), (JANUARY_1_1980, 2)]);
        put(&mut shared, &[(crc32(parts) as usize, 4), (size, 4), (size, 4), (name.len(), 2), (0, 2)]);

        self.files.extend([LOCAL_HEADER, &shared, name.as_bytes()].concat());
        reserve(&mut self.files, size)?;
        parts.iter().for_each(|part| self.files.extend_from_slice(part));

        self.directory.extend([DIRECTORY_HEADER, &[VERSION as u8, 0], &shared].concat());
        // No comment, the first disk, no attributes.
        put(&mut self.directory, &[(0, 2), (0, 2), (0, 2), (0, 4), (offset, 4)]);
        self.directory.extend_from_slice(name.as_bytes());
        self.count += 1;
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let Writer { mut files, mut directory, count } = self;
        let size = directory.len();
        directory.extend_from_slice(END);
        put(&mut directory, &[(0, 4), (count, 2), (count, 2), (size, 4), (files.len(), 4), (0, 2)]);
        reserve(&mut files, directory.len())?;
        files.extend(directory);
        Ok(files)
    }
}
