//! Lists and metric maps, kept encoded.

use std::borrow::Cow;
use std::marker::PhantomData;

use crate::avro::{Cursor, put_bytes, put_long, put_small_long};
use crate::error::Result;

/// An element of a list, or a pair of a metric map.
pub(crate) trait Item<'a>: Sized {
    fn read(cursor: &mut Cursor<'a>) -> Result<Self>;
    fn put(&self, out: &mut Vec<u8>);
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
}

impl<'a, V: Item<'a>> Item<'a> for (i32, V) {
    #[inline(always)]
    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        Ok((i32::read(cursor)?, V::read(cursor)?))
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }
}

/// Items that are known to be valid, laid out as Java writes them, without the array's framing.
#[derive(Clone, Debug)]
pub(crate) struct Array<'a> {
    pub(crate) count: usize,
    pub(crate) bytes: Cow<'a, [u8]>,
}

impl Array<'_> {
    /// Encodes `items` with `put`, expecting about `item_bytes` for each.
    #[inline]
    pub(crate) fn collect<T>(
        items: impl IntoIterator<Item = T>,
        item_bytes: usize,
        put: impl Fn(T, &mut Vec<u8>),
    ) -> Array<'static> {
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        // A varint is put as a whole word, and then cut to its length.
        let mut bytes = Vec::with_capacity(least.max(most.unwrap_or(0).min(256)) * item_bytes + 8);
        let mut count = 0;
        for item in items {
            put(item, &mut bytes);
            count += 1;
        }
        Array { count, bytes: bytes.into() }
    }

    #[inline(always)]
    pub(crate) fn items<T>(&self) -> Items<'_, T> {
        Items { left: self.count, cursor: Cursor::new(&self.bytes), item: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn borrowed(&self) -> Array<'_> {
        Array { count: self.count, bytes: Cow::Borrowed(&self.bytes) }
    }

    pub(crate) fn into_owned(self) -> Array<'static> {
        Array { count: self.count, bytes: Cow::Owned(self.bytes.into_owned()) }
    }
}

/// Decodes the items of an [`Array`] one by one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Items<'a, T> {
    left: usize,
    cursor: Cursor<'a>,
    item: PhantomData<T>,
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
