//! One memory budget for the large blocks that all threads of the process have open.
//!
//! Without it, the limit on a block would be multiplied by the number of threads.

use std::sync::{Condvar, Mutex, PoisonError};

/// The total budget, which equals the default limit on the size of one block.
const BUDGET_BYTES: usize = 512 << 20;

/// Buffers up to this size are not counted, so ordinary blocks take no lock.
const UNCOUNTED_BYTES: usize = 4 << 20;

static RESERVED_BYTES: Mutex<usize> = Mutex::new(0);
static RELEASED: Condvar = Condvar::new();

/// A reserved part of the budget, which is released on drop.
#[derive(Default)]
pub(super) struct Reservation(usize);

impl Reservation {
    /// Releases the current reservation, waits until the budget has room for a buffer of `bytes`,
    /// and reserves that much.
    pub(super) fn resize(&mut self, bytes: usize) {
        // A thread holds nothing while it waits, so two can never wait for each other.
        *self = Self(0);
        if bytes > UNCOUNTED_BYTES {
            // A request above the whole budget would otherwise wait forever.
            let bytes = bytes.min(BUDGET_BYTES);
            let reserved = RESERVED_BYTES.lock().unwrap_or_else(PoisonError::into_inner);
            let waited = RELEASED.wait_while(reserved, |reserved| *reserved + bytes > BUDGET_BYTES);
            *waited.unwrap_or_else(PoisonError::into_inner) += bytes;
            self.0 = bytes;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.0 > 0 {
            *RESERVED_BYTES.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
            RELEASED.notify_all();
        }
    }
}
