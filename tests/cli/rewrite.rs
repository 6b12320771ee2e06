//! The `rewrite` command.

use std::fs;

use iceberg_manifest::*;

use crate::shell::Shell;
use crate::support::avro::Container;
use crate::support::*;

fn rewritten(source: &[u8], flags: &str) -> Vec<u8> {
    let shell = Shell::with_input(source);
    assert!(shell.run(&format!("rewrite in.avro out.avro {flags}")).succeeds().is_empty());
    assert_eq!(shell.names(), ["in.avro", "out.avro"]);
    shell.read("out.avro")
}

#[test]
fn every_dialect_keeps_its_values_and_version() {
    for name in data_names("dialects") {
        let source = data(&format!("dialects/{name}.avro"));
        let copy = rewritten(&source, "");
        assert_eq!(read_raw(&copy).unwrap(), read_raw(&source).unwrap(), "{name}");
        let version = |bytes| FileHeader::new(bytes).unwrap().format_version();
        assert_eq!(version(&copy), version(&source));
    }
}

#[test]
fn the_codec_is_deflate_unless_another_is_chosen() {
    for source in [data("java/times-v3.avro"), data("java/times-v3-list.avro")] {
        for (flags, codec) in [
            ("", "deflate"),
            ("--codec null", "null"),
            ("--codec snappy", "snappy"),
            ("--codec zstd", "zstandard"),
            ("--codec zstandard --level 9", "zstandard"),
        ] {
            let copy = Container::parse(&rewritten(&source, flags));
            assert_eq!(copy.header["avro.codec"], codec);
            assert_eq!(copy.record_bytes(), Container::parse(&source).record_bytes());
        }
    }
}

#[test]
fn the_level_changes_the_size() {
    let source = data("java/times-v3.avro");
    assert!(rewritten(&source, "--level 9").len() < rewritten(&source, "--level 0").len());
}

#[test]
fn entries_of_version_1_get_the_sequence_number_0_in_a_later_one() {
    let copy = rewritten(&data("java/numbers-v1.avro"), "--format-version 3");
    assert_eq!(FileHeader::new(&copy).unwrap().format_version(), V3);
    assert_eq!(
        Vec::from_iter(read(&copy).unwrap().iter().map(Entry::sequence_number)),
        [Some(0); 5]
    );
}

#[test]
fn fixed_values_keep_their_form_unless_another_is_chosen() {
    let java = data("java/fixed-v2.avro");
    let spec = rewritten(&java, "--fixed-encoding spec");
    let records = |bytes: &[u8]| Container::parse(bytes).record_bytes();
    assert_eq!(Container::parse(&spec).records().len(), read(&java).unwrap().len());
    assert_eq!(records(&rewritten(&java, "")), records(&java));
    assert_eq!(records(&rewritten(&spec, "")), records(&spec));
    assert_eq!(records(&rewritten(&spec, "--fixed-encoding java")), records(&java));
}

#[test]
fn a_failure_after_some_blocks_leaves_the_old_output_and_nothing_else() {
    let mut entries = entries(2000);
    entries.push(added(file(0).with_first_row_id(5)));
    let shell = Shell::with_input(&write(&metadata(V3, &[]), &entries).0);
    fs::write(shell.path("out.avro"), "old").unwrap();
    shell.run("rewrite in.avro out.avro --format-version 2").says(1, &["in.avro", "first_row_id"]);
    assert_eq!(shell.read("out.avro"), b"old");
    assert_eq!(shell.names(), ["in.avro", "out.avro"]);
}

#[test]
fn a_file_is_rewritten_in_place() {
    let shell = Shell::with_input(&block_per_entry(Codec::Null, 3).0);
    shell.run("rewrite in.avro in.avro --codec snappy").succeeds();
    let bytes = shell.read("in.avro");
    assert_eq!(FileHeader::new(&bytes).unwrap().codec(), Codec::Snappy);
    assert_eq!(read(&bytes).unwrap(), entries(3));
    assert_eq!(shell.names(), ["in.avro"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let shell = Shell::with_input(&block_per_entry(Codec::Null, 3).0);
    fs::set_permissions(shell.path("in.avro"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("in.avro", shell.path("link")).unwrap();
    shell.run("rewrite link link").succeeds();
    assert!(shell.path("link").is_symlink());
    assert_eq!(FileHeader::new(&shell.read("in.avro")).unwrap().codec(), Codec::Deflate);
    assert_eq!(fs::metadata(shell.path("in.avro")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_output_that_cannot_be_a_file_is_named() {
    let shell = Shell::with_input(&data("dialects/v2.avro"));
    fs::create_dir(shell.path("folder")).unwrap();
    shell.run("rewrite in.avro folder").says(1, &["folder: not a regular file"]);
    shell.run("rewrite in.avro missing/out.avro").says(1, &["missing/out.avro"]);
}

#[test]
fn salvage_writes_the_sound_blocks_and_warns() {
    let (bytes, _) = block_per_entry(Codec::Deflate, 3);
    let shell = Shell::with_input(&bytes[..bytes.len() - 1]);
    shell.run("rewrite --salvage in.avro out.avro").says(0, &["warning", "block 3"]);
    assert_eq!(read(&shell.read("out.avro")).unwrap(), entries(2));
}
