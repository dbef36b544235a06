//! The tables of a FlatBuffer, read by field number. `planus` checks every offset and length as it is followed.

use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset, TableRead, Vector, VectorRead, table_reader};

use crate::diagnostic::{Diagnostic, Result, error};

#[derive(Clone, Copy)]
pub struct Table<'a> {
    file: &'a [u8],
    fields: table_reader::Table<'a>,
    /// Where the reference to this table lies.
    position: usize,
}

/// Where a field lies in the file.
struct Position(usize);

impl<'a> TableRead<'a> for Position {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        Ok(Position(buffer.offset_from_start + offset))
    }
}

fn whole(file: &[u8]) -> SliceWithStartOffset<'_> {
    SliceWithStartOffset { buffer: file, offset_from_start: 0 }
}

fn damage(file: &[u8], position: usize, kind: ErrorKind) -> Diagnostic {
    let what = match kind {
        ErrorKind::InvalidOffset | ErrorKind::InvalidLength => {
            format!("leads outside its {} bytes", file.len())
        }
        ErrorKind::InvalidUtf8 { .. } => "has a name that is not UTF-8".into(),
        _ => "is malformed".into(),
    };
    error!("the entry at byte {position} {what}")
}

impl<'a> Table<'a> {
    pub fn root(file: &'a [u8]) -> Result<Table<'a>> {
        Table::at(file, 0)
    }

    fn at(file: &'a [u8], position: usize) -> Result<Table<'a>> {
        let fields = table_reader::Table::from_buffer(whole(file), position);
        Ok(Table { file, fields: fields.map_err(|kind| damage(file, position, kind))?, position })
    }

    pub fn file(self) -> &'a [u8] {
        self.file
    }

    pub fn optional<T: TableRead<'a>>(self, field: usize) -> Result<Option<T>> {
        self.fields.access(field, "", "").map_err(|cause| damage(self.file, self.position, cause.error_kind))
    }

    /// A number, text or bytes; zero or empty if it is left out.
    pub fn get<T: TableRead<'a> + Default>(self, field: usize) -> Result<T> {
        Ok(self.optional(field)?.unwrap_or_default())
    }

    pub fn list<T: VectorRead<'a> + Into<U>, U>(self, field: usize) -> Result<Vec<U>> {
        Ok(self.optional::<Vector<T>>(field)?.into_iter().flatten().map(T::into).collect())
    }

    pub fn table(self, field: usize) -> Result<Option<Table<'a>>> {
        self.optional(field)?.map(|Position(position)| Table::at(self.file, position)).transpose()
    }

    pub fn tables(self, field: usize) -> Result<impl Iterator<Item = Result<Table<'a>>>> {
        const REFERENCE: usize = size_of::<u32>();
        let count = self.optional::<Vector<u32>>(field)?.map_or(0, Vector::len);
        let start =
            self.optional(field)?.map_or(0, |Position(position)| position) + self.get::<u32>(field)? as usize;
        // The references follow their count.
        Ok((1..=count).map(move |number| Table::at(self.file, start + number * REFERENCE)))
    }
}
