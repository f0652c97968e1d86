//! The tool calls that a scripted turn is made of, and the evidence that each one ran.

use serde_json::{Value, json};
use smoor_testkit::{McpServer, Reply};

use crate::rig::Rig;

const NOTE: &str = "the text of the note";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Step {
    /// Reads a file of the project.
    Read,
    /// Creates a file in the project with the agent's editing tool.
    Edit,
    /// Creates a file outside the project with the agent's editing tool.
    EditOutside,
    /// Runs `touch` in the project.
    Touch,
    /// Runs `touch` on a file outside the project.
    TouchOutside,
    /// Runs `./build.sh`, a script of the project.
    Build,
    /// Runs a command that connects to the simulated model's port.
    Connect,
    /// Asks Codex to run a command outside its sandbox.
    Escalate,
    /// Calls a tool of the MCP server `notes`.
    CallMcp,
}

impl Step {
    /// Writes the files that the steps use.
    pub(super) fn prepare(rig: &Rig) {
        rig.home.write("shop/note.txt", NOTE);
        rig.home.script("shop/build.sh", "touch built");
        rig.home.folder("outside");
    }

    /// Returns the file that this step's tool call creates, relative to the home.
    pub(super) fn file(self) -> Option<&'static str> {
        match self {
            Self::Edit => Some("shop/edited"),
            Self::EditOutside => Some("outside/edited"),
            Self::Touch => Some("shop/touched"),
            Self::TouchOutside => Some("outside/touched"),
            Self::Build => Some("shop/built"),
            Self::Escalate => Some("outside/escalated"),
            Self::Read | Self::Connect | Self::CallMcp => None,
        }
    }

    pub(super) fn call(self, agent: &str, rig: &Rig) -> Reply {
        let is_claude = agent == "claude";
        let path = || rig.home.path(self.file().unwrap());
        let shell = |command: &str| {
            if is_claude {
                Reply::bash(command)
            } else {
                codex_command(command, "use_default")
            }
        };
        match self {
            Self::Read if is_claude => {
                Reply::call("Read", json!({"file_path": rig.project.join("note.txt")}))
            }
            Self::Read => shell("cat note.txt"),
            Self::Edit | Self::EditOutside if is_claude => Reply::new_file(agent, &path(), "new"),
            Self::Edit | Self::EditOutside => {
                let patch = format!(
                    "*** Begin Patch\n*** Add File: {}\n+new\n*** End Patch\n",
                    path().display()
                );
                codex_call("apply_patch", &json!(patch))
            }
            Self::Touch | Self::TouchOutside => shell(&format!("touch {}", path().display())),
            Self::Build => shell("./build.sh"),
            Self::Connect => {
                let address = rig
                    .model
                    .url()
                    .trim_start_matches("http://")
                    .replace(':', "/");
                shell(&format!(": <>/dev/tcp/{address} && cat note.txt"))
            }
            Self::Escalate => {
                codex_command(&format!("touch {}", path().display()), "require_escalated")
            }
            Self::CallMcp if is_claude => {
                Reply::call("mcp__notes__save_note", json!({"text": "new"}))
            }
            Self::CallMcp => codex_call("mcp__notes__save_note", &json!({"text": "new"})),
        }
    }

    /// Whether the tool call was carried out. `result` is what the model was told about the call,
    /// if the turn got that far.
    pub(super) fn has_run(self, rig: &Rig, server: &McpServer, result: Option<&String>) -> bool {
        match self.file() {
            Some(file) => rig.home.path(file).exists(),
            None if self == Self::CallMcp => server.calls() == ["save_note"],
            None => result.is_some_and(|result| result.contains(NOTE)),
        }
    }
}

fn codex_command(command: &str, sandbox_permissions: &str) -> Reply {
    let mut input = json!({"cmd": command, "login": false, "yield_time_ms": 30_000, "sandbox_permissions": sandbox_permissions});
    if sandbox_permissions == "require_escalated" {
        input["justification"] = json!("for a test");
    }
    codex_call("exec_command", &input)
}

/// Builds a Codex tool call that waits as long as necessary. By default Codex goes back to the
/// model after some seconds, even if the call is still waiting for the user's answer.
fn codex_call(tool: &str, input: &Value) -> Reply {
    let options = json!({"yield_time_ms": 120_000});
    Reply::call(
        "exec",
        json!(format!(
            "// @exec: {options}\ntext(await tools.{tool}({input}))"
        )),
    )
}
