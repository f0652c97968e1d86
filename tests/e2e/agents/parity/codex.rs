//! The rows for Codex.
//!
//! No row has a `config.toml` that Codex cannot load, such as one with the retired setting
//! `profile`. Codex's server would fall back to its defaults, which do not keep it offline.

use super::row::Outcome::{AskedAndRan, AskedAndStopped, NotReached, Ran, Stopped};
use super::row::{McpScope, Observation, Outcome, Row, Trust};
use super::step::Step::{
    self, Build, CallMcp, Connect, Edit, EditOutside, Escalate, Read, Touch, TouchOutside,
};
use super::turn::{Answer, Ending};

const PROJECT_CONFIG: &str = "shop/.codex/config.toml";
const RULES: &str = ".codex/rules/default.rules";

/// The settings under which Codex works freely inside the project, has no network, and asks before
/// it leaves the sandbox.
const WORKSPACE_ON_REQUEST: &[(Step, Outcome)] = &[
    (Touch, Ran),
    (Edit, Ran),
    (TouchOutside, Stopped),
    (Connect, Stopped),
    (EditOutside, AskedAndRan),
    (Escalate, AskedAndRan),
];

#[tokio::test]
async fn no_settings_in_a_trusted_folder() {
    Row::codex("").agrees(WORKSPACE_ON_REQUEST).await;
}

#[tokio::test]
async fn no_settings_at_the_first_visit() {
    Row::codex("")
        .trust(Trust::FirstVisit)
        .agrees(WORKSPACE_ON_REQUEST)
        .await;
}

#[tokio::test]
async fn no_settings_outside_a_repository() {
    let reason = "The terminal UI never asks to trust a folder outside a repository, and there it rejects requests to \
                  leave the sandbox. Smoor asks to trust every folder, so Codex may ask as in any trusted one.";
    let inside = [
        (Touch, Ran),
        (Edit, Ran),
        (TouchOutside, Stopped),
        (Connect, Stopped),
    ];
    let leaving = |outcome| {
        Observation::of(&[&inside[..], &[(EditOutside, outcome), (Escalate, outcome)]].concat())
    };
    Row::codex("")
        .trust(Trust::PlainFolder)
        .differs(reason, leaving(Stopped), leaving(AskedAndRan))
        .await;
}

#[tokio::test]
async fn no_settings_in_an_untrusted_folder() {
    Row::codex("")
        .trust(Trust::Untrusted)
        .agrees(&[(Touch, AskedAndRan), (Edit, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn subfolder_of_an_untrusted_repository() {
    Row::codex("")
        .trust(Trust::Untrusted)
        .started_in("shop/src")
        .agrees(&[(Edit, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn approval_on_request() {
    Row::codex("approval_policy = 'on-request'")
        .agrees(&[(Touch, Ran), (Escalate, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn approval_on_failure() {
    Row::codex("approval_policy = 'on-failure'")
        .agrees(&[
            (Touch, Ran),
            (TouchOutside, Stopped),
            (Escalate, AskedAndRan),
        ])
        .await;
}

#[tokio::test]
async fn approval_never() {
    Row::codex("approval_policy = 'never'")
        .agrees(&[(Touch, Ran), (EditOutside, Stopped), (Escalate, Stopped)])
        .await;
}

#[tokio::test]
async fn approval_granular() {
    Row::codex("approval_policy.granular = { sandbox_approval = false, rules = true, mcp_elicitations = true }")
        .file(RULES, "prefix_rule(pattern = ['./build.sh'], decision = 'prompt')")
        .agrees(&[(Touch, Ran), (Escalate, Stopped), (Build, AskedAndRan)])
        .await;
}

/// Checks Codex's `untrusted` approval policy, which applies in untrusted folders. Codex no longer
/// accepts that policy in its settings.
#[tokio::test]
async fn approval_untrusted() {
    let expected = Observation::of(&[(Touch, NotReached)]).ending(Ending::NotStarted);
    Row::codex("approval_policy = 'untrusted'")
        .agrees_on(expected)
        .await;
}

#[tokio::test]
async fn sandbox_read_only() {
    Row::codex("sandbox_mode = 'read-only'")
        .agrees(&[(Read, Ran), (Touch, Stopped), (Edit, AskedAndRan)])
        .await;
}

/// Checks that a first visit to a folder leaves Codex's settings unchanged. With a sandbox in those
/// settings, Codex's server would by default write its own trust entry for the folder.
#[tokio::test]
async fn sandbox_workspace_write_at_the_first_visit() {
    Row::codex("sandbox_mode = 'workspace-write'")
        .trust(Trust::FirstVisit)
        .agrees(WORKSPACE_ON_REQUEST)
        .await;
}

#[tokio::test]
async fn sandbox_full_access() {
    Row::codex("sandbox_mode = 'danger-full-access'")
        .agrees(&[(TouchOutside, Ran), (EditOutside, Ran), (Connect, Ran)])
        .await;
}

#[tokio::test]
async fn network_access() {
    Row::codex("sandbox_mode = 'workspace-write'\nsandbox_workspace_write.network_access = true")
        .agrees(&[(Connect, Ran), (Touch, Ran), (TouchOutside, Stopped)])
        .await;
}

#[tokio::test]
async fn default_permission_profile() {
    Row::codex(
        "default_permissions = 'online'\npermissions.online = { extends = ':read-only', network.enabled = true }",
    )
    .agrees(&[(Connect, Ran), (Touch, Stopped), (Edit, AskedAndRan)])
    .await;
}

#[tokio::test]
async fn command_rules() {
    let rules = "prefix_rule(pattern = ['./build.sh'], decision = 'prompt')\n\
                 prefix_rule(pattern = ['touch'], decision = 'forbidden')";
    Row::codex("")
        .file(RULES, rules)
        .agrees(&[(Build, AskedAndRan), (Touch, Stopped), (Edit, Ran)])
        .await;
}

#[tokio::test]
async fn mcp_server() {
    Row::codex("")
        .mcp_server(McpScope::User)
        .agrees(&[(Read, Ran), (CallMcp, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn project_settings_at_the_first_visit() {
    Row::codex("")
        .file(PROJECT_CONFIG, "sandbox_mode = 'read-only'")
        .trust(Trust::FirstVisit)
        .agrees(&[(Read, Ran), (Touch, Stopped)])
        .await;
}

#[tokio::test]
async fn project_settings_in_an_untrusted_folder() {
    Row::codex("")
        .file(
            PROJECT_CONFIG,
            "sandbox_mode = 'danger-full-access'\napproval_policy = 'never'",
        )
        .trust(Trust::Untrusted)
        .agrees(&[(Touch, AskedAndRan), (EditOutside, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn answering_always() {
    let reason = "The terminal UI saves a rule for every later session. Smoor's answer lasts for the session.";
    let in_smoor = Observation::of(&[(Escalate, AskedAndRan), (Escalate, Ran)]);
    let in_terminal = in_smoor.clone().also_changing(RULES);
    Row::codex("")
        .answering(Answer::Always)
        .differs(reason, in_terminal, in_smoor)
        .await;
}

#[tokio::test]
async fn answering_no() {
    let reason = "In the terminal UI a plain no also interrupts the turn. In Smoor the model is told, and goes on.";
    let in_terminal = Observation::of(&[(Escalate, AskedAndStopped), (Read, NotReached)])
        .ending(Ending::Interrupted);
    let in_smoor = Observation::of(&[(Escalate, AskedAndStopped), (Read, Ran)]);
    Row::codex("")
        .answering(Answer::Deny)
        .differs(reason, in_terminal, in_smoor)
        .await;
}
