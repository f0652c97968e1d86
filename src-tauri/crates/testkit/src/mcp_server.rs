//! A real MCP server on stdio, which either agent can start.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Home;

/// An MCP server named `notes`, installed in a scratch home. The agents ask for approval before
/// they call its tools:
///
/// - `save_note` takes a `text`, and succeeds.
/// - `fill_form` asks for a form with the fields `user` and `token`, of which `token` is a secret.
/// - `sign_in` asks the user to open [`McpServer::LINK`].
///
/// The last two tools tell the model which action the user took, but not what was typed.
pub struct McpServer {
    bash: PathBuf,
    script: PathBuf,
    log: PathBuf,
}

impl McpServer {
    /// The address that the `sign_in` tool asks the user to open.
    pub const LINK: &str = "https://notes.example/sign-in";

    /// Writes the server's files. No agent is configured to use the server yet.
    pub fn install(home: &Home) -> Self {
        Self {
            bash: home.path("bin/bash"),
            script: home.write("notes-server/server.sh", include_str!("mcp_server.sh")),
            log: home.write("notes-server/log.jsonl", ""),
        }
    }

    /// Returns the value for `mcpServers` in Claude Code's `.claude.json` or `.mcp.json`.
    pub fn claude_servers(&self) -> Value {
        json!({"notes": {"type": "stdio", "command": self.bash, "args": [self.script, self.log]}})
    }

    /// Returns the TOML table to append to Codex's `config.toml`.
    pub fn codex_table(&self) -> String {
        format!(
            "\n[mcp_servers.notes]\ncommand = {}\nargs = {}\n",
            json!(self.bash),
            json!([self.script, self.log])
        )
    }

    /// Returns the names of the tools that were called, oldest first.
    pub fn calls(&self) -> Vec<String> {
        self.received()
            .iter()
            .filter_map(|message| message["params"]["name"].as_str())
            .map(str::to_owned)
            .collect()
    }

    /// Returns the replies to the server's forms and links, such as `{"action": "decline"}`, oldest
    /// first.
    pub fn answers(&self) -> Vec<Value> {
        self.received()
            .iter()
            .filter_map(|message| message.get("result"))
            .cloned()
            .collect()
    }

    fn received(&self) -> Vec<Value> {
        fs::read_to_string(&self.log)
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
