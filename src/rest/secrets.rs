//! Keeping secrets out of messages. A server's error may quote what it was sent.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use super::options::Config;

/// Those that have not been used for longest are forgotten. They expired long ago.
const MAX_SECRETS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// The secrets that a client has been given.
pub(super) struct Secrets(Mutex<LruCache<String, ()>>);

impl Secrets {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new(MAX_SECRETS)))
    }

    pub(super) fn add(&self, secret: &str) {
        // Hiding every `a` would garble a message and protect nothing.
        if secret.len() >= 4 {
            let mut known = lock(&self.0);
            known.put(encoded(secret), ());
            known.put(secret.into(), ());
        }
    }

    /// Adds the values whose keys suggest a secret.
    pub(super) fn add_from(&self, config: &Config) {
        const WORDS: [&str; 7] =
            ["token", "secret", "credential", "key", "password", "header.", "connection-string"];
        for (key, value) in config {
            let key = key.to_ascii_lowercase();
            if WORDS.iter().any(|word| key.contains(word)) && !matches!(&**value, "true" | "false")
            {
                self.add(value);
                // The part after `Bearer `, or after a client's id.
                value.split_once([' ', ':']).into_iter().for_each(|(_, rest)| self.add(rest));
            }
        }
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let known = lock(&self.0);
        let mut found = Vec::from_iter(known.iter().map(|it| it.0).filter(|it| text.contains(*it)));
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        found.into_iter().fold(text.into(), |text, secret| text.replace(secret, "***"))
    }
}

/// Percent-encodes all but the characters that mean nothing in any part of a URL or a form.
pub(super) fn encoded(text: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Nothing here is left half changed by a panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
