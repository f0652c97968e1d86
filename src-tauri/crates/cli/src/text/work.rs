//! Queued messages, background tasks and models.

use smoor_core::catalog::Model;
use smoor_core::conversation::headline;
use smoor_core::session::{Queued, WaitsFor};
use smoor_core::tasks::Task;

use super::{NOTABLE, lines, plain, safe, table};

pub(crate) fn queued(messages: &[Queued], are_withdrawn: bool) -> String {
    if messages.is_empty() {
        return "No message is waiting.".to_owned();
    }
    let label = |message: &Queued| match message.waits_for {
        _ if are_withdrawn => "Withdrawn",
        WaitsFor::Slot => "Waits for a slot",
        WaitsFor::Confirmation => "Waits for `smoorctl queued ID confirm`",
    };
    lines(messages.iter().map(|message| format!("{NOTABLE}{}:{NOTABLE:#} {}", label(message), safe(&message.text))))
}

pub(crate) fn tasks(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "No command has outlived its turn.".to_owned();
    }
    let mut table = table(["TASK", "STATUS", "COMMAND", "LAST OUTPUT"]);
    for Task { id, command, status, output, .. } in tasks {
        let last = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        table.add_row([safe(id), status.to_string(), safe(&headline(command)), safe(&headline(last))]);
    }
    plain(table)
}

pub(crate) fn models(models: &[Model]) -> String {
    let mut table = table(["MODEL", "NAME", "EFFORT"]);
    for model in models {
        table.add_row([safe(&model.id), safe(&model.label), safe(&model.efforts.join(" "))]);
    }
    plain(table)
}
