//! The files and folders that a scan could not fully use.

use std::path::Path;

use smoor_agents::MAX_LINE_BYTES;
use smoor_core::SessionId;

/// A problem with a file or a folder in an agent's home.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FileProblem {
    /// The session whose cost is a lower bound because of the problem, if there is one.
    pub session: Option<SessionId>,
    pub cause: ProblemCause,
}

/// What is wrong with a file or a folder.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ProblemCause {
    /// Reading failed with this error.
    Unreadable(String),
    /// A line of the file was incomplete or too long, and was skipped.
    SkippedLine,
    /// The file can be read, but the vault cannot store its path.
    PathNotUtf8,
}

impl FileProblem {
    /// Explains the problem at `path` to the user.
    pub(crate) fn message(&self, path: &Path) -> String {
        let path = path.display();
        match &self.cause {
            ProblemCause::Unreadable(error) => format!(
                "{path} cannot be read: {error}. Until you fix this, the cost shown is a lower \
                 bound."
            ),
            ProblemCause::SkippedLine => format!(
                "{path} has a line that is incomplete or larger than {} MB. The line was \
                 skipped, so the cost shown is a lower bound.",
                MAX_LINE_BYTES >> 20
            ),
            ProblemCause::PathNotUtf8 => format!(
                "{path} cannot be copied to the vault, because its path is not valid UTF-8. \
                 Rename the file or its folder."
            ),
        }
    }
}
