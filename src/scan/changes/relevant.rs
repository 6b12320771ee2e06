//! Choosing, among the manifests that a commit left alone, those that its changes concern.

use std::collections::HashMap;

use crate::expr::PartitionSet;
use crate::manifest::{DataFile, FieldSummary, FileContent, ManifestEntry, ManifestFile};
use crate::table::TableMetadata;
use crate::types::{Type, Value};
use crate::walk::referenced_file;

/// The field types of each partition spec, and whether it partitions at all.
pub(super) struct Specs(HashMap<i32, (Vec<Type>, bool)>);

impl Specs {
    pub(super) fn of(metadata: &TableMetadata) -> Self {
        let specs = metadata.specs().iter().map(|spec| {
            let types = metadata.partition_type(spec).into_iter().map(|it| it.field_type().clone());
            (spec.id(), (types.collect(), !spec.is_unpartitioned()))
        });
        Self(specs.collect())
    }

    /// Tells whether a data manifest may list a file that one of `deletes` applies to. The answer is
    /// `Some(false)` if it would take a writer that files a delete under another spec than its data.
    pub(super) fn data_for(
        &self,
        deletes: &[&ManifestEntry<'_>],
    ) -> impl Fn(&ManifestFile) -> Option<bool> + use<> {
        let files = || deletes.iter().map(|entry| entry.data_file());
        let is_global = files().any(|file| {
            let spec = file.spec_id().and_then(|id| self.0.get(&id));
            file.content() == FileContent::EqualityDeletes && spec.is_none_or(|spec| !spec.1)
        });
        let names_files = files().any(|file| path_of(file).is_some());
        let newest = deletes.iter().map(|it| it.sequence_number().unwrap_or(i64::MAX)).max();
        let partitions = self.partition_set(files());
        move |manifest| {
            if manifest.min_sequence_number() > newest {
                None
            } else if is_global || partitions.may_match(manifest) {
                Some(true)
            } else {
                (names_files && !partitions.has_spec(manifest.partition_spec_id())).then_some(false)
            }
        }
    }

    /// Tells whether a manifest of deletes may list one that applies to one of the data `files`.
    pub(super) fn deletes_for(
        &self,
        files: &[&ManifestEntry<'_>],
    ) -> impl Fn(&ManifestFile) -> bool + use<> {
        let oldest = files.iter().map(|entry| entry.sequence_number().unwrap_or(0)).min();
        let partitions = self.partition_set(files.iter().map(|entry| entry.data_file()));
        move |manifest| {
            // A null in a delete's partition may stand for any value.
            let has_null =
                manifest.partitions().unwrap_or_default().iter().any(FieldSummary::contains_null);
            let is_recent =
                oldest.is_some_and(|it| manifest.sequence_number().is_none_or(|n| n >= it));
            is_recent
                && (has_null
                    || !partitions.has_spec(manifest.partition_spec_id())
                    || partitions.may_match(manifest))
        }
    }

    fn partition_set<'f>(&self, files: impl Iterator<Item = &'f DataFile<'f>>) -> PartitionSet {
        let (mut partitions, mut key) = (HashMap::new(), Vec::new());
        for file in files {
            key.clear();
            file.partition_key(&mut key);
            if !partitions.contains_key(&key) {
                // An empty tuple rules nothing out, as is right for a delete with a null.
                let is_known = file.content() == FileContent::Data
                    || file.partition().iter().all(|it| it.is_some());
                let values = file.partition().iter().filter(|_| is_known);
                let tuple = values.map(|value| value.map(Value::into_owned)).collect();
                partitions.insert(key.clone(), (file.spec_id().unwrap_or(0), tuple));
            }
        }
        let types = |id| self.0.get(&id).map_or(Vec::new(), |spec| spec.0.clone());
        PartitionSet::new(partitions.into_values(), types)
    }
}

/// The one data file that a delete is for, if it names one.
pub(super) fn path_of<'a>(delete: &'a DataFile<'_>) -> Option<&'a [u8]> {
    referenced_file(delete).filter(|_| delete.content() == FileContent::PositionDeletes)
}
