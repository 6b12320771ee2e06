//! Conversions from Rust's standard types to [`Value`].

use super::Value;

macro_rules! value_from {
    ($($source:ty => $variant:ident,)*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from! {
    bool => Boolean,
    i32 => Int,
    i64 => Long,
    f32 => Float,
    f64 => Double,
    &'a str => String,
    String => String,
    &'a [u8] => Binary,
    Vec<u8> => Binary,
}
