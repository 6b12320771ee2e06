//! What the check of statistics reports.

/// A statistic that cannot be true.
pub(crate) struct Contradiction {
    /// A clause that names the column, to follow the file's path.
    pub(crate) message: String,
    /// Whether a reader that believes the statistic can fail or skip rows.
    pub(crate) misleads_readers: bool,
}

impl Contradiction {
    #[cold]
    pub(super) fn misleading(message: String) -> Self {
        Self { message, misleads_readers: true }
    }

    #[cold]
    pub(super) fn harmless(message: String) -> Self {
        Self { message, misleads_readers: false }
    }
}
