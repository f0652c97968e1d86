//! Codex's sandboxes, and the permissions that the user's configuration gives a new thread.

use serde_json::{Value, json};

use super::modes::{ON_REQUEST, UNTRUSTED, USER};
use crate::codex::trust::TrustLevel;
use crate::common::json::{array_or_empty, str_or_empty};

// The types of sandbox policy in Codex's protocol.
pub(super) const NO_SANDBOX: &str = "dangerFullAccess";
pub(super) const READ_ONLY_SANDBOX: &str = "readOnly";
pub(super) const WORKSPACE_SANDBOX: &str = "workspaceWrite";

/// A sandbox, in either of the two forms that Codex accepts.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Sandbox {
    /// The id of a permission profile.
    Profile(String),
    /// A `SandboxPolicy` object of Codex's protocol.
    Policy(Value),
}

impl Sandbox {
    pub(super) fn of_type(policy_type: &str) -> Self {
        Self::Policy(json!({"type": policy_type}))
    }

    /// Returns the sandbox that can write to the workspace, with the settings of the
    /// `sandbox_workspace_write` table in Codex's configuration.
    fn workspace(settings: &Value) -> Self {
        Self::Policy(json!({
            "type": WORKSPACE_SANDBOX,
            "writableRoots": array_or_empty(&settings["writable_roots"]),
            "networkAccess": settings["network_access"] == true,
            "excludeTmpdirEnvVar": settings["exclude_tmpdir_env_var"] == true,
            "excludeSlashTmp": settings["exclude_slash_tmp"] == true,
        }))
    }

    pub(super) fn is_off(&self) -> bool {
        match self {
            Self::Profile(id) => id == ":danger-full-access",
            Self::Policy(policy) => policy["type"] == NO_SANDBOX,
        }
    }

    /// Adds the sandbox to the parameters of `thread/start` or `thread/resume`. These take only a
    /// policy's name, to which Codex adds the user's network access and writable folders.
    pub(super) fn add_to_open_params(self, params: &mut Value) {
        match self {
            Self::Profile(id) => params["permissions"] = id.into(),
            Self::Policy(policy) => {
                let name = match str_or_empty(&policy["type"]) {
                    NO_SANDBOX => "danger-full-access",
                    WORKSPACE_SANDBOX => "workspace-write",
                    _ => "read-only",
                };
                params["sandbox"] = name.into();
            }
        }
    }

    /// Adds the sandbox to the parameters of `thread/settings/update`, which takes a full policy.
    pub(super) fn add_to_update_params(self, params: &mut Value) {
        match self {
            Self::Profile(id) => params["permissions"] = id.into(),
            Self::Policy(policy) => params["sandboxPolicy"] = policy,
        }
    }
}

/// Whether a permission profile is one of Codex's own, and not one that the user defined.
pub(super) fn is_built_in_profile(id: &str) -> bool {
    id.starts_with(':')
}

/// The permissions that the user's configuration gives a new thread in the session's folder.
pub(crate) struct ConfiguredPermissions {
    pub(super) approval_policy: Value,
    pub(super) reviewer: String,
    pub(super) sandbox: Sandbox,
    /// The sandbox that can write to the workspace, with the user's network access and writable
    /// folders.
    pub(super) workspace: Sandbox,
}

impl ConfiguredPermissions {
    /// Reads the reply to `config/read`, and adds the defaults that Codex leaves out of that reply
    /// because they depend on whether the folder is trusted.
    pub(crate) fn new(reply: &Value, trust: Option<TrustLevel>) -> Self {
        let config = &reply["config"];
        // A sandbox that is named on the command line replaces the configured permission profile.
        let has_sandbox_flag = reply["origins"]["sandbox_mode"]["name"]["type"] == "sessionFlags";
        let profile = config["default_permissions"]
            .as_str()
            .filter(|_| !has_sandbox_flag);
        let workspace = match profile {
            Some(id) if !is_built_in_profile(id) => Sandbox::Profile(id.to_owned()),
            _ => Sandbox::workspace(&config["sandbox_workspace_write"]),
        };
        let sandbox = match (profile, config["sandbox_mode"].as_str(), trust) {
            (Some(id), ..) => Sandbox::Profile(id.to_owned()),
            (None, Some("danger-full-access"), _) => Sandbox::of_type(NO_SANDBOX),
            (None, Some("workspace-write"), _) | (None, None, Some(_)) => workspace.clone(),
            (None, ..) => Sandbox::of_type(READ_ONLY_SANDBOX),
        };
        let approval_policy = match (&config["approval_policy"], trust) {
            (Value::Null, Some(TrustLevel::Untrusted)) => UNTRUSTED.into(),
            (Value::Null, _) => ON_REQUEST.into(),
            (policy, _) => policy.clone(),
        };
        let reviewer = config["approvals_reviewer"].as_str().unwrap_or(USER);
        Self {
            approval_policy,
            reviewer: reviewer.to_owned(),
            sandbox,
            workspace,
        }
    }
}
