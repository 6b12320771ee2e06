//! Lists and metric maps, kept encoded.

use std::marker::PhantomData;

use crate::avro::{
    Cursor, put_bytes, put_int_and_bytes, put_int_and_long, put_long, put_small_long,
};
use crate::error::Result;

/// An element of a list, or a pair of a metric map.
pub(crate) trait Item<'a>: Sized {
    fn read(cursor: &mut Cursor<'a>) -> Result<Self>;
    fn put(&self, out: &mut Vec<u8>);

    /// Appends a key-value pair with `self` as the value.
    #[inline(always)]
    fn put_pair(&self, key: i32, out: &mut Vec<u8>) {
        key.put(out);
        self.put(out);
    }

    /// Skips up to `count` valid pairs whose values have this type, faster than reading them, and
    /// returns how many are left. It never skips a pair whose key is `until`.
    #[inline(always)]
    fn skip_pairs(_: &mut Cursor<'a>, count: usize, _until: Option<i32>) -> usize {
        count
    }
}

impl Item<'_> for i32 {
    #[inline(always)]
    fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        cursor.small_int()
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        put_small_long(out, (*self).into());
    }
}

impl Item<'_> for i64 {
    #[inline(always)]
    fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        cursor.long()
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        put_long(out, *self);
    }

    #[inline(always)]
    fn put_pair(&self, key: i32, out: &mut Vec<u8>) {
        put_int_and_long(out, key, *self);
    }

    #[inline(always)]
    fn skip_pairs(cursor: &mut Cursor<'_>, count: usize, until: Option<i32>) -> usize {
        // Skipping varints in bulk does not look at keys, so it cannot be used for a search.
        if until.is_none() && cursor.skip_short_varints(2 * count) { 0 } else { count }
    }
}

impl<'a> Item<'a> for &'a [u8] {
    #[inline(always)]
    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        cursor.bytes()
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(out, self);
    }

    #[inline(always)]
    fn put_pair(&self, key: i32, out: &mut Vec<u8>) {
        put_int_and_bytes(out, key, self);
    }

    #[inline(always)]
    fn skip_pairs(cursor: &mut Cursor<'a>, count: usize, until: Option<i32>) -> usize {
        cursor.skip_short_pairs(count, until)
    }
}

impl<'a, V: Item<'a>> Item<'a> for (i32, V) {
    #[inline(always)]
    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        Ok((i32::read(cursor)?, V::read(cursor)?))
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        self.1.put_pair(self.0, out);
    }
}

/// The encoded items of an array, already validated and in Java's layout, without Avro's block
/// counts and terminator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Array<'a> {
    pub(crate) count: usize,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Array<'a> {
    #[inline(always)]
    pub(crate) fn items<T>(self) -> Items<'a, T> {
        Items { left: self.count, cursor: Cursor::new(self.bytes), item: PhantomData }
    }

    /// Appends the pairs of this map whose keys are in the sorted `keys`, and returns their number.
    #[inline]
    pub(crate) fn copy_pairs<V: Item<'a>>(self, keys: &[i32], out: &mut Vec<u8>) -> usize {
        let (mut pairs, mut count, mut next_key) = (self.items::<(i32, V)>(), 0, 0);
        // Neighbours are copied together. These are the bytes of the wanted ones not yet copied.
        let mut run = 0..0;
        while count < keys.len()
            && let Some((key, _)) = pairs.next()
        {
            let end = self.bytes.len() - pairs.cursor.rest().len();
            // The keys of a map usually ascend too.
            let found = match keys.get(next_key) {
                Some(&expected) if expected == key => Ok(next_key),
                _ => keys.binary_search(&key),
            };
            if let Ok(position) = found {
                (run.end, count, next_key) = (end, count + 1, position + 1);
            } else {
                out.extend_from_slice(&self.bytes[std::mem::replace(&mut run, end..end)]);
            }
        }
        out.extend_from_slice(&self.bytes[run]);
        count
    }
}

/// Decodes the items of an [`Array`] one by one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Items<'a, T> {
    left: usize,
    cursor: Cursor<'a>,
    item: PhantomData<T>,
}

impl<'a, V: Item<'a>> Items<'a, (i32, V)> {
    /// The value of the first pair with this key.
    #[inline]
    pub(crate) fn get(mut self, key: i32) -> Option<V> {
        self.left = V::skip_pairs(&mut self.cursor, self.left, Some(key));
        self.find(|&(found, _)| found == key).map(|(_, value)| value)
    }
}

impl<T> Default for Items<'_, T> {
    #[inline(always)]
    fn default() -> Self {
        Self { left: 0, cursor: Cursor::new(&[]), item: PhantomData }
    }
}

impl<'a, T: Item<'a>> Iterator for Items<'a, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.left = self.left.checked_sub(1)?;
        T::read(&mut self.cursor).ok()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<'a, T: Item<'a>> ExactSizeIterator for Items<'a, T> {}
