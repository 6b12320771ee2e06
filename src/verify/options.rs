//! What to verify beyond the default.

/// The options of [`Table::verify_with`](crate::Table::verify_with), where there is an example.
#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    pub(super) check_files: bool,
}

impl VerifyOptions {
    /// The checks of [`Table::verify`](crate::Table::verify), and no more.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to check that each live data file and delete file exists and has the size that its
    /// entry states. This takes one [`read_range`](crate::Storage::read_range) of two bytes for
    /// each file, so a storage of your own should implement that method.
    #[must_use]
    pub fn check_files(mut self, check: bool) -> Self {
        self.check_files = check;
        self
    }
}
