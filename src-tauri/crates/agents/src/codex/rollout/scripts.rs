//! Newer models call their tools from JavaScript, and older ones send a bare patch.

use std::sync::LazyLock;

use regex_lite::Regex;

/// The commands that an input runs and the files that it patches, or else all of it.
pub(super) fn subjects(input: &str) -> String {
    static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?sx)
              \bcmd["']? \s*:\s* (?: "((?:[^"\\]|\\.)*)" | '((?:[^'\\]|\\.)*)' | `((?:[^`\\]|\\.)*)` )
            | \*\*\*\ (?:Add|Update|Delete)\ File:\ ([^\n\\"`]+)"#;
        Regex::new(pattern).expect("the pattern is tested")
    });
    let found = SUBJECT.captures_iter(input).map(|subject| unescaped(subject.extract::<1>().1[0]));
    let found: Vec<String> = found.collect();
    if found.is_empty() { input.replace(r"\n", "\n") } else { found.join("\n") }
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
    }
}
