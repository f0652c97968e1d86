//! The to-do lists that agents keep while they work.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::conversation::{Todo, TodoStatus};

use crate::common::json::array_or_empty;

/// Parses the to-do list in a tool call's input. `text_field` names the field that holds an item's
/// text.
pub(crate) fn parse_todos(items: &Value, text_field: &str) -> Vec<Todo> {
    let parse_item = |item: &Value| {
        Some(Todo {
            text: item[text_field].as_str()?.to_owned(),
            status: TodoStatus::deserialize(&item["status"]).unwrap_or(TodoStatus::Pending),
        })
    };
    array_or_empty(items)
        .iter()
        .filter_map(parse_item)
        .collect()
}
