//! An allocator that counts what each thread asks of it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub(crate) allocations: usize,
    /// Bytes allocated and not freed, now and at most.
    pub(crate) held: isize,
    pub(crate) peak: isize,
}

const NONE: Usage = Usage { allocations: 0, held: 0, peak: 0 };

thread_local! {
    /// For each thread, since tests run side by side.
    static USAGE: Cell<Usage> = const { Cell::new(NONE) };
}

fn record(allocations: usize, bytes: isize) {
    let before = USAGE.get();
    let (allocations, held) = (before.allocations + allocations, before.held + bytes);
    USAGE.set(Usage { allocations, held, peak: before.peak.max(held) });
}

struct Counting;

// SAFETY: both methods pass their arguments on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(1, layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        record(0, -(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub(crate) fn measure<T>(work: impl FnOnce() -> T) -> (T, Usage) {
    USAGE.set(NONE);
    (work(), USAGE.get())
}
