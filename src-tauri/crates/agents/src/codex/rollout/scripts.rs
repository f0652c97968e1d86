//! Finds the commands, tools and patches in the input of a custom tool call. Newer models send
//! JavaScript that calls the tools, and older models send a bare patch.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::json;
use smoor_core::conversation::{FileChange, Todo};

use crate::common::todos::parse_todos;

/// The remark that is shown beside a diff that creates a file.
const NEW_FILE: &str = "new";

/// Returns the commands that a tool call's JavaScript or patch runs and the files that it changes,
/// one per line. If there are none, returns the call's whole input.
pub(super) fn subjects(input: &str) -> String {
    static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?sx)
              \bcmd["']? \s*:\s*
              (?: "((?:[^"\\]|\\.)*)" | '((?:[^'\\]|\\.)*)' | `((?:[^`\\]|\\.)*)` )
            | \*\*\*\ (?:Add|Update|Delete)\ File:\ ([^\n\\"`]+)"#;
        Regex::new(pattern).expect("the pattern is tested")
    });
    let found = SUBJECT
        .captures_iter(input)
        .map(|subject| unescape(subject.extract::<1>().1[0]));
    let found: Vec<String> = found.collect();
    if found.is_empty() {
        input.replace(r"\n", "\n")
    } else {
        found.join("\n")
    }
}

/// Returns the names of the tools that the model's JavaScript calls.
pub(super) fn tools(script: &str) -> Vec<&str> {
    static TOOL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\btools\.(\w+)\s*\(").expect("the pattern is tested"));
    TOOL.captures_iter(script)
        .map(|call| call.extract::<1>().1[0])
        .collect()
}

/// Returns the to-do list that the model's JavaScript passes to `update_plan`, which is empty if
/// there is none.
pub(super) fn plan(script: &str) -> Vec<Todo> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\{[^{}]*\bstep["']?\s*:\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)')[^{}]*\}"#;
        Regex::new(pattern).expect("the pattern is tested")
    });
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\bstatus["']?\s*:\s*["'](\w+)"#).expect("the pattern is tested")
    });
    let Some((_, arguments)) = script.rsplit_once("tools.update_plan") else {
        return Vec::new();
    };
    let items = ITEM.captures_iter(arguments).filter_map(|item| {
        let (object, [step]) = item.extract();
        let (_, [status]) = STATUS.captures(object)?.extract();
        Some(json!({"step": unescape(step), "status": status}))
    });
    parse_todos(&items.collect(), "step")
}

/// Returns the file changes that the patches in a tool call's input would make.
pub(super) fn changes(input: &str) -> Vec<FileChange> {
    // The path, the remark and the diff of each file.
    let mut files: Vec<(String, Option<String>, String)> = Vec::new();
    for rest in input.split("*** Begin Patch").skip(1) {
        let patch = rest.split("*** End Patch").next().unwrap_or_default();
        // In a script, the patch is a string whose line breaks are escaped, except in a template
        // literal.
        let patch = if patch.starts_with(['\n', '\r']) {
            patch.to_owned()
        } else {
            unescape(patch)
        };
        for line in patch.lines() {
            let Some(header) = line.strip_prefix("*** ") else {
                if let Some((_, _, diff)) = files.last_mut() {
                    diff.extend([line, "\n"]);
                }
                continue;
            };
            let (path, remark) = match header.split_once(": ") {
                Some(("Add File", path)) => (path, Some(NEW_FILE)),
                Some(("Delete File", path)) => (path, Some("deleted")),
                Some(("Update File", path)) => (path, None),
                Some(("Move to", target)) => {
                    if let Some((_, remark, _)) = files.last_mut() {
                        *remark = Some(format!("moved to {target}"));
                    }
                    continue;
                }
                _ => continue,
            };
            files.push((path.to_owned(), remark.map(str::to_owned), String::new()));
        }
    }
    files
        .into_iter()
        .map(|(path, remark, diff)| FileChange {
            // A patch does not say which lines it updates, but a new file begins at line 1.
            is_numbered: remark.as_deref() == Some(NEW_FILE),
            ..FileChange::new(&path, remark, diff)
        })
        .collect()
}

/// Decodes the contents of a JavaScript string literal. If the literal has an escape that JSON
/// lacks, only its line breaks are decoded.
fn unescape(literal: &str) -> String {
    serde_json::from_str(&format!("\"{literal}\"")).unwrap_or_else(|_| literal.replace(r"\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_extracted_from_a_script_in_any_style_of_quoting() {
        let script = r#"await tools.update_plan({plan: [
            {step: 'Read', status: 'completed'}, {"status": "in_progress", "step": "Say \"hi\""}]})"#;
        let expected = json!([
            {"text": "Read", "status": "completed"},
            {"text": "Say \"hi\"", "status": "in_progress"},
        ]);
        assert_eq!(json!(plan(script)), expected);
        assert_eq!(plan("text({step: 'a', status: 'pending'})"), []);
    }

    #[test]
    fn commands_and_files_are_extracted_from_a_script() {
        let script = r#"
            text(await tools.exec_command({"cmd": "cd .\nterraform \"apply\"", "login": false}));
            await tools.exec_command({cmd: 'ls'});
            await tools.apply_patch(
                "*** Begin Patch\n*** Add File: a b.txt\n+hello\n*** End Patch")"#;
        assert_eq!(subjects(script), "cd .\nterraform \"apply\"\nls\na b.txt");
        assert_eq!(subjects("text(1 + 1)"), "text(1 + 1)");
        assert_eq!(
            tools(script),
            ["exec_command", "exec_command", "apply_patch"]
        );
        assert_eq!(
            changes(script),
            [FileChange::new("a b.txt", Some("new".into()), "+hello\n".into()).numbered()]
        );
    }
}
