//! The filters, and their right answers from the workload's plain values.

use std::collections::BTreeSet;

use iceberg_manifest::{Column, Decision, Expr, Scan, ScanReport};

use crate::workload::{FIRST_DAY, File, Result, Workload};

const ORDER_ID: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Query {
    NoFilter,
    /// 2024-01-11, which the list's summaries can tell.
    OneDay,
    /// An `order_id`, which only the files' bounds can tell.
    Order(i64),
}

impl Query {
    pub(crate) const BY_COLUMN: Self = Self::Order(1_051_500_000);
    pub(crate) const ALL: [Self; 3] = [Self::NoFilter, Self::OneDay, Self::BY_COLUMN];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::NoFilter => "no-filter",
            Self::OneDay => "one-day",
            Self::Order(_) => "by-column",
        }
    }

    pub(crate) fn filter(self) -> Expr {
        match self {
            Self::NoFilter => Expr::default(),
            Self::OneDay => "ts >= '2024-01-11' AND ts < '2024-01-12'".parse().expect("a filter"),
            Self::Order(id) => Column::new("order_id").eq(id),
        }
    }

    fn matches(self, file: &File) -> bool {
        match self {
            Self::NoFilter => true,
            Self::OneDay => file.day == FIRST_DAY + 10,
            Self::Order(id) => {
                let [lower, upper] = [&file.lower_bounds, &file.upper_bounds].map(|bounds| {
                    let (_, bound) = bounds.iter().find(|(id, _)| *id == ORDER_ID)?;
                    Some(i64::from_le_bytes(bound[..].try_into().ok()?))
                });
                (lower..=upper).contains(&Some(id))
            }
        }
    }
}

/// The paths of the files that match, sorted, and the names of the manifests that list them.
#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) files: Vec<String>,
    manifests: BTreeSet<String>,
}

impl Answer {
    pub(crate) fn of(workload: &Workload, query: Query) -> Self {
        let mut answer = Self::default();
        for manifest in workload.manifests() {
            for file in manifest.files.into_iter().filter(|file| query.matches(file)) {
                answer.files.push(file.path);
                answer.manifests.insert(manifest.name.clone());
            }
        }
        assert!(!answer.files.is_empty(), "{query:?} matches no file");
        answer.files.sort_unstable();
        answer
    }

    /// Panics unless the scan finds exactly these files. Returns the locations that it opened.
    pub(crate) fn check(&self, scan: Scan<'_>) -> Result<Vec<String>> {
        let (mut tasks, mut files) = (scan.explain(true).plan()?, Vec::new());
        for task in &mut tasks {
            files.push(task?.data_file().file_path().to_owned());
        }
        files.sort_unstable();
        assert!(files == self.files, "{} files, not these {}", files.len(), self.files.len());
        Ok(opened(tasks.report()))
    }

    /// Panics unless `opened` has only the manifests that hold a matching file.
    pub(crate) fn check_opened(&self, opened: &[String]) {
        let names = opened.iter().filter_map(|location| location.rsplit('/').next());
        assert_eq!(BTreeSet::from_iter(names.map(String::from)), self.manifests);
    }
}

fn opened(report: &ScanReport) -> Vec<String> {
    let opened = report.manifests.iter().filter(|manifest| manifest.decision == Decision::Opened);
    opened.map(|manifest| manifest.location.clone()).collect()
}
