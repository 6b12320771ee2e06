//! Finding and deleting the files that nothing reaches.

use std::fs;

use iceberg_manifest::index::{Index, IndexOptions};

use crate::support::*;

fn orphans(
    catalog: &DirectoryCatalog,
    id: &TableId,
    options: OrphanOptions,
) -> Result<Vec<String>> {
    Ok(find_orphans(catalog, id, &options)?.into_iter().map(|file| file.location).collect())
}

#[test]
fn only_what_nothing_reaches_is_an_orphan() {
    let table = Fixture::new(V3);
    table.commit(adding([table.stored("old"), table.stored("live")]));
    table.commit(removing(data_file("old")).add_dv(data_file("live"), rows([1])));
    table.commit(adding([table.stored("side")]).set_branch("side"));
    for index in [Index::of(table.table().metadata()), Index::at(format!("{LOCATION}/elsewhere"))] {
        table.table().update_index(&index, &IndexOptions::new()).unwrap();
    }
    let strays = [data_file("_p=1/stray"), data_file("stray"), metadata_file("lost.avro")];
    let others = [
        data_file("_SUCCESS"),
        data_file(".a.crc"),
        data_file("_temporary/a"),
        format!("{LOCATION}2/a"),
    ];
    let before = [table.store.locations(), others.to_vec()].concat();
    strays.iter().chain(&others).for_each(|location| table.store.put(location, "x"));

    assert_eq!(orphans(&table.catalog, &table.id, OrphanOptions::new()).unwrap(), strays);
    assert_eq!(
        orphans(&table.catalog, &table.id, OrphanOptions::new().older_than(0)).unwrap(),
        [""; 0]
    );
    let deleted = delete_orphans(&table.catalog, &table.id, &OrphanOptions::new()).unwrap();
    assert_eq!((deleted.files.len(), deleted.failures.len()), (3, 0));
    assert!(
        before.iter().all(|location| table.has(location))
            && before.len() == table.store.locations().len()
    );
}

#[test]
fn a_doubtful_spelling_is_refused() {
    let with = |recorded: &str| {
        let table = Fixture::new(V2);
        table.store.put(&data_file("a b"), "rows");
        table.commit(adding([file(recorded)]));
        orphans(&table.catalog, &table.id, OrphanOptions::new())
    };
    for same in ["s3a://bucket/table/data/a b", "s3://bucket/table//data/a b"] {
        assert_eq!(with(same).unwrap(), [""; 0]);
    }
    for doubtful in
        ["s3://alias/table/data/a b", "/table/data/a b", "s3://bucket/table/data/a%20b", "data/a b"]
    {
        assert_error(with(doubtful), InvalidInput, "cannot tell whether");
    }
}

#[test]
fn another_table_in_the_folder_is_refused() {
    let table = Fixture::new(V2);
    table.store.put(&format!("{LOCATION}/inner/metadata/v1.metadata.json"), "{}");
    assert_error(
        orphans(&table.catalog, &table.id, OrphanOptions::new()),
        InvalidInput,
        "another table",
    );
}

#[cfg(unix)]
#[test]
fn on_disk_young_files_and_those_behind_links_stay() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let (catalog, id) = (DirectoryCatalog::open(&root).unwrap(), TableId::new([], "t"));
    catalog.create_table(&id, &TableDefinition::new(V2, schema("id long"))).unwrap();
    ["linked", "stray"]
        .iter()
        .for_each(|name| fs::write(root.join("t").join(name), "rows").unwrap());
    std::os::unix::fs::symlink(root.join("t"), root.join("alias")).unwrap();
    catalog
        .commit_transaction(&id, adding([file(root.join("alias/linked").to_str().unwrap())]))
        .unwrap();

    assert_eq!(orphans(&catalog, &id, OrphanOptions::new()).unwrap(), [""; 0]);
    let all = orphans(&catalog, &id, OrphanOptions::new().older_than(i64::MAX)).unwrap();
    assert_eq!(all, [root.join("t/stray").to_str().unwrap()]);
}

#[test]
fn another_table_in_the_same_metadata_folder_is_refused() {
    let (table, other) = (Fixture::new(V2), Fixture::new(V2));
    let name = metadata_file("5e1c0a44-0000-4000-8000-000000000000.metadata.json");
    table.store.put(&name, table.table().metadata().as_json());
    assert_eq!(orphans(&table.catalog, &table.id, OrphanOptions::new()).unwrap(), [&*name]);
    table.store.put(&name, other.table().metadata().as_json());
    assert_error(
        orphans(&table.catalog, &table.id, OrphanOptions::new()),
        InvalidInput,
        "another table",
    );
}

#[cfg(unix)]
#[test]
fn a_file_behind_a_link_of_another_name_is_never_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let (catalog, id) = (DirectoryCatalog::open(&folder).unwrap(), TableId::new([], "t"));
    catalog.create_table(&id, &TableDefinition::new(V2, schema("id long"))).unwrap();
    let [real, link] =
        ["t/real", "t/link"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&real, "rows").unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    catalog.commit_transaction(&id, adding([file(&real)])).unwrap();
    catalog.commit_transaction(&id, removing(&real).add_file(file(&link)).clone()).unwrap();

    assert_eq!(expire_snapshots(&catalog, &id, &all_old()).unwrap().snapshots.len(), 1);
    delete_orphans(&catalog, &id, &OrphanOptions::new().older_than(i64::MAX)).unwrap();
    assert_eq!(fs::read(link).unwrap(), b"rows");
}
