//! File locks on Windows, which does not reveal who holds one. A lock still keeps a second process
//! out.

use std::io;
use std::path::{Path, PathBuf};

/// Returns no holders, because Windows does not list them.
pub fn holders(_: &Path, _: fn(&Path) -> bool) -> io::Result<Vec<(PathBuf, u32)>> {
    Ok(Vec::new())
}
