//! Running a filter over the columns of a manifest, one predicate at a time.
//!
//! This only finds candidates. It may keep a file that the filter's evaluator then rules out from
//! its exact metrics, but never drops one that the evaluator would keep.

use std::ops::RangeInclusive;

use super::bounds::BoundKeys;
use super::column::{ColumnPage, HAS_USABLE_BOUNDS};
use super::summary::{NANS, NULLS};
use crate::expr::{BoundFilter, BoundLeaf, BoundPredicate, Outcome, Range, Tree, order};
use crate::types::{Type, Value};

/// With fewer rows, judging each is faster than searching for the keys to compare with.
const MIN_ROWS_FOR_KEYS: usize = 48;

/// The rows that may match. `columns` has a page for each of the filter's columns.
pub(super) fn select(filter: &BoundFilter, columns: &[ColumnPage<'_>], rows: u32) -> Vec<u32> {
    let mut mask = vec![true; rows as usize];
    narrow(filter, columns, &filter.tree, &mut mask);
    set_rows(&mask).map(|row| row as u32).collect()
}

/// The indexes of the elements that are set. Masks are mostly clear, so it skips long runs at once.
fn set_rows(mask: &[bool]) -> impl Iterator<Item = usize> {
    let chunks = mask.chunks(64).zip((0..).step_by(64));
    let with_some = chunks.filter(|(chunk, _)| chunk.iter().fold(false, |any, &set| any | set));
    with_some.flat_map(|(chunk, start)| (start..).zip(chunk).filter(|it| *it.1).map(|it| it.0))
}

/// Clears the element of `mask` for each row that cannot match `tree`.
fn narrow(
    filter: &BoundFilter,
    columns: &[ColumnPage<'_>],
    tree: &Tree<BoundLeaf>,
    mask: &mut [bool],
) {
    match tree {
        Tree::Leaf(BoundLeaf { predicate: Some(predicate), .. }) => {
            let field_type = &filter.columns[predicate.slot].field_type;
            Leaf { predicate, field_type, page: &columns[predicate.slot] }.narrow(mask);
        }
        Tree::Leaf(_) => {}
        Tree::Join { is_and: true, operands } => {
            operands.iter().for_each(|operand| narrow(filter, columns, operand, mask));
        }
        Tree::Join { is_and: false, operands } => {
            let mut undecided = mask.to_vec();
            mask.fill(false);
            for operand in operands {
                let mut matches = undecided.clone();
                narrow(filter, columns, operand, &mut matches);
                for ((keep, undecided), matches) in mask.iter_mut().zip(&mut undecided).zip(matches)
                {
                    (*keep, *undecided) = (*keep | matches, *undecided & !matches);
                }
            }
        }
    }
}

/// A predicate, and the page of its column.
struct Leaf<'a> {
    predicate: &'a BoundPredicate,
    field_type: &'a Type,
    page: &'a ColumnPage<'a>,
}

impl Leaf<'_> {
    fn narrow(&self, mask: &mut [bool]) {
        let page = self.page;
        if !page.summary.suits(self.field_type) {
            return;
        }
        if !self.may_match(&page.summary.range(self.field_type)) {
            return mask.fill(false);
        }
        let Some(keys) = (mask.len() >= MIN_ROWS_FOR_KEYS).then(|| self.matching_keys()).flatten()
        else {
            return self.judge_each(mask);
        };

        // Keys say nothing of a row without usable bounds, or of a null or NaN that matches.
        let matching_flags = u64::from(self.predicate.null != Outcome::Never) * NULLS
            + u64::from(self.predicate.matches_nan) * NANS;
        let is_unusual = |flags: u64| flags & HAS_USABLE_BOUNDS == 0 || flags & matching_flags != 0;
        let (least, most) = page.flags.span().into_inner();
        let mut unusual = Vec::new();
        if least != most || is_unusual(least) {
            unusual.extend(set_rows(mask).filter(|&row| is_unusual(page.flags.get(row))));
        }

        match keys {
            Some([lower, upper]) => {
                page.bounds[0].keys.keep_within(&lower, mask);
                page.bounds[1].keys.keep_within(&upper, mask);
            }
            None => mask.fill(false),
        }
        // The keys span all the values that match, and for some tests there are gaps between those.
        if !self.predicate.test.is_interval() {
            self.judge_each(mask);
        }
        unusual.into_iter().for_each(|row| mask[row] = self.may_match_row(row));
    }

    fn judge_each(&self, mask: &mut [bool]) {
        for (row, keep) in mask.iter_mut().enumerate().filter(|(_, keep)| **keep) {
            *keep = self.may_match_row(row);
        }
    }

    #[inline]
    fn may_match_row(&self, row: usize) -> bool {
        self.may_match(&self.page.range(row, self.field_type, &mut Default::default()))
    }

    #[inline]
    fn may_match(&self, range: &Range<'_>) -> bool {
        self.predicate.evaluate(range, Outcome::Maybe) != Outcome::Never
    }

    /// The keys that the lower and the upper bound of a matching row can have. The inner `None`
    /// means that no bounds match, and the outer that keys cannot tell.
    ///
    /// Raising a lower bound or lowering an upper one can only turn the evaluator's answer from
    /// maybe to never. So a binary search over keys finds where that happens, whatever the test.
    fn matching_keys(&self) -> Option<Option<[RangeInclusive<u64>; 2]>> {
        let [lowers, uppers] = &self.page.bounds;
        if !lowers.is_ordered() || !uppers.is_ordered() || self.predicate.transform.is_some() {
            return None;
        }
        let (least_lower, most_lower) = lowers.keys.span().into_inner();
        let (least_upper, most_upper) = uppers.keys.span().into_inner();
        let may_match = |lower: u64, upper: u64| {
            let (mut lower_buffer, mut upper_buffer) = ([0; 8], [0; 8]);
            let lower = self.decode(lowers, lower, &mut lower_buffer)?;
            let upper = self.decode(uppers, upper, &mut upper_buffer)?;
            Some(
                order(&lower, &upper).is_le() && {
                    self.may_match(&Range {
                        lower: Some(lower),
                        upper: Some(upper),
                        values: true,
                        ..Range::EMPTY
                    })
                },
            )
        };
        // If the extremes decode as this type, so does every key that a usable bound has.
        may_match(most_lower, least_upper)?;
        if !may_match(least_lower, most_upper)? {
            return Some(None);
        }
        let raise =
            furthest(most_lower - least_lower, |by| may_match(least_lower + by, most_upper))?;
        let lower =
            furthest(most_upper - least_upper, |by| may_match(least_lower, most_upper - by))?;
        Some(Some([least_lower..=least_lower + raise, most_upper - lower..=most_upper]))
    }

    /// The value of `key`, if it is one of the column's type.
    #[inline]
    fn decode<'b>(
        &self,
        bounds: &'b BoundKeys<'_>,
        key: u64,
        buffer: &'b mut [u8; 8],
    ) -> Option<Value<'b>> {
        Range::of_bounds(Some(bounds.bound(key, buffer)), None, self.field_type)?.lower
    }
}

/// The greatest number up to `most` that passes `test`, given that 0 does and that no number passes
/// after one has failed. `None` if the test cannot tell for some number.
fn furthest(most: u64, test: impl Fn(u64) -> Option<bool>) -> Option<u64> {
    if test(most)? {
        return Some(most);
    }
    let (mut passes, mut fails) = (0, most);
    while fails - passes > 1 {
        let middle = passes + (fails - passes) / 2;
        *(if test(middle)? { &mut passes } else { &mut fails }) = middle;
    }
    Some(passes)
}
