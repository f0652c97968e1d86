use std::io::{self, Read};

use blake3::Hasher;
use smoor_core::Fingerprint;

/// Fingerprints a file as it is read, so that the bytes proved are the very bytes hashed.
pub(crate) struct Hashing<R> {
    input: R,
    hasher: Hasher,
    earlier: Option<Fingerprint>,
    begins_with_earlier: bool,
}

impl<R: Read> Hashing<R> {
    pub(crate) fn new(input: R, earlier: Option<Fingerprint>) -> Self {
        Self { input, hasher: Hasher::new(), begins_with_earlier: earlier.is_none(), earlier }
    }

    /// Of all that was read, if that begins with the earlier fingerprint's bytes.
    pub(crate) fn finish(self) -> Option<Fingerprint> {
        self.begins_with_earlier.then(|| self.so_far())
    }

    fn so_far(&self) -> Fingerprint {
        Fingerprint { length: self.hasher.count(), hash: self.hasher.finalize().to_string() }
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A read ends where the earlier bytes do, so that they can be compared there.
        let remaining = self.earlier.as_ref().map_or(u64::MAX, |earlier| earlier.length - self.hasher.count());
        let count = (&mut self.input).take(remaining).read(buffer)?;
        self.hasher.update(&buffer[..count]);
        if let Some(earlier) = self.earlier.take_if(|earlier| earlier.length == self.hasher.count()) {
            self.begins_with_earlier = earlier == self.so_far();
        }
        Ok(count)
    }
}
