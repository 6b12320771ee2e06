//! Storage in memory, which logs its calls and lets a test step in around each.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use iceberg_manifest::{Storage, StoredFile};

/// The name of a method, and the location that it was given.
pub(crate) type Call = (&'static str, String);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    Before,
    After,
}

type Hook = Arc<dyn Fn(Moment, &Call) -> io::Result<()> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Store {
    files: Mutex<BTreeMap<String, Vec<u8>>>,
    calls: Mutex<Vec<Call>>,
    hook: Mutex<Option<Hook>>,
}

impl Store {
    pub(crate) fn put(&self, location: &str, bytes: impl Into<Vec<u8>>) {
        self.files.lock().unwrap().insert(location.into(), bytes.into());
    }

    pub(crate) fn get(&self, location: &str) -> Vec<u8> {
        self.files.lock().unwrap()[location].clone()
    }

    pub(crate) fn locations(&self) -> Vec<String> {
        self.files.lock().unwrap().keys().cloned().collect()
    }

    pub(crate) fn copy(&self) -> Self {
        Self { files: self.files.lock().unwrap().clone().into(), ..Self::default() }
    }

    pub(crate) fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    /// Runs `hook` before and after each call, which fails if the hook does.
    pub(crate) fn hook(
        &self,
        hook: impl Fn(Moment, &Call) -> io::Result<()> + Send + Sync + 'static,
    ) {
        *self.hook.lock().unwrap() = Some(Arc::new(hook));
    }

    pub(crate) fn unhook(&self) {
        *self.hook.lock().unwrap() = None;
    }

    fn call<T>(
        &self,
        method: &'static str,
        location: &str,
        act: impl FnOnce(&mut BTreeMap<String, Vec<u8>>) -> io::Result<T>,
    ) -> io::Result<T> {
        let (call, hook) = ((method, location.to_owned()), self.hook.lock().unwrap().clone());
        let step_in = |moment| hook.as_ref().map_or(Ok(()), |hook| hook(moment, &call));
        self.calls.lock().unwrap().push(call.clone());
        step_in(Moment::Before)?;
        let result = act(&mut self.files.lock().unwrap());
        step_in(Moment::After).and(result)
    }
}

impl Storage for Store {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.call("read", location, |files| {
            files.get(location).cloned().ok_or(io::ErrorKind::NotFound.into())
        })
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.call("read_range", location, |files| {
            let bytes = files.get(location).ok_or(io::ErrorKind::NotFound)?;
            Ok(bytes.iter().skip(offset as usize).take(length as usize).copied().collect())
        })
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let name = |location: &String| Some(location.strip_prefix(folder)?[1..].to_owned());
        self.call("list", folder, |files| Ok(files.keys().filter_map(name).collect()))
    }

    /// Every file dates from the first millisecond of 1970.
    fn list_all(&self, folder: &str) -> io::Result<Vec<StoredFile>> {
        self.call("list_all", folder, |files| {
            let inside =
                files.iter().filter(|(location, _)| location.starts_with(&format!("{folder}/")));
            Ok(inside
                .map(|(location, bytes)| StoredFile::new(location, bytes.len() as u64, 0))
                .collect())
        })
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.call("create", location, |files| match files.contains_key(location) {
            true => Err(io::ErrorKind::AlreadyExists.into()),
            false => Ok(_ = files.insert(location.into(), bytes.into())),
        })
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.call("overwrite", location, |files| {
            files.insert(location.into(), bytes.into());
            Ok(())
        })
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        self.call("delete", location, |files| {
            files.remove(location).map(drop).ok_or(io::ErrorKind::NotFound.into())
        })
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Store")
    }
}
