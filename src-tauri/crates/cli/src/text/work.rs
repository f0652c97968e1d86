//! Queued messages, background tasks and models.

use smoor_api::{DetachedProcess, Session};
use smoor_core::catalog::Model;
use smoor_core::conversation::headline;
use smoor_core::session::{Queued, WaitsFor};
use smoor_core::tasks::Task;

use super::{NOTABLE, lines, plain, safe, table};

pub(crate) fn queued(Session { queued, unsent, .. }: &Session, are_withdrawn: bool) -> String {
    if queued.is_empty() && unsent.is_empty() {
        return "No message is waiting.".to_owned();
    }
    let label = |message: &Queued| match message.waits_for {
        WaitsFor::Slot => "Waits for a slot",
        WaitsFor::Confirmation => "Waits for `smoorctl queued ID confirm`",
        WaitsFor::Unknown => "Waits",
    };
    let messages = queued
        .iter()
        .map(|it| (label(it), &it.text))
        .chain(unsent.iter().map(|text| ("Not sent", text)));
    lines(messages.map(|(label, text)| {
        format!(
            "{NOTABLE}{}:{NOTABLE:#} {}",
            if are_withdrawn { "Withdrawn" } else { label },
            safe(text)
        )
    }))
}

pub(crate) fn tasks(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "No command has outlived its turn.".to_owned();
    }
    let mut table = table(["TASK", "STATUS", "COMMAND", "LAST OUTPUT"]);
    for Task {
        id,
        command,
        status,
        output,
        ..
    } in tasks
    {
        let last = output
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or_default();
        table.add_row([
            safe(id),
            status.to_string(),
            safe(&headline(command)),
            safe(&headline(last)),
        ]);
    }
    plain(table)
}

pub(crate) fn detached(processes: &[DetachedProcess]) -> String {
    if processes.is_empty() {
        return "No process that detached from this session is running.".to_owned();
    }
    let mut table = table(["PID", "UNDER IT", "COMMAND"]);
    for DetachedProcess {
        pid,
        command,
        descendants,
    } in processes
    {
        table.add_row([pid.to_string(), descendants.to_string(), safe(command)]);
    }
    plain(table)
}

pub(crate) fn models(models: &[Model]) -> String {
    let mut table = table(["MODEL", "NAME", "EFFORT"]);
    for model in models {
        table.add_row([
            safe(&model.id),
            safe(&model.label),
            safe(&model.efforts.join(" ")),
        ]);
    }
    plain(table)
}
