//! Running the command in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::json_lines;
use crate::tables::TableBuilder;

pub(crate) struct Shell(TempDir);

impl Shell {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder that holds `in.avro`.
    pub(crate) fn with_input(bytes: &[u8]) -> Self {
        let shell = Self::new();
        fs::write(shell.path("in.avro"), bytes).unwrap();
        shell
    }

    /// A folder that holds the table `t`.
    pub(crate) fn with_table(builder: &TableBuilder) -> Self {
        let shell = Self::new();
        builder.save(&shell.path("t"));
        shell
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in the folder, hidden ones included, in order.
    pub(crate) fn names(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(crate) fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_iceberg-manifest"));
        command.args(arguments).current_dir(&self.0);
        command
    }

    /// Like [`run`](Self::run), with at most this much address space.
    #[cfg(target_os = "linux")]
    pub(crate) fn run_capped(&self, mebibytes: u32, line: &str) -> Run {
        let script = format!("ulimit -v {} && exec \"$0\" {line}", mebibytes << 10);
        let mut command = Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_iceberg-manifest")]).current_dir(&self.0);
        // Otherwise glibc reserves 64 MiB of addresses for each thread.
        command.env("MALLOC_ARENA_MAX", "1").output().unwrap().into()
    }

    /// Runs a line of arguments that have no spaces in them.
    pub(crate) fn run(&self, line: &str) -> Run {
        self.command(line.split_whitespace()).output().unwrap().into()
    }
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    /// Expects success and nothing on standard error, and returns the JSON lines printed.
    #[track_caller]
    pub(crate) fn succeeds(&self) -> Vec<Json> {
        assert_eq!((self.status, self.stderr.as_str()), (Some(0), ""));
        json_lines(self.stdout.as_bytes())
    }

    /// Expects this status and all of `words` on standard error, and returns the JSON lines printed.
    #[track_caller]
    pub(crate) fn says(&self, status: i32, words: &[&str]) -> Vec<Json> {
        let said = words.iter().all(|word| self.stderr.contains(word));
        assert!(self.status == Some(status) && said, "{self:?} for {words:?}");
        json_lines(self.stdout.as_bytes())
    }
}
