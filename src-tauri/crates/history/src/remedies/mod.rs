//! The only two ways in which Smoor writes to an agent's home: it puts back files from the vault,
//! and it writes a repaired copy of a damaged session.
//!
//! Neither edits or deletes a file. A new file is written in full before it takes its place, and a
//! file that is in the way is moved to the set-aside folder.

mod put_back;
mod repair;
mod set_aside;
mod staged_file;

pub(crate) use self::put_back::PutBack;
pub use self::repair::Repairs;
pub(crate) use self::set_aside::SetAsideFolder;
