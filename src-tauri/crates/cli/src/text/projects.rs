//! Renders the list of projects.

use comfy_table::Cell;
use smoor_api::ProjectSummary;
use smoor_core::conversation::clip;

use super::tables::{self, number_cell};
use super::{local_time, sanitize};

/// The widest that a column of project names gets.
pub(super) const MAX_NAME_CHARACTERS: usize = 32;

/// Renders a table with one row for each project.
pub(crate) fn list(projects: &[ProjectSummary]) -> String {
    if projects.is_empty() {
        return "No projects yet: Smoor found no sessions. Start a session with `smoorctl new`."
            .to_owned();
    }
    let mut table = tables::with_headings(["PROJECT", "SESSIONS", "LAST ACTIVE", "FOLDER"]);
    for project in projects {
        let note = if project.exists { "" } else { " (missing)" };
        table.add_row([
            Cell::new(sanitize(&clip(&project.name, MAX_NAME_CHARACTERS))),
            number_cell(project.sessions.to_string()),
            Cell::new(local_time(project.last_activity)),
            Cell::new(sanitize(&format!("{}{note}", project.path.display()))),
        ]);
    }
    tables::render(table)
}
