//! Reads the arguments of `codex`. Whatever is not understood here is not hosted, because an
//! unknown flag could be one that restricts the session.

use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Parser, Subcommand};
use serde_json::{Value, json};
use smoor_core::Refusal;

use super::flags::Flags;
use crate::codex::protocol::CONFIGURED_MODE;
use crate::{InteractiveUse, Invocation, ResumeTarget};

/// The flags with which Codex opens no local conversation.
const DIRECT_FLAGS: [&str; 4] = ["--cloud", "--remote", "--version", "-V"];

/// Codex's other subcommands and their aliases, including the hidden ones. A single word with a
/// hyphen is also taken for a subcommand.
const OTHER_SUBCOMMANDS: &str = "a agents app apply archive cloud completion debug delete doctor e \
    exec execpolicy features help login logout mcp plugin queue review sandbox unarchive update";

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_subcommand = true)]
struct CommandLine {
    #[command(flatten)]
    common: Common,
    prompt: Option<String>,
    #[command(subcommand)]
    source: Option<Source>,
}

/// The subcommands that open an existing conversation in the UI.
#[derive(Subcommand)]
enum Source {
    Resume(Selection),
    Fork(Selection),
}

#[derive(Args)]
struct Selection {
    #[command(flatten)]
    common: Common,
    #[arg(long)]
    last: bool,
    #[arg(long)]
    all: bool,
    #[arg(long)]
    include_non_interactive: bool,
    /// The conversation's id or name, unless `--last` selects it, and then the prompt.
    #[arg(num_args = 0..=2)]
    words: Vec<String>,
}

/// The flags that can come both before and after a subcommand.
#[derive(Args)]
struct Common {
    #[command(flatten)]
    flags: Flags,
    #[arg(short, long)]
    model: Option<String>,
    #[arg(short = 'C', long = "cd")]
    folder: Option<PathBuf>,
    #[arg(short, long, num_args = 1.., value_delimiter = ',')]
    image: Vec<String>,
    #[arg(long)]
    worktree: bool,
    /// A hosted session never uses Codex's shared server, so this flag changes nothing.
    #[arg(long = "no-daemon")]
    _no_daemon: bool,
    /// Smoor cannot host this flag, and reads it so that its value is not taken for a conversation.
    #[arg(long)]
    local_provider: Option<String>,
}

/// What only a session's first process does, in the form of [`InteractiveUse::prompt`].
#[derive(Parser, Default)]
#[command(no_binary_name = true)]
pub(super) struct FirstUse {
    /// The subcommand `fork` and its arguments, if the session begins as a fork.
    #[arg(long)]
    fork: Vec<String>,
    #[arg(long)]
    image: Vec<String>,
    #[arg(long)]
    text: Option<String>,
}

/// Splits a command line into its parts. Returns `None` if it opens no local conversation.
pub(super) fn classify(arguments: &[String], home: &Path, cwd: &Path) -> Option<Invocation> {
    let (line, mut is_understood) = parse_known_flags(arguments)?;
    if line.prompt.as_deref().is_some_and(is_subcommand) {
        return None;
    }
    let mut first_use = FirstUse {
        text: line.prompt,
        ..FirstUse::default()
    };
    let mut usage = InteractiveUse::default();
    let mut levels = vec![line.common];
    if let Some(source) = line.source {
        let is_fork = matches!(source, Source::Fork(_));
        let (Source::Resume(selection) | Source::Fork(selection)) = source;
        let (target, text) = selection.target_and_prompt()?;
        first_use.text = text.or(first_use.text);
        if is_fork {
            first_use.fork = fork_arguments(target.clone(), selection.all);
            usage.fork = Some(target);
        } else {
            usage.resume = Some(target);
        }
        usage.resumes_any_folder = selection.all;
        levels.push(selection.common);
    }

    for common in levels {
        usage.options.extend(common.flags.to_options());
        usage.model = common.model.or(usage.model);
        usage.folder = common.folder.or(usage.folder);
        usage.wants_worktree |= common.worktree;
        first_use.image.extend(common.image);
        is_understood &= common.local_provider.is_none();
    }
    let mut flags = Flags::from_options(&usage.options).ok()?;
    // Codex looks for an image in the caller's folder, which only the caller knows.
    let is_elsewhere = usage.folder.is_some() || usage.wants_worktree || usage.resume.is_some();
    let is_relative = |path: &String| Path::new(path).is_relative();
    if !is_understood
        || flags.may_hold_secret()
        || flags.server_arguments(home).is_err()
        || (is_elsewhere && first_use.image.iter().any(is_relative))
    {
        return Some(Invocation::unhosted(usage));
    }
    flags.make_paths_absolute(&cwd.join(usage.folder.clone().unwrap_or_default()));
    let configured_model = flags.take_setting("model");
    let sets_permissions = flags.sets_permissions(home);
    Some(Invocation::Interactive(InteractiveUse {
        model: usage.model.or(configured_model),
        effort: flags.take_setting("model_reasoning_effort"),
        permission_mode: sets_permissions.then(|| CONFIGURED_MODE.to_owned()),
        is_mode_from_options: sets_permissions,
        options: flags.to_options(),
        prompt: first_use.to_prompt(),
        ..usage
    }))
}

/// Parses a command line without the flags that Smoor does not know. Also returns whether that is
/// the whole command line.
fn parse_known_flags(arguments: &[String]) -> Option<(CommandLine, bool)> {
    let mut known = arguments.to_vec();
    loop {
        let unknown = match CommandLine::try_parse_from(&known) {
            Ok(line) => return Some((line, known.len() == arguments.len())),
            Err(error) if error.kind() == ErrorKind::UnknownArgument => {
                error.get(ContextKind::InvalidArg)?.to_string()
            }
            Err(_) => return None,
        };
        if !unknown.starts_with('-') || DIRECT_FLAGS.contains(&unknown.as_str()) {
            return None;
        }
        let is_unknown = |word: &String| word.split('=').next() == Some(unknown.as_str());
        let position = known.iter().position(is_unknown)?;
        known.remove(position);
    }
}

fn is_subcommand(word: &str) -> bool {
    let is_name = word
        .chars()
        .all(|letter| letter.is_ascii_lowercase() || letter == '-');
    OTHER_SUBCOMMANDS.split(' ').any(|name| name == word) || (is_name && word.contains('-'))
}

fn fork_arguments(target: ResumeTarget, is_any_folder: bool) -> Vec<String> {
    let mut arguments = vec!["fork".to_owned()];
    match target {
        ResumeTarget::Named(name) => arguments.push(name),
        ResumeTarget::Latest => arguments.push("--last".to_owned()),
        ResumeTarget::Picker => {}
    }
    if is_any_folder {
        arguments.push("--all".to_owned());
    }
    arguments
}

impl Selection {
    /// Returns the selected conversation and the prompt, or `None` if there are too many words.
    fn target_and_prompt(&self) -> Option<(ResumeTarget, Option<String>)> {
        let mut words = self.words.iter().cloned();
        let target = if self.last {
            ResumeTarget::Latest
        } else {
            words
                .next()
                .map_or(ResumeTarget::Picker, ResumeTarget::Named)
        };
        let prompt = words.next();
        words.next().is_none().then_some((target, prompt))
    }
}

impl FirstUse {
    pub(super) fn from_prompt(prompt: &[String]) -> Result<Self, Refusal> {
        Self::try_parse_from(prompt).map_err(|_| {
            Refusal::Unsupported("Smoor could not read the session's first message.".to_owned())
        })
    }

    fn to_prompt(&self) -> Vec<String> {
        let fork = self.fork.iter().map(|word| format!("--fork={word}"));
        let images = self.image.iter().map(|path| format!("--image={path}"));
        let text = self.text.iter().map(|text| format!("--text={text}"));
        fork.chain(images).chain(text).collect()
    }

    pub(super) fn fork_arguments(&self) -> &[String] {
        &self.fork
    }

    pub(super) fn is_fork(&self) -> bool {
        !self.fork.is_empty()
    }

    /// Whether the UI begins with its list of the conversations to fork.
    pub(super) fn opens_picker(&self) -> bool {
        self.is_fork() && self.fork[1..].iter().all(|word| word == "--all")
    }

    /// Returns the first message as the `input` of `turn/start`. The list is empty if there is none.
    pub(super) fn input(&self, folder: &Path) -> Vec<Value> {
        let image =
            |path| json!({"type": "localImage", "path": folder.join(path).to_string_lossy()});
        let text = self.text.iter().filter(|text| !text.trim().is_empty());
        let text = text.map(|text| json!({"type": "text", "text": text}));
        self.image.iter().map(image).chain(text).collect()
    }
}
