//! Where given bytes, or a given key of a map, were last seen.

const CONTENT_BITS: u32 = 14;
const KEY_SLOTS: usize = 2048;

/// Two tables of positions. They keep only a position's low 16 bits, and different contents or keys
/// can share a slot, so the distances that they return are guesses for the caller to check.
pub(super) struct Recent {
    by_content: [u16; 1 << CONTENT_BITS],
    by_key: [u16; KEY_SLOTS],
    /// One less than the number of slots of `by_content` that are in use.
    mask: u16,
}

impl Recent {
    pub(super) fn new() -> Self {
        Self { by_content: [0; _], by_key: [0; _], mask: 0 }
    }

    /// Prepares for a block of `size` bytes. A small one uses fewer slots, to clear them sooner.
    pub(super) fn clear(&mut self, size: usize) {
        let slots = (2 * size).next_power_of_two().min(self.by_content.len());
        self.mask = slots as u16 - 1;
        self.by_content[..slots].fill(0);
        self.by_key.fill(0);
    }

    /// Notes that `content` is at `at`, and returns the distance to where it was before.
    #[inline(always)]
    pub(super) fn replace_content(&mut self, content: u64, at: usize) -> usize {
        let slot = content.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CONTENT_BITS);
        replace(&mut self.by_content[slot as usize & usize::from(self.mask)], at)
    }

    /// The same for a key of the map in `section`. Two neighbouring sections share no slot.
    #[inline(always)]
    pub(super) fn replace_key(&mut self, section: u8, key: usize, at: usize) -> usize {
        replace(&mut self.by_key[(2 * key + usize::from(section % 2)) % KEY_SLOTS], at)
    }
}

#[inline(always)]
fn replace(slot: &mut u16, at: usize) -> usize {
    (at as u16).wrapping_sub(std::mem::replace(slot, at as u16)).into()
}
