//! Planning into PyIceberg's own objects. Building them is most of the cost, so their constructors
//! are bypassed and their metrics are decoded on first use.

use std::collections::HashMap;
use std::sync::Arc;

use iceberg_manifest::index::Index;
use iceberg_manifest::{
    Column, DataFile, Error, ErrorKind, Expr, Field, FileContent, FileScanTask, LocalStorage,
    Result, Schema, Storage, TableMetadata, Type, Value,
};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyIterator, PyList, PySet, PyType};
use pyo3::{IntoPyObjectExt, intern};

use crate::blocking::{self, Interest};
use crate::error::{invalid, warn};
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
        Type::Struct(fields) => fields.iter().for_each(|it| add_leaf_ids(it, ids)),
        Type::List(element) => add_leaf_ids(element, ids),
        Type::Map(key, value) => [key, value].into_iter().for_each(|it| add_leaf_ids(it, ids)),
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

struct Builder<'py, 't> {
    parts: Parts<'py>,
    new: Object<'py>,
    /// `DataFile` overrides this in Python, which is slow.
    set_attribute: Object<'py>,
    members: HashMap<(FileContent, iceberg_manifest::FileFormat), [Object<'py>; 2]>,
    partitions: HashMap<(Option<i32>, iceberg_manifest::Partition<'t>), (Object<'py>, Object<'py>)>,
    /// PyIceberg tells delete files apart by their paths alone.
    deletes: HashMap<&'t str, Object<'py>>,
}

impl<'py, 't> Builder<'py, 't> {
    fn new(parts: Parts<'py>) -> PyResult<Self> {
        let object = parts.partition.py().get_type::<PyAny>();
        let (new, set_attribute) = (object.getattr("__new__")?, object.getattr("__setattr__")?);
        Ok(Self {
            parts,
            new,
            set_attribute,
            members: HashMap::new(),
            partitions: HashMap::new(),
            deletes: HashMap::new(),
        })
    }

    fn task(&mut self, task: &'t Arc<FileScanTask>) -> PyResult<Object<'py>> {
        let py = self.new.py();
        let (file, residual) =
            self.file(task.data_file(), |map| LazyMetrics::new(task, map).into_bound_py_any(py))?;
        let deletes = PySet::empty(py)?;
        for file in task.deletes().map(|entry| entry.data_file()) {
            if !self.deletes.contains_key(file.file_path()) {
                let (object, _) =
                    self.file(file, |map| metrics(py, file, map).map(Bound::into_any))?;
                self.deletes.insert(file.file_path(), object);
            }
            deletes.add(&self.deletes[file.file_path()])?;
        }
        let object = self.new.call1((&self.parts.task_class,))?;
        object.setattr(intern!(py, "file"), file)?;
        object.setattr(intern!(py, "delete_files"), deletes)?;
        object.setattr(intern!(py, "residual"), residual)?;
        Ok(object)
    }

    /// The `DataFile`, and the residual of its partition.
    fn file(
        &mut self,
        file: &'t DataFile<'static>,
        map: impl Fn(usize) -> PyResult<Object<'py>>,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        use std::collections::hash_map::Entry::*;
        let py = self.new.py();
        let (record, residual) = match self.partitions.entry((file.spec_id(), file.partition())) {
            Occupied(known) => known.get().clone(),
            Vacant(new) => {
                let values = file
                    .partition()
                    .iter()
                    .map(|value| values::plain(py, value))
                    .collect::<PyResult<Vec<_>>>()?;
                new.insert(self.parts.partition.call1((file.spec_id(), values))?.extract()?).clone()
            }
        };
        let member = |name: String| {
            self.parts.members.get(&name).cloned().unwrap_or_else(|| py.None().into_bound(py))
        };
        let names = || [file.content().to_string(), file.file_format().to_string()].map(member);
        let [content, format] =
            self.members.entry((file.content(), file.file_format())).or_insert_with(names).clone();
        let fields = [
            content,
            file.file_path().into_bound_py_any(py)?,
            format,
            record,
            file.record_count().into_bound_py_any(py)?,
            file.file_size_in_bytes().into_bound_py_any(py)?,
            map(0)?,
            map(1)?,
            map(2)?,
            map(3)?,
            map(4)?,
            map(5)?,
            file.key_metadata().into_bound_py_any(py)?,
            file.split_offsets()
                .map(|it| PyList::new(py, it))
                .transpose()?
                .into_bound_py_any(py)?,
            file.equality_ids().map(|it| PyList::new(py, it)).transpose()?.into_bound_py_any(py)?,
            file.sort_order_id().into_bound_py_any(py)?,
        ];
        let object = self.new.call1((&self.parts.file_class,))?;
        self.set_attribute.call1((&object, intern!(py, "_data"), PyList::new(py, fields)?))?;
        self.set_attribute.call1((&object, intern!(py, "_spec_id"), file.spec_id()))?;
        Ok((object, residual))
    }
}

/// One of a file's six metric maps, in the spec's order.
fn metrics<'py>(py: Python<'py>, file: &DataFile<'_>, map: usize) -> PyResult<Bound<'py, PyDict>> {
    use pyo3::types::IntoPyDict;
    match map {
        0 => file.column_sizes().iter().into_py_dict(py),
        1 => file.value_counts().iter().into_py_dict(py),
        2 => file.null_value_counts().iter().into_py_dict(py),
        3 => file.nan_value_counts().iter().into_py_dict(py),
        4 => file.lower_bounds().iter().into_py_dict(py),
        _ => file.upper_bounds().iter().into_py_dict(py),
    }
}

/// A mapping that becomes a `dict` on first use, and is pickled as one.
#[pyclass(frozen, mapping)]
pub(crate) struct LazyMetrics {
    task: Arc<FileScanTask>,
    map: usize,
    decoded: PyOnceLock<Py<PyDict>>,
}

impl LazyMetrics {
    fn new(task: &Arc<FileScanTask>, map: usize) -> Self {
        Self { task: Arc::clone(task), map, decoded: PyOnceLock::new() }
    }

    fn dict<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyDict>> {
        let decode = || metrics(py, self.task.data_file(), self.map).map(Bound::unbind);
        Ok(self.decoded.get_or_try_init(py, decode)?.bind(py))
    }
}

#[pymethods]
impl LazyMetrics {
    fn __getitem__<'py>(&self, key: &Object<'py>) -> PyResult<Object<'py>> {
        self.dict(key.py())?.as_any().get_item(key)
    }

    fn __contains__(&self, key: &Object<'_>) -> PyResult<bool> {
        self.dict(key.py())?.contains(key)
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.dict(py)?.len())
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.dict(py)?.try_iter()
    }

    /// For `get`, `items`, `keys` and `values`.
    fn __getattr__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        self.dict(py)?.getattr(name)
    }

    fn __eq__(&self, other: &Object<'_>) -> PyResult<bool> {
        self.dict(other.py())?.eq(other)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.dict(py)?.to_string())
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyDict>,))> {
        Ok((py.get_type::<PyDict>(), (self.dict(py)?.clone(),)))
    }
}
