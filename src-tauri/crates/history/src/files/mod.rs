//! File access that the fast pass and the search index share: listing the agents' files, reading
//! only what was appended to a file, and reading many files in parallel.

mod incremental;
mod listing;
mod parallel;

pub(crate) use self::incremental::{read_appended, still_reaches};
pub(crate) use self::listing::{ListedFile, Listing};
pub(crate) use self::parallel::ParallelReader;
