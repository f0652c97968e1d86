//! Recognizes the file systems on Windows whose files can change without a file event.

use std::path::{Component, Path, Prefix};

/// Whether `path` is on a network share. The canonical path of a mapped drive names its share.
pub fn needs_polling(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else {
        return false;
    };
    let Some(Component::Prefix(prefix)) = path.components().next() else {
        return false;
    };
    matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..))
}
