//! File locks on Windows, which does not reveal who holds one. A lock still keeps a second process
//! out.

use std::io;
use std::path::{Path, PathBuf};

/// Returns an empty list, because Windows does not say which processes hold locks on files.
pub fn holders(_: &Path, _: fn(&Path) -> bool) -> io::Result<Vec<(PathBuf, u32)>> {
    Ok(Vec::new())
}
