//! A plan over files that are missing or damaged.

use iceberg_manifest::*;

use crate::support::*;

/// Two data manifests, of which the second has `files`, and one of deletes.
fn builder(files: usize) -> TableBuilder {
    let mut builder = TableBuilder::new(V2, "id long");
    builder.options = builder.options.clone().block_bytes(files.max(100));
    builder.add([file("a")]).add((0..files).map(file)).add([position_deletes(file("p"))]).commit();
    builder
}

/// The error must be the last item, whatever the threads.
#[track_caller]
fn assert_fails(table: &Table, kind: ErrorKind, location: &str) {
    for threads in [1, 3] {
        let mut items = Vec::from_iter(table.scan().threads(threads).plan().unwrap());
        assert_error(items.pop().unwrap(), kind, &format!("\"{location}\": "));
        assert!(items.iter().all(Result::is_ok));
    }
}

fn block_offsets(bytes: &[u8]) -> Vec<usize> {
    FileHeader::new(bytes).unwrap().blocks().map(|block| block.unwrap().offset as usize).collect()
}

#[test]
fn a_missing_or_damaged_file_fails_the_plan_and_is_named() {
    for location in [list_location(1), manifest_location(1), manifest_location(2)] {
        let builder = builder(20);
        let (table, bytes) = (builder.table(), builder.storage.get(&location));
        let other_kind = builder.storage.get(&if location == list_location(1) {
            manifest_location(0)
        } else {
            list_location(1)
        });
        for damaged in [
            &[][..],
            b"<Error>AccessDenied</Error>",
            &bytes[..bytes.len() - 1],
            &bytes[..300],
            &other_kind,
        ] {
            builder.storage.put(&location, damaged);
            assert_fails(&table, ErrorKind::Corrupt, &location);
        }
        builder.storage.remove(&location);
        assert_fails(&table, ErrorKind::NotFound, &location);
    }
}

#[test]
fn a_manifest_cut_between_blocks_fails_whole_or_in_parts() {
    for files in [20, 5000] {
        let (builder, location) = (builder(files), manifest_location(1));
        let bytes = builder.storage.get(&location);
        let offsets = block_offsets(&bytes);
        for end in [offsets[0], offsets[1], *offsets.last().unwrap()] {
            builder.storage.put(&location, &bytes[..end]);
            assert_fails(&builder.table(), ErrorKind::Corrupt, &location);
        }
    }
}

/// Twenty manifests of one file each, in a list of small blocks, under this summary.
fn twenty_manifests(summary: &[(&str, &str)]) -> TableBuilder {
    let mut builder = TableBuilder::new(V2, "id long");
    builder.options = builder.options.clone().block_bytes(200);
    (0..20).for_each(|number| _ = builder.add([file(number)]));
    builder.commit();
    for (key, value) in summary {
        builder.json["snapshots"][0]["summary"][key] = (*value).into();
    }
    builder
}

fn warnings(builder: &TableBuilder) -> Vec<String> {
    report(builder.table().scan()).warnings
}

#[test]
fn a_list_cut_between_any_blocks_fails_by_the_snapshots_counts_of_manifests() {
    let builder = twenty_manifests(&[("manifests-created", "1"), ("manifests-kept", "19")]);
    assert_eq!(warnings(&builder), [""; 0]);
    let bytes = builder.storage.get(&list_location(1));
    for end in block_offsets(&bytes) {
        builder.storage.put(&list_location(1), &bytes[..end]);
        assert_fails(&builder.table(), ErrorKind::Corrupt, &list_location(1));
    }
}

#[test]
fn totals_alone_refuse_only_a_list_without_blocks_and_otherwise_warn() {
    let builder = twenty_manifests(&[("total-data-files", "20"), ("total-delete-files", "0")]);
    assert_eq!(warnings(&builder), [""; 0]);
    let bytes = builder.storage.get(&list_location(1));
    let offsets = block_offsets(&bytes);
    builder.storage.put(&list_location(1), &bytes[..offsets[0]]);
    assert_fails(&builder.table(), ErrorKind::Corrupt, &list_location(1));
    for &end in &offsets[1..] {
        builder.storage.put(&list_location(1), &bytes[..end]);
        let [warning] = &warnings(&builder)[..] else { panic!() };
        assert!(warning.contains(&list_location(1)) && warning.contains("total-data-files"));
    }
}

#[test]
fn wrong_counts_of_a_whole_manifest_warn_and_lose_no_file() {
    for (files, counted) in [(3, 0), (3, 2), (3, 4), (4000, 0), (4000, 3999), (4000, 4001)] {
        let mut builder = TableBuilder::new(V2, "id long");
        builder.options = builder.options.clone().block_bytes(1000);
        builder.add((0..files).map(file)).relist(|m| m.with_counts(Status::Added, counted, 0));
        let report = report(builder.commit().table().scan());
        let [warning] = &report.warnings[..] else { panic!("{report:?}") };
        assert!(warning.contains(&manifest_location(0)), "{warning}");
        assert_eq!(report.data.files_kept, files);
    }
}

#[test]
fn a_short_manifest_is_whole_only_if_it_has_the_entries_counted() {
    for counted in [0, 2, 3, 4] {
        let mut builder = TableBuilder::new(V2, "id long");
        builder.add((0..3).map(file)).relist(|m| m.with_manifest_length(1 << 20));
        builder.relist(|m| m.with_counts(Status::Added, counted, 30)).commit();
        match counted {
            3 => assert_eq!(warnings(&builder), [""; 0]),
            _ => assert_fails(&builder.table(), ErrorKind::Corrupt, &manifest_location(0)),
        }
    }
}

#[test]
fn a_manifest_that_is_not_what_its_list_says_fails() {
    for (spec_id, content) in [(7, ManifestContent::Data), (0, ManifestContent::Deletes)] {
        let mut builder = TableBuilder::new(V2, "id long");
        builder.add([file("a")]).add([file("b")]);
        builder.relist(|m| {
            ManifestFile::new(m.manifest_path(), m.manifest_length(), spec_id, content, 1)
                .with_counts(Status::Added, 1, 10)
                .with_counts(Status::Existing, 0, 0)
                .with_counts(Status::Deleted, 0, 0)
        });
        assert_fails(&builder.commit().table(), ErrorKind::Corrupt, &manifest_location(1));
    }
}

#[test]
fn a_planner_that_failed_is_never_done_and_caches_nothing_of_the_damaged_manifest() {
    let (builder, cache) = (builder(20), ManifestCache::new(1 << 20));
    let table = builder.table();
    let mut planner =
        table.metadata().scan().filter(parse("id = 1")).cache(&cache).planner().unwrap();
    let mut last_round = loop {
        let jobs = Vec::from_iter(std::iter::from_fn(|| planner.next_job()));
        match <[Job; 1]>::try_from(jobs) {
            Ok([job]) => {
                let bytes = builder.storage.get(job.location());
                planner.complete(job.run(&bytes)).unwrap();
            }
            Err(jobs) => break jobs,
        }
    };
    let (before, bytes) = (cache.bytes(), builder.storage.get(&manifest_location(1)));
    let cut = last_round.pop().unwrap().run(&bytes[..block_offsets(&bytes)[1]]);
    assert_error(planner.complete(cut), ErrorKind::Corrupt, "truncated");
    assert_eq!(cache.bytes(), before);
    let sound = last_round.pop().unwrap().run(&builder.storage.get(&manifest_location(0)));
    assert_error(planner.complete(sound), ErrorKind::InvalidInput, "already failed");
    assert!(!planner.is_done());
}

#[test]
fn a_damaged_manifest_that_the_filter_skips_does_no_harm() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.partition_by("identity id").add([partitioned("a", 1)]).add([partitioned("b", 2)]);
    builder.commit().storage.remove(&manifest_location(0));
    assert_eq!(paths(scan(&builder.table(), "id = 2")), ["b"]);
}
