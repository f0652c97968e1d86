//! Renders background tasks and detached processes.

use smoor_api::DetachedProcess;
use smoor_core::conversation::headline;
use smoor_core::tasks::Task;

use super::{sanitize, tables};

pub(crate) fn tasks(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "This session has no background tasks.".to_owned();
    }
    let mut table = tables::with_headings(["TASK", "STATUS", "COMMAND", "LAST OUTPUT"]);
    for task in tasks {
        let last_line = task.output.lines().rfind(|line| !line.trim().is_empty());
        table.add_row([
            sanitize(&task.id),
            task.status.to_string(),
            sanitize(&headline(&task.command)),
            sanitize(&headline(last_line.unwrap_or_default())),
        ]);
    }
    tables::render(table)
}

pub(crate) fn detached(processes: &[DetachedProcess]) -> String {
    if processes.is_empty() {
        return "This session has no detached processes running.".to_owned();
    }
    let mut table = tables::with_headings(["PID", "SUBPROCESSES", "COMMAND"]);
    for process in processes {
        table.add_row([
            process.pid.to_string(),
            process.descendants.to_string(),
            sanitize(&process.command),
        ]);
    }
    tables::render(table)
}
