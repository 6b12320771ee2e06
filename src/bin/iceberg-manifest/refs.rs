//! The commands that change refs and properties: `tag`, `branch`, `rollback` and `set`.

use clap::{ArgGroup, Args};
use iceberg_manifest::TableMetadata;
use iceberg_manifest::maintain::{MetadataUpdate, Retention, SnapshotTarget};

use crate::failure::{Failure, Outcome};
use crate::location::{self, TableFlags};
use crate::report;
use crate::values::{age_ms, format_version, key_and_value, time_ms, time_text};

#[derive(Args)]
pub(crate) struct Tag {
    #[command(flatten)]
    table: TableFlags,
    /// Its name
    #[arg(help_heading = None)]
    name: String,
    /// The snapshot to create it at, or to move it to [default for a new one: the current snapshot]
    #[arg(long, help_heading = None, value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// The same, by the name of a branch or tag that points at the snapshot
    #[arg(long = "ref", help_heading = None, value_name = "NAME", conflicts_with = "snapshot")]
    reference: Option<String>,
    /// Let expiry drop it once its snapshot is this old, such as 30d
    #[arg(long, help_heading = None, value_name = "AGE", value_parser = age_ms)]
    max_ref_age: Option<i64>,
    /// Drop it. Its snapshots stay until they expire
    #[arg(long, help_heading = None, conflicts_with_all = ["snapshot", "reference", "max_ref_age"])]
    drop: bool,
}

#[derive(Args)]
pub(crate) struct Branch {
    /// Move it only if no commit on it is lost [default target: the current snapshot]
    #[arg(long, conflicts_with = "drop")]
    fast_forward: bool,
    /// Have expiry keep at least this many of its snapshots
    #[arg(long, value_name = "N", conflicts_with = "drop")]
    min_snapshots: Option<u32>,
    /// Have expiry keep its snapshots for this long, such as 7d
    #[arg(long, value_name = "AGE", value_parser = age_ms, conflicts_with = "drop")]
    max_snapshot_age: Option<i64>,
    #[command(flatten)]
    common: Tag,
}

impl Branch {
    pub(crate) fn run(&self) -> Outcome {
        self.common.run(Some(self))
    }
}

impl Tag {
    /// Changes a tag, or with `branch` a branch.
    pub(crate) fn run(&self, branch: Option<&Branch>) -> Outcome {
        let (target, name) = (self.table.target()?, &self.name);
        let (kind, other) = if branch.is_some() { ("branch", "tag") } else { ("tag", "branch") };
        let old = target.table.metadata().refs().get(name);
        if old.is_some_and(|old| old.is_branch() != branch.is_some()) {
            return Err(Failure::Refused(format!("{name:?} is a {other}, not a {kind}")));
        }
        let given = self
            .snapshot
            .map(SnapshotTarget::from)
            .or(self.reference.as_deref().map(SnapshotTarget::from));
        let (update, to) = (MetadataUpdate::new(), given.clone().unwrap_or("main".into()));
        let retention = self.retention(branch, old.map(|old| old.retention()).unwrap_or_default());
        let update = match (old, branch) {
            _ if self.drop => update.drop_ref(name),
            (_, Some(branch)) if branch.fast_forward => update.fast_forward(name, to),
            (Some(_), _) if given.is_some() => update.move_ref(name, to),
            (Some(_), _) if retention.is_some() => update,
            (_, Some(_)) => update.create_branch(name, to),
            (_, None) => update.create_tag(name, to),
        };
        commit_ref(
            &target,
            name,
            &retention.into_iter().fold(update, |it, new| it.set_retention(name, new)),
        )
    }

    /// The settings that it is to have, if any was given.
    fn retention(&self, branch: Option<&Branch>, mut retention: Retention) -> Option<Retention> {
        let (count, age) = branch
            .map_or((None, None), |it| (it.min_snapshots.map(i64::from), it.max_snapshot_age));
        retention.min_snapshots_to_keep = count.or(retention.min_snapshots_to_keep);
        retention.max_snapshot_age_ms = age.or(retention.max_snapshot_age_ms);
        retention.max_ref_age_ms = self.max_ref_age.or(retention.max_ref_age_ms);
        count.or(age).or(self.max_ref_age).map(|_| retention)
    }
}

/// Says where the ref was too, so that the change can be undone.
fn commit_ref(target: &location::Target, name: &str, update: &MetadataUpdate) -> Outcome {
    let head = |metadata: &TableMetadata| metadata.refs().get(name).map(|head| head.snapshot_id());
    target.catalog.update_metadata(&target.id, update)?;
    let print = || {
        let new = head(target.catalog.load_table(&target.id)?.metadata());
        let now = new.map_or("is dropped".into(), |id| format!("is at the snapshot {id}"));
        let old = head(target.table.metadata()).filter(|&old| Some(old) != new);
        report::line(format_args!(
            "{name} {now}{}",
            old.map(|id| format!(" (it was at {id})")).unwrap_or_default()
        ))
    };
    report::after_commit("the change", print());
    Ok(())
}

#[derive(Args)]
#[command(group = ArgGroup::new("to").required(true))]
pub(crate) struct Rollback {
    /// The ancestor to go back to
    #[arg(long, group = "to", value_name = "ID", allow_negative_numbers = true)]
    snapshot: Option<i64>,
    /// The same, by the name of a tag or branch that points at it
    #[arg(long = "ref", group = "to", value_name = "NAME")]
    reference: Option<String>,
    /// Go back to the newest ancestor that was made before this time
    #[arg(long, group = "to", value_name = "TIME", value_parser = time_ms)]
    before: Option<i64>,
    #[command(flatten)]
    table: TableFlags,
}

impl Rollback {
    pub(crate) fn run(&self) -> Outcome {
        let target = self.table.target()?;
        let (metadata, time) = (target.table.metadata(), self.before.unwrap_or(i64::MIN));
        let mut ancestors = metadata
            .current_snapshot()
            .into_iter()
            .flat_map(|it| metadata.ancestors(it.snapshot_id()));
        let id = self
            .snapshot
            .or_else(|| Some(ancestors.find(|it| it.timestamp_ms() < time)?.snapshot_id()));
        let to =
            id.map(SnapshotTarget::from).or(self.reference.as_deref().map(SnapshotTarget::from));
        let to = to.ok_or_else(|| {
            Failure::Refused(format!("main has no snapshot from before {}", time_text(time)))
        })?;
        commit_ref(&target, "main", &MetadataUpdate::new().roll_back(to))
    }
}

#[derive(Args)]
pub(crate) struct Set {
    /// A property to remove
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
    #[command(flatten)]
    table: TableFlags,
    /// The properties to set. format-version=N upgrades the table, which cannot be undone
    #[arg(help_heading = None, value_name = "KEY=VALUE", value_parser = key_and_value, required_unless_present = "unset")]
    changes: Vec<(String, String)>,
}

impl Set {
    pub(crate) fn run(&self) -> Outcome {
        let mut update =
            self.unset.iter().fold(MetadataUpdate::new(), MetadataUpdate::remove_property);
        for (key, value) in &self.changes {
            update = match key.trim() {
                "format-version" => update.upgrade_format_version(
                    format_version(value).map_err(|why| Failure::Refused(why.into()))?,
                ),
                key => update.set_property(key, value),
            };
        }
        let target = self.table.target()?;
        Ok(target.catalog.update_metadata(&target.id, &update)?)
    }
}
