//! Reads a file on behalf of a codec, which must not block for long.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

const MAX_SMALL_FILE_BYTES: u64 = 1 << 20;

/// Reads a regular text file of at most 1 MiB. Anything else, such as a pipe, is an error, because
/// reading it could keep the codec waiting.
pub(crate) fn read_small_file(path: &Path) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_SMALL_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_SMALL_FILE_BYTES {
        return Err(io::Error::other("the file is larger than 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("the file is not text"))
}
