//! Drives the planner from tokio: reads are async, decoding runs on the blocking pool, tasks stream
//! through a channel, and the consumer stops early.
//!
//! ```sh
//! cargo run --release --example async_scan
//! ```

use std::io::{self, SeekFrom};
use std::ops::Range;

use iceberg_manifest::index::Index;
use iceberg_manifest::{
    Catalog, DataFile, DirectoryCatalog, Field, FileFormat, FileScanTask, FormatVersion, Job,
    JobOutput, Planner, Schema, TableDefinition, TableId, TableMetadata, Type,
};
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio::sync::mpsc::{self, Sender};
use tokio::task::{JoinSet, spawn_blocking};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const JOBS_IN_FLIGHT: usize = 8;
const ROW_LIMIT: i64 = 25_000;

#[tokio::main]
async fn main() -> Result<()> {
    let warehouse = tempfile::tempdir()?;
    let location = create_table(&DirectoryCatalog::open(&warehouse)?)?;

    let metadata = TableMetadata::from_json(&tokio::fs::read(location).await?)?;
    let scan = metadata.scan().filter("id >= 1000000".parse()?);
    let mut planner = scan.index(&Index::of(&metadata)).planner()?;
    let (sender, mut tasks) = mpsc::channel(64);
    let driver = tokio::spawn(async move { drive(&mut planner, sender).await.map(|()| planner) });

    let (mut files, mut rows) = (0, 0);
    while rows < ROW_LIMIT
        && let Some(task) = tasks.recv().await
    {
        files += 1;
        rows += task.data_file().record_count();
    }
    drop(tasks);
    // The channel also closes when planning fails, so the driver's result must be looked at.
    let data = driver.await??.report().data;
    let (seen, opened) = (data.files, data.manifests_opened);
    println!("stopped at {rows} rows in {files} of {seen} files seen; manifests opened: {opened}");
    Ok(())
}

/// Sends the plan's tasks until it is done, or nobody wants more.
async fn drive(planner: &mut Planner, tasks: Sender<FileScanTask>) -> Result<()> {
    let mut running = JoinSet::new();
    loop {
        while running.len() < JOBS_IN_FLIGHT
            && let Some(job) = planner.next_job()
        {
            running.spawn(run(job));
        }
        let Some(output) = running.join_next().await else { return Ok(()) };
        for task in planner.complete(output??)? {
            if tasks.send(task).await.is_err() {
                return Ok(());
            }
        }
    }
}

async fn run(job: Job) -> Result<JobOutput> {
    let read = read(job.location(), job.range()).await;
    Ok(spawn_blocking(move || job.run_range(read)).await?)
}

/// A scan with a cache or an index asks for parts of files, or for nothing.
async fn read(location: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
    let Some(range) = range else { return tokio::fs::read(location).await };
    let mut bytes = Vec::new();
    if !range.is_empty() {
        let mut file = tokio::fs::File::open(location).await?;
        file.seek(SeekFrom::Start(range.start)).await?;
        file.take(range.end - range.start).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// Makes an indexed table of 50 manifests, and returns the location of its metadata.
fn create_table(catalog: &DirectoryCatalog) -> Result<String> {
    let id = TableId::new([], "events");
    let schema = Schema::new(0, [Field::required(1, "id", Type::Long)])?;
    let table = catalog.create_table(&id, &TableDefinition::new(FormatVersion::V2, schema))?;
    for commit in 0..50_i64 {
        let mut tx = table.transaction();
        for number in commit * 200..(commit + 1) * 200 {
            let file =
                DataFile::new(format!("{number}.parquet"), FileFormat::Parquet, 1000, 1 << 20)
                    .with_lower_bounds([(1, (number * 1000).to_le_bytes())])
                    .with_upper_bounds([(1, (number * 1000 + 999).to_le_bytes())]);
            tx.add_file(file);
        }
        tx.update_index();
        catalog.commit_transaction(&id, tx)?;
    }
    Ok(catalog.load_table(&id)?.metadata_location().into())
}
