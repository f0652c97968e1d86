//! Hashes a transcript as it is read, so that the bytes proved are the very bytes compared.

use std::io::{self, Read};

use blake3::{Hash, Hasher};
use smoor_store::FilePosition;

pub(super) struct Witness<R> {
    input: R,
    hasher: Hasher,
    /// A length, and the hash of that many bytes once they have passed.
    beginning: (u64, Option<Hash>),
    /// A place, and as much as has passed of the bytes just before it.
    tail: (u64, Vec<u8>),
}

impl<R: Read> Witness<R> {
    pub(super) fn new(input: R, beginning: u64, mark: u64) -> Self {
        Self {
            input,
            hasher: Hasher::new(),
            beginning: (beginning, None),
            tail: (mark, Vec::new()),
        }
    }

    pub(super) fn length(&self) -> u64 {
        self.hasher.count()
    }

    pub(super) fn hash(&self) -> Hash {
        self.hasher.finalize()
    }

    pub(super) fn hash_of_beginning(&self) -> Option<Hash> {
        self.beginning.1
    }

    pub(super) fn mark(&self) -> FilePosition {
        FilePosition::after(&self.tail.1, self.tail.0.min(self.length()))
    }
}

impl<R: Read> Read for Witness<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A read stops at each place of interest.
        let (position, mark) = (self.length(), self.tail.0);
        let tail = mark.saturating_sub(FilePosition::TAIL_BYTES)..mark;
        let stops = [self.beginning.0, tail.start, tail.end]
            .into_iter()
            .filter(|&stop| stop > position);
        let count = (&mut self.input)
            .take(stops.min().map_or(u64::MAX, |stop| stop - position))
            .read(buffer)?;
        self.hasher.update(&buffer[..count]);
        if tail.contains(&position) {
            self.tail.1.extend(&buffer[..count]);
        }
        if self.length() == self.beginning.0 {
            self.beginning.1 = Some(self.hash());
        }
        Ok(count)
    }
}
