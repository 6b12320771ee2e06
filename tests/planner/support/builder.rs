//! Building a table commit by commit, with no checks but those of the writers.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use super::{MemoryStorage, V1, V2, schema};

pub const LOCATION: &str = "s3://bucket/table";

pub struct TableBuilder {
    pub storage: Arc<MemoryStorage>,
    /// The table's metadata, which a test may edit.
    pub json: Json,
    /// What the next snapshot will list, which a test may edit too.
    pub manifests: Vec<ManifestFile>,
    /// What new manifests are written with.
    pub version: FormatVersion,
    pub schema: Schema,
    pub spec: PartitionSpec,
    pub options: WriteOptions,
    manifests_written: usize,
}

impl TableBuilder {
    /// An empty, unpartitioned table with the columns of [`schema`].
    pub fn new(version: FormatVersion, columns: &str) -> Self {
        let json = json!({
            "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1", "location": LOCATION,
            "last-updated-ms": 0, "last-sequence-number": 0, "next-row-id": 0,
            "last-partition-id": 999, "schemas": [], "partition-specs": [], "snapshots": [],
            "default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}],
        });
        let mut table = Self {
            storage: Arc::default(),
            json,
            manifests: Vec::new(),
            version,
            schema: schema(columns),
            spec: PartitionSpec::default(),
            options: WriteOptions::new().codec(Codec::Null),
            manifests_written: 0,
        };
        table.upgrade(version).evolve(columns).partition_by("");
        table
    }

    pub fn upgrade(&mut self, version: FormatVersion) -> &mut Self {
        self.json["format-version"] = version.to_string().parse().unwrap();
        self.version = version;
        self
    }

    /// Makes a new current schema.
    pub fn evolve(&mut self, columns: &str) -> &mut Self {
        let id = self.count("schemas") as i32;
        self.schema = Schema::new(id, schema(columns).fields().to_vec()).unwrap();
        self.json["current-schema-id"] = id.into();
        let last = self.json["last-column-id"].as_u64().unwrap_or(0);
        self.json["last-column-id"] = last.max(self.schema.fields().len() as u64).into();
        self.push("schemas", self.schema.to_json().parse().unwrap())
    }

    /// Makes a new default spec from text like `day ts, bucket[4] id`.
    pub fn partition_by(&mut self, fields: &str) -> &mut Self {
        let first = self.number("last-partition-id") as i32 + 1;
        let field = |(text, id): (&str, i32)| {
            let (transform, name) = text.split_once(' ').unwrap();
            let source = self.schema.fields().iter().find(|field| field.name() == name).unwrap();
            PartitionField::new(source.id(), id, format!("{name}_{id}"), transform.parse().unwrap())
        };
        let fields = Vec::from_iter(fields.split_terminator(", ").zip(first..).map(field));
        self.json["last-partition-id"] = (first + fields.len() as i32 - 1).into();
        self.spec = PartitionSpec::new(self.count("partition-specs") as i32, fields).unwrap();
        self.json["default-spec-id"] = self.spec.id().into();
        self.push("partition-specs", self.spec.to_json().parse().unwrap())
    }

    /// Snapshots have the ids 1, 2 and so on, which from version 2 are their sequence numbers too.
    pub fn next_snapshot_id(&self) -> i64 {
        self.count("snapshots") as i64 + 1
    }

    /// Writes a manifest that adds these files, for the next snapshot.
    pub fn add(&mut self, files: impl IntoIterator<Item = DataFile<'static>>) -> &mut Self {
        let id = self.next_snapshot_id();
        self.add_entries(files.into_iter().map(|file| ManifestEntry::added(id, file)))
    }

    /// Writes a manifest of these entries, for the next snapshot.
    pub fn add_entries(
        &mut self,
        entries: impl IntoIterator<Item = ManifestEntry<'static>>,
    ) -> &mut Self {
        let mut entries = entries.into_iter().peekable();
        let content = match entries.peek().map(|entry| entry.data_file().content()) {
            None | Some(FileContent::Data) => ManifestContent::Data,
            Some(_) => ManifestContent::Deletes,
        };
        let metadata =
            ManifestMetadata::new(self.version, content, &self.schema, &self.spec).unwrap();
        let mut bytes = Vec::new();
        let mut writer =
            ManifestWriter::with_options(&mut bytes, &metadata, &self.options).unwrap();
        entries.for_each(|entry| writer.write(&entry).unwrap());
        let location = manifest_location(self.manifests_written);
        self.manifests
            .push(writer.finish().unwrap().to_manifest_file(&location, self.next_snapshot_id()));
        self.storage.put(&location, bytes);
        self.manifests_written += 1;
        self
    }

    /// Changes what the next list says of its last manifest.
    pub fn relist(&mut self, change: impl FnOnce(ManifestFile) -> ManifestFile) -> &mut Self {
        let last = self.manifests.pop().unwrap();
        self.manifests.push(change(last));
        self
    }

    /// Lists the manifests in a new snapshot at the head of the main branch.
    pub fn commit(&mut self) -> &mut Self {
        let (id, first_row_id) = (self.next_snapshot_id(), self.number("next-row-id"));
        let (parent, location) = (self.json["current-snapshot-id"].as_i64(), list_location(id));
        let mut snapshot = json!({
            "snapshot-id": id, "timestamp-ms": id, "manifest-list": location,
            "schema-id": self.schema.id(), "summary": {"operation": "overwrite"},
        });
        let metadata = match self.version {
            V1 => ManifestListMetadata::v1(id, parent),
            V2 => ManifestListMetadata::v2(id, parent, id),
            _ => ManifestListMetadata::v3(id, parent, id, first_row_id),
        };
        let mut bytes = Vec::new();
        let mut writer =
            ManifestListWriter::with_options(&mut bytes, &metadata, &self.options).unwrap();
        self.manifests.iter().for_each(|manifest| writer.write(manifest).unwrap());
        if let Some(next) = writer.finish().unwrap().next_row_id() {
            snapshot["first-row-id"] = first_row_id.into();
            snapshot["added-rows"] = (next - first_row_id).into();
            self.json["next-row-id"] = next.into();
        }
        if self.version > V1 {
            snapshot["sequence-number"] = id.into();
            self.json["last-sequence-number"] = id.into();
        }
        if let Some(parent) = parent {
            snapshot["parent-snapshot-id"] = parent.into();
        }
        self.manifests = ManifestListReader::new(&bytes).unwrap().map(Result::unwrap).collect();
        self.storage.put(&location, bytes);
        self.json["current-snapshot-id"] = id.into();
        self.json["last-updated-ms"] = id.into();
        self.push("snapshots", snapshot).name("main", "branch")
    }

    /// Points a `branch` or a `tag` at the current snapshot.
    pub fn name(&mut self, name: &str, kind: &str) -> &mut Self {
        let id = self.number("current-snapshot-id");
        self.json["refs"][name] = json!({"snapshot-id": id, "type": kind});
        self
    }

    /// Stores the metadata under the next version, and loads it.
    pub fn table(&self) -> Table {
        let location = format!("{LOCATION}/metadata/v{}.metadata.json", self.next_snapshot_id());
        self.storage.put(&location, self.json.to_string());
        let table = Table::load(self.storage.clone(), &location).unwrap();
        self.storage.take_reads();
        table
    }

    /// Copies the table into a folder on disk.
    pub fn save(&self, folder: &Path) {
        self.table();
        for location in self.storage.locations() {
            let path = folder.join(&location[LOCATION.len() + 1..]);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, self.storage.get(&location)).unwrap();
        }
    }

    fn number(&self, key: &str) -> i64 {
        self.json[key].as_i64().unwrap()
    }

    fn count(&self, key: &str) -> usize {
        self.json[key].as_array().unwrap().len()
    }

    fn push(&mut self, key: &str, item: Json) -> &mut Self {
        self.json[key].as_array_mut().unwrap().push(item);
        self
    }
}

/// Manifests are numbered from 0 as they are written.
pub fn manifest_location(number: usize) -> String {
    format!("{LOCATION}/metadata/m{number}.avro")
}

pub fn list_location(snapshot_id: i64) -> String {
    format!("{LOCATION}/metadata/snap-{snapshot_id}.avro")
}
