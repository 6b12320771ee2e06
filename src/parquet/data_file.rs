//! Turning the footer of a Parquet file into a table's entry for it.

use std::collections::HashMap;

use super::fit::{Match, Names};
use super::footer::ParquetFile;
use super::leaf::{Stored, convert};
use super::modes::{self, Mode};
use super::{mapping, partition};
use crate::commit::{MetadataUpdate, PropertyChange, SnapshotTransaction};
use crate::error::Result;
use crate::manifest::{DataFile, FileFormat};
use crate::storage::in_file;
use crate::table::{NAME_MAPPING, TableMetadata};
use crate::types::Type;

impl ParquetFile {
    /// The entry for this file in `table`, under its default spec and metrics modes.
    ///
    /// If the file has no [field ids](Self::has_field_ids), the table needs a name mapping.
    /// [`SnapshotTransaction::add_parquet`] sees to that.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the file does not fit the schema, or its
    /// footer and folders do not prove that all its rows are in one partition.
    pub fn data_file(&self, table: &TableMetadata) -> Result<DataFile<'static>> {
        Converter::new(table)?.convert(self)
    }
}

impl SnapshotTransaction {
    /// Adds Parquet files to `table`. If any has no field ids and the table has no name mapping, the
    /// commit also sets one. There is an example in [`parquet`](crate::parquet).
    ///
    /// # Errors
    /// As for [`ParquetFile::data_file`]. The transaction is then unchanged.
    pub fn add_parquet(
        &mut self,
        table: &TableMetadata,
        files: &[ParquetFile],
    ) -> Result<&mut Self> {
        let converter = Converter::new(table)?;
        for file in files.iter().map(|file| converter.convert(file)).collect::<Result<Vec<_>>>()? {
            self.add_file(file);
        }
        if !files.iter().all(ParquetFile::has_field_ids) {
            let mapping =
                PropertyChange::SetIfAbsent(mapping::to_json(&converter.names.mapping).to_string());
            self.update_metadata(MetadataUpdate::new().change_property(NAME_MAPPING, mapping));
        }
        Ok(self)
    }
}

struct Converter<'a> {
    table: &'a TableMetadata,
    names: Names<'a>,
    modes: HashMap<i32, Mode>,
}

impl<'a> Converter<'a> {
    fn new(table: &'a TableMetadata) -> Result<Self> {
        Ok(Self { table, names: Names::of(table)?, modes: modes::of(table)? })
    }

    fn convert(&self, file: &'a ParquetFile) -> Result<DataFile<'static>> {
        let matches = self.names.fit(file).map_err(in_file(&file.location))?;
        let partition =
            partition::of(file, &matches, self.table).map_err(in_file(&file.location))?;

        let [mut sizes, mut values, mut nulls, mut nans] = [const { Vec::new() }; 4];
        let (mut lower_bounds, mut upper_bounds) = (Vec::new(), Vec::new());
        for (&id, &Match { field_type, leaf, is_in_collection, .. }) in &matches {
            let Some(mode) = self.modes.get(&id).filter(|&&mode| mode != Mode::None) else {
                continue;
            };
            sizes.push((id, leaf.size));
            if is_in_collection
                || leaf.storage == Stored::AsInt96
                || leaf.file_type == Type::Unknown
            {
                continue;
            }
            let is_float = matches!(field_type, Type::Float | Type::Double);
            values.extend(leaf.values.map(|count| (id, count)));
            nulls.extend(leaf.nulls.map(|count| (id, count)));
            nans.extend(leaf.nans.filter(|_| is_float).map(|count| (id, count)));
            if let (&Mode::Truncate(length), Some((lower, upper))) = (mode, &leaf.bounds)
                && let Some((lower, upper)) =
                    convert(lower, field_type).zip(convert(upper, field_type))
            {
                lower_bounds.push((id, modes::lower_bound(&lower, field_type, length)));
                upper_bounds.extend(
                    modes::upper_bound(&upper, field_type, length).map(|bound| (id, bound)),
                );
            }
        }
        Ok(DataFile::new(file.location.clone(), FileFormat::Parquet, file.record_count, file.size)
            .with_spec_id(self.table.default_spec().id())
            .with_partition(partition)
            .with_column_sizes(sizes)
            .with_value_counts(values)
            .with_null_value_counts(nulls)
            .with_nan_value_counts(nans)
            .with_lower_bounds(lower_bounds)
            .with_upper_bounds(upper_bounds)
            .with_split_offsets(file.split_offsets.iter().copied()))
    }
}
