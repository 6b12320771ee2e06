//! Transactions that are wrong whatever else is committed. None leaves a file behind.

use crate::support::*;

#[test]
fn a_path_must_be_live_to_be_removed_or_marked() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(removing("b"));
    for path in ["b", "A", "a ", ""] {
        for mut tx in [removing(path), marking(path, [1]), marking(path, [])] {
            table.refuses(tx.add_file(file("c")), InvalidInput, "not a live file");
        }
    }
    Fixture::new(V3).refuses(removing("a"), InvalidInput, "not a live file");
}

#[test]
fn a_path_is_added_once_and_not_also_removed() {
    let (table, _) = Fixture::with_two_files(V2);
    table.refuses(adding([file("c"), file("d"), file("c")]), InvalidInput, "\"c\" is added twice");
    table.refuses(adding([file("c"), equality_deletes(file("c"))]), InvalidInput, "added twice");
    table.refuses(removing("a").add_file(file("a")), InvalidInput, "both added and removed");
}

#[test]
fn adds_are_checked_against_the_table_only_on_request() {
    let (table, _) = Fixture::with_two_files(V2);
    table.refuses(adding([file("a")]).check_adds(), InvalidInput, "in the table already");
    table.try_commit(adding([file("a")])).unwrap();
    assert_eq!(table.state(), "a a b");
    table.commit(removing("a"));
    assert_eq!(table.state(), "b");
}

#[test]
fn a_position_must_be_within_its_file() {
    let (table, _) = Fixture::with_two_files(V3);
    for position in [10, 1 << 32, u64::MAX] {
        table.refuses(marking("a", [0, position]), InvalidInput, "past its 10 rows");
        table.refuses(marking("a", [position]).remove_file("a"), InvalidInput, "past its 10 rows");
        table.refuses(marking("c", [position]).add_file(file("c")), InvalidInput, "past its 10");
    }
    table.commit(marking("a", [9]));
}

#[test]
fn each_version_takes_only_its_own_kinds_of_delete() {
    for (version, tx, words) in [
        (V1, marking("a", [1]), "needs format version 3"),
        (V2, marking("a", [1]), "needs format version 3"),
        (V1, adding([deletes_for("d", "a")]), "no delete files"),
        (V1, adding([equality_deletes(file("d"))]), "no delete files"),
        (V3, adding([deletes_for("d", "a")]), "takes deletion vectors"),
        (V3, adding([crate::tables::vector("d", 4, "a")]), "Puffin files are not added"),
    ] {
        Fixture::with_two_files(version).0.refuses(tx, InvalidInput, words);
    }
}

#[test]
fn a_first_vector_must_be_stated_to_include_position_delete_files() {
    for (deletes, after) in
        [(deletes_for("d", "a"), "a[1, 2] b"), (position_deletes(file("d")), "a[1, 2] b+d")]
    {
        let (table, _) = Fixture::with_two_files(V2);
        table.commit(adding([deletes]));
        table.upgrade(V3);
        table.refuses(marking("a", [1]), InvalidInput, "would bring their rows back");
        table.refuses(marking("a", [1]).includes_position_deletes("b"), InvalidInput, "rows back");
        table.commit(marking("a", [1]).includes_position_deletes("a"));
        table.commit(marking("a", [2]));
        assert_eq!(table.state(), after);
    }
}

#[test]
fn every_computed_summary_key_is_refused_as_a_property() {
    let (table, _) = Fixture::with_two_files(V2);
    table.commit(adding([deletes_for("d", "a"), equality_deletes(file("e")), file("c")]));
    table.upgrade(V3);
    table.commit(marking("b", [1]));
    table.commit(removing("a").remove_file("b").remove_file("e"));
    let loaded = table.table();
    let keys = loaded.metadata().snapshots().iter().flat_map(|it| it.summary().into_keys());
    for key in keys.filter(|key| !key.starts_with("manifests-")) {
        table.refuses(Tx::new().set_prop(key, "1"), InvalidInput, "computed by the commit");
    }
    assert_eq!(table.commit(Tx::new().set_prop("added-by", "me")).summary()["added-by"], "me");
}

#[test]
fn a_file_that_would_damage_the_table_is_refused() {
    let table = Fixture::partitioned(V2, "int");
    table.commit(adding([partitioned("a", 1)]));
    let deletes = equality_deletes(partitioned("c", 1));
    let scanned = plan(table.table().scan())[0].data_file().clone().with_file_path("c");
    for (bad, words) in [
        (file("c"), "0 partition values"),
        (partitioned("c", "one"), "cannot hold"),
        (partitioned("c", 1).with_spec_id(7), "no partition spec 7"),
        (partitioned("", 1), "no path"),
        (DataFile::new("c", FileFormat::Parquet, -1, 9), "negative"),
        (deletes.clone().with_equality_ids([]), "at least one equality id"),
        (deletes.with_equality_ids([9]), "no column"),
        (deletes_for("c", "a").with_partition([Some(2.into())]), "same spec and partition"),
        (deletes_for("c", "z").with_partition([Some(1.into())]), "not a live file"),
        (scanned, "dropped its statistics"),
    ] {
        // The manifest of the sound delete file is written first.
        let sound = equality_deletes(partitioned("sound", 1));
        table.refuses(adding([sound, bad]), InvalidInput, words);
    }
}

#[test]
fn only_a_data_file_takes_a_vector() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(adding([equality_deletes(file("d"))]));
    table.refuses(marking("d", [1]), InvalidInput, "only a data file");
}

#[test]
fn a_compaction_neither_adds_rows_nor_deletes_by_equality() {
    let (table, _) = Fixture::with_two_files(V2);
    let compaction = |files| adding(files).remove_file("a").mark_compaction().clone();
    table.refuses(compaction([file("c"), file("d")]), InvalidInput, "10 rows into 20");
    table.refuses(compaction([file("c"), equality_deletes(file("d"))]), InvalidInput, "equality");
}

#[test]
fn a_tag_or_an_empty_name_is_no_branch() {
    let (table, id) = Fixture::with_two_files(V2);
    table.edit(|json| json["refs"]["t"] = json!({"snapshot-id": id, "type": "tag"}));
    table.refuses(Tx::new().set_branch("t"), InvalidInput, "is a tag");
    table.refuses(Tx::new().set_branch(""), InvalidInput, "no name");
}

#[test]
fn a_table_with_encryption_or_a_bad_property_takes_no_commit() {
    for (key, kind, words) in [
        ("encryption.key-id", ErrorKind::Unsupported, "encrypted"),
        ("commit.retry.num-retries", InvalidInput, "`commit.retry.num-retries` cannot be \"k\""),
    ] {
        let table = Fixture::new(V3);
        table.set(key, "k");
        table.refuses(adding([file("a")]), kind, words);
    }
}

#[test]
fn a_damaged_vector_is_not_built_on() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1]));
    let puffin = table.store.locations().into_iter().find(|it| it.ends_with(".puffin")).unwrap();
    let mut bytes = table.store.get(&puffin);
    bytes[40] ^= 1;
    table.store.put(&puffin, bytes);
    table.refuses(marking("a", [2]), Corrupt, "checksum");
    table.commit(removing("a"));
}

#[test]
fn no_file_is_added_under_an_unknown_transform() {
    let table = Fixture::partitioned(V3, "int");
    table.commit(adding([partitioned("a", 1), partitioned("b", 1)]));
    table.edit(|json| json["partition-specs"][0]["fields"][0]["transform"] = "zorder".into());
    for bad in [file("c").with_partition([None]), equality_deletes(partitioned("c", 1))] {
        table.refuses(adding([bad]), InvalidInput, "unknown transform \"zorder\"");
    }
    // These only repeat the partitions that are stored.
    let snapshot = table.try_commit(marking("a", [1]).remove_file("b")).unwrap();
    assert!(table.table().verify(snapshot.snapshot_id()).unwrap().is_sound());
    assert_eq!(table.state(), "a[1]");
}

#[test]
fn equality_deletes_take_only_the_columns_that_the_spec_allows() {
    let fields = [
        Field::optional(1, "x", Type::Double),
        Field::optional(2, "s", Type::Struct(vec![Field::optional(3, "id", Type::Long)])),
        Field::optional(4, "l", Type::List(Field::required(5, "element", Type::Long).into())),
    ];
    let table = Fixture::create(TableDefinition::new(V2, Schema::new(0, fields).unwrap()));
    let keyed = |id| adding([equality_deletes(file("d")).with_equality_ids([id])]);
    for id in [1, 2, 4, 5] {
        table.refuses(keyed(id), InvalidInput, "can be a key");
    }
    table.commit(keyed(3));
}
