//! NumPy's `.npz`: a zip archive of `.npy` files.

use std::io::{Cursor, Read, Write};

use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Entries, NamedTensors, npy};
use crate::diagnostic::{Result, ensure, error};
use crate::limits::{ARCHIVE_BYTES, in_mib};

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub fn read(bytes: &[u8]) -> Result<Entries> {
    let damaged = |cause| error!("the archive is damaged or cut short: {cause}");
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut names, mut unpacked) = (Vec::new(), 0u64);
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        names.push(String::from_utf8_lossy(entry.name_raw()).into_owned());
        unpacked = unpacked.saturating_add(entry.size());
    }
    ensure!(
        !names.iter().any(|name| name.ends_with("data.pkl")),
        "this is a PyTorch pickle; save its tensors with numpy.savez or safetensors"
    );
    ensure!(
        unpacked <= ARCHIVE_BYTES as u64,
        "unpacked, the archive would pass the archive size limit of {}",
        in_mib(ARCHIVE_BYTES)
    );
    let entry = |(index, name): (usize, &String)| {
        let file = unpack(&mut archive, index).map_err(|cause| error!("the data is damaged: {cause}"));
        (name.strip_suffix(".npy").unwrap_or(name).to_string(), file.and_then(|file| npy::read(&file)))
    };
    Ok(names.iter().enumerate().map(entry).collect())
}

fn unpack(archive: &mut Archive, index: usize) -> ZipResult<Vec<u8>> {
    let (entry, mut file) = (archive.by_index(index)?, Vec::new());
    // The stated size is what the limit was checked on. One byte more reaches the end, where the checksum is tested.
    let most = entry.size() + 1;
    entry.take(most).read_to_end(&mut file)?;
    Ok(file)
}

pub fn write(tensors: &NamedTensors) -> Result<Vec<u8>> {
    let headers = tensors.iter().map(|(_, tensor)| npy::header(tensor)).collect::<Result<Vec<_>>>()?;
    let pack = || -> ZipResult<_> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for ((name, tensor), header) in tensors.iter().zip(headers) {
            archive.start_file(format!("{name}.npy"), stored)?;
            archive.write_all(&header)?;
            archive.write_all(tensor.bytes())?;
        }
        Ok(archive.finish()?.into_inner())
    };
    pack().map_err(|cause| error!("cannot write the archive: {cause}"))
}
