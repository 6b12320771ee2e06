//! What the name of a metadata file says about it.

const ENDING: &str = ".metadata.json";

/// The kinds of names that metadata files have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NameKind {
    /// `v3.metadata.json`, with or without `.gz`, as a directory catalog writes it.
    Directory(u64),
    /// A variant of that, whose name starts with `v3.gzip`, `v00003` or `v00003-<uuid>`, for example.
    Variant(u64),
    /// `00003-<uuid>.metadata.json`, from a catalog that keeps its own pointer to the file.
    Pointer(u64),
    /// `<uuid>.metadata.json`. Java uses such a name until the file is committed, and other writers
    /// commit it by naming it in the hint.
    Uuid,
    /// Any other name with the ending of a metadata file.
    Other,
}

impl NameKind {
    /// Gives `None` unless `name` is that of a metadata file.
    pub(crate) fn of(name: &str) -> Option<Self> {
        // Hadoop treats these as hidden files.
        let stem = stem(name).filter(|_| !name.starts_with(['.', '_']))?;
        // A uuid may start with digits, so it is ruled out first.
        if uuid::Uuid::try_parse(stem.split('.').next()?).is_ok() {
            return Some(Self::Uuid);
        }
        let numbered = stem.strip_prefix('v');
        let text = numbered.unwrap_or(stem);
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let version = text[..text.len() - rest.len()].parse().ok();
        let is_padded = text.len() > 1 && text.starts_with('0');
        let is_plain =
            rest.is_empty() && !is_padded && (name.ends_with(".json") || name.ends_with(".gz"));
        Some(match (version, numbered.is_some()) {
            (Some(version), true) if is_plain => Self::Directory(version),
            (Some(version), true) if !rest.starts_with(char::is_alphanumeric) => {
                Self::Variant(version)
            }
            (Some(version), false) if rest.is_empty() || rest.starts_with('-') => {
                Self::Pointer(version)
            }
            _ => Self::Other,
        })
    }
}

/// Whether a directory catalog would give a file this name.
pub(crate) fn is_standard(name: &str) -> bool {
    matches!(NameKind::of(name), Some(NameKind::Directory(_)))
}

/// The number in a name that starts with `v`.
pub(crate) fn version_of(name: &str) -> Option<u64> {
    match NameKind::of(name)? {
        NameKind::Directory(version) | NameKind::Variant(version) => Some(version),
        _ => None,
    }
}

/// The number in a name like `00003-<uuid>.metadata.json`.
pub(crate) fn pointer_version_of(name: &str) -> Option<u64> {
    match NameKind::of(name)? {
        NameKind::Pointer(version) => Some(version),
        _ => None,
    }
}

/// A metadata file's name without its endings.
pub(super) fn stem(name: &str) -> Option<&str> {
    let (stem, codec) = name.rsplit_once(ENDING)?;
    matches!(codec, "" | ".gz" | ".gzip" | ".zst" | ".zstd")
        .then(|| stem.strip_suffix(".gz").unwrap_or(stem))
}

/// The names that Java tries for a stem such as `v3`.
pub(super) fn names_for(stem: &str) -> [String; 3] {
    [format!("{stem}{ENDING}"), format!("{stem}.gz{ENDING}"), format!("{stem}{ENDING}.gz")]
}
