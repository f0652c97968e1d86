//! Describes the permissions that Codex reports for a thread, whoever chose them.

use serde_json::Value;
use smoor_core::agent::Permissions;

use super::modes::{Mode, NEVER, ON_REQUEST, UNTRUSTED, USER};
use super::sandbox::{NO_SANDBOX, READ_ONLY_SANDBOX, WORKSPACE_SANDBOX, is_built_in_profile};
use crate::common::json::array_or_empty;

/// The permissions that Codex has reported for the thread.
#[derive(Default)]
pub(super) struct ThreadPermissions {
    /// Codex's approval policy for the thread: a name, or an object if the policy differs by kind
    /// of request.
    approval_policy: Value,
    reviewer: Value,
    sandbox: Value,
    /// The id of the active permission profile, if the user defined that profile.
    profile: Option<String>,
    /// Whether the user has granted more access for the session. Codex does not report such a grant
    /// as part of the sandbox.
    has_grants: bool,
}

/// Whether a thread's `settings` have the permissions that `asked`, the parameters of
/// `thread/settings/update`, have asked for.
pub(super) fn fulfils(settings: &Value, asked: &Value) -> bool {
    let has_sandbox = match asked.get("permissions") {
        Some(profile) => settings["activePermissionProfile"]["id"] == *profile,
        None => settings["sandboxPolicy"]["type"] == asked["sandboxPolicy"]["type"],
    };
    let is_same = |key: &&str| settings[key] == asked[key];
    has_sandbox && ["approvalPolicy", "approvalsReviewer"].iter().all(is_same)
}

impl ThreadPermissions {
    /// Reads the reply that opens a thread, or the settings in a notification.
    pub(super) fn of(settings: &Value) -> Self {
        let mut permissions = Self::default();
        permissions.update(settings);
        permissions
    }

    /// Whether the permissions differ at most in the sandbox's folders and network access.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.approval_policy == other.approval_policy
            && self.reviewer == other.reviewer
            && self.sandbox["type"] == other.sandbox["type"]
            && self.profile == other.profile
    }

    /// Returns the mode that stands for these permissions in the menu of Codex's terminal UI.
    pub(super) fn preset(&self) -> Option<Mode> {
        let is_reviewed_by_user = self.reviewer == USER;
        match (
            self.approval_policy.as_str()?,
            self.sandbox["type"].as_str()?,
        ) {
            _ if self.profile.is_some() => None,
            (NEVER, NO_SANDBOX) => Some(Mode::FULL_ACCESS),
            (ON_REQUEST, READ_ONLY_SANDBOX) if is_reviewed_by_user => Some(Mode::READ_ONLY),
            (ON_REQUEST, WORKSPACE_SANDBOX) if is_reviewed_by_user => Some(Mode::WORKSPACE),
            (ON_REQUEST, WORKSPACE_SANDBOX) => Some(Mode::AUTO_REVIEW),
            _ => None,
        }
    }
    /// Reads the thread's permissions from a message from Codex: the reply that opens the thread, a
    /// notification of its settings, or an accepted change of those settings.
    pub(super) fn update(&mut self, settings: &Value) {
        self.approval_policy = settings["approvalPolicy"].clone();
        self.reviewer = settings["approvalsReviewer"].clone();
        if let Some(sandbox) = settings.get("sandboxPolicy").or(settings.get("sandbox")) {
            self.sandbox = sandbox.clone();
            let profile = settings["activePermissionProfile"]["id"].as_str();
            self.profile = profile
                .filter(|id| !is_built_in_profile(id))
                .map(str::to_owned);
        }
    }

    pub(super) fn note_grant(&mut self) {
        self.has_grants = true;
    }

    pub(super) fn is_sandboxed(&self) -> bool {
        self.sandbox["type"] != NO_SANDBOX
    }

    /// Describes the permissions as a mode and a sandbox. If several modes have these permissions,
    /// the `chosen` mode is the one that is named.
    pub(super) fn describe(&self, chosen: Option<Mode>, is_planning: bool) -> Permissions {
        let policy = self.approval_policy.as_str().unwrap_or("granular");
        let is_auto_reviewed = self
            .reviewer
            .as_str()
            .is_some_and(|reviewer| reviewer != USER);
        let mode = match (policy, chosen) {
            _ if is_planning => Mode::PLAN.id(),
            (NEVER, _) if !self.is_sandboxed() => Mode::FULL_ACCESS.id(),
            (ON_REQUEST, _) if is_auto_reviewed => Mode::AUTO_REVIEW.id(),
            (ON_REQUEST, Some(chosen)) if chosen.id() == ON_REQUEST => ON_REQUEST,
            (ON_REQUEST, _) if self.sandbox["type"] == READ_ONLY_SANDBOX => Mode::READ_ONLY.id(),
            (ON_REQUEST, Some(Mode::WORKSPACE)) => Mode::WORKSPACE.id(),
            _ => policy,
        };
        Permissions {
            mode: mode.to_owned(),
            sandbox: self.describe_sandbox(),
            // Without a sandbox, only the policy `untrusted` still asks about ordinary commands.
            skips_checks: !self.is_sandboxed() && policy != UNTRUSTED,
        }
    }

    fn describe_sandbox(&self) -> Option<String> {
        let extra_folders = array_or_empty(&self.sandbox["writableRoots"]).len();
        let mut text = match (self.sandbox["type"].as_str()?, extra_folders) {
            (NO_SANDBOX, _) => return Some("no sandbox".to_owned()),
            (READ_ONLY_SANDBOX, _) => "read-only".to_owned(),
            (WORKSPACE_SANDBOX, 0) => "workspace".to_owned(),
            (WORKSPACE_SANDBOX, 1) => "workspace and 1 more folder".to_owned(),
            (WORKSPACE_SANDBOX, _) => format!("workspace and {extra_folders} more folders"),
            ("externalSandbox", _) => "external sandbox".to_owned(),
            (other, _) => other.to_owned(),
        };
        let network = &self.sandbox["networkAccess"];
        let has_network = network == true || network == "enabled";
        text += if has_network {
            ", network"
        } else {
            ", no network"
        };
        if let Some(id) = &self.profile {
            text += &format!(" (profile {id})");
        }
        if self.has_grants {
            text += ", except for what you have granted";
        }
        Some(text)
    }
}
