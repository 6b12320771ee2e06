//! A workload held in memory.

use iceberg_manifest::ManifestMetadata;

use super::{Layout, Manifest, Result, Shape, Workload, floor};

pub(crate) struct Sample {
    pub(crate) workload: Workload,
    pub(crate) metadata: ManifestMetadata,
    pub(crate) manifests: Vec<Manifest>,
}

impl Sample {
    /// Fails unless entries are within 5% of the reference's size, raw and deflated: data that
    /// compresses better would make every figure look better.
    pub(crate) fn new(shape: Shape, scale: f64) -> Result<Self> {
        let workload = Workload::new(shape, scale)?;
        // Generating scatters a file's fifty allocations among freed ones, and a writer's time then
        // goes on cache misses. A copy lies in memory in the order that it is read.
        let scattered = Vec::from_iter(workload.manifests());
        let (metadata, manifests) = (workload.metadata()?, scattered.to_vec());
        let sample = Self { workload, metadata, manifests };
        let (raw, deflated) = shape.reference_bytes;
        for (layout, reference) in [(Layout::Uncompressed, raw), (Layout::Deflate, deflated)] {
            let bytes = floor::stored_bytes(&sample.encode(layout)?)?;
            let actual = bytes as f64 / sample.workload.files as f64;
            if (actual / reference - 1.0).abs() > 0.05 {
                let what = format!("{}/{}", shape.name, layout.name());
                return Err(format!("{what}: {actual:.1} bytes an entry, not {reference}").into());
            }
        }
        Ok(sample)
    }

    /// The bytes of each manifest.
    pub(crate) fn encode(&self, layout: Layout) -> Result<Vec<Vec<u8>>> {
        self.manifests
            .iter()
            .map(|manifest| Ok(manifest.encode(&self.metadata, layout)?.0))
            .collect()
    }
}
