//! Chooses the user's editor, and builds the command that opens a folder or a file in it.
//!
//! A file's path can come from a transcript, so it is untrusted. The path is always absolute and
//! always an argument of its own, so that it is neither an option nor shell text.

use std::env;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use smoor_api::{EditorCommand, Failure};

use crate::settings::expand_home;

/// How an editor's command line names the line to open.
#[derive(Clone, Copy)]
enum LineSyntax {
    /// The editor takes the line to open as `--goto FILE:LINE`.
    Goto,
    /// The editor takes the line to open as `FILE:LINE`.
    Suffix,
    /// The editor takes the line to open as `--line LINE FILE`.
    Flag,
    /// The editor takes the line to open as `+LINE FILE`.
    Plus,
}

/// The editors that open their own window. The first one installed is the default editor.
const GRAPHICAL_EDITORS: [(&str, LineSyntax); 20] = [
    ("code", LineSyntax::Goto),
    ("cursor", LineSyntax::Goto),
    ("windsurf", LineSyntax::Goto),
    ("codium", LineSyntax::Goto),
    ("code-insiders", LineSyntax::Goto),
    ("zed", LineSyntax::Suffix),
    ("zeditor", LineSyntax::Suffix),
    ("subl", LineSyntax::Suffix),
    ("idea", LineSyntax::Flag),
    ("pycharm", LineSyntax::Flag),
    ("webstorm", LineSyntax::Flag),
    ("goland", LineSyntax::Flag),
    ("rustrover", LineSyntax::Flag),
    ("clion", LineSyntax::Flag),
    ("kate", LineSyntax::Flag),
    ("gvim", LineSyntax::Plus),
    ("mvim", LineSyntax::Plus),
    ("emacs", LineSyntax::Plus),
    ("gnome-text-editor", LineSyntax::Plus),
    ("gedit", LineSyntax::Plus),
];

/// The editors that run in a terminal.
const TERMINAL_EDITORS: [(&str, LineSyntax); 9] = [
    ("nvim", LineSyntax::Plus),
    ("vim", LineSyntax::Plus),
    ("vi", LineSyntax::Plus),
    ("nano", LineSyntax::Plus),
    ("micro", LineSyntax::Plus),
    ("kak", LineSyntax::Plus),
    ("emacsclient", LineSyntax::Plus),
    ("hx", LineSyntax::Suffix),
    ("helix", LineSyntax::Suffix),
];

/// The programs that open a file with its default application, which can mean running the file.
const DEFAULT_OPENERS: [&str; 8] = [
    "exo-open",
    "explorer",
    "gio",
    "gnome-open",
    "kde-open",
    "open",
    "wslview",
    "xdg-open",
];

/// The options with which macOS's `open` uses a named application or a text editor.
const OPEN_WITH_OPTIONS: [&str; 4] = ["-a", "-b", "-e", "-t"];

/// An editor's program and the arguments that the user always gives it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Editor {
    program: PathBuf,
    arguments: Vec<String>,
}

impl TryFrom<String> for Editor {
    type Error = &'static str;

    /// Splits a command into words by a shell's quoting rules. Nothing else is interpreted.
    fn try_from(command: String) -> Result<Self, Self::Error> {
        let words = shlex::split(&command).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err("expected a program and its arguments, such as \"code --new-window\"");
        };
        let editor = Self {
            program: program.into(),
            arguments: arguments.to_vec(),
        };
        if editor.is_default_opener() {
            return Err(
                "expected an editor, because this program could run the file that it opens",
            );
        }
        Ok(editor)
    }
}

impl Editor {
    /// Returns the `configured` editor. Without one, the editor is `$VISUAL`, a graphical editor
    /// that is installed, or `$EDITOR`, in that order.
    pub(crate) fn choose(configured: Option<Self>, home: &Path) -> Result<FoundEditor, Failure> {
        let from_variable = |name| Self::try_from(env::var(name).ok()?).ok();
        let installed = || {
            let (name, _) = GRAPHICAL_EDITORS
                .iter()
                .find(|(name, _)| which::which(name).is_ok())?;
            Self::try_from((*name).to_owned()).ok()
        };
        let is_configured = configured.is_some();
        let editor = configured
            .or_else(|| from_variable("VISUAL"))
            .or_else(installed)
            .or_else(|| from_variable("EDITOR"))
            .ok_or_else(|| Failure::NoEditor {
                cause: "none of the editors that Smoor knows is installed".to_owned(),
            })?;
        let path = which::which(expand_home(&editor.program, home)).map_err(|_| {
            let cause = format!("the program {} was not found", editor.program.display());
            Failure::NoEditor { cause }
        })?;
        // By convention, the variables name an editor for the terminal.
        let needs_terminal = editor.syntax_in(&TERMINAL_EDITORS).is_some()
            || (!is_configured && editor.syntax_in(&GRAPHICAL_EDITORS).is_none())
            || editor.has_any_option(&["-nw", "--no-window-system"]);
        Ok(FoundEditor {
            editor,
            path,
            needs_terminal,
        })
    }

    /// Returns the editor's arguments for opening the absolute `path`. The line number is left out
    /// if the editor's syntax for it is unknown.
    fn arguments_for(&self, path: &Path, line: Option<NonZeroU32>) -> Vec<String> {
        let path = path.display().to_string();
        let syntax = self
            .syntax_in(&GRAPHICAL_EDITORS)
            .or_else(|| self.syntax_in(&TERMINAL_EDITORS));
        let target = match syntax.zip(line) {
            None => vec![path],
            Some((LineSyntax::Goto, line)) => vec!["--goto".to_owned(), format!("{path}:{line}")],
            Some((LineSyntax::Suffix, line)) => vec![format!("{path}:{line}")],
            Some((LineSyntax::Flag, line)) => vec!["--line".to_owned(), line.to_string(), path],
            Some((LineSyntax::Plus, line)) => vec![format!("+{line}"), path],
        };
        [self.arguments.clone(), target].concat()
    }

    fn syntax_in(&self, editors: &[(&str, LineSyntax)]) -> Option<LineSyntax> {
        let (_, syntax) = editors.iter().find(|(name, _)| self.is_named(name))?;
        Some(*syntax)
    }

    fn is_default_opener(&self) -> bool {
        DEFAULT_OPENERS.iter().any(|name| self.is_named(name))
            && !(self.is_named("open") && self.has_any_option(&OPEN_WITH_OPTIONS))
    }

    fn is_named(&self, name: &str) -> bool {
        let stem = self.program.file_stem();
        stem.is_some_and(|stem| stem.eq_ignore_ascii_case(name))
    }

    fn has_any_option(&self, options: &[&str]) -> bool {
        let mut arguments = self.arguments.iter();
        arguments.any(|argument| options.contains(&argument.as_str()))
    }
}

/// An editor whose program is installed.
pub(crate) struct FoundEditor {
    editor: Editor,
    path: PathBuf,
    needs_terminal: bool,
}

impl FoundEditor {
    /// Returns the command that opens `target`, which must be an absolute path.
    pub(crate) fn command(self, target: PathBuf, line: Option<NonZeroU32>) -> EditorCommand {
        EditorCommand {
            arguments: self.editor.arguments_for(&target, line),
            program: self.path,
            needs_terminal: self.needs_terminal,
            target,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(command: &str) -> Result<Editor, &'static str> {
        Editor::try_from(command.to_owned())
    }

    #[test]
    fn each_editor_gets_the_line_in_its_own_syntax() {
        for (command, expected) in [
            ("code -n", &["-n", "--goto", "/a b.rs:7"][..]),
            ("'/opt/my apps/zed'", &["/a b.rs:7"]),
            ("idea.sh", &["--line", "7", "/a b.rs"]),
            ("nvim", &["+7", "/a b.rs"]),
            ("unheard-of", &["/a b.rs"]),
        ] {
            let editor = parse(command).unwrap();
            let arguments = editor.arguments_for(Path::new("/a b.rs"), NonZeroU32::new(7));
            assert_eq!(arguments, expected, "{command}");
        }
    }

    #[test]
    fn a_program_that_may_run_the_file_is_not_an_editor() {
        for command in ["xdg-open", "/usr/bin/open -W", "gio open", "Explorer.EXE"] {
            assert!(parse(command).is_err(), "{command}");
        }
        assert!(parse("open -a TextEdit").is_ok());
    }
}
