//! The `serde` feature.

use std::fmt::Debug;

use iceberg_manifest::{FileScanTask, ManifestFile};
use serde::{Serialize, de::DeserializeOwned};

use crate::support::dialect::Dialect;
use crate::support::sample::{self, Sample, partition_types, pick};
use crate::support::*;

fn assert_round_trips<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    assert_eq!(&serde_json::from_value::<T>(serde_json::to_value(value).unwrap()).unwrap(), value);
    assert_eq!(&postcard::from_bytes::<T>(&postcard::to_allocvec(value).unwrap()).unwrap(), value);
}

#[test]
fn entries_round_trip_through_json_and_postcard() {
    for_seeds(20, |rng| {
        assert_round_trips(&Sample::new(rng, V3, partition_types(V3), 3).entries())
    });
    assert_round_trips(&added(file(0).with_spec_id(4)));
}

#[test]
fn list_entries_round_trip_through_json_and_postcard() {
    for_seeds(20, |rng| {
        let version = pick(rng, &VERSIONS);
        let list = Dialect::default().list(version, &sample::manifests(rng, version));
        assert_round_trips(&read_list(&list.to_bytes()).unwrap());
    });
}

#[test]
fn entries_serialize_under_the_specs_names() {
    let json = serde_json::to_value(added(file(0))).unwrap();
    assert_eq!((&json["status"], &json["snapshot_id"]), (&"added".into(), &SNAPSHOT.into()));
    assert_eq!(json["data_file"]["value_counts"], serde_json::json!([[1, 10], [2, 10]]));
}

/// Never change these files: they stand for what programs have stored.
#[test]
fn what_the_first_release_serialized_still_reads() {
    type Stored = (FileScanTask, ManifestFile);
    let text = include_str!("../data/serde/first.json");
    let stored: Stored = serde_json::from_str(text).unwrap();
    assert_eq!(serde_json::to_string(&stored).unwrap(), text.trim_end());
    let binary = include_bytes!("../data/serde/first.postcard");
    assert_eq!(postcard::from_bytes::<Stored>(binary).unwrap(), stored);
}
