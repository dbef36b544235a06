//! The memory behind a tensor, counted against `limits::TOTAL_TENSOR_BYTES`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::diagnostic::{Result, ensure, error};
use crate::limits::{TOTAL_TENSOR_BYTES, in_mib};

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Bytes, aligned for every dtype.
pub struct Buffer {
    words: Vec<u64>,
    len: usize,
}

impl Buffer {
    pub fn zeroed(len: usize) -> Result<Buffer> {
        ensure!(
            LIVE_BYTES.load(Relaxed).saturating_add(len) <= TOTAL_TENSOR_BYTES,
            "the tensors in use would pass the total memory limit of {}",
            in_mib(TOTAL_TENSOR_BYTES)
        );
        let words = bytemuck::try_zeroed_vec(len.div_ceil(8))
            .map_err(|()| error!("out of memory for a tensor of {}", in_mib(len)))?;
        LIVE_BYTES.fetch_add(len, Relaxed);
        Ok(Buffer { words, len })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        LIVE_BYTES.fetch_sub(self.len, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_before_it_allocates() {
        let cause = Buffer::zeroed(TOTAL_TENSOR_BYTES + 1).err().unwrap();
        assert_eq!(cause.message, "the tensors in use would pass the total memory limit of 2048 MiB");
    }
}
