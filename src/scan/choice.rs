//! Deciding from the manifest list which manifests a scan must open.

use super::fold::ScanContext;
use super::{Decision, ManifestCache};
use crate::expr::Range;
use crate::manifest::ManifestContent;
use crate::table::ListedManifest;

/// What was decided about one manifest.
pub(super) struct Choice {
    pub(super) decision: Decision,
    /// Whether the cache lacks its ranges for some of the filter's columns.
    pub(super) fills_cache: bool,
    /// The reason, if the scan is to explain.
    pub(super) reason: Option<String>,
}

pub(super) struct Chooser<'a> {
    pub(super) context: &'a ScanContext,
    pub(super) cache: Option<&'a ManifestCache>,
    pub(super) explain: bool,
}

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

    /// Tries the counts, then the partition summaries, then the cache.
    fn choose(&self, manifest: &ListedManifest) -> Choice {
        const NO_ROW: &str = "the filter matches no row";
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
        let opened = || {
            self.choice(Decision::Opened, by_summaries, "the filter says nothing of its partitions")
        };
        let Some(cache) = self.cache else { return opened() };
        cache.with_ranges(file, filter, |ranges| {
            let range_of = |slot: usize| ranges[slot].map_or(Range::UNKNOWN, Range::borrowed);
            match filter.may_match(range_of) {
                true => Choice { fills_cache: ranges.iter().any(Option::is_none), ..opened() },
                false => self.choice(Decision::SkippedByCache, || filter.explain(range_of), NO_ROW),
            }
        })
    }

    /// `reason` is called only if the scan is to explain. `otherwise` stands in if it gives none.
    fn choice(
        &self,
        decision: Decision,
        reason: impl FnOnce() -> Option<String>,
        otherwise: &str,
    ) -> Choice {
        let reason = self.explain.then(|| reason().unwrap_or_else(|| otherwise.into()));
        Choice { decision, fills_cache: false, reason }
    }
}
