//! Newer models call their tools from JavaScript, and older ones send a bare patch.

use std::sync::LazyLock;

use regex_lite::Regex;
use smoor_core::conversation::FileChange;

/// The commands that an input runs and the files that it patches, or else all of it.
pub(super) fn subjects(input: &str) -> String {
    static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?sx)
              \bcmd["']? \s*:\s* (?: "((?:[^"\\]|\\.)*)" | '((?:[^'\\]|\\.)*)' | `((?:[^`\\]|\\.)*)` )
            | \*\*\*\ (?:Add|Update|Delete)\ File:\ ([^\n\\"`]+)"#;
        Regex::new(pattern).expect("the pattern is tested")
    });
    let found = SUBJECT
        .captures_iter(input)
        .map(|subject| unescaped(subject.extract::<1>().1[0]));
    let found: Vec<String> = found.collect();
    if found.is_empty() {
        input.replace(r"\n", "\n")
    } else {
        found.join("\n")
    }
}

/// The tools that a script calls.
pub(super) fn tools(script: &str) -> Vec<&str> {
    static TOOL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\btools\.(\w+)\s*\(").expect("the pattern is tested"));
    TOOL.captures_iter(script)
        .map(|call| call.extract::<1>().1[0])
        .collect()
}

/// What the patches in an input would do.
pub(super) fn changes(input: &str) -> Vec<FileChange> {
    let mut files: Vec<(String, Option<String>, String)> = Vec::new();
    for rest in input.split("*** Begin Patch").skip(1) {
        let patch = rest.split("*** End Patch").next().unwrap_or_default();
        // In a script it is a string, whose line ends are escaped unless it is a template.
        let patch = if patch.starts_with(['\n', '\r']) {
            patch.to_owned()
        } else {
            unescaped(patch)
        };
        for line in patch.lines() {
            match (
                line.strip_prefix("*** ")
                    .map(|header| header.split_once(": ")),
                files.last_mut(),
            ) {
                (Some(Some(("Add File", path))), _) => {
                    files.push((path.to_owned(), Some("new".to_owned()), String::new()))
                }
                (Some(Some(("Delete File", path))), _) => {
                    files.push((path.to_owned(), Some("deleted".to_owned()), String::new()))
                }
                (Some(Some(("Update File", path))), _) => {
                    files.push((path.to_owned(), None, String::new()))
                }
                (Some(Some(("Move to", path))), Some((_, remark, _))) => {
                    *remark = Some(format!("moved to {path}"))
                }
                (None, Some((_, _, diff))) => diff.extend([line, "\n"]),
                _ => {}
            }
        }
    }
    files
        .into_iter()
        .map(|(path, remark, diff)| FileChange::new(&path, remark, diff))
        .collect()
}

/// JavaScript has more escapes than JSON. With one of those, only line ends are put right.
fn unescaped(literal: &str) -> String {
    serde_json::from_str(&format!("\"{literal}\"")).unwrap_or_else(|_| literal.replace(r"\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_and_files_are_taken_out_of_the_script_around_them() {
        let script = r#"text(await tools.exec_command({"cmd": "cd .\nterraform \"apply\"", "login": false}));
            await tools.exec_command({cmd: 'ls'});
            await tools.apply_patch("*** Begin Patch\n*** Add File: a b.txt\n+hello\n*** End Patch")"#;
        assert_eq!(subjects(script), "cd .\nterraform \"apply\"\nls\na b.txt");
        assert_eq!(subjects("text(1 + 1)"), "text(1 + 1)");
        assert_eq!(
            tools(script),
            ["exec_command", "exec_command", "apply_patch"]
        );
        assert_eq!(
            changes(script),
            [FileChange::new(
                "a b.txt",
                Some("new".into()),
                "+hello\n".into()
            )]
        );
    }
}
