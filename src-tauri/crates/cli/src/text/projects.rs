//! Renders the list of projects.

use comfy_table::Cell;
use smoor_api::ProjectSummary;

use super::tables::{self, number_cell};
use super::{local_time, sanitize};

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
            Cell::new(sanitize(&project.name)),
            number_cell(project.sessions.to_string()),
            Cell::new(local_time(project.last_activity)),
            Cell::new(sanitize(&format!("{}{note}", project.path.display()))),
        ]);
    }
    tables::render(table)
}
