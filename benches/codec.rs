//! Decoding and encoding manifests, beside what the codec alone costs on the same blocks.
//!
//! Every figure is CPU time per entry. Names are `JOB/SHAPE/LAYOUT/VARIANT`, so
//! `cargo bench --bench codec -- decode/typical` runs a part.

mod measure;
mod workload;

use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::Measurement;
use criterion::{Criterion, SamplingMode};
use iceberg_manifest::{
    Codec, DataFile, FormatVersion, ManifestContent, ManifestEntry, ManifestMetadata,
    ManifestReader, ManifestWriter, PartitionSpec, WriteOptions,
};

use measure::CpuTime;
use workload::digest::{self, Full, Light};
use workload::floor::{self, Floor};
use workload::{File, Layout, Manifest, Result, Sample};

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .with_measurement(CpuTime)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(1500))
        .sample_size(10)
        .nresamples(10_000)
        .configure_from_args();
    // Not timed, but its sizes are checked with the others'.
    Sample::new(workload::MILLION, 0.001)?;
    for (shape, scale) in [(workload::TYPICAL, 0.1), (workload::WIDE, 0.1), (workload::TINY, 0.25)]
    {
        let sample = Sample::new(shape, scale)?;
        let mut bench = Bench { criterion: &mut criterion, sample: &sample };
        for layout in Layout::ALL {
            decode(&mut bench, layout)?;
        }
        encode(&mut bench, Layout::Deflate, &WriteOptions::new())?;
        encode(&mut bench, Layout::Uncompressed, &WriteOptions::new().codec(Codec::Null))?;
        summaries(&mut bench)?;
    }
    criterion.final_summary();
    Ok(())
}

fn decode(bench: &mut Bench<'_>, layout: Layout) -> Result<()> {
    let files = bench.sample.encode(layout)?;
    digest::verify(&files, &bench.sample.manifests, digest::decode::<Full>)?;

    bench.each("decode", layout, "lazy", &files, |bytes| {
        let mut reader = ManifestReader::new(bytes)?;
        while let Some(entry) = reader.next_entry()? {
            black_box(&entry);
        }
        Ok(())
    });
    bench.each("decode", layout, "all-stats", &files, |bytes| digest::decode::<Light>(bytes));
    bench.each("decode", layout, "owned", &files, |bytes| {
        Ok(ManifestReader::new(bytes)?
            .into_entries()
            .collect::<iceberg_manifest::Result<Vec<_>>>()?)
    });
    let blocks = floor::blocks(&files)?;
    let mut floor = Floor::new(&blocks);
    bench.time("decode", layout, "floor", || floor.read(&blocks));
    Ok(())
}

/// Writes with `options`, from plain values and from files in `layout`.
fn encode(bench: &mut Bench<'_>, layout: Layout, options: &WriteOptions) -> Result<()> {
    let Sample { metadata, manifests, .. } = bench.sample;
    let (files, raw) = (bench.sample.encode(layout)?, bench.sample.encode(Layout::Uncompressed)?);
    let copy = |bytes: &[u8], out: &mut Vec<u8>| -> Result<_> {
        let mut reader = ManifestReader::new(bytes)?;
        let mut writer = ManifestWriter::with_options(out, metadata, options)?;
        while let Some(entry) = reader.next_entry()? {
            writer.write(&entry)?;
        }
        Ok(writer.finish()?)
    };
    digest::verify(&files, manifests, |bytes| {
        let mut out = Vec::new();
        copy(bytes, &mut out).and_then(|_| digest::decode::<Full>(&out))
    })?;
    let time_floor = |bench: &mut Bench<'_>, job, input: &[Vec<u8>]| -> Result<()> {
        let blocks = floor::blocks(input)?;
        let mut floor = Floor::new(&blocks);
        match layout {
            Layout::Uncompressed => bench.time(job, layout, "floor", || floor.read(&blocks)),
            _ => bench.time(job, layout, "floor", || floor.deflate(&blocks)),
        }
        Ok(())
    };

    let mut out = Vec::new();
    bench.each("encode", layout, "from-values", manifests, |manifest| {
        out.clear();
        manifest.write(&mut out, metadata, options)
    });
    time_floor(bench, "encode", &raw)?;
    bench.each("copy", layout, "reader-to-writer", &files, |bytes| {
        out.clear();
        copy(bytes, &mut out)
    });
    time_floor(bench, "copy", &files)
}

/// Writes entries without statistics, so that the gap between the two variants is the cost of
/// encoding partitions and summarising them.
fn summaries(bench: &mut Bench<'_>) -> Result<()> {
    fn with_partition(file: &File) -> DataFile<'_> {
        file.to_bare_data_file().with_partition(file.partition())
    }
    let Sample { workload, metadata, manifests } = bench.sample;
    let (schema, no_spec) = (&workload.schema, PartitionSpec::default());
    let flat = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, schema, &no_spec)?;
    let (layout, mut out) = (Layout::Uncompressed, Vec::new());

    bench.each("summaries", layout, "partitioned", manifests, |manifest| {
        write_with(&mut out, metadata, manifest, with_partition)
    });
    bench.each("summaries", layout, "unpartitioned", manifests, |manifest| {
        write_with(&mut out, &flat, manifest, File::to_bare_data_file)
    });
    let mut files = vec![Vec::new(); manifests.len()];
    for (out, manifest) in files.iter_mut().zip(manifests) {
        write_with(out, metadata, manifest, with_partition)?;
    }
    let blocks = floor::blocks(&files)?;
    let mut floor = Floor::new(&blocks);
    bench.time("summaries", layout, "floor", || floor.read(&blocks));
    Ok(())
}

fn write_with(
    out: &mut Vec<u8>,
    metadata: &ManifestMetadata,
    manifest: &Manifest,
    data_file: impl Fn(&File) -> DataFile<'_>,
) -> Result<()> {
    out.clear();
    let options = WriteOptions::new().codec(Codec::Null);
    let mut writer = ManifestWriter::with_options(out, metadata, &options)?;
    for file in &manifest.files {
        writer.write(&ManifestEntry::added(manifest.snapshot_id, data_file(file)))?;
    }
    black_box(&writer.finish()?);
    Ok(())
}

struct Bench<'a> {
    criterion: &'a mut Criterion<CpuTime>,
    sample: &'a Sample,
}

impl Bench<'_> {
    /// Times `pass`, which handles every entry of the sample once.
    fn time<T>(
        &mut self,
        job: &str,
        layout: Layout,
        variant: &str,
        mut pass: impl FnMut() -> Result<T>,
    ) {
        let workload = &self.sample.workload;
        let name = format!("{job}/{}/{}", workload.shape.name, layout.name());
        let mut group = self.criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat).bench_function(variant, |bencher| {
            bencher.iter_custom(|passes| {
                let start = CpuTime.start();
                for _ in 0..passes {
                    black_box(pass().expect("the pass failed"));
                }
                CpuTime.end(start) / workload.files as f64
            });
        });
    }

    /// Times `run` on one input for each manifest.
    fn each<I, T>(
        &mut self,
        job: &str,
        layout: Layout,
        variant: &str,
        inputs: &[I],
        mut run: impl FnMut(&I) -> Result<T>,
    ) {
        self.time(job, layout, variant, || {
            inputs.iter().try_for_each(|input| run(input).map(|output| drop(black_box(output))))
        });
    }
}
