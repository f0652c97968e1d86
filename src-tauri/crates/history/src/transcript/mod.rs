//! Finds and opens the files that hold a session's conversation.
//!
//! A [`SessionFile`] is one file, read either from the agent's home or from the vault. A
//! [`Lineage`] is a transcript together with the files that it continues from. The [`Locator`]
//! decides which home and which transcript count for a session.

mod candidates;
mod file;
mod lineage;
mod locator;

pub(crate) use self::candidates::{candidates, single_transcript};
pub(crate) use self::file::{SessionFile, unreadable};
pub(crate) use self::lineage::{Lineage, Prefer};
pub(crate) use self::locator::{Locator, SessionLocation};
