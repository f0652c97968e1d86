use smoor_api::heading;
use smoor_core::conversation::{Entry, Role};

use super::{DIM, NOTABLE, local, safe};

pub(crate) fn log(entries: &[Entry]) -> String {
    let entry = |entry @ Entry { role, text, at, .. }: &Entry| {
        let style = if *role == Role::User { NOTABLE } else { DIM };
        format!(
            "{style}{}{style:#} {DIM}{}{DIM:#}\n{}",
            heading(entry),
            at.map(local).unwrap_or_default(),
            safe(text)
        )
    };
    entries.iter().map(entry).collect::<Vec<_>>().join("\n\n")
}
