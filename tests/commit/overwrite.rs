//! Removing files by filter, and replacing partitions.

use crate::support::*;

/// A file in the partition `p`, whose ids go from `first` to 9 more.
fn at(path: &str, p: i32, first: i64) -> File {
    let bound = |id: i64| [(1, id.to_le_bytes())];
    let counted =
        partitioned(path, p).with_value_counts([(1, 10)]).with_null_value_counts([(1, 0)]);
    counted.with_lower_bounds(bound(first)).with_upper_bounds(bound(first + 9))
}

fn table(version: FormatVersion) -> Fixture {
    let table = Fixture::partitioned(version, "int");
    table.commit(adding([at("a", 1, 0), at("b", 1, 10), at("c", 2, 20)]));
    table
}

fn deleting(table: &Fixture, filter: &str) -> Tx {
    table.table().transaction().remove_where(filter.parse().unwrap()).clone()
}

#[test]
fn whole_files_go_by_their_partition_or_their_metrics() {
    for (filter, left) in [
        ("p = 1", "c"),
        ("id >= 10", "a"),
        ("p = 1 AND id < 10", "b c"),
        ("p = 2 OR id < 10", "b"),
        ("id > 99", "a b c"),
    ] {
        for version in [V1, V2, V3] {
            let table = table(version);
            table.commit(deleting(&table, filter));
            assert_eq!(table.state(), left, "{filter}");
        }
    }
}

#[test]
fn a_file_that_may_match_in_part_is_refused_by_name() {
    let table = table(V2);
    table.refuses(deleting(&table, "id < 15"), InvalidInput, "\"b\"");
    table.commit(deleting(&table, "id < 15").remove_file("b").add_file(at("rest", 1, 15)));
    assert_eq!(table.state(), "c rest");

    // A null is not below 100, and without a count there may be one.
    table.commit(adding([at("d", 3, 30).with_null_value_counts([])]));
    table.refuses(deleting(&table, "id < 100"), InvalidInput, "\"d\"");
}

#[test]
fn deletes_go_with_their_files_or_their_partition() {
    let table = table(V3);
    table.commit(
        marking("a", [1]).add_dv("c", rows([2])).add_file(equality_deletes(partitioned("eq", 1))),
    );
    let summary = table.commit(deleting(&table, "p = 1")).summary();
    assert_eq!(
        (table.state(), &*summary["total-delete-files"], &*summary["operation"]),
        ("c[2]".into(), "1", "delete")
    );
}

#[test]
fn replacing_partitions_leaves_the_others() {
    let table = table(V2);
    let summary =
        table.commit(adding([at("d", 1, 30), at("e", 3, 40)]).replace_partitions()).summary();
    assert_eq!(table.state(), "c d e");
    assert_eq!([&summary["operation"], &summary["replace-partitions"]], ["overwrite", "true"]);

    let (whole, _) = Fixture::with_two_files(V2);
    whole.commit(adding([file("c")]).replace_partitions());
    assert_eq!(whole.state(), "c");
}

#[test]
fn what_others_did_under_the_filter_conflicts_by_isolation() {
    let cases = [
        (adding([at("x", 1, 50)]), [None, Some("c new")]),
        (adding([at("x", 2, 50)]), [Some("c new x"); 2]),
        (marking("a", [1]), [None; 2]),
        (marking("c", [1]), [Some("c[1] new"); 2]),
        (removing("b"), [None; 2]),
        (removing("c"), [Some("new"); 2]),
    ];
    for (rival, outcomes) in cases {
        for (isolation, outcome) in
            [Isolation::Serializable, Isolation::Snapshot].into_iter().zip(outcomes)
        {
            for by_filter in [true, false] {
                let table = table(V3);
                let mut tx = if by_filter {
                    deleting(&table, "p = 1")
                } else {
                    table.table().transaction().replace_partitions().clone()
                };
                tx.add_file(at("new", 1, 60)).set_isolation(isolation);
                table.commit(&rival);
                match outcome {
                    Some(state) => assert_eq!((table.commit(tx), table.state()).1, state),
                    None => table.refuses(tx, Conflict, ""),
                }
            }
        }
    }
}
