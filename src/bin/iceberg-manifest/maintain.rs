//! The commands that keep a table small: `expire`, `orphans` and `optimize`.

use clap::Args;
use iceberg_manifest::maintain::{
    self, ExpireOptions, ExpiryReport, OrphanOptions, RewriteManifestsOptions,
};
use iceberg_manifest::{
    Catalog, Error, ErrorKind, Result, StoredFile, Table, TableCommit, TableId,
};
use indicatif::{HumanBytes, HumanCount};
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::location::TableFlags;
use crate::values::{Cutoff, cutoff, now_ms};
use crate::{report, terminal};

#[derive(Args)]
pub(crate) struct Expire {
    /// A time, or an age such as 3d [default: the table's history.expire.max-snapshot-age-ms, or 5d]
    #[arg(long, value_name = "TIME", value_parser = cutoff)]
    older_than: Option<Cutoff>,
    /// Keep this many snapshots of each branch, however old [default: the table's setting, or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    retain_last: Option<u32>,
    /// Also expire this snapshot, however young
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    snapshot: Vec<i64>,
    /// Delete no file
    #[arg(long)]
    keep_files: bool,
    /// List what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the snapshots, refs and files as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableFlags,
}

impl Expire {
    pub(crate) fn run(&self) -> Outcome {
        let options = match (self.older_than, ExpireOptions::new().keep_files(self.keep_files)) {
            (Some(Cutoff::TimeMs(time)), options) => options.older_than(time),
            (Some(Cutoff::Age(age)), options) => options.max_age(age),
            (None, options) => options,
        };
        let options = self.retain_last.into_iter().fold(options, ExpireOptions::retain_last);
        let options = self.snapshot.iter().copied().fold(options, ExpireOptions::snapshot);
        let spinner = terminal::spinner("expiring");
        if self.dry_run {
            let expiry = maintain::preview_expiry(&newest(&self.table)?, &options)?;
            drop(spinner);
            return self.print(&expiry);
        }
        let target = self.table.target()?;
        let expiry = maintain::expire_snapshots(&*target.catalog, &target.id, &options)?;
        drop(spinner);
        report::after_commit("the expiry", self.print(&expiry));
        left_behind(
            &expiry.failures,
            "the snapshots are expired, but some of their files are left as orphans",
        )
    }

    fn print(&self, expiry: &ExpiryReport) -> Outcome {
        let ExpiryReport {
            snapshots,
            refs,
            content_files,
            manifests,
            manifest_lists,
            statistics_files,
            ..
        } = expiry;
        if self.json {
            return report::json_lines([json!({
                "dry_run": self.dry_run,
                "snapshots": snapshots,
                "refs": refs,
                "content_files": content_files,
                "manifests": manifests,
                "manifest_lists": manifest_lists,
                "statistics_files": statistics_files,
            })]);
        }
        if snapshots.is_empty() && refs.is_empty() {
            return report::line("no snapshot is old enough to expire; --older-than sets the age");
        }
        let files = [content_files, manifests, manifest_lists, statistics_files];
        refs.iter().try_for_each(|name| report::line(format_args!("ref       {name}")))?;
        if self.dry_run {
            snapshots.iter().try_for_each(|id| report::line(format_args!("snapshot  {id}")))?;
            files
                .into_iter()
                .flatten()
                .try_for_each(|file| report::line(format_args!("file      {file}")))?;
        }
        let [content, manifests, lists, statistics] = files.map(|all| HumanCount(all.len() as u64));
        let expired = if self.dry_run { "to expire" } else { "expired" };
        let deleted =
            if self.dry_run || !expiry.failures.is_empty() { "to delete" } else { "deleted" };
        report::line(format_args!(
            "snapshots {expired}: {}; {deleted}: {content} data and delete files, {manifests} manifests, \
             {lists} manifest lists, {statistics} statistics files",
            HumanCount(snapshots.len() as u64)
        ))
    }
}

/// The version that a change would start from, even if an older metadata file was named.
fn newest(flags: &TableFlags) -> Outcome<Table> {
    let target = flags.target()?;
    match target.catalog.load_table(&target.id) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => {
            let file = target.table.metadata_location();
            terminal::say(
                "warning",
                format_args!(
                    "going by {file}, which its catalog may not take for the current version"
                ),
            );
            Ok(target.table)
        }
        loaded => Ok(loaded?),
    }
}

fn left_behind(failures: &[Error], outcome: &str) -> Outcome {
    failures.iter().take(10).for_each(|failure| terminal::say("warning", failure));
    match failures.len() {
        0 => Ok(()),
        count => Err(Failure::Refused(format!("{outcome} (failures: {count})"))),
    }
}

#[derive(Args)]
pub(crate) struct Orphans {
    /// A time, or an age, that is before the start of every write still under way [default: 3d]
    #[arg(long, value_name = "TIME", value_parser = cutoff)]
    older_than: Option<Cutoff>,
    /// Delete them
    #[arg(long)]
    delete: bool,
    /// Print each as a line of JSON, with its size and time
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableFlags,
}

/// One version of a table, which is enough to list its orphans.
struct ReadOnly(Table);

impl Catalog for ReadOnly {
    fn load_table(&self, _: &TableId) -> Result<Table> {
        Ok(self.0.clone())
    }

    fn commit(&self, _: &TableId, _: &TableCommit) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "the table is only read"))
    }
}

impl Orphans {
    pub(crate) fn run(&self) -> Outcome {
        let time = self.older_than.map(|cutoff| match cutoff {
            Cutoff::TimeMs(time) => time,
            Cutoff::Age(age) => {
                now_ms().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))
            }
        });
        let options = time.into_iter().fold(OrphanOptions::new(), OrphanOptions::older_than);
        if self.delete && time.is_some_and(|time| time > now_ms() - 86_400_000) {
            terminal::say(
                "warning",
                "with an age under a day, this may delete the files of a write that is under way",
            );
        }
        let (target, spinner) = (self.table.target()?, terminal::spinner("looking for orphans"));
        let (files, failures) = if self.delete {
            let deleted = maintain::delete_orphans(&*target.catalog, &target.id, &options)?;
            (deleted.files, deleted.failures)
        } else {
            (
                maintain::find_orphans(&ReadOnly(newest(&self.table)?), &target.id, &options)?,
                Vec::new(),
            )
        };
        drop(spinner);
        if self.json {
            let object = |it: &StoredFile| json!({"location": it.location, "size": it.size, "modified_ms": it.modified_ms});
            report::json_lines(files.iter().map(object))?;
        } else {
            files.iter().try_for_each(|file| report::line(&file.location))?;
        }
        left_behind(&failures, "some orphans could not be deleted")?;
        if !files.is_empty() {
            let (count, size) =
                (HumanCount(files.len() as u64), HumanBytes(files.iter().map(|it| it.size).sum()));
            let fate = if self.delete { "deleted" } else { "that --delete would delete" };
            terminal::say("note", format_args!("orphans {fate}: {count}, size: {size}"));
        }
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Optimize {
    /// The branch whose manifests to rewrite
    #[arg(long, value_name = "NAME", default_value = "main")]
    branch: String,
    /// Print the new snapshot as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableFlags,
}

impl Optimize {
    pub(crate) fn run(&self) -> Outcome {
        let (target, spinner) = (self.table.target()?, terminal::spinner("rewriting manifests"));
        let snapshot = maintain::rewrite_manifests(
            &*target.catalog,
            &target.id,
            &RewriteManifestsOptions::new().branch(&self.branch),
        )?;
        drop(spinner);
        let Some(snapshot) = snapshot else {
            return report::unchanged("the manifests are in shape already", self.json);
        };
        report::committed(&snapshot, self.json);
        Ok(())
    }
}
