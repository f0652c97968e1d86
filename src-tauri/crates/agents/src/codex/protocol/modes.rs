//! Codex's permission modes, and the settings that each one stands for.

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{PermissionMode, Permissions};

use crate::codex::trust::TrustLevel;
use crate::common::json::{array_or_empty, str_or_empty};

const ON_REQUEST: &str = "on-request";
const UNTRUSTED: &str = "untrusted";
const NEVER: &str = "never";
const USER: &str = "user";
const NO_SANDBOX: &str = "dangerFullAccess";
const READ_ONLY_SANDBOX: &str = "readOnly";
const WORKSPACE_SANDBOX: &str = "workspaceWrite";

/// A permission mode. Whatever it does not name is as in the user's settings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Mode {
    id: &'static str,
    label: &'static str,
    approvals: Option<&'static str>,
    reviewer: Option<&'static str>,
    sandbox: SandboxChoice,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum SandboxChoice {
    Own,
    /// The user's own sandbox, or the workspace if they have none, since Codex would then have nothing to ask.
    OwnOrWorkspace,
    ReadOnly,
    Workspace,
    Off,
}

impl Mode {
    pub(super) const DEFAULT: Self = Self::new(
        "default",
        "Default (Codex's settings)",
        None,
        SandboxChoice::Own,
    );
    /// For Codex this is a collaboration mode, which each turn names. It leaves a thread's permissions as they are.
    pub(super) const PLAN: Self = Self::new("plan", "Plan", None, SandboxChoice::Own);
    const READ_ONLY: Self = Self::asking("read-only", "Read Only", USER, SandboxChoice::ReadOnly);
    const WORKSPACE: Self = Self::asking(
        "workspace",
        "Ask for approval",
        USER,
        SandboxChoice::Workspace,
    );
    const AUTO_REVIEW: Self = Self::asking(
        "auto-review",
        "Approve for me",
        "auto_review",
        SandboxChoice::Workspace,
    );
    const FULL_ACCESS: Self = Self::new(
        "full-access",
        "Full Access",
        Some(NEVER),
        SandboxChoice::Off,
    );
    const ALL: [Self; 9] = [
        Self::DEFAULT,
        Self::READ_ONLY,
        Self::WORKSPACE,
        Self::AUTO_REVIEW,
        Self::PLAN,
        Self::asking(
            ON_REQUEST,
            "Ask to leave the sandbox",
            USER,
            SandboxChoice::OwnOrWorkspace,
        ),
        Self::new(
            UNTRUSTED,
            "Ask before most commands",
            Some(UNTRUSTED),
            SandboxChoice::OwnOrWorkspace,
        ),
        Self::new(NEVER, "Never ask", Some(NEVER), SandboxChoice::Own),
        Self::FULL_ACCESS,
    ];

    const fn new(
        id: &'static str,
        label: &'static str,
        approvals: Option<&'static str>,
        sandbox: SandboxChoice,
    ) -> Self {
        Self {
            id,
            label,
            approvals,
            reviewer: None,
            sandbox,
        }
    }

    const fn asking(
        id: &'static str,
        label: &'static str,
        reviewer: &'static str,
        sandbox: SandboxChoice,
    ) -> Self {
        Self {
            id,
            label,
            approvals: Some(ON_REQUEST),
            reviewer: Some(reviewer),
            sandbox,
        }
    }

    pub(super) fn named(id: &str) -> Result<Self, Refusal> {
        let unknown = || {
            Refusal::Unsupported(format!(
                "Codex has no permission mode \"{id}\". Choose another mode."
            ))
        };
        Self::ALL
            .into_iter()
            .find(|mode| mode.id == id)
            .ok_or_else(unknown)
    }

    pub(super) fn id(self) -> &'static str {
        self.id
    }

    /// The parameters of `thread/start`, where Codex itself fills in the user's settings.
    pub(super) fn start_params(self, own: &OwnSettings) -> Value {
        let params = json!({"approvalPolicy": self.approvals, "approvalsReviewer": self.reviewer});
        let sandbox = self.sandbox(own);
        let is_own = matches!(
            self.sandbox,
            SandboxChoice::Own | SandboxChoice::OwnOrWorkspace
        ) && sandbox == own.sandbox;
        if is_own {
            params
        } else {
            sandbox.add_by_name(params)
        }
    }

    /// The parameters of `thread/resume`. They name everything, or Codex would restore the thread's former mode.
    pub(super) fn resume_params(self, own: &OwnSettings) -> Value {
        self.sandbox(own).add_by_name(self.approval_params(own))
    }

    /// The parameters of `thread/settings/update`, which also name everything.
    pub(super) fn update_params(self, own: &OwnSettings) -> Value {
        let mut params = self.approval_params(own);
        match self.sandbox(own) {
            Sandbox::Profile(id) => params["permissions"] = id.into(),
            Sandbox::Policy(policy) => params["sandboxPolicy"] = policy,
        }
        params
    }

    fn approval_params(self, own: &OwnSettings) -> Value {
        let approvals = self
            .approvals
            .map_or_else(|| own.approvals.clone(), Value::from);
        json!({"approvalPolicy": approvals, "approvalsReviewer": self.reviewer.unwrap_or(&own.reviewer)})
    }

    fn sandbox(self, own: &OwnSettings) -> Sandbox {
        match self.sandbox {
            SandboxChoice::OwnOrWorkspace if own.sandbox.is_off() => own.workspace.clone(),
            SandboxChoice::Own | SandboxChoice::OwnOrWorkspace => own.sandbox.clone(),
            SandboxChoice::ReadOnly => Sandbox::of_type(READ_ONLY_SANDBOX),
            SandboxChoice::Workspace => own.workspace.clone(),
            SandboxChoice::Off => Sandbox::of_type(NO_SANDBOX),
        }
    }
}

/// The arguments that hold Codex's terminal UI to a mode which names its sandbox. Without them it would restore the
/// permissions of the thread's last turn, which can be wider.
pub(crate) fn terminal_arguments(mode: &str) -> Result<Vec<&'static str>, Refusal> {
    let sandbox = match Mode::named(mode)?.sandbox {
        SandboxChoice::ReadOnly => "--sandbox=read-only",
        SandboxChoice::Workspace => "--sandbox=workspace-write",
        SandboxChoice::Own | SandboxChoice::OwnOrWorkspace | SandboxChoice::Off => {
            return Ok(Vec::new());
        }
    };
    Ok(vec![sandbox, "--ask-for-approval=on-request"])
}

pub(crate) fn permission_modes() -> Vec<PermissionMode> {
    let offer = |mode: Mode| PermissionMode {
        skips_checks: mode == Mode::FULL_ACCESS,
        ..PermissionMode::new(mode.id, mode.label)
    };
    Mode::ALL.map(offer).into()
}

#[derive(Debug, Clone, PartialEq)]
enum Sandbox {
    /// The id of a permission profile.
    Profile(String),
    /// A `SandboxPolicy` of Codex's protocol.
    Policy(Value),
}

impl Sandbox {
    fn of_type(kind: &str) -> Self {
        Self::Policy(json!({"type": kind}))
    }

    fn is_off(&self) -> bool {
        match self {
            Self::Profile(id) => id == ":danger-full-access",
            Self::Policy(policy) => policy["type"] == NO_SANDBOX,
        }
    }

    /// A thread is opened with a sandbox's name, to which Codex adds the user's network access and writable roots.
    fn add_by_name(self, mut params: Value) -> Value {
        match self {
            Self::Profile(id) => params["permissions"] = id.into(),
            Self::Policy(policy) => {
                params["sandbox"] = json!(match str_or_empty(&policy["type"]) {
                    NO_SANDBOX => "danger-full-access",
                    WORKSPACE_SANDBOX => "workspace-write",
                    _ => "read-only",
                });
            }
        }
        params
    }
}

/// The permissions that the user's settings give a new thread in the session's folder.
pub(super) struct OwnSettings {
    approvals: Value,
    reviewer: String,
    sandbox: Sandbox,
    /// The sandbox that can write to the workspace, with the user's network access and writable roots.
    workspace: Sandbox,
}

impl OwnSettings {
    /// Takes the reply to `config/read`, which leaves out the defaults that depend on trust.
    pub(super) fn new(reply: &Value, trust: Option<TrustLevel>) -> Self {
        let config = &reply["config"];
        let profile = config["default_permissions"].as_str();
        let workspace = match profile {
            // The ids of Codex's built-in profiles begin with a colon.
            Some(id) if !id.starts_with(':') => Sandbox::Profile(id.to_owned()),
            _ => workspace_policy(&config["sandbox_workspace_write"]),
        };
        let sandbox = match (profile, config["sandbox_mode"].as_str(), trust) {
            (Some(id), ..) => Sandbox::Profile(id.to_owned()),
            (None, Some("danger-full-access"), _) => Sandbox::of_type(NO_SANDBOX),
            (None, Some("workspace-write"), _) | (None, None, Some(_)) => workspace.clone(),
            (None, ..) => Sandbox::of_type(READ_ONLY_SANDBOX),
        };
        let approvals = match (&config["approval_policy"], trust) {
            (Value::Null, Some(TrustLevel::Untrusted)) => UNTRUSTED.into(),
            (Value::Null, _) => ON_REQUEST.into(),
            (policy, _) => policy.clone(),
        };
        Self {
            approvals,
            reviewer: config["approvals_reviewer"]
                .as_str()
                .unwrap_or(USER)
                .to_owned(),
            sandbox,
            workspace,
        }
    }
}

fn workspace_policy(settings: &Value) -> Sandbox {
    Sandbox::Policy(json!({
        "type": WORKSPACE_SANDBOX,
        "writableRoots": array_or_empty(&settings["writable_roots"]),
        "networkAccess": settings["network_access"] == true,
        "excludeTmpdirEnvVar": settings["exclude_tmpdir_env_var"] == true,
        "excludeSlashTmp": settings["exclude_slash_tmp"] == true,
    }))
}

/// The permissions that Codex has reported for the thread.
#[derive(Default)]
pub(super) struct ThreadPermissions {
    approvals: Value,
    reviewer: Value,
    sandbox: Value,
    /// The user's own permission profile, if one is in force.
    profile: Option<String>,
    /// The user has granted more access for the session, which Codex does not report as part of the sandbox.
    has_grants: bool,
}

impl ThreadPermissions {
    /// Takes an opened thread, a thread's settings, or an update that Codex has accepted.
    pub(super) fn update(&mut self, settings: &Value) {
        self.approvals = settings["approvalPolicy"].clone();
        self.reviewer = settings["approvalsReviewer"].clone();
        if let Some(sandbox) = settings
            .get("sandboxPolicy")
            .or_else(|| settings.get("sandbox"))
        {
            self.sandbox = sandbox.clone();
            let profile = settings["activePermissionProfile"]["id"].as_str();
            self.profile = profile.filter(|id| !id.starts_with(':')).map(str::to_owned);
        }
    }

    pub(super) fn note_grant(&mut self) {
        self.has_grants = true;
    }

    pub(super) fn is_sandboxed(&self) -> bool {
        self.sandbox["type"] != NO_SANDBOX
    }

    /// Several modes can have the same effect, and then the `chosen` one is named.
    pub(super) fn describe(&self, chosen: Option<Mode>, is_planning: bool) -> Permissions {
        let policy = self.approvals.as_str().unwrap_or("granular");
        let is_reviewed = self
            .reviewer
            .as_str()
            .is_some_and(|reviewer| reviewer != USER);
        let mode = match (policy, chosen) {
            _ if is_planning => Mode::PLAN.id,
            (NEVER, _) if !self.is_sandboxed() => Mode::FULL_ACCESS.id,
            (ON_REQUEST, _) if is_reviewed => Mode::AUTO_REVIEW.id,
            (ON_REQUEST, Some(chosen)) if chosen.id == ON_REQUEST => ON_REQUEST,
            (ON_REQUEST, _) if self.sandbox["type"] == READ_ONLY_SANDBOX => Mode::READ_ONLY.id,
            (ON_REQUEST, Some(Mode::WORKSPACE)) => Mode::WORKSPACE.id,
            _ => policy,
        };
        // Without a sandbox to leave, only the policy `untrusted` still asks about ordinary commands.
        let skips_checks = !self.is_sandboxed() && policy != UNTRUSTED;
        Permissions {
            mode: mode.to_owned(),
            sandbox: self.sandbox_in_words(),
            skips_checks,
        }
    }

    fn sandbox_in_words(&self) -> Option<String> {
        let files = match (
            self.sandbox["type"].as_str()?,
            array_or_empty(&self.sandbox["writableRoots"]).len(),
        ) {
            (NO_SANDBOX, _) => return Some("no sandbox".to_owned()),
            (READ_ONLY_SANDBOX, _) => "read-only".to_owned(),
            (WORKSPACE_SANDBOX, 0) => "workspace".to_owned(),
            (WORKSPACE_SANDBOX, 1) => "workspace and 1 more folder".to_owned(),
            (WORKSPACE_SANDBOX, roots) => format!("workspace and {roots} more folders"),
            ("externalSandbox", _) => "external sandbox".to_owned(),
            (other, _) => other.to_owned(),
        };
        let access = &self.sandbox["networkAccess"];
        let network = if access == true || access == "enabled" {
            "network"
        } else {
            "no network"
        };
        let profile = self
            .profile
            .as_ref()
            .map(|id| format!(" (profile {id})"))
            .unwrap_or_default();
        let grants = if self.has_grants {
            ", except for what you have granted"
        } else {
            ""
        };
        Some(format!("{files}, {network}{profile}{grants}"))
    }
}
