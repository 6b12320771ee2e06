//! Cutting a plan into shards.

use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::manifest::ManifestContent;
use crate::scan::driver::{Driver, Planning, Tasks};
use crate::scan::job::{Job, JobOutput};
use crate::scan::options::{Options, Scan, SomeManifests, Target};
use crate::scan::planner::Planner;
use crate::storage::Storage;
use crate::table::{ListedManifest, ManifestList, TableMetadata};

/// Far more than there are workers anywhere, and few enough to hold in memory.
const MAX_SHARDS: usize = 1 << 20;

/// A part of a plan: some data manifests, the delete manifests, the filter and the scan's options.
///
/// The tasks of all the shards, in their order, are the tasks of the scan, except that each
/// shard counts towards a limit by itself. A shard has the table's
/// schemas and specs, but none of its properties or snapshots, and no credentials.
///
/// There is an example in the [module](super).
#[derive(Clone, Debug)]
pub struct Shard {
    pub(super) metadata: Arc<TableMetadata>,
    pub(super) manifests: Arc<SomeManifests>,
    pub(super) options: Arc<Options>,
}

impl Shard {
    /// The scan of this shard, to which you can add a cache, threads or a further filter. Go on with
    /// [`plan_with`](Scan::plan_with), [`planner`](Scan::planner) or
    /// [`statistics_with`](Scan::statistics_with).
    pub fn scan(&self) -> Scan<'_, Self> {
        let mut scan = Scan::new(self, &self.metadata);
        scan.target = Target::Manifests(Arc::clone(&self.manifests));
        (scan.options, scan.is_shard) = (Options::clone(&self.options), true);
        scan
    }

    /// Starts planning. Files are read as the tasks are taken.
    ///
    /// # Errors
    /// If the shard was altered on its way, so that its filter does not suit its schema.
    pub fn plan(&self, storage: Arc<dyn Storage>) -> Result<Tasks> {
        self.scan().plan_with(storage)
    }

    /// The table's schemas and partition specs.
    pub fn metadata(&self) -> &TableMetadata {
        &self.metadata
    }

    /// The size of its data manifests, which is 0 for a shard that has nothing to do.
    pub fn bytes(&self) -> u64 {
        let data = self.manifests.list.manifests.iter().filter(|manifest| is_data(manifest));
        data.map(weight).fold(0, u64::saturating_add)
    }
}

fn is_data(manifest: &ListedManifest) -> bool {
    manifest.file.content() == ManifestContent::Data
}

/// The oldest snapshots do not state their manifests' sizes, so all those weigh the same.
fn weight(manifest: &ListedManifest) -> u64 {
    manifest.file.manifest_length().max(1).unsigned_abs()
}

/// Makes shards without any I/O of its own. It is driven as a [`Planner`] is, and its jobs read only
/// manifest lists.
///
/// ```
#[doc = include_str!("../../example_table.txt")]
/// let mut planner = table.metadata().scan().shard_planner(2)?;
/// while let Some(job) = planner.next_job() {
///     let bytes = std::fs::read(job.location())?;
///     planner.complete(job.run(&bytes))?;
/// }
/// assert_eq!(planner.finish()?.len(), 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct ShardPlanner {
    planner: Planner,
    count: usize,
    /// A shard with no manifests.
    template: Shard,
}

impl<T> Scan<'_, T> {
    /// A planner that cuts this scan into `count` shards, with even bytes of data manifests.
    ///
    /// A manifest is never divided, so some shards are empty if there are few. The shards depend only
    /// on the snapshot, the filter and the count. Each takes the scan's limit and the folder of its
    /// index along, but not its cache or its threads.
    ///
    /// # Errors
    /// As for [`planner`](Self::planner), or if `count` is not from 1 to 1,048,576.
    pub fn shard_planner(mut self, count: usize) -> Result<ShardPlanner> {
        ensure!(
            (1..=MAX_SHARDS).contains(&count),
            InvalidInput,
            "a scan has 1 to {MAX_SHARDS} shards, not {count}"
        );
        let (metadata, schema_id) =
            (Arc::new(self.metadata.without_history()?), self.schema()?.id());
        let options = Arc::new(self.options.clone());
        // An index can change between two processes that must agree on the shards.
        (self.cache, self.options.index, self.options.limit) = (None, None, None);
        let (rounds, mut request) = self.prepare()?;
        request.only_chooses = true;
        let manifests = Arc::new(SomeManifests {
            list: Arc::new(ManifestList::of(Vec::new())),
            snapshot_id: rounds.report.snapshot_id,
            schema_id,
            appended_by: request.pass.appended_by.clone(),
        });
        let template = Shard { metadata, manifests, options };
        Ok(ShardPlanner { planner: Planner::new(rounds, request)?, count, template })
    }
}

impl Scan<'_> {
    /// Reads the manifest list, and cuts this scan into `count` shards.
    ///
    /// There is an example in [`shards`](crate::shards), and more at
    /// [`shard_planner`](Self::shard_planner).
    ///
    /// # Errors
    /// As for that, or if the list cannot be read.
    pub fn shards(self, count: usize) -> Result<Vec<Shard>> {
        let resources = self.resources(self.table.shared_storage());
        Driver::new(self.shard_planner(count)?, resources).finish()?.finish()
    }
}

impl ShardPlanner {
    /// As [`Planner::next_job`].
    pub fn next_job(&mut self) -> Option<Job> {
        self.planner.next_job()
    }

    /// Takes a job's output.
    ///
    /// # Errors
    /// As for [`Planner::complete`].
    pub fn complete(&mut self, output: JobOutput) -> Result<()> {
        self.planner.complete(output).map(drop)
    }

    /// Whether every job is complete.
    pub fn is_done(&self) -> bool {
        self.planner.is_done()
    }

    /// The shards. The report of the first has any warnings about the manifest list.
    ///
    /// # Errors
    /// If the planner is not [done](Self::is_done).
    pub fn finish(mut self) -> Result<Vec<Shard>> {
        ensure!(self.is_done(), InvalidInput, "the shards are not complete");
        let chosen = std::mem::take(&mut self.planner.chosen);
        let (data, deletes): (Vec<_>, Vec<_>) = chosen.into_iter().partition(is_data);
        let total: u128 = data.iter().map(|manifest| u128::from(weight(manifest))).sum();

        // With the manifests laid end to end, each goes to the shard that its middle falls in.
        let (mut lists, mut start) = (vec![ManifestList::of(Vec::new()); self.count], 0);
        for manifest in data {
            let end = start + u128::from(weight(&manifest));
            lists[((start + end) * self.count as u128 / (2 * total)) as usize]
                .manifests
                .push(manifest);
            start = end;
        }
        lists[0].warnings.clone_from(&self.planner.report().warnings);
        let shard = |mut list: ManifestList| {
            if !list.manifests.is_empty() {
                list.manifests.extend_from_slice(&deletes);
            }
            let manifests = SomeManifests {
                list: Arc::new(list),
                ..SomeManifests::clone(&self.template.manifests)
            };
            Shard { manifests: Arc::new(manifests), ..self.template.clone() }
        };
        Ok(lists.into_iter().map(shard).collect())
    }
}

impl Planning for ShardPlanner {
    type Item = ();

    fn next_job(&mut self) -> Option<Job> {
        self.next_job()
    }

    fn complete(&mut self, output: JobOutput) -> Result<Vec<()>> {
        self.complete(output).map(|()| Vec::new())
    }

    fn is_done(&self) -> bool {
        self.is_done()
    }
}
