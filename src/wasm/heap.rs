//! The standard allocator, made to grow the memory in large steps.
//!
//! By itself it grows 64 KiB at a time, and V8 answers each growth with work that is in proportion to the whole
//! memory. On a large graph that took a third of the time.

use std::alloc::{GlobalAlloc, Layout, System};
use std::arch::wasm32::memory_size;
use std::hint::black_box;

/// An eighth of a 64 KiB page.
const SPARE_BYTES_PER_PAGE: usize = 8 * 1024;

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

/// Calls `allocate`; if that grew the memory, grows it further and leaves the rest free.
fn with_room_to_spare(allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let pages = memory_size::<0>();
    let block = allocate();
    if memory_size::<0>() > pages {
        add_spare_room(pages * SPARE_BYTES_PER_PAGE);
    }
    block
}

#[cold]
fn add_spare_room(bytes: usize) {
    let Ok(layout) = Layout::array::<u8>(bytes) else { return };
    // SAFETY: the memory holds the stack, so the size is not zero; the block is freed with its own layout.
    unsafe {
        let spare = black_box(System.alloc(layout));
        if !spare.is_null() {
            System.dealloc(spare, layout);
        }
    }
}

// SAFETY: every call goes to `System` with the caller's arguments, and gives what that gives.
unsafe impl GlobalAlloc for Heap {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        with_room_to_spare(|| unsafe { System.alloc(layout) })
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        with_room_to_spare(|| unsafe { System.realloc(block, layout, size) })
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
