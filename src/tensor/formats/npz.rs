//! NumPy's `.npz`: a zip archive of `.npy` files.

use super::{NamedTensors, npy, zip};
use crate::diagnostic::{Result, ensure};
use crate::limits::{ARCHIVE_BYTES, in_mib};

pub fn read(bytes: &[u8]) -> Result<NamedTensors> {
    let entries = zip::entries(bytes)?;
    ensure!(
        !entries.iter().any(|entry| entry.name.ends_with("data.pkl")),
        "this is a PyTorch pickle; save its tensors with numpy.savez or safetensors"
    );
    let unpacked = entries.iter().fold(0, |sum: u64, entry| sum.saturating_add(entry.size));
    ensure!(
        unpacked <= ARCHIVE_BYTES as u64,
        "unpacked, the archive would pass the archive size limit of {}",
        in_mib(ARCHIVE_BYTES)
    );
    let mut tensors = Vec::new();
    for entry in entries {
        let name = entry.name.strip_suffix(".npy").unwrap_or(&entry.name);
        let tensor = entry.unpack(bytes).and_then(|file| npy::read(&file));
        tensors.push((name.to_string(), tensor.map_err(|cause| cause.about(format_args!("`{name}`")))?));
    }
    Ok(tensors)
}

pub fn write(tensors: &NamedTensors) -> Result<Vec<u8>> {
    let mut archive = zip::Writer::default();
    for (name, tensor) in tensors {
        archive.add(&format!("{name}.npy"), &[&npy::header(tensor), tensor.bytes()])?;
    }
    archive.finish()
}
