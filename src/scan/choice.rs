//! Deciding from the manifest list which manifests a scan must open.

use super::Decision;
use super::context::ScanContext;
use crate::index::{IndexReader, Summary};
use crate::manifest::ManifestContent;
use crate::table::ListedManifest;

/// What was decided about one manifest.
pub(super) struct Choice {
    pub(super) decision: Decision,
    /// The reason, if the scan is to explain.
    pub(super) reason: Option<String>,
}

pub(super) struct Chooser<'a> {
    pub(super) context: &'a ScanContext,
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
    fn choose(&self, manifest: &ListedManifest) -> Choice {
        let (file, filter) = (&manifest.file, &self.context.filter);
        if !file.may_have_live_files() {
            return self.choice(Decision::SkippedByCounts, || None, "it has no live file");
        }
        // The spec of an inline manifest is not known until it is opened.
        let pruner = self.context.pruners.get(file.partition_spec_id());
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

    /// The choice to skip a manifest, if the summaries of the filter's columns rule it out.
    fn skip<'s>(
        &self,
        decision: Decision,
        summary: impl Fn(usize) -> Summary<'s>,
    ) -> Option<Choice> {
        let filter = &self.context.filter;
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
