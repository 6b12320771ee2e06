//! Summaries of a manifest's partition values.

use smallvec::SmallVec;

use crate::error::Result;
use crate::record::Datum;
use crate::record::field_id::{CONTAINS_NAN, CONTAINS_NULL, LOWER_BOUND, UPPER_BOUND};
use crate::types::{Type, Value};

/// An encoded bound. Up to 16 bytes, enough for every numeric type, need no allocation.
type Bound = SmallVec<[u8; 16]>;

/// The range of one partition field over all the entries of a manifest, deleted ones included.
///
/// ```
/// # use iceberg_manifest::*;
/// let (lower, upper) = (Value::Date(19_723).to_bytes(), Value::Date(19_730).to_bytes());
/// let summary = FieldSummary::new(false, Some(false), Some(&lower), Some(&upper));
/// assert_eq!(summary.upper_value(&Type::Date)?, Some(Value::Date(19_730)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct FieldSummary {
    contains_null: bool,
    contains_nan: Option<bool>,
    lower_bound: Option<Bound>,
    upper_bound: Option<Bound>,
}

impl FieldSummary {
    /// Creates a summary with bounds encoded as by [`Value::to_bytes`]. Manifest writers compute
    /// summaries themselves.
    pub fn new(
        contains_null: bool,
        contains_nan: Option<bool>,
        lower_bound: Option<&[u8]>,
        upper_bound: Option<&[u8]>,
    ) -> Self {
        let (lower_bound, upper_bound) =
            (lower_bound.map(Bound::from_slice), upper_bound.map(Bound::from_slice));
        Self { contains_null, contains_nan, lower_bound, upper_bound }
    }

    /// Whether some entry has null for this field.
    pub fn contains_null(&self) -> bool {
        self.contains_null
    }

    /// Whether some entry has NaN for this field, or `None` if the writer did not say.
    pub fn contains_nan(&self) -> Option<bool> {
        self.contains_nan
    }

    /// The least value, or `None` if all are null or NaN.
    pub fn lower_bound(&self) -> Option<&[u8]> {
        self.lower_bound.as_deref()
    }

    /// The greatest value, or `None` if all are null or NaN.
    pub fn upper_bound(&self) -> Option<&[u8]> {
        self.upper_bound.as_deref()
    }

    /// The lower bound as a value of `field_type`, which is the partition field's current type.
    ///
    /// # Errors
    /// As for [`Value::from_bytes`].
    pub fn lower_value(&self, field_type: &Type) -> Result<Option<Value<'_>>> {
        self.lower_bound().map(|bytes| Value::from_bytes(field_type, bytes)).transpose()
    }

    /// The upper bound as a value of `field_type`, which is the partition field's current type.
    ///
    /// # Errors
    /// As for [`Value::from_bytes`].
    pub fn upper_value(&self, field_type: &Type) -> Result<Option<Value<'_>>> {
        self.upper_bound().map(|bytes| Value::from_bytes(field_type, bytes)).transpose()
    }

    pub(super) fn datum(&self, id: i32) -> Datum<'_> {
        match id {
            CONTAINS_NULL => Datum::Boolean(self.contains_null),
            CONTAINS_NAN => self.contains_nan.map_or(Datum::Null, Datum::Boolean),
            LOWER_BOUND => Datum::bytes(self.lower_bound()),
            UPPER_BOUND => Datum::bytes(self.upper_bound()),
            _ => Datum::Null,
        }
    }
}

/// Builds a [`FieldSummary`] from values of one type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summarizer {
    pub(crate) contains_null: bool,
    pub(crate) contains_nan: bool,
    pub(crate) range: Option<(Value<'static>, Value<'static>)>,
    /// The range of uuids in Java's order, each as its [`java_key`].
    java_range: Option<(u128, u128)>,
}

impl Summarizer {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: Option<Value<'_>>) {
        let Some(value) = value else { return self.contains_null = true };
        if value.is_nan() {
            return self.contains_nan = true;
        }
        if let Some(key) = java_key(&value) {
            let (low, high) = self.java_range.unwrap_or((key, key));
            self.java_range = Some((low.min(key), high.max(key)));
        }
        match &mut self.range {
            Some((low, _)) if value < *low => assign(low, value),
            Some((_, high)) if value > *high => assign(high, value),
            Some(_) => {}
            None => self.range = Some((value.clone().into_owned(), value.into_owned())),
        }
    }

    /// The bounds that Java would give, if the values are uuids.
    pub(crate) fn java_bounds(&self) -> Option<(Value<'static>, Value<'static>)> {
        let uuid = |key: u128| Value::Uuid((key ^ SIGN_BITS).to_be_bytes());
        self.java_range.map(|(low, high)| (uuid(low), uuid(high)))
    }

    /// The summary, or `None` if the values are uuids whose bounds differ between Java's signed
    /// order and the spec's order. Either pair of bounds would then make some engine skip a
    /// manifest that has matching rows.
    pub(crate) fn finish(&self) -> Option<FieldSummary> {
        let (low, high) = self.range.as_ref().map(|(low, high)| (low, high)).unzip();
        let bound =
            |value: Option<&Value<'_>>| value.map(|value| value.with_bytes(Bound::from_slice));
        (low.and_then(java_key).zip(high.and_then(java_key)) == self.java_range).then(|| {
            FieldSummary {
                contains_null: self.contains_null,
                contains_nan: Some(self.contains_nan),
                lower_bound: bound(low),
                upper_bound: bound(high),
            }
        })
    }
}

/// Replaces a bound, reusing its buffer, because sorted input changes the upper bound at every
/// entry.
#[inline]
fn assign(bound: &mut Value<'static>, value: Value<'_>) {
    match (bound, value) {
        (Value::String(bound), Value::String(text)) => (*text).clone_into(bound.to_mut()),
        (Value::Binary(bound), Value::Binary(bytes)) => (*bytes).clone_into(bound.to_mut()),
        (bound, value) => *bound = value.into_owned(),
    }
}

/// A number that orders uuids as Java does: as two signed longs.
#[inline]
fn java_key(value: &Value<'_>) -> Option<u128> {
    let Value::Uuid(bytes) = value else { return None };
    Some(u128::from_be_bytes(*bytes) ^ SIGN_BITS)
}

/// The sign bits of a uuid's two halves. Flipping them makes unsigned order match signed order.
const SIGN_BITS: u128 = 1 << 127 | 1 << 63;
