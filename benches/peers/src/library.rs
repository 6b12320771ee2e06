//! The contenders, and how to start each.

use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::protocol::Task;
use crate::workload::Result;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Library {
    Ours,
    ArrowAvro,
    SerdeAvroFast,
    ApacheAvro,
    Iceberg,
    Polars,
    Java,
    PyIceberg,
    /// The codec alone.
    Floor,
}

impl Library {
    /// Those that decode and write manifests.
    pub(crate) const CODECS: [Self; 7] = [
        Self::Ours,
        Self::ArrowAvro,
        Self::SerdeAvroFast,
        Self::ApacheAvro,
        Self::Iceberg,
        Self::Java,
        Self::PyIceberg,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ours => "iceberg-manifest",
            Self::ArrowAvro => "arrow-avro",
            Self::SerdeAvroFast => "serde_avro_fast",
            Self::ApacheAvro => "apache-avro",
            Self::Iceberg => "iceberg-rust",
            Self::Polars => "Polars",
            Self::Java => "Java Iceberg",
            Self::PyIceberg => "PyIceberg",
            Self::Floor => "floor",
        }
    }

    pub(crate) fn is_peer(self) -> bool {
        !matches!(self, Self::Ours | Self::Floor)
    }

    /// Too slow to be given all of a large job.
    pub(crate) fn is_slow(self) -> bool {
        matches!(self, Self::Iceberg | Self::PyIceberg)
    }

    pub(crate) fn command(self, task: &Task) -> Result<Command> {
        let script = |name| format!("{}/python/{name}_peer.py", env!("CARGO_MANIFEST_DIR"));
        let [polars, pyiceberg, package] = ["polars", "pyiceberg", "package"].map(script);
        let (program, arguments) = match self {
            // The collector that costs the least CPU time. `run` sets the class path.
            Self::Java => ("java".into(), ["-XX:+UseSerialGC", "org.apache.iceberg.Peer"]),
            Self::Polars => ("python".into(), ["-B", &polars]),
            Self::PyIceberg => ("python".into(), ["-B", &pyiceberg]),
            _ if matches!(task, Task::Python { .. }) => ("python".into(), ["-B", &package]),
            _ => (std::env::current_exe()?, ["--serve", self.name()]),
        };
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    }
}
