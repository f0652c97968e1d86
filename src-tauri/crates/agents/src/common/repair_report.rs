//! The sentences in which a repaired copy says what could not be saved.

use crate::RepairRequest;

/// The most lines that an account names for one kind of loss.
const LINES_NAMED: usize = 5;

/// The first sentence of an account.
pub(crate) fn opening(names: &RepairRequest) -> String {
    format!("This is a repaired copy of session {}.", names.original)
}

/// Says that `what` applies to these lines of the damaged file. `None` if there are no lines.
pub(crate) fn at_lines(what: &str, lines: &[u64]) -> Option<String> {
    let named = Vec::from_iter(lines.iter().take(LINES_NAMED).map(u64::to_string)).join(", ");
    match lines.len() {
        0 => None,
        1 => Some(format!("{what} at line {named}.")),
        2..=LINES_NAMED => Some(format!("{what} at lines {named}.")),
        count => Some(format!(
            "{what} at lines {named} and {} more.",
            count - LINES_NAMED
        )),
    }
}
