//! A contender's process, measured from outside so that all languages are measured alike.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::library::Library;
use crate::protocol::{Answer, Ready, Round, Task};
use crate::workload::Result;

/// Another process's CPU clock lags by up to a tick while it runs, so wait for it to block.
const SETTLE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// Of all threads, in user and kernel mode.
    pub(crate) cpu: Duration,
    pub(crate) wall: Duration,
}

pub(crate) struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub(crate) fn start(library: Library, task: &Task) -> Result<(Self, Ready)> {
        let mut child =
            library.command(task)?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let input = child.stdin.take().ok_or("no pipe")?;
        let output = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        let mut process = Self { child, input, output };
        let ready = process.ask(task)?;
        Ok((process, ready))
    }

    pub(crate) fn play(&mut self, round: &Round) -> Result<(Answer, Cost)> {
        let (cpu, start) = (self.cpu_time()?, Instant::now());
        let answer = self.ask(round)?;
        let wall = start.elapsed();
        Ok((answer, Cost { cpu: self.cpu_time()? - cpu, wall }))
    }

    /// Replaces this process by a new one, which plays one round. Its start counts too.
    pub(crate) fn play_anew(
        &mut self,
        library: Library,
        task: &Task,
        round: &Round,
    ) -> Result<(Answer, Cost)> {
        let start = Instant::now();
        let (mut process, _) = Self::start(library, task)?;
        let answer = process.ask(round)?;
        let wall = start.elapsed();
        *self = process;
        Ok((answer, Cost { cpu: self.cpu_time()?, wall }))
    }

    /// The CPU time that a JVM's compiler threads have used.
    pub(crate) fn compiler_time(&self) -> Result<Duration> {
        let mut total = Duration::ZERO;
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.child.id()))? {
            let thread = thread?.path();
            // A thread may end at any moment.
            let read = |name| std::fs::read_to_string(thread.join(name)).unwrap_or_default();
            if read("comm").contains("Compiler")
                && let Some(nanoseconds) = read("schedstat").split_whitespace().next()
            {
                total += Duration::from_nanos(nanoseconds.parse()?);
            }
        }
        Ok(total)
    }

    pub(crate) fn resident_bytes(&self) -> Result<u64> {
        self.memory("VmRSS:")
    }

    pub(crate) fn peak_bytes(&self) -> Result<u64> {
        self.memory("VmHWM:")
    }

    fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T> {
        let mut line = String::new();
        self.input.write_all((serde_json::to_string(question)? + "\n").as_bytes())?;
        if self.output.read_line(&mut line)? == 0 {
            return Err(format!("it ended with {}", self.child.wait()?).into());
        }
        serde_json::from_str(&line).map_err(|error| format!("{error}: {line}").into())
    }

    fn cpu_time(&self) -> Result<Duration> {
        std::thread::sleep(SETTLE);
        Ok(clock_getcpuclockid(Pid::from_raw(self.child.id().try_into()?))?.now()?.into())
    }

    fn memory(&self, key: &str) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let value = status.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
        Ok(value.ok_or_else(|| format!("no {key} in its status"))?.trim().parse::<u64>()? * 1024)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
