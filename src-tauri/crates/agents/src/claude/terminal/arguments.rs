//! Reads a `claude` command line, in the way that Claude Code's own parser does.
//!
//! A command line that Smoor cannot be sure to understand is not hosted, and Claude Code then
//! behaves exactly as it would without Smoor.

use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::slice;

use crate::claude::modes;
use crate::claude::options::parse_settings;
use crate::common::secrets::{has_url_with_credentials, may_hold_secret};
use crate::{InteractiveUse, Invocation, ResumeTarget};

/// Claude Code's subcommands, including those that its help does not list.
const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode daemon doctor gateway \
    import install kill logs mcp plugin plugins project purge rc remote-control respawn rm sandbox \
    self-hosted-runner setup-token stop ultrareview update upgrade";

/// The flags with which Claude Code opens no local conversation in this terminal.
const DIRECT_FLAGS: &str = "--background --bg --cloud --desktop --environment --help --init-only \
    --print --remote --sdk-url --version";

/// The flags with which Claude Code opens a conversation that Smoor cannot host.
const UNHOSTED_FLAGS: &str = "--fork-session --from-pr --no-session-persistence --teleport --tmux";

const FLAGS_WITH_PATHS: &str =
    "--add-dir --append-system-prompt-file --debug-file --plugin-dir --system-prompt-file";

const FLAGS_WITH_JSON_OR_PATHS: &str = "--agents --mcp-config --settings";

const FLAGS_WITHOUT_VALUE: &str = "--allow-dangerously-skip-permissions --ax-screen-reader --bare \
    --brief --chrome --continue --dangerously-skip-permissions --disable-slash-commands \
    --exclude-dynamic-system-prompt-sections --ide --init --no-chrome --restricted --safe-mode \
    --strict-mcp-config --verbose";

const FLAGS_WITH_VALUE: &str = "--advisor --agent --agents --append-system-prompt \
    --append-system-prompt-file --autocompact --debug-file --effort --fallback-model --model \
    --name --permission-mode --plugin-dir --plugin-url --remote-control-session-name-prefix \
    --session-id --setting-sources --settings --system-prompt --system-prompt-file \
    --system-prompt-snapshot --teammate-mode";

const FLAGS_WITH_OPTIONAL_VALUE: &str =
    "--debug --prompt-suggestions --rc --remote-control --resume --worktree";

const FLAGS_WITH_SEVERAL_VALUES: &str = "--add-dir --allowed-tools --allowedTools --betas \
    --channels --disallowed-tools --disallowedTools --file --mcp-config --tools";

/// How many of the arguments that follow a flag belong to it.
#[derive(Clone, Copy, PartialEq)]
enum Arity {
    None,
    One,
    Optional,
    Several,
}

/// A flag under its long name, with its values.
struct Flag {
    name: String,
    values: Vec<String>,
    /// Whether the flag is unknown, and what follows it could be either its value or not.
    is_ambiguous: bool,
}

/// The arguments that have not been read yet.
type Rest<'a> = Peekable<slice::Iter<'a, String>>;

/// Decides what Claude Code would do with these arguments. In the result, each value is joined to
/// its flag by `=`, so that no argument that Smoor adds can be taken for a value.
pub(super) fn classify(arguments: &[String], cwd: &Path) -> Invocation {
    let Some((flags, operands)) = split(arguments) else {
        return Invocation::Direct;
    };
    let has_flag = |list: &str| flags.iter().any(|flag| is_listed(&flag.name, list));
    let is_subcommand = (operands.first()).is_some_and(|word| is_listed(word, SUBCOMMANDS));
    if has_flag(DIRECT_FLAGS) || is_subcommand {
        return Invocation::Direct;
    }
    let (is_fork, wants_worktree) = (has_flag("--fork-session"), has_flag("--worktree"));
    let mut is_hostable = operands.len() <= 1 && flags.iter().all(Flag::is_hostable);
    let Some(mut parts) = interactive_use(flags, cwd) else {
        return Invocation::Direct;
    };
    let describes_new_session = wants_worktree || parts.id.is_some();
    is_hostable &= !(parts.resume.is_some() && describes_new_session);
    if !is_hostable {
        parts.fork = parts.resume.take_if(|_| is_fork);
        return Invocation::unhosted(parts);
    }
    if let [prompt] = operands.as_slice() {
        parts.prompt.extend(["--".to_owned(), prompt.clone()]);
    }
    Invocation::Interactive(parts)
}

/// Sorts the flags into the parts of a use. Returns `None` if they select two conversations.
fn interactive_use(flags: Vec<Flag>, cwd: &Path) -> Option<InteractiveUse> {
    let mut parts = InteractiveUse::default();
    let mut skips_permissions = false;
    for flag in flags {
        let value = flag.values.first().cloned();
        match flag.name.as_str() {
            "--continue" | "--resume" if parts.resume.is_some() => return None,
            "--continue" => parts.resume = Some(ResumeTarget::Latest),
            "--resume" => {
                let name = value.filter(|name| !name.is_empty());
                parts.resume = Some(name.map_or(ResumeTarget::Picker, ResumeTarget::Named));
            }
            "--session-id" => parts.id = value,
            "--model" => parts.model = value,
            "--effort" => parts.effort = value,
            "--permission-mode" => parts.permission_mode = mode_id(&value?),
            "--dangerously-skip-permissions" => skips_permissions = true,
            // Repeating these would undo a later `/rename`, or do their work again.
            "--name" | "--file" | "--init" => parts.prompt.extend(flag.into_arguments()),
            _ => parts
                .options
                .extend(flag.with_absolute_paths(cwd).into_arguments()),
        }
    }
    if skips_permissions {
        // As a mode, the bypass ends when the user leaves it, and is not forced on the next wake.
        parts.permission_mode = Some(modes::BYPASS.to_owned());
        let keeps_bypass_available = "--allow-dangerously-skip-permissions".to_owned();
        parts.options.push(keeps_bypass_available);
    }
    Some(parts)
}

/// Splits a command line into its flags and its operands.
fn split(arguments: &[String]) -> Option<(Vec<Flag>, Vec<String>)> {
    let (mut flags, mut operands) = (Vec::new(), Vec::new());
    let mut rest = arguments.iter().peekable();
    while let Some(argument) = rest.next() {
        if argument == "--" {
            operands.extend(rest.by_ref().cloned());
        } else if !looks_like_flag(argument) {
            operands.push(argument.clone());
        } else if argument.starts_with("--") {
            flags.push(match argument.split_once('=') {
                Some((name, value)) => Flag::new(name, vec![value.to_owned()]),
                None => Flag::read(argument, &mut rest)?,
            });
        } else {
            flags.extend(short_flags(&argument[1..], &mut rest)?);
        }
    }
    Some((flags, operands))
}

/// Reads a group of one-letter flags, such as `-c` or `-cd`. The letters after a flag that takes a
/// value are that value.
fn short_flags(group: &str, rest: &mut Rest) -> Option<Vec<Flag>> {
    let mut flags = Vec::new();
    let mut letters = group.chars();
    while let Some(letter) = letters.next() {
        let name = match letter {
            'c' => "--continue",
            'd' => "--debug",
            'h' => "--help",
            'n' => "--name",
            'p' => "--print",
            'r' => "--resume",
            'v' => "--version",
            'w' => "--worktree",
            unknown => {
                flags.push(Flag::ambiguous(&format!("-{unknown}")));
                continue;
            }
        };
        match letters.as_str() {
            "" => flags.push(Flag::read(name, rest)?),
            _ if arity(name) == Some(Arity::None) => flags.push(Flag::new(name, Vec::new())),
            value => {
                flags.push(Flag::new(name, vec![value.to_owned()]));
                break;
            }
        }
    }
    Some(flags)
}

impl Flag {
    fn new(name: &str, values: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            values,
            is_ambiguous: false,
        }
    }

    fn ambiguous(name: &str) -> Self {
        Self {
            is_ambiguous: true,
            ..Self::new(name, Vec::new())
        }
    }

    /// Takes a flag's values from the arguments that follow it. Returns `None` if one is missing.
    fn read(name: &str, rest: &mut Rest) -> Option<Self> {
        let next_value = |rest: &mut Rest| rest.next_if(|next| !looks_like_flag(next)).cloned();
        let values = match arity(name) {
            Some(Arity::None) => Vec::new(),
            Some(Arity::One) => vec![rest.next()?.clone()],
            Some(Arity::Optional) => Vec::from_iter(next_value(rest)),
            Some(Arity::Several) => {
                let mut values = vec![rest.next()?.clone()];
                while let Some(value) = next_value(rest) {
                    values.push(value);
                }
                values
            }
            None if next_value(rest).is_some() => return Some(Self::ambiguous(name)),
            None => Vec::new(),
        };
        Some(Self::new(name, values))
    }

    /// Whether Smoor understands the flag, and may store it.
    fn is_hostable(&self) -> bool {
        let is_hostable_value = |value: &String| match self.name.as_str() {
            "--permission-mode" => mode_id(value).is_some(),
            "--plugin-url" => !has_url_with_credentials(value),
            name if is_listed(name, FLAGS_WITH_JSON_OR_PATHS) && looks_like_json(value) => {
                parse_settings(value).is_some_and(|settings| !may_hold_secret(&settings))
            }
            _ => true,
        };
        !self.is_ambiguous
            && !is_listed(&self.name, UNHOSTED_FLAGS)
            && self.values.iter().all(is_hostable_value)
    }

    /// Resolves the flag's relative paths, because a later process may run in another folder.
    fn with_absolute_paths(mut self, cwd: &Path) -> Self {
        for value in &mut self.values {
            let is_path = is_listed(&self.name, FLAGS_WITH_PATHS)
                || (is_listed(&self.name, FLAGS_WITH_JSON_OR_PATHS) && !looks_like_json(value));
            if is_path && !value.is_empty() && !value.starts_with('~') {
                let path: PathBuf = cwd.join(value.as_str()).components().collect();
                *value = path.to_string_lossy().into_owned();
            }
        }
        self
    }

    fn into_arguments(self) -> Vec<String> {
        let Self { name, values, .. } = self;
        if values.is_empty() {
            return vec![name];
        }
        let join = |value: &String| format!("{name}={value}");
        values.iter().map(join).collect()
    }
}

fn arity(flag: &str) -> Option<Arity> {
    let lists = [
        (FLAGS_WITHOUT_VALUE, Arity::None),
        (FLAGS_WITH_VALUE, Arity::One),
        (FLAGS_WITH_OPTIONAL_VALUE, Arity::Optional),
        (FLAGS_WITH_SEVERAL_VALUES, Arity::Several),
    ];
    let (_, arity) = lists.iter().find(|(list, _)| is_listed(flag, list))?;
    Some(*arity)
}

/// Returns Smoor's id of the permission mode that has this name on the command line.
fn mode_id(name: &str) -> Option<String> {
    let id = if name == "manual" {
        modes::MANUAL
    } else {
        name
    };
    let mut ids = modes::all().into_iter().map(|mode| mode.id);
    ids.find(|known| known == id)
}

fn looks_like_json(value: &str) -> bool {
    value.trim_start().starts_with('{')
}

fn looks_like_flag(argument: &str) -> bool {
    argument.len() > 1 && argument.starts_with('-')
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
