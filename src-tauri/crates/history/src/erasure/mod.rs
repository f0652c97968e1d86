//! Removes text from Smoor's own files when the user asks: all text of a forgotten session, or the
//! text that the user has edited out of a session's files.
//!
//! Both take several steps, and both can be finished after a kill. The scanner takes the first step
//! in the database, and the index worker clears the search index. This module does the rest.

mod forgotten;
mod old_copies;
mod old_copy_finder;

pub(crate) use self::forgotten::Eraser;
pub use self::old_copies::OldCopies;
