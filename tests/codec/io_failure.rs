//! A writer whose output fails never reports a finished file.

use std::io::{self, Write};

use iceberg_manifest::*;

use crate::support::*;

/// Takes a few bytes at a time, and fails once when it has `fail_at`, or else when flushed.
struct Faulty {
    taken: usize,
    fail_at: Option<usize>,
}

fn failing_at(fail_at: usize) -> Faulty {
    Faulty { taken: 0, fail_at: Some(fail_at) }
}

impl Faulty {
    fn fail_once(&mut self) -> io::Result<()> {
        self.fail_at.take().map_or(Ok(()), |_| Err(io::ErrorKind::StorageFull.into()))
    }
}

impl Write for Faulty {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.fail_at.is_some_and(|at| self.taken >= at) {
            self.fail_once()?;
        }
        self.taken += bytes.len().min(10);
        Ok(bytes.len().min(10))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.fail_once()
    }
}

#[test]
fn a_manifest_writer_stays_failed_though_its_output_recovers() {
    let options = uncompressed().block_bytes(1);
    let (whole, _) = block_per_entry(Codec::Null, 3);
    for fail_at in [0, 100, block_offsets(&whole)[1] + 20] {
        let out = failing_at(fail_at);
        let mut writer = ManifestWriter::with_options(out, &metadata(V2, &[]), &options).unwrap();
        let error = entries(3).iter().try_for_each(|entry| writer.write(entry)).unwrap_err();
        assert_eq!(error.io_error().unwrap().kind(), io::ErrorKind::StorageFull);
        assert_error(writer.write(&added(file(9))), ErrorKind::Io, "an earlier write failed");
        assert_error(writer.finish(), ErrorKind::Io, "an earlier write failed");
    }
}

#[test]
fn a_list_writer_stays_failed_though_its_output_recovers() {
    let (list, options) =
        (ManifestListMetadata::v2(SNAPSHOT, None, 1), uncompressed().block_bytes(1));
    let (_, manifest) = block_per_entry(Codec::Null, 1);
    let mut writer = ManifestListWriter::with_options(failing_at(100), &list, &options).unwrap();
    assert_error(writer.write(&manifest), ErrorKind::Io, "m.avro");
    assert_error(writer.write(&manifest), ErrorKind::Io, "an earlier write failed");
    assert_error(writer.finish(), ErrorKind::Io, "an earlier write failed");
}

#[test]
fn a_failure_of_the_last_block_or_the_flush_fails_finish() {
    for fail_at in [100, usize::MAX] {
        let written = write_manifest(failing_at(fail_at), &metadata(V2, &[]), &entries(1));
        assert_error(written, ErrorKind::Io, "");
    }
}
