//! The `add` command.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use iceberg_manifest::parquet::{FoundFiles, ParquetFile, find_files, infer_table};
use iceberg_manifest::{
    Catalog, Error, ErrorKind, FormatVersion, Location, SnapshotTransaction, Table,
};

use crate::delete::Replacing;
use crate::failure::{Failure, InFile, Outcome};
use crate::location::{self, TableFlags, folder_of, remote, table_id, text_of};
use crate::values::{self, Terms};
use crate::{report, terminal};

#[derive(Args)]
pub(crate) struct Add {
    /// If there is no such table, make it from the files' schema and from folders such as country=NO
    #[arg(long)]
    create: bool,
    /// What to partition a new table by, such as "day(ts), country". No file may span partitions
    #[arg(long, value_name = "A,B", value_parser = values::terms, requires = "create")]
    partition_by: Option<Terms>,
    /// The format version of a new table [default: 2, or 3 if a type needs it]
    #[arg(long, value_name = "VERSION", value_parser = values::format_version, requires = "create")]
    format_version: Option<FormatVersion>,
    /// Leave out the files that the table has already, instead of refusing them
    #[arg(long, conflicts_with_all = ["overwrite", "replace_partitions"])]
    skip_existing: bool,
    /// The branch to commit to
    #[arg(long, value_name = "NAME", default_value = "main")]
    branch: String,
    /// Print the new snapshot as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    replacing: Replacing,
    #[command(flatten)]
    table: TableFlags,
    /// Parquet files, or folders of them. They stay where they are, and belong to the table from then on
    #[arg(help_heading = None, value_name = "PARQUET", required = true, value_parser = location::parser())]
    files: Vec<PathBuf>,
}

impl Add {
    pub(crate) fn run(&self) -> Outcome {
        let (target, files) = if self.create && self.is_missing()? {
            let files = self.read_files(None)?;
            self.create_table(&files)?;
            (self.table.target()?, files)
        } else {
            let target = self.table.target()?;
            let files = self.read_files(Some(&target.table))?;
            (target, files)
        };
        let files = self.new_files(&target.table, files)?;
        if files.is_empty() {
            return report::unchanged("the table has all these files already", self.json);
        }
        let mut tx = target.table.transaction();
        tx.set_branch(&self.branch).check_adds().add_parquet(target.table.metadata(), &files)?;
        self.replacing.apply(&mut tx)?;
        let spinner = terminal::spinner("committing");
        let snapshot = target.catalog.commit_transaction(&target.id, tx)?;
        drop(spinner);
        report::committed(&snapshot, self.json);
        Ok(())
    }

    fn is_missing(&self) -> Outcome<bool> {
        let TableFlags { table, store } = &self.table;
        let loaded = match store.rest()? {
            Some(catalog) => catalog.load_table(&table_id(table)?),
            None if table.is_file() => return Ok(false),
            None => store.catalog_above(table).map(|(catalog, id)| catalog.load_table(&id))?,
        };
        Ok(loaded.is_err_and(|error| error.kind() == ErrorKind::NotFound))
    }

    fn create_table(&self, files: &[ParquetFile]) -> Outcome {
        let definition = infer_table(files, self.partition_by.as_deref().unwrap_or_default())?;
        let definition = self
            .format_version
            .into_iter()
            .fold(definition, |it, version| it.format_version(version));
        // A file that does not fit must not leave an empty table behind.
        let mut trial = SnapshotTransaction::new();
        self.replacing.apply(trial.add_parquet(&definition.to_metadata("trial")?, files)?)?;

        let TableFlags { table, store } = &self.table;
        let created = match store.rest()? {
            Some(catalog) => {
                let id = table_id(table)?;
                catalog.create_table(&id, &definition).or_else(|error| {
                    if error.kind() == ErrorKind::NotFound {
                        catalog.create_namespace(id.namespace().iter().map(String::as_str))?;
                        return catalog.create_table(&id, &definition);
                    }
                    Err::<_, Error>(error)
                })?
            }
            None => store
                .catalog_above(table)
                .map(|(catalog, id)| catalog.create_table(&id, &definition))??,
        };
        let metadata = created.metadata();
        if let (Some(catalog), Err(error)) = (store.rest()?, trial.add_parquet(metadata, files)) {
            catalog.drop_table(&table_id(table)?)?;
            return Err(Failure::Refused(format!(
                "the catalog gave the columns other ids than the files have: {error}"
            )));
        }
        let fields =
            Vec::from_iter(metadata.default_spec().fields().iter().map(|field| field.name()));
        let spec = if fields.is_empty() {
            "unpartitioned".into()
        } else {
            format!("partitioned by {}", fields.join(", "))
        };
        let (columns, version) =
            (metadata.current_schema().fields().len(), metadata.format_version());
        terminal::say(
            "note",
            format_args!(
                "created a table of format version {version} with {columns} columns, {spec}"
            ),
        );
        Ok(())
    }

    /// Reads every footer. A table in a catalog comes with the credentials for its storage.
    fn read_files(&self, table: Option<&Table>) -> Outcome<Vec<ParquetFile>> {
        let (mut files, mut seen, progress) =
            (Vec::new(), HashSet::new(), terminal::progress("footers"));
        let has_catalog = self.table.store.rest()?.is_some();
        let is_remote_table = match table {
            Some(table) if has_catalog => remote(table.metadata().location().as_ref()).is_some(),
            _ => remote(&self.table.table).is_some(),
        };
        let (remotes, locals): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|given| remote(given).is_some());
        // Local files are looked for together, since links may lead from one to another.
        for group in remotes.chunks(1).chain([&locals[..]]) {
            let Some(first) = group.first() else { continue };
            let storage = match table {
                _ if is_remote_table && remote(first).is_none() => {
                    return Err("it is on the local disk and the table is not, so upload it first")
                        .in_file(first);
                }
                Some(table) if is_remote_table => table.shared_storage(),
                _ => self.table.store.storage(first)?,
            };
            let given = group.iter().map(|given| absolute(given)).collect::<Outcome<Vec<_>>>()?;
            let FoundFiles { mut locations, warning, .. } = find_files(&*storage, &given)?;
            warning.into_iter().for_each(|warning| terminal::say("warning", warning));
            locations.retain(|location| seen.insert(location.clone()));
            for some in locations.chunks(1024) {
                files.extend(ParquetFile::read_all(&*storage, some)?);
                progress.inc(some.len() as u64);
            }
        }
        Ok(files)
    }

    /// The files that the table lacks, under the locations that it is to record.
    fn new_files(&self, table: &Table, mut files: Vec<ParquetFile>) -> Outcome<Vec<ParquetFile>> {
        if self.table.store.rest()?.is_none()
            && let Ok(folder) = folder_of(table)?.canonicalize()
        {
            let recorded = table.metadata().location().trim_end_matches('/');
            let as_recorded =
                |file: ParquetFile| match Path::new(file.location()).strip_prefix(&folder) {
                    Ok(inside) => {
                        let location = format!("{recorded}/{}", inside.display());
                        file.with_location(location)
                    }
                    Err(_) => file,
                };
            files = files.into_iter().map(as_recorded).collect();
        }
        // Writers spell one file `/a`, `file:/a` and `file:///a`, or with `s3` and `s3a`.
        let bare = |location: &str| match Location::new(location).local_path() {
            Some(path) => path.to_owned(),
            None => location.split_once("://").map_or(location, |it| it.1).into(),
        };
        let mut new = HashSet::<_>::from_iter(files.iter().map(|file| bare(file.location())));
        for task in scan_branch(table, &self.branch).plan()? {
            let task = task?;
            let path = task.data_file().file_path();
            if new.remove(&bare(path)) && !self.skip_existing {
                return Err(Failure::Refused(format!(
                    "the table has {path:?} already; --skip-existing adds only the others"
                )));
            }
        }
        files.retain(|file| new.remove(&bare(file.location())));
        Ok(files)
    }
}

/// A scan of the files that a commit to `branch` builds on. A new branch starts from `main`.
fn scan_branch<'a>(table: &'a Table, branch: &str) -> iceberg_manifest::Scan<'a> {
    if table.metadata().refs().contains_key(branch) {
        table.scan().reference(branch)
    } else {
        table.scan()
    }
}

/// The location to record for a file or folder that the user named.
fn absolute(given: &Path) -> Outcome<String> {
    if let Some(url) = remote(given) {
        return Ok(url.into());
    }
    // A link to a file is kept as it is, since the folders around it may give partition values.
    let path = match given.parent().zip(given.file_name()).filter(|_| !given.is_dir()) {
        Some((folder, name)) => Path::new(".").join(folder).canonicalize().map(|it| it.join(name)),
        None => given.canonicalize(),
    };
    Ok(text_of(&path.in_file(given)?)?.into())
}
