//! Fills `corpus/` with inputs that get past the header: files from the crate's writers, files in
//! other writers' dialects, and the Avro files in the folders given as arguments.

#[allow(dead_code)]
#[path = "../../tests/codec/support/mod.rs"]
mod support;

use std::fs;
use std::io::Read;
use std::path::Path;

use arbitrary::Unstructured;
use flate2::read::DeflateDecoder;
use iceberg_manifest::{Codec, FileHeader, FileKind, Status};
use iceberg_manifest_fuzz::{
    avro, catalog, check, commit, deflate, filter, index, limits, plan, puffin, sample::Sample,
};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

/// Longer inputs slow a run, and reach nothing new.
const MAX_BYTES: usize = 24 << 10;

fn main() {
    let (mut random, mut written) = (fastrand::Rng::with_seed(1), 0);
    for index in 0..100 {
        let mut input = vec![0; random.usize(200..2000)];
        random.fill(&mut input);
        let Ok(sample) = Unstructured::new(&input).arbitrary::<Sample>() else { continue };
        save("round_trip", &index.to_string(), &input);
        let (manifest, listed) =
            check::write_manifest(&sample.metadata, &sample.options, &sample.entries);
        written += listed.files_count(Status::Added).unwrap();
        let (list, _) = check::write_list(&sample.list, &sample.options, &[listed.clone(), listed]);
        add_file(&format!("manifest-{index}"), &manifest);
        add_file(&format!("list-{index}"), &list);
    }
    assert!(written >= 30, "the writer refuses most samples, so they test little");
    add_dialects(&mut random);
    for (index, text) in filter::SEEDS.iter().enumerate() {
        assert!(filter::check(text), "{text} is refused, so it tests little");
        save("filter", &index.to_string(), text.as_bytes());
    }
    let records = |bytes: &[u8]| records(&FileHeader::new(bytes).unwrap(), bytes).unwrap();
    for (index, input) in plan::seeds(records).enumerate() {
        assert!(plan::check(&input) > 0, "seed {index} has no task, so it tests little");
        save("plan", &index.to_string(), &input);
    }
    for (number, input) in index::seeds().enumerate() {
        assert!(index::check(&input) > 0, "index {number} serves nothing, so it tests little");
        save("index", &number.to_string(), &input);
    }
    for (index, bitmap) in puffin::bitmaps().enumerate() {
        assert!(puffin::check_bitmap(&bitmap), "bitmap {index} is refused, so it tests little");
        save("vector", &index.to_string(), &bitmap);
    }
    for (index, input) in puffin::files().enumerate() {
        assert!(puffin::check_file(&input) > 0, "file {index} has no vector, so it tests little");
        save("puffin", &index.to_string(), &input);
    }
    for (index, input) in deflate::seeds(&mut random).enumerate() {
        assert!(deflate::check(&input), "block {index} is declined, so it tests little");
        save("deflate", &index.to_string(), &input);
    }
    let commits = ("commit", commit::seeds(&mut random), commit::check as fn(&[u8]) -> usize);
    for (target, inputs, check) in
        [commits, ("catalog", catalog::seeds(&mut random), catalog::check)]
    {
        let accepted: usize = inputs.iter().map(|input| check(input)).sum();
        assert!(
            accepted >= inputs.len(),
            "the seeds of {target} commit little, so they test little"
        );
        inputs
            .iter()
            .enumerate()
            .for_each(|(index, input)| save(target, &index.to_string(), input));
    }
    std::env::args().skip(1).for_each(|folder| add_folder(Path::new(&folder)));
}

fn add_folder(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            add_folder(&path);
        } else if path.extension().is_some_and(|extension| extension == "avro") {
            let name = [folder, &path].map(|part| part.file_name().unwrap().to_string_lossy());
            add_file(&name.join("-"), &fs::read(&path).unwrap());
        }
    }
}

/// The crate's own files never lead to the code for unusual layouts.
fn add_dialects(random: &mut fastrand::Rng) {
    use support::{dialect::Dialect, sample};
    for (index, version) in support::VERSIONS.into_iter().cycle().take(60).enumerate() {
        let dialect = Dialect { codec: None, ..Dialect::random(random) };
        let mut partition = sample::partition_types(version);
        random.shuffle(&mut partition);
        partition.truncate(3);
        let manifest = dialect.manifest(&sample::Sample::new(random, version, partition, 2));
        add_file(&format!("dialect-manifest-{index}"), &manifest.to_bytes());
        let list = dialect.list(version, &sample::manifests(random, version));
        add_file(&format!("dialect-list-{index}"), &list.to_bytes());
    }
}

fn add_file(name: &str, bytes: &[u8]) {
    save("container", name, bytes);
    let Ok(header) = FileHeader::with_options(bytes, &limits()) else { return };
    let Some((count, records)) = records(&header, bytes) else { return };
    let keys = Vec::from_iter(header.properties().filter(|(key, _)| key != b"avro.codec"));
    let target = if header.kind() == FileKind::Manifest { "manifest" } else { "list" };
    save(target, name, &avro::container(&keys, count, &records));
    if let Ok(count) = u8::try_from(count) {
        save("schema", name, &[header.get("avro.schema").unwrap(), &[0, count], &records].concat());
    }
}

/// The number of records and their bytes, if the codec is null or deflate. Going through the
/// crate's writer would lose the file's own schema and encoding.
fn records(header: &FileHeader<'_>, bytes: &[u8]) -> Option<(u64, Vec<u8>)> {
    let (mut count, mut records) = (0_u64, Vec::new());
    for block in header.blocks() {
        let block = block.ok()?;
        let prefix = avro::long(block.entries).len() + avro::long(block.stored_bytes).len();
        let mut stored = &bytes[block.offset as usize + prefix..][..block.stored_bytes as usize];
        match header.codec() {
            Codec::Null => stored.read_to_end(&mut records).ok()?,
            Codec::Deflate => DeflateDecoder::new(stored).read_to_end(&mut records).ok()?,
            _ => return None,
        };
        count = count.checked_add(block.entries)?;
    }
    Some((count, records))
}

fn save(target: &str, name: &str, bytes: &[u8]) {
    let folder = Path::new(PACKAGE).join("corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    if bytes.len() <= MAX_BYTES {
        fs::write(folder.join(format!("seed-{name}")), bytes).unwrap();
    }
}
