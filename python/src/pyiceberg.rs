//! Planning into PyIceberg's own objects. Building them is most of the cost, so their constructors
//! are bypassed and their fields are made on first use.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use iceberg_manifest::index::Index;
use iceberg_manifest::{
    Column, DataFile, Error, ErrorKind, Expr, Field, FileContent, FileFormat, FileScanTask,
    LocalStorage, Partition, Result, Schema, Storage, TableMetadata, Type, Value,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PySet;

use crate::blocking::{self, Interest};
use crate::error::{invalid, warn};
use crate::fields::{LazyFields, SharedFields};
use crate::file_io::FileIo;
use crate::values;

/// A bound filter without `NOT`: `and` or `or` with its parts, or an operator with a field id and
/// values in their binary form.
#[derive(FromPyObject)]
pub(crate) enum Filter {
    Predicate(String, i32, Vec<Vec<u8>>),
    Junction(String, Vec<Filter>),
}

impl Filter {
    fn to_expr(&self, schema: &Schema) -> Result<Expr> {
        let (operator, id, values) = match self {
            Self::Predicate(operator, id, values) => (operator, *id, values),
            Self::Junction(kind, parts) => {
                let join = if kind == "and" { Expr::and } else { Expr::or };
                return parts.iter().try_fold(Expr::from(kind == "and"), |all, part| {
                    Ok(join(all, part.to_expr(schema)?))
                });
            }
        };
        let field_type = schema
            .field(id)
            .ok_or_else(|| invalid("the schema lacks a column of the filter"))?
            .field_type();
        let values = values
            .iter()
            .map(|bytes| Value::from_bytes(field_type, bytes))
            .collect::<Result<Vec<_>>>()?;
        let column = Column::by_id(id);
        let test = match (operator.trim_start_matches("not-"), &values[..]) {
            ("in", _) => column.clone().is_in(values),
            ("is-null", _) => column.clone().is_null(),
            ("is-nan", _) => column.clone().is_nan(),
            ("lt", [value]) => column.clone().lt(value.clone()),
            ("lt-eq", [value]) => column.clone().lt_eq(value.clone()),
            ("gt", [value]) => column.clone().gt(value.clone()),
            ("gt-eq", [value]) => column.clone().gt_eq(value.clone()),
            ("starts-with", [Value::String(prefix)]) => column.clone().starts_with(prefix),
            _ => return Err(invalid(format_args!("`{operator}` does not suit a {field_type}"))),
        };
        Ok(match &**operator {
            "not-is-null" => !test,
            // Readers differ on whether a null passes these.
            negated if negated.starts_with("not-") => (!test).or(column.is_null()),
            _ => test,
        })
    }
}

/// What PyIceberg's objects are made of.
#[derive(FromPyObject)]
pub(crate) struct Parts<'py> {
    task_class: Bound<'py, PyAny>,
    file_class: Bound<'py, PyAny>,
    /// The members of its enums, by this crate's names for them.
    members: HashMap<String, Bound<'py, PyAny>>,
    /// Gives the `Record` and the residual for a spec id and a list of values.
    partition: Bound<'py, PyAny>,
}

/// Plans the current snapshot in `metadata`. Without `read`, its files are on the local disk.
#[pyfunction]
#[pyo3(signature = (metadata, filter, read, threads, parts))]
pub(crate) fn plan_files<'py>(
    py: Python<'py>,
    metadata: String,
    filter: Filter,
    read: Option<Py<PyAny>>,
    threads: Option<usize>,
    parts: Parts<'py>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let storage = read
        .map_or(Arc::new(LocalStorage::new()) as Arc<dyn Storage>, |read| Arc::new(FileIo(read)));
    let (_interest, storage) = Interest::in_storage(storage);
    let (tasks, warnings) = blocking::run(py, move || {
        let metadata = TableMetadata::from_json(metadata.as_bytes())?;
        let mut ids = Vec::new();
        metadata
            .schemas()
            .iter()
            .flat_map(Schema::fields)
            .for_each(|field| add_leaf_ids(field, &mut ids));
        let scan =
            metadata.scan().filter(filter.to_expr(metadata.current_schema())?).keep_statistics(ids);
        let scan = threads.into_iter().fold(scan, |scan, threads| scan.threads(threads));
        let mut tasks = scan.index(&Index::of(&metadata)).plan_with(storage)?;
        let all =
            tasks.by_ref().map(|task| Ok(Arc::new(checked(task?)?))).collect::<Result<Vec<_>>>()?;
        Ok((all, Vec::from_iter(tasks.report().warnings.iter().map(ToString::to_string))))
    })?;
    warn(py, &warnings)?;

    // The collector would walk the new objects again and again, which takes longer than all the rest.
    let (mut builder, collector) = (Builder::new(parts)?, py.import("gc")?);
    let was_collecting = collector.call_method0("isenabled")?.is_truthy()?;
    collector.call_method0("disable")?;
    let tasks = tasks.iter().filter(|task| task.data_file().record_count() != 0);
    let objects = tasks.map(|task| py.check_signals().and_then(|()| builder.task(task))).collect();
    if was_collecting {
        collector.call_method0("enable")?;
    }
    objects
}

fn add_leaf_ids(field: &Field, ids: &mut Vec<i32>) {
    match field.field_type() {
        nested @ (Type::Struct(_) | Type::List(_) | Type::Map(..)) => {
            nested.children().for_each(|it| add_leaf_ids(it, ids));
        }
        _ => ids.push(field.id()),
    }
}

/// PyIceberg's reader would take an equality delete file for one of positions.
fn checked(task: FileScanTask) -> Result<FileScanTask> {
    let has_keys =
        task.deletes().any(|it| it.data_file().content() == FileContent::EqualityDeletes);
    if has_keys {
        Err(Error::new(ErrorKind::Unsupported, "the table has equality deletes"))
    } else {
        Ok(task)
    }
}

type Object<'py> = Bound<'py, PyAny>;

/// What files of one kind have in common.
type Kind<'t> = (Option<i32>, Partition<'t>, FileContent, FileFormat);

struct Builder<'py, 't> {
    parts: Parts<'py>,
    new: Object<'py>,
    /// `DataFile` overrides this in Python, which is slow.
    set_attribute: Object<'py>,
    /// The shared fields and the residual of each kind of file.
    kinds: HashMap<Kind<'t>, (Arc<SharedFields>, Object<'py>)>,
    /// PyIceberg tells delete files apart by their paths alone.
    deletes: HashMap<&'t str, Object<'py>>,
}

impl<'py, 't> Builder<'py, 't> {
    fn new(parts: Parts<'py>) -> PyResult<Self> {
        let object = parts.partition.py().get_type::<PyAny>();
        let (new, set_attribute) = (object.getattr("__new__")?, object.getattr("__setattr__")?);
        Ok(Self { parts, new, set_attribute, kinds: HashMap::new(), deletes: HashMap::new() })
    }

    fn task(&mut self, task: &'t Arc<FileScanTask>) -> PyResult<Object<'py>> {
        let py = self.new.py();
        let deletes = PySet::empty(py)?;
        for file in task.deletes().map(|entry| entry.data_file()) {
            if !self.deletes.contains_key(file.file_path()) {
                let fields = self.kind_of(file)?.0.list(py, file)?;
                self.deletes.insert(file.file_path(), self.file(file, fields)?);
            }
            deletes.add(&self.deletes[file.file_path()])?;
        }
        let (shared, residual) = self.kind_of(task.data_file())?;
        let file = self.file(task.data_file(), LazyFields::new(Arc::clone(task), shared))?;
        let object = self.new.call1((&self.parts.task_class,))?;
        object.setattr(intern!(py, "file"), file)?;
        object.setattr(intern!(py, "delete_files"), deletes)?;
        object.setattr(intern!(py, "residual"), residual)?;
        Ok(object)
    }

    fn file(&self, file: &DataFile<'_>, fields: impl IntoPyObject<'py>) -> PyResult<Object<'py>> {
        let (py, object) = (self.new.py(), self.new.call1((&self.parts.file_class,))?);
        self.set_attribute.call1((&object, intern!(py, "_data"), fields))?;
        self.set_attribute.call1((&object, intern!(py, "_spec_id"), file.spec_id()))?;
        Ok(object)
    }

    fn kind_of(&mut self, file: &'t DataFile<'_>) -> PyResult<(Arc<SharedFields>, Object<'py>)> {
        let kind = (file.spec_id(), file.partition(), file.content(), file.file_format());
        let new = match self.kinds.entry(kind) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(new) => new,
        };
        let (py, Parts { members, partition, .. }) = (self.new.py(), &self.parts);
        let values = file.partition().iter().map(|value| values::plain(py, value));
        let values = values.collect::<PyResult<Vec<_>>>()?;
        let (partition, residual) = partition.call1((file.spec_id(), values))?.extract()?;
        let member = |name| members.get(&name).map_or_else(|| py.None(), |it| it.clone().unbind());
        let [content, format] =
            [file.content().to_string(), file.file_format().to_string()].map(member);
        Ok(new.insert((Arc::new(SharedFields { content, format, partition }), residual)).clone())
    }
}
