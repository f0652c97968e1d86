//! Describes the questions that a model asks the user. Both agents give them the same fields.

use serde_json::Value;

use crate::common::json::{array_or_empty, str_or_empty};

/// Returns each question on a line of its own, followed by a line for each of its options.
pub(crate) fn questions_text(questions: &Value) -> String {
    let mut lines = Vec::new();
    for question in array_or_empty(questions) {
        lines.push(str_or_empty(&question["question"]).to_owned());
        for option in array_or_empty(&question["options"]) {
            let label = str_or_empty(&option["label"]);
            lines.push(match str_or_empty(&option["description"]) {
                "" => format!("• {label}"),
                description => format!("• {label}: {description}"),
            });
        }
    }
    lines.join("\n")
}
