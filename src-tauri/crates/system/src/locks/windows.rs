//! Windows does not say who holds a lock. The lock still keeps a second process out.

use std::io;
use std::path::{Path, PathBuf};

pub fn holders(_: &Path, _: fn(&Path) -> bool) -> io::Result<Vec<(PathBuf, u32)>> {
    Ok(Vec::new())
}
