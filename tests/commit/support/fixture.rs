//! One table in a directory catalog in memory.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::*;

#[derive(Clone)]
pub(crate) struct Fixture {
    pub(crate) store: Arc<Store>,
    pub(crate) catalog: DirectoryCatalog,
    pub(crate) id: TableId,
}

impl Fixture {
    /// The place of a table at [`LOCATION`].
    pub(crate) fn on(store: Store) -> Self {
        let store = Arc::new(store);
        let catalog = DirectoryCatalog::new(store.clone(), "s3://bucket");
        Self { store, catalog, id: TableId::new([], "table") }
    }

    pub(crate) fn create(definition: TableDefinition) -> Self {
        let table = Self::on(Store::default());
        let definition = definition.property("commit.retry.min-wait-ms", "0");
        table.catalog.create_table(&table.id, &definition).unwrap();
        table
    }

    /// An empty, unpartitioned table.
    pub(crate) fn new(version: FormatVersion) -> Self {
        Self::create(TableDefinition::new(version, schema("id long; p int")))
    }

    /// An empty table whose spec 0 is the identity of `p`.
    pub(crate) fn partitioned(version: FormatVersion, p_type: &str) -> Self {
        let spec = PartitionSpec::new(0, [PartitionField::new(2, 1000, "p", Transform::Identity)]);
        let definition = TableDefinition::new(version, schema(&format!("id long; p {p_type}")));
        Self::create(definition.partitioned_by(spec.unwrap()))
    }

    /// An unpartitioned table with the files `a` and `b`, and its snapshot's id.
    pub(crate) fn with_two_files(version: FormatVersion) -> (Self, i64) {
        let table = Self::new(version);
        let id = table.commit(adding([file("a"), file("b")])).snapshot_id();
        (table, id)
    }

    pub(crate) fn table(&self) -> Table {
        self.catalog.load_table(&self.id).unwrap()
    }

    pub(crate) fn json(&self) -> Json {
        self.table().metadata().as_json().parse().unwrap()
    }

    /// Makes the next version of the metadata as another engine would.
    pub(crate) fn edit(&self, edit: impl FnOnce(&mut Json)) {
        let (mut json, table) = (self.json(), self.table());
        edit(&mut json);
        let name = table.metadata_location().rsplit_once("/v").unwrap().1;
        let version = name.split('.').next().unwrap().parse::<u32>().unwrap() + 1;
        self.store.put(&format!("{LOCATION}/metadata/v{version}.metadata.json"), json.to_string());
    }

    pub(crate) fn set(&self, property: &str, value: impl ToString) {
        self.edit(|json| json["properties"][property] = value.to_string().into());
    }

    pub(crate) fn upgrade(&self, version: FormatVersion) {
        self.edit(|json| {
            json["format-version"] = version.to_string().parse().unwrap();
            json["last-sequence-number"] =
                json["last-sequence-number"].as_i64().unwrap_or(0).into();
            if version == V3 {
                json["next-row-id"] = 0.into();
            }
        });
    }

    pub(crate) fn expire(&self, snapshot_id: i64) {
        let stays = |snapshot: &Json| snapshot["snapshot-id"] != snapshot_id;
        self.edit(|json| json["snapshots"].as_array_mut().unwrap().retain(stays));
    }

    pub(crate) fn update(&self, update: MetadataUpdate) -> Result<()> {
        self.catalog.update_metadata(&self.id, &update)
    }

    pub(crate) fn head(&self, name: &str) -> Option<i64> {
        self.table().metadata().refs().get(name).map(SnapshotRef::snapshot_id)
    }

    pub(crate) fn snapshot_ids(&self) -> Vec<i64> {
        self.table().metadata().snapshots().iter().map(Snapshot::snapshot_id).collect()
    }

    /// A data file that exists, in the table's folder.
    pub(crate) fn stored(&self, name: &str) -> File {
        self.store.put(&data_file(name), "rows");
        file(data_file(name))
    }

    pub(crate) fn has(&self, location: &str) -> bool {
        self.store.locations().iter().any(|it| it == location)
    }

    pub(crate) fn try_commit(&self, tx: impl Borrow<Tx>) -> Result<Snapshot> {
        self.catalog.commit_transaction(&self.id, tx.borrow().clone())
    }

    /// Commits, and verifies the new snapshot.
    #[track_caller]
    pub(crate) fn commit(&self, tx: impl Borrow<Tx>) -> Snapshot {
        let snapshot = self.try_commit(tx).unwrap();
        assert_eq!(self.table().verify(snapshot.snapshot_id()).unwrap().findings, []);
        snapshot
    }

    /// Expects this error, and no new file.
    #[track_caller]
    pub(crate) fn refuses(&self, tx: impl Borrow<Tx>, kind: ErrorKind, words: &str) {
        let before = self.store.locations();
        assert_error(self.try_commit(tx), kind, words);
        assert_eq!(self.store.locations(), before);
    }

    /// Lets `rival` act just before the next commit publishes its version.
    pub(crate) fn interrupt(&self, rival: impl FnOnce(&Self) + Send + 'static) {
        self.step_in(|_, call| is_publishing(call), rival);
    }

    /// Lets `rival` act once, at the first storage call for which `is_due` holds.
    pub(crate) fn step_in(
        &self,
        is_due: fn(Moment, &Call) -> bool,
        rival: impl FnOnce(&Self) + Send + 'static,
    ) {
        let waiting = Mutex::new(Some((rival, self.clone())));
        self.store.hook(move |moment, call| {
            let taken = waiting.lock().unwrap().take_if(|_| is_due(moment, call));
            taken.into_iter().for_each(|(rival, table)| rival(&table));
            Ok(())
        });
    }

    /// The data files of `main` in order, with their vectors and delete files, as in `a[1, 2] b+eq`.
    pub(crate) fn state(&self) -> String {
        state(&self.table(), "main")
    }

    pub(crate) fn manifests(&self, snapshot: &Snapshot) -> Vec<ManifestFile> {
        let bytes = self.store.get(snapshot.manifest_list().unwrap());
        ManifestListReader::new(&bytes).unwrap().map(Result::unwrap).collect()
    }

    pub(crate) fn entries(&self, manifest: &ManifestFile) -> Vec<ManifestEntry<'static>> {
        let bytes = self.store.get(manifest.manifest_path());
        let reader = ManifestReader::new(&bytes).unwrap().inherit_from(manifest);
        reader.into_entries().map(Result::unwrap).collect()
    }

    /// The manifests, lists and Puffin files that no snapshot needs.
    pub(crate) fn orphans(&self) -> BTreeSet<String> {
        let mut files = BTreeSet::from_iter(self.store.locations());
        files.retain(|location| !location.ends_with(".json") && !location.ends_with(".text"));
        for snapshot in self.table().metadata().snapshots() {
            files.remove(snapshot.manifest_list().unwrap());
            for manifest in self.manifests(snapshot) {
                let is_new = files.remove(manifest.manifest_path());
                for entry in is_new.then(|| self.entries(&manifest)).into_iter().flatten() {
                    files.remove(entry.data_file().file_path());
                }
            }
        }
        files
    }
}
