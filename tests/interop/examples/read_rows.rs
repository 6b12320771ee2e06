//! Plans a scan with this crate, and reads its rows with iceberg-rust's `ArrowReader`.
//!
//! ```sh
//! cargo run --manifest-path tests/interop/Cargo.toml --example read_rows -- TABLE [COLUMN MINIMUM]
//! ```
//!
//! `TABLE` is the folder or a metadata file of a table of Parquet files on the local disk. This
//! prints the rows of the current snapshot with tabs between their values: all of them, or those in
//! which a column of type `long` is at least `MINIMUM`.
//!
//! The reader applies deletion vectors, position deletes and equality deletes. To use this in an
//! engine, copy [`Converter`].

use std::collections::HashMap;
use std::sync::Arc;

use arrow_cast::display::array_value_to_string;
use futures::{StreamExt, TryStreamExt};
use iceberg::arrow::ArrowReaderBuilder;
use iceberg::expr::{Bind, BoundPredicate, Predicate, Reference};
use iceberg::io::FileIO;
use iceberg::scan::{FileScanTask, FileScanTaskDeleteFile};
use iceberg::spec::{
    DataContentType, Datum, Literal, NameMapping, PartitionSpecRef, SchemaRef, Struct,
};
use iceberg::{Error, ErrorKind, Result, Runtime};
use iceberg_manifest::{self as manifest, Column, Expr, FileContent, Table};

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    // The filter is stated twice: this crate's skips files, and iceberg-rust's skips rows.
    let (table, filter, predicate) = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [table] => (Table::open(table)?, Expr::default(), Predicate::AlwaysTrue),
        [table, column, minimum] => {
            let minimum: i64 = minimum.parse()?;
            let predicate = Reference::new(column).greater_than_or_equal_to(Datum::long(minimum));
            (Table::open(table)?, Column::new(column).gt_eq(minimum), predicate)
        }
        _ => return Err("usage: read_rows TABLE [COLUMN MINIMUM]".into()),
    };
    let scan = table.scan().filter(filter);
    let converter = Converter::new(table.metadata(), scan.schema()?, &predicate)?;
    // Taking a task blocks. An engine that shares its runtime would drive a `Planner` instead.
    let tasks = scan.plan()?.map(move |task| converter.task(&task.map_err(invalid)?));

    let reader = ArrowReaderBuilder::new(FileIO::new_with_fs(), Runtime::current()).build();
    let mut batches = reader.read(futures::stream::iter(tasks).boxed())?.stream();
    while let Some(batch) = batches.try_next().await? {
        for row in 0..batch.num_rows() {
            let values = batch.columns().iter().map(|column| array_value_to_string(column, row));
            println!("{}", values.collect::<std::result::Result<Vec<_>, _>>()?.join("\t"));
        }
    }
    Ok(())
}

/// Turns this crate's tasks into iceberg-rust's, which each repeat what holds for the whole scan.
struct Converter {
    specs: HashMap<i32, PartitionSpecRef>,
    schema: SchemaRef,
    predicate: BoundPredicate,
    name_mapping: Option<Arc<NameMapping>>,
}

impl Converter {
    fn new(
        table: &manifest::TableMetadata,
        schema: &manifest::Schema,
        predicate: &Predicate,
    ) -> Result<Self> {
        // Schemas and partition specs cross over as JSON.
        let schema = SchemaRef::new(serde_json::from_str(&schema.to_json())?);
        let specs =
            table.specs().iter().map(|it| Ok((it.id(), serde_json::from_str(&it.to_json())?)));
        let mapping = table.properties().get("schema.name-mapping.default");
        Ok(Self {
            predicate: predicate.clone().rewrite_not().bind(schema.clone(), true)?,
            name_mapping: mapping.map(|json| serde_json::from_str(json)).transpose()?.map(Arc::new),
            specs: specs.collect::<Result<_>>()?,
            schema,
        })
    }

    fn task(&self, task: &manifest::FileScanTask) -> Result<FileScanTask> {
        let file = task.data_file();
        let spec =
            self.specs.get(&spec_id(file)?).ok_or_else(|| invalid("no such partition spec"))?;
        let fields = spec.partition_type(&self.schema)?;
        // Both crates know the spec's binary form of a single value.
        let partition = file.partition().iter().zip(fields.fields()).map(|(value, field)| {
            let typed = value.zip(field.field_type.as_primitive_type());
            let datum = typed.map(|(it, kind)| Datum::try_from_bytes(&it.to_bytes(), kind.clone()));
            Ok(datum.transpose()?.map(Literal::from))
        });
        let deletes = task.deletes().map(|entry| delete_file(entry.data_file()));
        let size = file.file_size_in_bytes().try_into()?;
        FileScanTask::builder()
            .with_data_file_path(file.file_path().into())
            .with_data_file_format(file.file_format().to_string().parse()?)
            .with_file_size_in_bytes(size)
            .with_start(0)
            .with_length(size)
            .with_record_count(Some(file.record_count().try_into()?))
            .with_first_row_id(file.first_row_id())
            .with_data_sequence_number(task.entry().sequence_number())
            .with_key_metadata(file.key_metadata().map(Box::from))
            .with_partition(Some(partition.collect::<Result<Struct>>()?))
            .with_partition_spec(Some(spec.clone()))
            .with_deletes(deletes.collect::<Result<_>>()?)
            .with_schema(self.schema.clone())
            .with_project_field_ids(
                self.schema.as_struct().fields().iter().map(|it| it.id).collect(),
            )
            .with_predicate(Some(self.predicate.clone()))
            .with_name_mapping(self.name_mapping.clone())
            .with_case_sensitive(true)
            .build()
    }
}

fn delete_file(file: &manifest::DataFile<'_>) -> Result<FileScanTaskDeleteFile> {
    Ok(FileScanTaskDeleteFile {
        file_path: file.file_path().into(),
        file_size_in_bytes: file.file_size_in_bytes().try_into()?,
        file_type: match file.content() {
            FileContent::EqualityDeletes => DataContentType::EqualityDeletes,
            _ => DataContentType::PositionDeletes,
        },
        file_format: file.file_format().to_string().parse()?,
        partition_spec_id: spec_id(file)?,
        equality_ids: file.equality_ids().map(Vec::from_iter),
        referenced_data_file: file.referenced_data_file().map(Into::into),
        content_offset: file.content_offset(),
        content_size_in_bytes: file.content_size_in_bytes(),
        record_count: Some(file.record_count().try_into()?),
        key_metadata: file.key_metadata().map(Box::from),
    })
}

/// Every file that a scan gives has one.
fn spec_id(file: &manifest::DataFile<'_>) -> Result<i32> {
    file.spec_id().ok_or_else(|| invalid("a file has no partition spec"))
}

fn invalid(error: impl ToString) -> Error {
    Error::new(ErrorKind::DataInvalid, error.to_string())
}
