//! A staged commit, which a catalog applies or posts.

use crate::error::Result;
use crate::table::{
    CommitRequest, MAIN, NewSnapshot, Requirement, Snapshot, SnapshotRef, TableMetadata, Update,
    now_ms,
};

/// A snapshot whose files are written, and what must hold for it to become the head of its branch.
///
/// A catalog that stores metadata files [applies](Self::apply) it, and a REST catalog is sent its
/// [request](Self::to_rest_request). Get one from [`PendingCommit::stage`](super::PendingCommit).
///
/// There are examples at [`Catalog`](crate::Catalog) and [`PendingCommit`](crate::PendingCommit).
#[derive(Clone, Debug)]
pub struct TableCommit {
    snapshot: Snapshot,
    pub(crate) request: CommitRequest,
}

impl TableCommit {
    /// Adds to `request` that `new` becomes the head of `branch` in `table`.
    pub(super) fn new(
        mut request: CommitRequest,
        table: &TableMetadata,
        branch: &str,
        new: NewSnapshot,
    ) -> Self {
        let (snapshot, head) = (new.snapshot.clone(), table.refs().get(branch));
        request.require_ref(table, branch);
        // A new branch starts from the head of `main`, whose files may go once that has moved.
        if head.is_none() && snapshot.parent_snapshot_id().is_some() {
            request.require_ref(table, MAIN);
        }
        let requirements = &mut request.requirements;
        // Maintenance may remove a spec or schema that no snapshot uses, unless it is the default
        // or current one. The REST spec cannot demand that one exists, so demand that instead.
        let (spec_id, schema_id) = (table.default_spec().id(), table.current_schema().id());
        if new.new_specs.iter().any(|spec| spec.id() == spec_id) {
            requirements.push(Requirement::DefaultSpecId(spec_id));
        }
        let parent = snapshot.parent_snapshot_id().and_then(|id| table.snapshot(id));
        if parent.and_then(Snapshot::schema_id) != Some(schema_id) {
            requirements.push(Requirement::CurrentSchemaId(schema_id));
        }

        let reference = SnapshotRef::branch(snapshot.snapshot_id(), head);
        request.updates.extend([
            Update::AddSnapshot(Box::new(new)),
            Update::SetSnapshotRef { name: branch.into(), reference },
        ]);
        Self { snapshot, request }
    }

    /// The new snapshot.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The JSON of the table's next metadata file, given its current one and that file's location.
    /// Keys that this crate does not know are kept.
    ///
    /// # Errors
    /// [`LostRace`](crate::ErrorKind::LostRace) if the table has changed since staging in a way
    /// that matters, and other kinds if its metadata or properties are not valid.
    pub fn apply(&self, current: &TableMetadata, current_location: &str) -> Result<String> {
        self.request.apply(current, current_location, now_ms())
    }

    /// The JSON body for a REST catalog's `POST /v1/{prefix}/namespaces/{namespace}/tables/{table}`.
    ///
    /// The answer 409 is a lost race, and 400, 401, 403 and 404 are refusals. After any other
    /// error, or no answer, the outcome is unknown.
    pub fn to_rest_request(&self) -> String {
        self.request.to_json().to_string()
    }
}
