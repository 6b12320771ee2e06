//! The `tables` command.

use std::collections::BTreeSet;

use clap::Args;
use iceberg_manifest::ErrorKind;
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::location::Store;
use crate::values::{dotted_name, dotted_text};
use crate::{report, terminal};

#[derive(Args)]
pub(crate) struct Tables {
    /// List only the tables in this namespace, and in those under it
    namespace: Option<String>,
    /// Print each as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    store: Store,
}

impl Tables {
    pub(crate) fn run(&self) -> Outcome {
        let start = self
            .namespace
            .as_deref()
            .map(dotted_name)
            .transpose()
            .map_err(Failure::Usage)?
            .unwrap_or_default();
        let catalog = self
            .store
            .rest()?
            .ok_or_else(|| Failure::Usage("name a catalog with --catalog URL".into()))?;
        let (mut pending, mut tables, progress) =
            (vec![start.clone()], BTreeSet::new(), terminal::progress("tables"));
        while let Some(namespace) = pending.pop() {
            let levels = || namespace.iter().map(String::as_str);
            if !namespace.is_empty() {
                match catalog.list_tables(levels()) {
                    Ok(found) => tables.extend(found),
                    // It may have been dropped, be only the parent of others, or be closed to this user.
                    Err(error) if namespace != start && error.kind() == ErrorKind::NotFound => {}
                    Err(error) if namespace != start && error.io_error().is_some() => {
                        terminal::say("warning", error);
                        continue;
                    }
                    Err(error) => return Err(error.into()),
                }
            }
            match catalog.list_namespaces(levels()) {
                // A catalog with one level may ignore the parent, or refuse it.
                Ok(found) => pending.extend(
                    found
                        .into_iter()
                        .filter(|it| it.len() > namespace.len() && it.starts_with(&namespace)),
                ),
                Err(error) if !namespace.is_empty() && error.kind() != ErrorKind::Io => {}
                Err(error) => return Err(error.into()),
            }
            progress.set_position(tables.len() as u64);
        }
        drop(progress);
        if self.json {
            return report::json_lines(
                tables.iter().map(|id| json!({"namespace": id.namespace(), "name": id.name()})),
            );
        }
        tables.iter().try_for_each(|id| {
            report::line(dotted_text(id.namespace().iter().map(String::as_str).chain([id.name()])))
        })
    }
}
