//! The permission modes that Smoor offers for Codex. Codex itself has three separate settings: an
//! approval policy, a reviewer who answers the approvals, and a sandbox. A mode combines them.

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::PermissionMode;

use super::sandbox::{ConfiguredPermissions, NO_SANDBOX, READ_ONLY_SANDBOX, Sandbox};

/// The approval policy under which Codex asks before it leaves the sandbox.
pub(super) const ON_REQUEST: &str = "on-request";
/// The approval policy under which Codex asks before any command that it does not know to be safe.
pub(super) const UNTRUSTED: &str = "untrusted";
/// The approval policy under which Codex never asks.
pub(super) const NEVER: &str = "never";
/// The value of Codex's reviewer setting with which the user, and not an automatic reviewer,
/// decides requests for approval.
pub(super) const USER: &str = "user";

/// The id of the mode that takes every permission from the user's configuration.
pub(crate) const CONFIGURED_MODE: &str = "default";

/// A permission mode. A setting that the mode leaves as `None` comes from the user's configuration.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Mode {
    id: &'static str,
    label: &'static str,
    description: &'static str,
    approval_policy: Option<&'static str>,
    reviewer: Option<&'static str>,
    sandbox: SandboxChoice,
}

/// The sandbox that a mode asks for.
#[derive(Debug, Clone, Copy, PartialEq)]
enum SandboxChoice {
    /// The sandbox in the user's configuration.
    Configured,
    /// The sandbox in the user's configuration, or the sandbox that can write to the workspace if
    /// the user has turned sandboxing off. Without a sandbox, Codex would have nothing to ask
    /// about.
    ConfiguredOrWorkspace,
    ReadOnly,
    Workspace,
    Off,
}

impl Mode {
    pub(super) const DEFAULT: Self = Self {
        id: CONFIGURED_MODE,
        label: "Default (Codex's settings)",
        description: "Uses the approval policy and the sandbox that you have set in Codex.",
        approval_policy: None,
        reviewer: None,
        sandbox: SandboxChoice::Configured,
    };
    /// The id of plan mode. Codex calls this a collaboration mode, and each turn must name it. Plan
    /// mode does not change the thread's permissions.
    pub(super) const PLAN: Self = Self {
        id: "plan",
        label: "Plan",
        description: "Explores and proposes a plan, with the permissions unchanged.",
        ..Self::DEFAULT
    };
    pub(super) const READ_ONLY: Self = Self {
        id: "read-only",
        label: "Read Only",
        description: "Reads files, and asks before it edits them or uses the network.",
        sandbox: SandboxChoice::ReadOnly,
        ..Self::WORKSPACE
    };
    pub(super) const WORKSPACE: Self = Self {
        id: "workspace",
        label: "Ask for approval",
        description: "Edits and runs commands in the workspace, and asks before it goes further.",
        approval_policy: Some(ON_REQUEST),
        reviewer: Some(USER),
        sandbox: SandboxChoice::Workspace,
    };
    pub(super) const AUTO_REVIEW: Self = Self {
        id: "auto-review",
        label: "Approve for me",
        description: "Works in the workspace, and a model reviews its requests in your place.",
        reviewer: Some("auto_review"),
        ..Self::WORKSPACE
    };
    pub(super) const FULL_ACCESS: Self = Self {
        id: "full-access",
        label: "Full Access",
        description: "Does anything without asking, with no sandbox.",
        approval_policy: Some(NEVER),
        reviewer: None,
        sandbox: SandboxChoice::Off,
    };

    /// Every permission mode that Smoor offers for Codex, in the order of the menu.
    const ALL: [Self; 9] = [
        Self::DEFAULT,
        Self::READ_ONLY,
        Self::WORKSPACE,
        Self::AUTO_REVIEW,
        Self::PLAN,
        Self {
            id: ON_REQUEST,
            label: "Ask to leave the sandbox",
            description: "Works in the sandbox that you have set in Codex, and asks to go further.",
            sandbox: SandboxChoice::ConfiguredOrWorkspace,
            ..Self::WORKSPACE
        },
        Self {
            id: UNTRUSTED,
            label: "Ask before most commands",
            description: "Asks before every command that is not known to be safe.",
            approval_policy: Some(UNTRUSTED),
            reviewer: None,
            sandbox: SandboxChoice::ConfiguredOrWorkspace,
        },
        Self {
            id: NEVER,
            label: "Never ask",
            description: "Never asks. Whatever your sandbox forbids fails.",
            approval_policy: Some(NEVER),
            ..Self::DEFAULT
        },
        Self::FULL_ACCESS,
    ];

    pub(super) fn from_id(id: &str) -> Result<Self, Refusal> {
        let mode = Self::ALL.into_iter().find(|mode| mode.id == id);
        mode.ok_or_else(|| {
            Refusal::Unsupported(format!(
                "Codex has no permission mode \"{id}\". Choose another mode."
            ))
        })
    }

    pub(super) fn id(self) -> &'static str {
        self.id
    }

    /// Returns a permission mode's parameters for `thread/start`. They name only what differs from
    /// the user's configuration, and Codex fills in the rest.
    pub(crate) fn start_params(self, configured: &ConfiguredPermissions) -> Value {
        let mut params =
            json!({"approvalPolicy": self.approval_policy, "approvalsReviewer": self.reviewer});
        let sandbox = self.sandbox(configured);
        let follows_config = matches!(
            self.sandbox,
            SandboxChoice::Configured | SandboxChoice::ConfiguredOrWorkspace
        );
        if !follows_config || sandbox != configured.sandbox {
            sandbox.add_to_open_params(&mut params);
        }
        params
    }

    /// Returns a permission mode's parameters for `thread/resume`. They name every setting, because
    /// Codex would take a missing setting from the thread's previous mode.
    pub(crate) fn resume_params(self, configured: &ConfiguredPermissions) -> Value {
        let mut params = self.approval_params(configured);
        self.sandbox(configured).add_to_open_params(&mut params);
        params
    }

    /// Returns a permission mode's parameters for `thread/settings/update`, which name every
    /// setting.
    pub(super) fn update_params(self, configured: &ConfiguredPermissions) -> Value {
        let mut params = self.approval_params(configured);
        self.sandbox(configured).add_to_update_params(&mut params);
        params
    }

    fn approval_params(self, configured: &ConfiguredPermissions) -> Value {
        let policy = self
            .approval_policy
            .map_or_else(|| configured.approval_policy.clone(), Value::from);
        let reviewer = self.reviewer.unwrap_or(&configured.reviewer);
        json!({"approvalPolicy": policy, "approvalsReviewer": reviewer})
    }

    fn sandbox(self, configured: &ConfiguredPermissions) -> Sandbox {
        match self.sandbox {
            SandboxChoice::ConfiguredOrWorkspace if configured.sandbox.is_off() => {
                configured.workspace.clone()
            }
            SandboxChoice::Configured | SandboxChoice::ConfiguredOrWorkspace => {
                configured.sandbox.clone()
            }
            SandboxChoice::ReadOnly => Sandbox::of_type(READ_ONLY_SANDBOX),
            SandboxChoice::Workspace => configured.workspace.clone(),
            SandboxChoice::Off => Sandbox::of_type(NO_SANDBOX),
        }
    }
}

/// Returns the arguments that make Codex's terminal UI keep a mode's sandbox, if the mode names
/// one. Without them, the UI would restore the permissions of the thread's last turn, which can be
/// wider.
pub(crate) fn terminal_arguments(mode: &str) -> Result<Vec<&'static str>, Refusal> {
    let sandbox = match Mode::from_id(mode)?.sandbox {
        SandboxChoice::ReadOnly => "--sandbox=read-only",
        SandboxChoice::Workspace => "--sandbox=workspace-write",
        SandboxChoice::Configured | SandboxChoice::ConfiguredOrWorkspace | SandboxChoice::Off => {
            return Ok(Vec::new());
        }
    };
    Ok(vec![sandbox, "--ask-for-approval=on-request"])
}

/// Returns the modes that clients offer to the user.
pub(crate) fn permission_modes() -> Vec<PermissionMode> {
    let for_clients = |mode: Mode| PermissionMode {
        skips_checks: mode == Mode::FULL_ACCESS,
        inherits_checks: mode.sandbox == SandboxChoice::Configured,
        ..PermissionMode::new(mode.id, mode.label, mode.description)
    };
    Mode::ALL.map(for_clients).into()
}
