//! Deciding from the manifest list which manifests a scan must open.

use super::context::ScanContext;
use super::report::Decision;
use super::sums::{Aggregates, Question};
use crate::expr::{Pruners, Range};
use crate::index::{FileTotals, IndexReader, Summary};
use crate::manifest::{ManifestContent, ManifestFile, Status};
use crate::table::ListedManifest;

/// What was decided about one manifest.
pub(super) struct Choice {
    pub(super) decision: Decision,
    /// The reason, if the scan is to explain.
    pub(super) reason: Option<String>,
}

pub(super) struct Chooser<'a> {
    pub(super) context: &'a ScanContext,
    pub(super) pruners: &'a Pruners,
    pub(super) index: Option<&'a IndexReader>,
    pub(super) explain: bool,
}

/// The reason for a manifest that is skipped whatever its bounds.
const NO_ROW: &str = "the filter matches no row";

impl Chooser<'_> {
    /// One choice for each manifest, in their order.
    pub(super) fn choose_all(&self, manifests: &[ListedManifest]) -> Vec<Choice> {
        let mut choices = Vec::from_iter(manifests.iter().map(|manifest| self.choose(manifest)));
        let opens_data = manifests.iter().zip(&choices).any(|(manifest, choice)| {
            choice.decision == Decision::Opened && manifest.file.content() == ManifestContent::Data
        });
        if !opens_data {
            for choice in choices.iter_mut().filter(|it| it.decision == Decision::Opened) {
                *choice =
                    self.choice(Decision::SkippedWithoutData, || None, "no data manifest is left");
            }
        }
        choices
    }

    /// Tries the counts, then the partition summaries, then the column summaries of the cache and
    /// of the index.
    pub(super) fn choose(&self, manifest: &ListedManifest) -> Choice {
        let (file, filter) = (&manifest.file, &self.pruners.filter);
        if !file.may_have_live_files() {
            return self.choice(Decision::SkippedByCounts, || None, "it has no live file");
        }
        // The spec of an inline manifest is not known until it is opened.
        let pruner = self.pruners.get(file.partition_spec_id());
        let pruner = pruner.as_deref().filter(|_| !manifest.is_inline);
        let by_summaries = || pruner?.explain(file);
        if pruner.is_some_and(|pruner| !pruner.may_match_manifest(file)) {
            return self.choice(Decision::SkippedBySummaries, by_summaries, NO_ROW);
        }
        let ids = || filter.columns.iter().map(|column| column.id);
        let by_cache = || {
            let skip = |all: &[Summary<'_>]| self.skip(Decision::SkippedByCache, |slot| all[slot]);
            self.context.cache.as_ref()?.with_summaries(file, ids(), skip)
        };
        let by_index = || {
            let (index, slot) = (self.index?, self.index?.find(file)?);
            self.skip(Decision::SkippedByIndex, |column| {
                index.summary(slot, filter.columns[column].id)
            })
        };
        by_cache().or_else(by_index).unwrap_or_else(|| {
            self.choice(Decision::Opened, by_summaries, "the filter says nothing of its partitions")
        })
    }

    /// Adds a data manifest without deletes to `aggregates`, if all its rows match and the question
    /// can be answered without its entries: from the list if that is trusted, the cache, or the index.
    pub(super) fn answer(
        &self,
        manifest: &ListedManifest,
        is_list_trusted: bool,
        question: &Question,
        aggregates: &mut Aggregates,
    ) -> Option<Choice> {
        let (file, filter) = (&manifest.file, &self.pruners.filter);
        let is_possible = !manifest.is_inline && !question.by_partition;
        let spec = self.context.specs.iter().find(|it| it.id() == file.partition_spec_id());
        let spec = spec.filter(|_| is_possible)?;
        let pruner = self.pruners.get(spec.id())?;
        let answered = |reason| self.choice(Decision::Answered, || None, reason);

        if is_list_trusted
            && question.columns.is_empty()
            && !question.needs_bytes
            && let Some(totals) = listed_totals(file)
            && pruner.must_match_manifest(file, |_| Range::UNKNOWN)
        {
            aggregates.add_manifest(question, spec, (totals, false), &[])?;
            return Some(answered("all its rows match, and the list counts them"));
        }

        let filtered = filter.columns.iter().map(|column| column.id);
        let ids = filtered.chain(question.columns.iter().map(|column| column.id));
        let mut add = |totals, summaries: &[Summary<'_>]| {
            let (filtered, asked) = summaries.split_at(filter.columns.len());
            let range = |slot: usize| filtered[slot].range(&filter.columns[slot].field_type);
            pruner.must_match_manifest(file, range).then_some(())?;
            aggregates.add_manifest(question, spec, (totals, true), asked)
        };
        let by_cache = self.context.cache.as_ref().and_then(|cache| {
            let totals = cache.totals(file)?;
            cache.with_summaries(file, ids.clone(), |summaries| add(totals, summaries))
        });
        by_cache.or_else(|| {
            let (index, slot) = (self.index?, self.index?.find(file)?);
            add(index.totals(slot)?, &Vec::from_iter(ids.map(|id| index.summary(slot, id))))
        })?;
        Some(answered("all its rows match, and their sums are known"))
    }

    /// The choice to skip a manifest, if the summaries of the filter's columns rule it out.
    fn skip<'s>(
        &self,
        decision: Decision,
        summary: impl Fn(usize) -> Summary<'s>,
    ) -> Option<Choice> {
        let filter = &self.pruners.filter;
        let range = |slot: usize| summary(slot).range(&filter.columns[slot].field_type);
        (!filter.may_match(range)).then(|| self.choice(decision, || filter.explain(range), NO_ROW))
    }

    /// `reason` is called only if the scan is to explain. `otherwise` stands in if it gives none.
    fn choice(
        &self,
        decision: Decision,
        reason: impl FnOnce() -> Option<String>,
        otherwise: &str,
    ) -> Choice {
        let reason = self.explain.then(|| reason().unwrap_or_else(|| otherwise.into()));
        Choice { decision, reason }
    }
}

/// The live files and rows that the list counts, unless they cannot be right. It has no bytes.
pub(super) fn listed_totals(file: &ManifestFile) -> Option<FileTotals> {
    let rows = |status| u64::try_from(file.rows_count(status)?).ok();
    let rows = rows(Status::Added)?.checked_add(rows(Status::Existing)?)?;
    let files = u64::try_from(file.live_files_count()?).ok()?;
    let is_left_at_zero = files == 0 && file.may_have_live_files();
    (rows >= files && !is_left_at_zero).then_some(FileTotals { files, rows, bytes: 0 })
}
