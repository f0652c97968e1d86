//! The sentences of the report in which a repaired copy says what could not be saved.

use crate::RepairRequest;

/// How many line numbers a report lists for one kind of loss. The rest are only counted.
const MAX_LINES_LISTED: usize = 5;

/// Returns the first sentence of the report that a repaired transcript contains.
pub(crate) fn opening(request: &RepairRequest) -> String {
    format!("This is a repaired copy of session {}.", request.original)
}

/// Ends the description of a loss with the numbers of the lines that it applies to, as in "… at
/// lines 3, 4." Returns `None` if there are no such lines.
pub(crate) fn at_lines(description: &str, lines: &[u64]) -> Option<String> {
    let listed: Vec<String> = lines
        .iter()
        .take(MAX_LINES_LISTED)
        .map(u64::to_string)
        .collect();
    let listed = listed.join(", ");
    match lines.len() {
        0 => None,
        1 => Some(format!("{description} at line {listed}.")),
        2..=MAX_LINES_LISTED => Some(format!("{description} at lines {listed}.")),
        count => {
            let others = count - MAX_LINES_LISTED;
            Some(format!(
                "{description} at lines {listed} and {others} more."
            ))
        }
    }
}
