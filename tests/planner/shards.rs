//! Shards, and the forms in which tasks travel.

use iceberg_manifest::changes::Start;
use iceberg_manifest::shards::{BoundsForm, Shard, TaskBatch};
use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::*;

/// Data files in `manifests` manifests, a vector, and equality deletes that apply to them all.
fn with_deletes(manifests: i32, delete_files: i32) -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "id int; name string");
    for first in (0..manifests).map(|n| 10 * n) {
        builder.add((first..first + 10).map(|n| bounded(n, n, n + 1)));
    }
    builder.commit().json["snapshots"][0]["summary"]["operation"] = "append".into();
    let deletes = (0..delete_files).map(|n| equality_deletes(file(format!("e{n}"))));
    builder.add(deletes.chain([vector("v", 4, "3")])).commit();
    builder
}

/// The value as another process gets it.
#[cfg(feature = "serde")]
fn sent<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T, as_text: bool) -> T {
    match as_text {
        true => serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap(),
        false => postcard::from_bytes(&postcard::to_allocvec(value).unwrap()).unwrap(),
    }
}

#[cfg(not(feature = "serde"))]
fn sent<T: Clone>(value: &T, _: bool) -> T {
    value.clone()
}

#[test]
fn the_shards_in_order_are_the_plan() {
    for_seeds(40, |rng| {
        let table = with_deletes(rng.i32(1..9), 2).table();
        let filter = format!("id >= {}", rng.i32(0..40));
        let mut scan = scan(&table, &filter).residuals(rng.bool()).keep_statistics([1]);
        if rng.u8(..4) == 0 {
            scan = scan.appends(Start::Oldest);
        }
        let count = rng.usize(1..12);
        let shards = scan.clone().shards(count).unwrap();
        assert_eq!(shards.len(), count);
        let plan_of = |shard: &Shard| sent(shard, rng.bool()).plan(table.shared_storage()).unwrap();
        assert_eq!(Vec::from_iter(shards.iter().flat_map(plan_of).map(Result::unwrap)), plan(scan));
    });
}

#[test]
fn shards_have_even_bytes_and_cost_only_the_list() {
    let builder = with_deletes(40, 1);
    let shards = builder.table().scan().shards(4).unwrap();
    assert_eq!(builder.storage.take_reads(), [list_location(2)]);
    let bytes = Vec::from_iter(shards.iter().map(Shard::bytes));
    let spread = bytes.iter().max().unwrap() - bytes.iter().min().unwrap();
    assert!(spread < bytes[0] / 10, "{bytes:?}");
    assert_error(builder.table().scan().shards(0), ErrorKind::InvalidInput, "not 0");
}

#[cfg(feature = "serde")]
#[test]
fn a_batch_writes_each_delete_file_once_and_shares_it_afterwards() {
    let batch =
        TaskBatch::from(plan(scan(&with_deletes(10, 100).table(), "id > 2").residuals(true)));
    let size = |batch: &TaskBatch| postcard::to_allocvec(batch).unwrap().len();
    assert!(size(&batch) < 4 * size(&batch.tasks()[..1].to_vec().into()));
    for received in [sent(&batch, true), sent(&batch, false)] {
        assert_eq!(received, batch);
        let first_delete = |task: usize| received.tasks()[task].deletes().next().unwrap();
        assert!(std::ptr::eq(first_delete(5), first_delete(50)));
    }
}

/// Run with `RECORD=1` to add a form. One that a release wrote must never change.
#[cfg(feature = "serde")]
#[test]
fn stored_shards_and_batches_keep_opening() {
    fn stored<T: serde::Serialize + serde::de::DeserializeOwned>(name: &str, value: &T) -> [T; 2] {
        let path = |form| format!("{}/tests/data/serde/{name}.{form}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("RECORD").is_some() {
            std::fs::write(path("json"), serde_json::to_vec(value).unwrap()).unwrap();
            std::fs::write(path("postcard"), postcard::to_allocvec(value).unwrap()).unwrap();
        }
        let read = |form| std::fs::read(path(form)).unwrap();
        [
            serde_json::from_slice(&read("json")).unwrap(),
            postcard::from_bytes(&read("postcard")).unwrap(),
        ]
    }

    let table = with_deletes(1, 1).table();
    let scan = scan(&table, "id > 2 AND id < 5").residuals(true);
    let batch = TaskBatch::from(plan(scan.clone()));
    assert_eq!(stored("batch", &batch), [batch.clone(), batch.clone()]);
    for shard in stored("shard", &scan.shards(1).unwrap()[0]) {
        let tasks = shard.plan(table.shared_storage()).unwrap();
        assert_eq!(tasks.collect::<Result<TaskBatch>>().unwrap(), batch);
    }
}

fn from_rest(table: &Table, json: &Json) -> Result<Vec<FileScanTask>> {
    let (metadata, schema) = (table.metadata(), table.metadata().current_schema());
    TaskBatch::from_rest_json(&json.to_string(), metadata, schema).map(TaskBatch::into_tasks)
}

fn to_rest(table: &Table, tasks: &[FileScanTask], form: BoundsForm) -> Json {
    let (metadata, schema) = (table.metadata(), table.metadata().current_schema());
    TaskBatch::from(tasks.to_vec()).to_rest_json(metadata, schema, form).unwrap().parse().unwrap()
}

#[test]
fn rest_json_keeps_files_deletes_bounds_and_residuals() {
    let table = with_deletes(1, 2).table();
    let tasks = plan(scan(&table, "id > 3").residuals(true).keep_statistics([1]));
    for (form, bound) in [(BoundsForm::Spec, json!(3)), (BoundsForm::Java, json!("03000000"))] {
        let json = to_rest(&table, &tasks, form);
        assert_eq!(json["delete-files"].as_array().unwrap().len(), 3);
        let first = &json["file-scan-tasks"][0];
        assert_eq!(first["data-file"]["lower-bounds"], json!({"keys": [1], "values": [bound]}));
        assert_eq!(first["delete-file-references"].as_array().unwrap().len(), 3);

        let received = from_rest(&table, &json).unwrap();
        assert_eq!(received.len(), tasks.len());
        for (received, task) in received.iter().zip(&tasks) {
            assert_eq!(received.data_file(), task.data_file());
            assert_eq!(delete_paths(received), delete_paths(task));
            assert_eq!(received.deletion_vector_file(), task.deletion_vector_file());
            assert_eq!(
                received.residual().map(Expr::to_string),
                task.residual().map(Expr::to_string)
            );
        }
    }
}

#[test]
fn rest_json_that_is_no_whole_plan_is_refused() {
    let table = with_deletes(1, 1).table();
    let refuses =
        |json: &Json, words| assert_error(from_rest(&table, json), ErrorKind::InvalidInput, words);
    refuses(&json!({"status": "submitted", "plan-id": "1"}), "submitted");
    refuses(&json!({"error": {"code": 500}}), "file-scan-tasks");

    let mut json = to_rest(&table, &plan(table.scan()), BoundsForm::Spec);
    json["file-scan-tasks"][0]["delete-file-references"] = json!([7]);
    refuses(&json, "no delete file 7");
}
