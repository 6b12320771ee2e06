//! One memory budget for the large blocks that all threads of the process have open.
//!
//! Without it, the limit on a block would be multiplied by the number of threads.

use std::sync::{Condvar, Mutex, PoisonError};

/// As much as one block may take by default.
const BUDGET_BYTES: usize = 512 << 20;

/// Buffers up to this size are not counted, so ordinary blocks take no lock.
const UNCOUNTED_BYTES: usize = 4 << 20;

static RESERVED_BYTES: Mutex<usize> = Mutex::new(0);
static RELEASED: Condvar = Condvar::new();

/// Some bytes of the budget, which are given back on drop.
#[derive(Default)]
pub(super) struct Reservation(usize);

impl Reservation {
    /// Waits until the budget has room for a buffer of `bytes`.
    pub(super) fn resize(&mut self, bytes: usize) {
        // A thread holds nothing while it waits, so two can never wait for each other.
        *self = Self(0);
        if bytes > UNCOUNTED_BYTES {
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
