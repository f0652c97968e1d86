//! Reads a `claude` command line, in the way that Claude Code's own parser does.
//!
//! A command line that Smoor cannot be sure to understand goes straight to Claude Code, which then
//! behaves exactly as it would without Smoor.

use std::iter::Peekable;
use std::slice;

use crate::claude::modes;
use crate::{InteractiveUse, Invocation, ResumeTarget};

pub(super) const SETTINGS_FLAG: &str = "--settings";
pub(super) const WORKTREE_FLAG: &str = "--worktree";

/// Claude Code's subcommands, including those that its help does not list.
const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode daemon doctor gateway \
    import install kill logs mcp plugin plugins project purge rc remote-control respawn rm sandbox \
    self-hosted-runner setup-token stop ultrareview update upgrade";

/// The flags with which Claude Code opens no local conversation in this terminal, or opens one
/// whose history Smoor could not prove first.
const DIRECT_FLAGS: &str = "--background --bg --cloud --desktop --environment --fork-session \
    --from-pr --help --init-only --no-session-persistence --print --remote --sdk-url --teleport \
    --tmux --version";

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
}

/// The arguments that have not been read yet.
type Rest<'a> = Peekable<slice::Iter<'a, String>>;

/// Decides what Claude Code would do with these arguments. In the result, each value is joined to
/// its flag by `=`, so that no argument that Smoor adds can be taken for a value.
pub(super) fn classify(arguments: &[String]) -> Invocation {
    interactive_use(arguments).map_or(Invocation::Direct, Invocation::Interactive)
}

/// Returns the value of an option that [`classify`] has produced, if the option is this flag.
pub(super) fn value_of<'a>(option: &'a str, flag: &str) -> Option<&'a str> {
    option.strip_prefix(flag)?.strip_prefix('=')
}

/// Whether an option that [`classify`] has produced is this flag, with or without a value.
pub(super) fn is_flag(option: &str, flag: &str) -> bool {
    option == flag || value_of(option, flag).is_some()
}

fn interactive_use(arguments: &[String]) -> Option<InteractiveUse> {
    let (flags, operands) = split(arguments)?;
    let mut parts = InteractiveUse::default();
    let mut skips_permissions = false;
    for flag in flags {
        let value = flag.values.first().cloned();
        match flag.name.as_str() {
            name if is_listed(name, DIRECT_FLAGS) => return None,
            "--continue" | "--resume" if parts.resume.is_some() => return None,
            "--continue" => parts.resume = Some(ResumeTarget::Latest),
            "--resume" => {
                let name = value.filter(|name| !name.is_empty());
                parts.resume = Some(name.map_or(ResumeTarget::Picker, ResumeTarget::Named));
            }
            "--session-id" => parts.id = value,
            "--model" => parts.model = value,
            "--effort" => parts.effort = value,
            "--permission-mode" => parts.permission_mode = Some(mode_id(&value?)?),
            "--dangerously-skip-permissions" => skips_permissions = true,
            // Repeating these would undo a later `/rename`, or do their work again.
            "--name" | "--file" | "--init" => parts.prompt.extend(flag.into_arguments()),
            _ => parts.options.extend(flag.into_arguments()),
        }
    }
    if skips_permissions {
        // As a mode, the bypass ends when the user leaves it, and is not forced on the next wake.
        parts.permission_mode = Some(modes::BYPASS.to_owned());
        let keeps_bypass_available = "--allow-dangerously-skip-permissions".to_owned();
        parts.options.push(keeps_bypass_available);
    }
    match operands.as_slice() {
        [] => {}
        [prompt] if !is_listed(prompt, SUBCOMMANDS) => {
            parts.prompt.extend(["--".to_owned(), prompt.clone()]);
        }
        _ => return None,
    }
    let wants_worktree = (parts.options.iter()).any(|option| is_flag(option, WORKTREE_FLAG));
    let describes_new_session = wants_worktree || parts.id.is_some();
    if parts.resume.is_some() && describes_new_session {
        return None;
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
            'n' => "--name",
            'r' => "--resume",
            'w' => "--worktree",
            _ => return None,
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
        let name = name.to_owned();
        Self { name, values }
    }

    /// Takes a flag's values from the arguments that follow it. Returns `None` if a value is
    /// missing, or if the flag is unknown and the next argument could be either its value or not.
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
            None if next_value(rest).is_some() => return None,
            None => Vec::new(),
        };
        Some(Self::new(name, values))
    }

    fn into_arguments(self) -> Vec<String> {
        let Self { name, values } = self;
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

fn looks_like_flag(argument: &str) -> bool {
    argument.len() > 1 && argument.starts_with('-')
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
