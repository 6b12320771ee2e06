//! Files of other writers, where the corpus lies beside the repository.

use std::fs;
use std::path::Path;

use super::framed;
use crate::support::*;

/// A vector in the words of the corpus's list of sources.
fn describe(vector: &DeletionVector) -> String {
    match Vec::from_iter(vector.iter())[..] {
        [first, _, _, _, _, .., last] => {
            format!("{} positions from {first} to {last}", vector.cardinality())
        }
        ref few => format!("{few:?}").replace('[', "{").replace(']', "}"),
    }
}

fn describe_file(bytes: &[u8]) -> String {
    let reader = PuffinReader::new(bytes).unwrap();
    let blob = |blob: &BlobMetadata| match blob.blob_type() {
        "deletion-vector-v1" => {
            let positions = describe(&reader.read_vector(blob).unwrap());
            format!("vector at {}+{} = {positions}", blob.offset(), blob.length())
        }
        other => {
            let is_compressed = reader.read(blob).unwrap().len() as u64 != blob.length();
            format!("`{other}` blob{}", if is_compressed { " (zstd)" } else { "" })
        }
    };
    let blobs = Vec::from_iter(reader.blobs().iter().map(blob));
    if blobs.is_empty() { "no blobs".into() } else { blobs.join("; ") }
}

#[test]
fn every_file_holds_what_its_source_lists() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus/real");
    let Ok(sources) = fs::read_to_string(corpus.join("SOURCES.md")) else {
        return eprintln!("skipped: there is no corpus at {}", corpus.display());
    };
    let files = Vec::from_iter(fs::read_dir(corpus.join("puffin")).unwrap().map(Result::unwrap));
    assert!(!files.is_empty());
    for file in files {
        let (bytes, name) =
            (fs::read(file.path()).unwrap(), file.file_name().into_string().unwrap());
        let row = sources.split_once(&format!("| `{name}` | ")).unwrap().1;
        let content = row.split_once(" | ").unwrap().0;
        let blob = if content.contains("Roaring bitmap") { framed(&bytes) } else { bytes.clone() };
        match content.split_once(": ") {
            Some(("Puffin file", listed)) => assert_eq!(describe_file(&bytes), listed, "{name}"),
            Some((_, listed)) => {
                assert_eq!(describe(&DeletionVector::from_bytes(&blob).unwrap()), listed, "{name}");
            }
            None => assert_error(DeletionVector::from_bytes(&blob), Corrupt, "bitmap"),
        }
    }
}
