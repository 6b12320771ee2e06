//! Writing a commit's new manifests, and its Puffin file.

use std::collections::BTreeMap;

use super::files::WrittenFiles;
use crate::commit::decide::NewVector;
use crate::error::{Result, ensure, err, quoted};
use crate::manifest::{
    DataFile, FileContent, FileFormat, ManifestContent, ManifestEntry, ManifestFile,
    ManifestMetadata, RollingManifestWriter, WriteOptions, WrittenManifest,
};
use crate::puffin::PuffinWriter;
use crate::record::FixedEncoding;
use crate::storage::{cores, in_file, on_threads};
use crate::table::{ListedManifest, Properties, Table, TableMetadata};
use crate::types::{Field, PartitionSpec, Transform, Type, Value};

/// Java's value. With fewer files for each thread, a commit would leave many small manifests.
const MIN_FILES_PER_THREAD: usize = 10_000;

/// Where and how one attempt writes.
pub(in crate::commit) struct CommitWriter<'a> {
    pub(in crate::commit) table: &'a Table,
    pub(in crate::commit) options: &'a WriteOptions,
    pub(in crate::commit) files: &'a WrittenFiles,
    pub(in crate::commit) snapshot_id: i64,
    pub(in crate::commit) fixed_encoding: Option<FixedEncoding>,
}

impl CommitWriter<'_> {
    pub(super) fn properties(&self) -> Properties<'_> {
        Properties::of(self.table.metadata())
    }

    /// Writes the manifests that add `files`. Data files get `sequence_number`, if there is one.
    pub(super) fn add<'f>(
        &self,
        files: impl IntoIterator<Item = &'f DataFile<'static>>,
        sequence_number: Option<i64>,
    ) -> Result<Vec<ManifestFile>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            let is_data = file.content() == FileContent::Data;
            groups.entry((is_data, file.spec_id().unwrap_or(0))).or_default().push(file);
        }
        let mut manifests = Vec::new();
        for ((is_data, spec_id), files) in groups {
            let spec = self.table.metadata().spec(spec_id).ok_or_else(|| {
                let path = quoted(files[0].file_path());
                err!(InvalidInput, "{path}: the table has no partition spec {spec_id}")
            })?;
            let content = if is_data { ManifestContent::Data } else { ManifestContent::Deletes };
            // Deletes must go in their data's partition, even if its source column is forgotten.
            let fields = self.partition_type(spec, |index, _| match is_data {
                true => Type::Unknown,
                false => widest_type(files.iter().filter_map(|file| file.partition().get(index))),
            });
            let metadata = self.metadata(content, spec, fields)?;
            let number = sequence_number.filter(|_| is_data);
            // Most of the time goes into compressing, so many files are divided among the cores.
            let shares = match files.len() / MIN_FILES_PER_THREAD {
                0 | 1 => 1,
                most => most.min(cores()),
            };
            let shares = Vec::from_iter(files.chunks(files.len().div_ceil(shares)));
            let write = |share: &&[_]| self.write_added(share, &metadata, number);
            manifests.extend(on_threads(shares.len(), &shares, write)?.into_iter().flatten());
        }
        Ok(manifests)
    }

    fn write_added(
        &self,
        files: &[&DataFile<'_>],
        metadata: &ManifestMetadata,
        sequence_number: Option<i64>,
    ) -> Result<Vec<ManifestFile>> {
        let target_bytes = self.properties().manifest_target_bytes()?;
        let store = |bytes: Vec<u8>, written| self.store(&bytes, &written);
        let mut writer = RollingManifestWriter::new(metadata, self.options, target_bytes, store);
        for file in files {
            let entry = ManifestEntry::added(self.snapshot_id, file.without_row_id());
            writer.write(&match sequence_number {
                Some(number) => entry.with_sequence_number(number),
                None => entry,
            })?;
        }
        writer.finish()
    }

    /// Writes the vectors into one Puffin file, and returns their entries' `data_file` records.
    pub(super) fn write_vectors(&self, vectors: &[NewVector]) -> Result<Vec<DataFile<'static>>> {
        if vectors.is_empty() {
            return Ok(Vec::new());
        }
        let mut writer = PuffinWriter::new();
        let blobs =
            vectors.iter().map(|it| writer.write_vector(it.data_file.file_path(), &it.positions));
        let blobs: Vec<_> = blobs.collect::<Result<_>>()?;
        let (bytes, folder) = (writer.finish()?, self.properties().data_folder());
        let locate = |commit, number| format!("{folder}/{commit}-{number}-deletes.puffin");
        let location = self.files.create(self.table, &bytes, locate)?;
        let files =
            vectors.iter().zip(blobs).map(|(NewVector { data_file: data, positions }, blob)| {
                let (rows, size) = (positions.cardinality() as i64, bytes.len() as i64);
                DataFile::new(location.clone(), FileFormat::Puffin, rows, size)
                    .with_content(FileContent::PositionDeletes)
                    .with_spec_id(data.spec_id().unwrap_or(0))
                    .with_partition(data.partition().iter())
                    .with_referenced_data_file(data.file_path().to_owned())
                    .with_content_range(blob.offset() as i64, blob.length() as i64)
            });
        Ok(files.collect())
    }

    /// The fields of the spec's tuples. Where the table no longer has a field's source column,
    /// `fallback` gives its type from its index and id.
    pub(super) fn partition_type(
        &self,
        spec: &PartitionSpec,
        fallback: impl Fn(usize, i32) -> Type,
    ) -> Vec<Field> {
        let mut fields = self.table.metadata().partition_type(spec);
        for (index, field) in fields.iter_mut().enumerate() {
            if *field.field_type() == Type::Unknown {
                let field_type = match spec.fields()[index].transform() {
                    // Its values are all null, so any type will do that every version has.
                    Transform::Void => Type::Int,
                    _ => fallback(index, field.id()),
                };
                *field = Field::optional(field.id(), field.name(), field_type);
            }
        }
        fields
    }

    /// The metadata of new manifests whose partition tuples have these `fields`.
    pub(super) fn metadata(
        &self,
        content: ManifestContent,
        spec: &PartitionSpec,
        fields: Vec<Field>,
    ) -> Result<ManifestMetadata> {
        let table = self.table.metadata();
        ensure!(
            self.fixed_encoding.is_some() || !has_fixed_values(table, spec),
            InvalidInput,
            "the table is partitioned by a fixed-length column and has no manifest to follow, so \
             the fixed encoding must be chosen: Java reads only its own, others only the spec's"
        );
        // Readers bind the header's spec to the header's schema, so it should have the columns.
        let older = || table.schemas().iter().rev().find(|it| spec.partition_type(it).is_ok());
        let schema = match spec.partition_type(table.current_schema()) {
            Ok(_) => table.current_schema(),
            Err(_) => older().unwrap_or(table.current_schema()),
        };
        let metadata = ManifestMetadata::with_partition_type(
            table.format_version(),
            content,
            schema,
            spec,
            fields,
        )?;
        Ok(metadata.with_fixed_encoding(self.fixed_encoding.unwrap_or_default()))
    }

    pub(super) fn store(&self, bytes: &[u8], written: &WrittenManifest) -> Result<ManifestFile> {
        let folder = self.properties().metadata_folder();
        let location = self.files.create(self.table, bytes, |commit, number| {
            format!("{folder}/{commit}-m{number}.avro")
        })?;
        Ok(written.to_manifest_file(location, self.snapshot_id))
    }
}

/// The type that can hold all the values. Older files may have the type from before a promotion.
fn widest_type<'v>(values: impl Iterator<Item = Value<'v>>) -> Type {
    values.fold(Type::Int, |known, value| match value.borrowed().cast(&known) {
        Some(_) => known,
        None => type_of(&value),
    })
}

/// The widest type that this value may be from.
fn type_of(value: &Value<'_>) -> Type {
    match *value {
        Value::Boolean(_) => Type::Boolean,
        Value::Int(_) => Type::Int,
        Value::Long(_) => Type::Long,
        Value::Float(_) => Type::Float,
        Value::Double(_) => Type::Double,
        Value::Decimal { scale, .. } => Type::Decimal { precision: 38, scale },
        Value::Date(_) => Type::Date,
        Value::Time(_) => Type::Time,
        Value::Timestamp(_) => Type::Timestamp,
        Value::Timestamptz(_) => Type::Timestamptz,
        Value::TimestampNs(_) => Type::TimestampNs,
        Value::TimestamptzNs(_) => Type::TimestamptzNs,
        Value::String(_) => Type::String,
        Value::Uuid(_) => Type::Uuid,
        Value::Binary(_) => Type::Binary,
    }
}

/// The encoding of `fixed[N]` values in the first manifest that has any.
pub(in crate::commit) fn stored_fixed_encoding(
    table: &Table,
    manifests: &[ListedManifest],
) -> Result<Option<FixedEncoding>> {
    let metadata = table.metadata();
    let specs = metadata.specs().iter().filter(|spec| has_fixed_values(metadata, spec));
    let ids: Vec<i32> = specs.map(PartitionSpec::id).collect();
    let has_some =
        |it: &&ListedManifest| it.is_inline || ids.contains(&it.file.partition_spec_id());
    for manifest in manifests.iter().filter(has_some).filter(|_| !ids.is_empty()) {
        let location = manifest.file.manifest_path();
        let bytes = table.read(location)?;
        if let encoding @ Some(_) =
            manifest.reader(&bytes).map_err(in_file(location))?.fixed_encoding()
        {
            return Ok(encoding);
        }
    }
    Ok(None)
}

fn has_fixed_values(metadata: &TableMetadata, spec: &PartitionSpec) -> bool {
    spec.fields().iter().zip(metadata.partition_type(spec)).any(|(field, typed)| {
        *field.transform() != Transform::Void && matches!(typed.field_type(), Type::Fixed(_))
    })
}
