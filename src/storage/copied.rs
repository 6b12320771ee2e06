//! Finding the files that a copied or moved table records outside its own location.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Location;

/// The local folder that a table was opened from.
#[derive(Clone, Debug)]
pub(super) struct TableFolder {
    path: PathBuf,
    recorded: String,
    /// The folders above those that hold the table's manifest lists, as joined segments.
    earlier_locations: HashSet<String>,
}

impl TableFolder {
    pub(super) fn new<'a>(
        recorded: &str,
        path: PathBuf,
        manifest_lists: impl Iterator<Item = &'a str>,
    ) -> Self {
        let folders: HashSet<&str> = manifest_lists
            .filter_map(|list| Some(Location::new(list).split_last()?.0.as_str()))
            .collect();
        let earlier_locations = folders.into_iter().filter_map(|folder| {
            let mut segments: Vec<&str> = Location::new(folder).segments().collect();
            (segments.pop()? == "metadata").then(|| segments.join("/"))
        });
        Self { path, recorded: recorded.into(), earlier_locations: earlier_locations.collect() }
    }

    /// The folder's own copy of a file that is recorded outside the table's location.
    ///
    /// The copy has the same path from `metadata` or `data` on. That alone could be chance, so its
    /// name must also hold a UUID, or the table's manifest lists must show that the table once was
    /// where the file is recorded.
    pub(super) fn find_copy(&self, location: Location<'_>) -> Option<PathBuf> {
        let is_as_recorded = location.local_path().is_some_and(Path::exists);
        if is_as_recorded && !location.is_relative() {
            return None;
        }
        let segments: Vec<&str> = location.segments().collect();
        let is_unique = has_uuid(segments.last()?);
        // No real location is this deep, and each start costs a look at the disk.
        (0..segments.len().min(64))
            .map(|start| segments.split_at(start))
            .filter(|(_, inside)| matches!(inside[0], "metadata" | "data"))
            .filter(|(above, _)| is_unique || self.earlier_locations.contains(&above.join("/")))
            .filter_map(|(_, inside)| join_inside(&self.path, inside))
            .find(|copy| copy.is_file())
    }

    /// Whether a file outside the recorded location may be replaced or deleted. A copy may not
    /// change files outside its folder, since they belong to the original.
    pub(super) fn may_change(&self, path: &Path) -> bool {
        let Ok(folder) = self.path.canonicalize() else { return false };
        let recorded = Location::new(&self.recorded).local_path();
        let is_original = recorded.and_then(|it| it.canonicalize().ok()).as_ref() == Some(&folder);
        let existing = path.ancestors().find_map(|above| above.canonicalize().ok());
        let climbs = path.components().any(|part| part == std::path::Component::ParentDir);
        is_original || (!climbs && existing.is_some_and(|above| above.starts_with(&folder)))
    }
}

/// The path of `segments` in `folder`, unless they lead out of it.
pub(super) fn join_inside(folder: &Path, segments: &[&str]) -> Option<PathBuf> {
    let inside = PathBuf::from(segments.join("/"));
    let stays = inside.components().all(|part| matches!(part, std::path::Component::Normal(_)));
    stays.then(|| folder.join(inside))
}

fn has_uuid(name: &str) -> bool {
    let mut windows = name.as_bytes().windows(uuid::fmt::Hyphenated::LENGTH);
    windows.any(|window| uuid::Uuid::try_parse_ascii(window).is_ok())
}
