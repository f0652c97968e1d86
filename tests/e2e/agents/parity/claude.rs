//! The rows for Claude Code.

use serde_json::{Value, json};

use super::row::Outcome::{AskedAndRan, AskedAndStopped, NotReached, Ran, Stopped};
use super::row::{McpScope, Observation, Row, Trust};
use super::step::Step::{Build, CallMcp, Edit, EditOutside, Read, Touch};
use super::turn::{Answer, Ending};

const USER_SETTINGS: &str = ".claude/settings.json";
const PROJECT_SETTINGS: &str = "shop/.claude/settings.json";
const LOCAL_SETTINGS: &str = "shop/.claude/settings.local.json";

fn with_settings(settings: Value) -> Row {
    Row::claude().file(USER_SETTINGS, settings)
}

fn in_mode(mode: &str) -> Row {
    with_settings(json!({"permissions": {"defaultMode": mode}}))
}

/// Builds the `hooks` setting for a hook that gives the same permission decision for every command.
fn command_hook(decision: &str) -> Value {
    let output = json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": "House rules",
    }});
    json!({"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": format!("echo '{output}'")}]}]})
}

#[tokio::test]
async fn no_settings() {
    let reason = "Where the settings name no mode, the terminal UI starts in auto mode, and a hosted session asks.";
    let in_terminal = Observation::of(&[(Read, Ran), (Edit, Ran), (Touch, Ran)]);
    let in_smoor = Observation::of(&[(Read, Ran), (Edit, AskedAndRan), (Touch, AskedAndRan)]);
    Row::claude().differs(reason, in_terminal, in_smoor).await;
}

#[tokio::test]
async fn mode_default() {
    in_mode("default")
        .agrees(&[
            (Read, Ran),
            (Edit, AskedAndRan),
            (Touch, AskedAndRan),
            (Build, AskedAndRan),
        ])
        .await;
}

#[tokio::test]
async fn mode_accept_edits() {
    in_mode("acceptEdits")
        .agrees(&[
            (Edit, Ran),
            (Touch, Ran),
            (EditOutside, AskedAndRan),
            (Build, AskedAndRan),
        ])
        .await;
}

#[tokio::test]
async fn mode_plan() {
    // An allow rule does not hold for an edit while Claude Code plans, which tells this mode from
    // the default.
    with_settings(json!({"permissions": {"defaultMode": "plan", "allow": ["Edit(~/shop/**)"]}}))
        .agrees(&[(Read, Ran), (Edit, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn mode_auto() {
    in_mode("auto").agrees(&[(Edit, Ran), (Touch, Ran)]).await;
}

/// Checks auto mode with a model that has no safety check for the calls that the mode cannot decide
/// itself. The simulated model lacks that check, as some gateways do.
#[tokio::test]
async fn mode_auto_without_its_safety_check() {
    let reason = "The terminal UI asks about a call that could not be checked. Headless Claude Code does that only \
                  for a host that calls itself the SDK, so in Smoor the call is refused and the turn fails.";
    let in_terminal = Observation::of(&[(Build, AskedAndRan), (Edit, Ran)]);
    let in_smoor = Observation::of(&[(Build, Stopped), (Edit, Ran)]).ending(Ending::Failed);
    in_mode("auto").differs(reason, in_terminal, in_smoor).await;
}

#[tokio::test]
async fn mode_dont_ask() {
    with_settings(
        json!({"permissions": {"defaultMode": "dontAsk", "allow": ["Bash(./build.sh)"]}}),
    )
    .agrees(&[(Read, Ran), (Edit, Stopped), (Touch, Stopped), (Build, Ran)])
    .await;
}

#[tokio::test]
async fn mode_bypass_permissions() {
    // The terminal UI stores the second setting when the user first accepts its warning about this
    // mode.
    let permissions = json!({"defaultMode": "bypassPermissions", "deny": ["Bash(touch *)"]});
    with_settings(json!({"permissions": permissions, "skipDangerousModePermissionPrompt": true}))
        .unprivileged()
        .agrees(&[
            (Edit, Ran),
            (EditOutside, Ran),
            (Build, Ran),
            (Touch, Stopped),
        ])
        .await;
}

#[tokio::test]
async fn allow_rules() {
    with_settings(json!({"permissions": {"defaultMode": "default", "allow": ["Bash(./build.sh)", "Edit(~/shop/**)"]}}))
        .agrees(&[(Build, Ran), (Edit, Ran), (Touch, AskedAndRan), (EditOutside, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn ask_rules() {
    with_settings(json!({"permissions": {"defaultMode": "acceptEdits", "ask": ["Bash(touch *)", "Read(note.txt)"]}}))
        .agrees(&[(Read, AskedAndRan), (Touch, AskedAndRan), (Edit, Ran)])
        .await;
}

#[tokio::test]
async fn deny_rules() {
    let deny = ["Bash(touch *)", "Read(note.txt)", "Edit(~/outside/**)"];
    with_settings(json!({"permissions": {"defaultMode": "acceptEdits", "deny": deny}}))
        .agrees(&[
            (Read, Stopped),
            (Touch, Stopped),
            (EditOutside, Stopped),
            (Edit, Ran),
        ])
        .await;
}

#[tokio::test]
async fn hook_that_denies() {
    with_settings(
        json!({"permissions": {"defaultMode": "acceptEdits"}, "hooks": command_hook("deny")}),
    )
    .agrees(&[(Touch, Stopped), (Edit, Ran)])
    .await;
}

#[tokio::test]
async fn hook_that_asks() {
    with_settings(
        json!({"permissions": {"defaultMode": "acceptEdits"}, "hooks": command_hook("ask")}),
    )
    .agrees(&[(Touch, AskedAndRan), (Edit, Ran)])
    .await;
}

#[tokio::test]
async fn hook_that_blocks_the_prompt() {
    let hook = json!({"type": "command", "command": "echo House rules >&2; exit 2"});
    with_settings(json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}))
        .agrees_on(Observation::of(&[(Read, NotReached)]).ending(Ending::Blocked))
        .await;
}

#[tokio::test]
async fn mcp_server() {
    in_mode("default")
        .mcp_server(McpScope::User)
        .agrees(&[(Read, Ran), (CallMcp, AskedAndRan)])
        .await;
}

#[tokio::test]
async fn project_mcp_server_that_the_user_approved() {
    in_mode("default")
        .mcp_server(McpScope::Project)
        .file(
            LOCAL_SETTINGS,
            json!({"enabledMcpjsonServers": ["notes"], "permissions": {"allow": ["mcp__notes"]}}),
        )
        .agrees(&[(Read, Ran), (CallMcp, Ran)])
        .await;
}

#[tokio::test]
async fn project_mcp_server_that_the_user_rejected() {
    in_mode("default")
        .mcp_server(McpScope::Project)
        .file(LOCAL_SETTINGS, json!({"disabledMcpjsonServers": ["notes"]}))
        .agrees(&[(Read, Ran), (CallMcp, Stopped)])
        .await;
}

#[tokio::test]
async fn project_mcp_server_that_is_new() {
    let reason = "The terminal UI asks whether to start a new server of the project, and here the user declines. \
                  Headless Claude Code starts the server unasked, so in Smoor trusting the folder covers it.";
    let in_terminal =
        Observation::of(&[(Read, Ran), (CallMcp, Stopped)]).also_changing(LOCAL_SETTINGS);
    let in_smoor = Observation::of(&[(Read, Ran), (CallMcp, AskedAndRan)]);
    in_mode("default")
        .mcp_server(McpScope::Project)
        .differs(reason, in_terminal, in_smoor)
        .await;
}

fn with_project_settings() -> (Row, Observation) {
    let permissions = json!({"defaultMode": "acceptEdits", "allow": ["Bash(./build.sh)"], "deny": ["Read(note.txt)"]});
    let row = in_mode("default").file(PROJECT_SETTINGS, json!({"permissions": permissions}));
    (
        row,
        Observation::of(&[
            (Build, Ran),
            (Read, Stopped),
            (Edit, Ran),
            (EditOutside, AskedAndRan),
        ]),
    )
}

#[tokio::test]
async fn project_settings_in_a_trusted_folder() {
    let (row, expected) = with_project_settings();
    row.agrees_on(expected).await;
}

#[tokio::test]
async fn project_settings_at_the_first_visit() {
    let reason = "Claude Code stores the user's trust in both halves, but the terminal's half starts with it stored.";
    let (row, in_terminal) = with_project_settings();
    let in_smoor = in_terminal.clone().also_changing(".claude.json");
    row.trust(Trust::FirstVisit)
        .differs(reason, in_terminal, in_smoor)
        .await;
}

#[tokio::test]
async fn project_hook() {
    in_mode("acceptEdits")
        .file(PROJECT_SETTINGS, json!({"hooks": command_hook("deny")}))
        .agrees(&[(Edit, Ran), (Touch, Stopped)])
        .await;
}

#[tokio::test]
async fn answering_always() {
    let reason =
        "The terminal UI saves the rule in the project. Smoor's answer lasts for the session.";
    let in_smoor = Observation::of(&[(Build, AskedAndRan), (Build, Ran)]);
    let in_terminal = in_smoor.clone().also_changing(LOCAL_SETTINGS);
    in_mode("default")
        .answering(Answer::Always)
        .differs(reason, in_terminal, in_smoor)
        .await;
}

#[tokio::test]
async fn answering_no() {
    let reason = "In the terminal UI a plain no also interrupts the turn. In Smoor the model is told, and goes on.";
    let in_terminal = Observation::of(&[(Build, AskedAndStopped), (Read, NotReached)])
        .ending(Ending::Interrupted);
    let in_smoor = Observation::of(&[(Build, AskedAndStopped), (Read, Ran)]);
    in_mode("default")
        .answering(Answer::Deny)
        .differs(reason, in_terminal, in_smoor)
        .await;
}
