//! The flags of `codex` that hold for the whole of a session, and which process each one goes to.
//!
//! A UI with `--remote` passes on only a few settings, and refuses `/resume` if it was given any
//! permission. So every flag becomes a setting of the server, and the UI gets the harmless ones too.

use std::path::{Path, PathBuf};

use clap::Parser;
use serde_json::json;
use smoor_core::Refusal;

use super::profile;
use crate::common::secrets::{has_url_with_credentials, is_private_key, may_hold_secret};

/// The top-level settings that decide what a thread may do.
const PERMISSION_SETTINGS: [&str; 6] = [
    "approval_policy",
    "approvals_reviewer",
    "default_permissions",
    "permissions",
    "sandbox_mode",
    "sandbox_workspace_write",
];

/// The flags that every process of a session is given, named as in `codex --help`.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
pub(crate) struct Flags {
    #[arg(short, long)]
    config: Vec<String>,
    #[arg(long)]
    enable: Vec<String>,
    #[arg(long)]
    disable: Vec<String>,
    #[arg(long)]
    strict_config: bool,
    #[arg(short, long)]
    profile: Option<String>,
    #[arg(short, long, value_parser = ["read-only", "workspace-write", "danger-full-access"])]
    sandbox: Option<String>,
    #[arg(short, long, value_parser = ["on-request", "never"])]
    ask_for_approval: Option<String>,
    #[arg(long, conflicts_with_all = ["sandbox", "ask_for_approval"])]
    approve_for_me: bool,
    #[arg(
        long = "dangerously-bypass-approvals-and-sandbox",
        alias = "yolo",
        conflicts_with_all = ["sandbox", "ask_for_approval", "approve_for_me"]
    )]
    bypasses_checks: bool,
    #[arg(long)]
    add_dir: Vec<String>,
    #[arg(long)]
    search: bool,
    #[arg(long)]
    no_alt_screen: bool,
}

impl Flags {
    /// Reads a session's stored options, which [`to_options`](Self::to_options) has written.
    pub(crate) fn from_options(options: &[String]) -> Result<Self, Refusal> {
        Self::try_parse_from(options).map_err(|_| {
            Refusal::Unsupported(
                "The options with which this session was started are not valid for Codex. Resume \
                 it from a terminal with other options."
                    .to_owned(),
            )
        })
    }

    /// Writes the flags back as arguments, each in one word.
    pub(crate) fn to_options(&self) -> Vec<String> {
        let mut options = self.shared_arguments();
        options.extend(valued("--config", &self.config));
        options.extend(valued("--profile", &self.profile));
        options.extend(valued("--sandbox", &self.sandbox));
        options.extend(valued("--ask-for-approval", &self.ask_for_approval));
        options.extend(valued("--add-dir", &self.add_dir));
        options.extend(switch("--approve-for-me", self.approve_for_me));
        options.extend(switch("--yolo", self.bypasses_checks));
        options.extend(switch("--search", self.search));
        options.extend(switch("--no-alt-screen", self.no_alt_screen));
        options
    }

    /// Returns the arguments that make `codex app-server` follow the flags.
    pub(crate) fn server_arguments(&self, home: &Path) -> Result<Vec<String>, Refusal> {
        let mut arguments = self.shared_arguments();
        arguments.extend(valued("--config", &self.settings(home)?));
        Ok(arguments)
    }

    pub(super) fn ui_arguments(&self) -> Vec<String> {
        let settings = self.config.iter().filter(|setting| !is_permission(setting));
        let mut arguments = self.shared_arguments();
        arguments.extend(valued("--config", settings));
        arguments.extend(valued("--profile", &self.profile));
        arguments.extend(switch("--no-alt-screen", self.no_alt_screen));
        arguments
    }

    /// Whether the flags or their profile choose permissions, which then also replace those that a
    /// resumed thread had.
    pub(super) fn sets_permissions(&self, home: &Path) -> bool {
        self.settings(home)
            .is_ok_and(|settings| settings.iter().any(|setting| is_permission(setting)))
    }

    /// Drops the flags that choose a sandbox or an approval policy.
    pub(crate) fn drop_permissions(&mut self) {
        self.sandbox = None;
        self.ask_for_approval = None;
        self.approve_for_me = false;
        self.bypasses_checks = false;
    }

    /// Whether a `--config` flag can hold a credential, and so must not be stored.
    pub(super) fn may_hold_secret(&self) -> bool {
        self.config
            .iter()
            .any(|setting| match toml::from_str::<toml::Table>(setting) {
                Ok(table) => may_hold_secret(&json!(table)),
                // Codex takes a value that is not TOML for a string.
                Err(_) => {
                    key_of(setting).split('.').any(is_private_key)
                        || has_url_with_credentials(setting)
                        || setting.contains('{')
                }
            })
    }

    /// Resolves the relative paths in the flags, because a later process may run in another folder.
    pub(super) fn make_paths_absolute(&mut self, folder: &Path) {
        for name in self
            .add_dir
            .iter_mut()
            .filter(|name| !name.starts_with('~'))
        {
            let path: PathBuf = folder.join(name.as_str()).components().collect();
            *name = path.to_string_lossy().into_owned();
        }
    }

    /// Returns the folders that are writable beside the working `folder`.
    pub(super) fn extra_folders(&self, folder: &Path) -> Vec<PathBuf> {
        let resolve = |name: &String| {
            let path = folder.join(name);
            path.canonicalize().unwrap_or(path)
        };
        self.add_dir.iter().map(resolve).collect()
    }

    /// Removes a top-level setting from the `--config` flags, and returns its last value.
    pub(super) fn take_setting(&mut self, key: &str) -> Option<String> {
        let taken = self.config.extract_if(.., |setting| key_of(setting) == key);
        let setting = taken.last()?;
        let (_, value) = setting.split_once('=')?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
    }

    /// The arguments that the server and the UI both take as they are.
    fn shared_arguments(&self) -> Vec<String> {
        valued("--enable", &self.enable)
            .chain(valued("--disable", &self.disable))
            .chain(switch("--strict-config", self.strict_config))
            .collect()
    }

    /// Returns the flags as `key=value` settings. A later setting overrides an earlier one.
    fn settings(&self, home: &Path) -> Result<Vec<String>, Refusal> {
        let mut settings = match &self.profile {
            Some(name) => profile::settings(home, name)?,
            None => Vec::new(),
        };
        settings.extend_from_slice(&self.config);
        let (sandbox, policy) = if self.bypasses_checks {
            (Some("danger-full-access"), Some("never"))
        } else if self.approve_for_me {
            (Some("workspace-write"), Some("on-request"))
        } else {
            (self.sandbox.as_deref(), self.ask_for_approval.as_deref())
        };
        let reviewer = self.approve_for_me.then_some("auto_review");
        settings.extend(valued("sandbox_mode", sandbox));
        settings.extend(valued("approval_policy", policy));
        settings.extend(valued("approvals_reviewer", reviewer));
        settings.extend(valued("web_search", self.search.then_some("live")));
        Ok(settings)
    }
}

/// Returns `name=value` for each of the values.
fn valued(
    name: &'static str,
    values: impl IntoIterator<Item = impl AsRef<str>>,
) -> impl Iterator<Item = String> {
    values
        .into_iter()
        .map(move |value| format!("{name}={}", value.as_ref()))
}

fn switch(name: &str, is_on: bool) -> Option<String> {
    is_on.then(|| name.to_owned())
}

fn key_of(setting: &str) -> &str {
    setting.split('=').next().unwrap_or_default().trim()
}

fn is_permission(setting: &str) -> bool {
    let top_level = key_of(setting).split('.').next();
    top_level.is_some_and(|key| PERMISSION_SETTINGS.contains(&key))
}
