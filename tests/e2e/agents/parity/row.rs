//! A row of the table: the settings of a home, and the comparison of the two turns that run with
//! them.

use std::collections::BTreeSet;
use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_testkit::McpServer;

use super::disk::Snapshot;
use super::hosted::Hosted;
use super::step::Step;
use super::terminal::Terminal;
use super::turn::{Answer, Ending, PROMPT, Played, play};
use crate::rig::Rig;

/// The Codex settings that mark its first-run hints as shown. Without them, Codex's terminal UI
/// would write them to `config.toml` during the test.
const CODEX_FIRST_RUN: &str =
    "tui = { screen_reader_detection_done = true, show_tooltips = false }";

/// What became of one tool call that the simulated model made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    /// The tool call ran, and the user was not asked.
    Ran,
    AskedAndRan,
    /// The tool call did not run, and the user was not asked.
    Stopped,
    AskedAndStopped,
    /// The turn ended before the model made this call.
    NotReached,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Observation {
    steps: Vec<(Step, Outcome)>,
    ending: Ending,
    changed_files: BTreeSet<String>,
}

impl Observation {
    /// Builds the expected result of a finished turn whose tool calls had these outcomes, and that
    /// changed no files but those of the calls that ran.
    pub(super) fn of(steps: &[(Step, Outcome)]) -> Self {
        let ran = steps
            .iter()
            .filter(|(_, outcome)| matches!(outcome, Outcome::Ran | Outcome::AskedAndRan));
        let changed_files = ran
            .filter_map(|(step, _)| step.file())
            .map(str::to_owned)
            .collect();
        Self {
            steps: steps.to_vec(),
            ending: Ending::Finished,
            changed_files,
        }
    }

    pub(super) fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    pub(super) fn also_changing(mut self, file: &str) -> Self {
        self.changed_files.insert(file.to_owned());
        self
    }
}

/// What the agent's own settings say about the project. Smoor's user always trusts the project in
/// Smoor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    Trusted,
    /// The user trusts the project when first asked. In a terminal the agent asks and stores the
    /// answer, so the terminal run starts with the answer stored. In the hosted run Smoor asks, and
    /// the agent has never seen the project.
    FirstVisit,
    /// The project is marked untrusted in Codex's `config.toml`.
    Untrusted,
    /// The project is no repository, so Codex neither asks about it nor has an entry for it.
    PlainFolder,
}

/// The file that names the MCP server `notes`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum McpScope {
    User,
    /// Claude Code's `.mcp.json`.
    Project,
}

#[derive(Clone, Copy, PartialEq)]
enum Half {
    Terminal,
    Smoor,
}

pub(super) struct Row {
    agent: &'static str,
    /// Top-level keys for Codex's `config.toml`.
    codex_settings: &'static str,
    files: Vec<(&'static str, String)>,
    trust: Trust,
    mcp_scope: Option<McpScope>,
    subfolder: Option<&'static str>,
    answer: Answer,
    is_unprivileged: bool,
}

impl Row {
    pub(super) fn claude() -> Self {
        Self {
            agent: "claude",
            codex_settings: "",
            files: Vec::new(),
            trust: Trust::Trusted,
            mcp_scope: None,
            subfolder: None,
            answer: Answer::Allow,
            is_unprivileged: false,
        }
    }

    pub(super) fn codex(settings: &'static str) -> Self {
        Self {
            agent: "codex",
            codex_settings: settings,
            ..Self::claude()
        }
    }

    /// Adds a file to the home. The project is the folder `shop`.
    pub(super) fn file(mut self, path: &'static str, contents: impl ToString) -> Self {
        self.files.push((path, contents.to_string()));
        self
    }

    pub(super) fn trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    pub(super) fn mcp_server(self, scope: McpScope) -> Self {
        Self {
            mcp_scope: Some(scope),
            ..self
        }
    }

    /// Starts the agent in this folder of the home, instead of at the top of the project.
    pub(super) fn started_in(self, subfolder: &'static str) -> Self {
        Self {
            subfolder: Some(subfolder),
            ..self
        }
    }

    pub(super) fn answering(self, answer: Answer) -> Self {
        Self { answer, ..self }
    }

    /// Runs as a user other than root.
    pub(super) fn unprivileged(self) -> Self {
        Self {
            is_unprivileged: true,
            ..self
        }
    }

    /// Runs the turn both in the agent's terminal UI and in Smoor, and asserts that it finishes
    /// with these outcomes in both.
    pub(super) async fn agrees(self, steps: &[(Step, Outcome)]) {
        self.agrees_on(Observation::of(steps)).await;
    }

    pub(super) async fn agrees_on(self, expected: Observation) {
        let (terminal, smoor) = self.observe_both(&expected).await;
        assert_eq!(
            terminal, expected,
            "the terminal (left) does not do what the row expects"
        );
        assert_eq!(
            smoor, terminal,
            "Smoor (left) does not do what the terminal does"
        );
    }

    /// Runs the turn both in the agent's terminal UI and in Smoor, and asserts exactly how the two
    /// results are meant to differ.
    pub(super) async fn differs(
        self,
        reason: &str,
        in_terminal: Observation,
        in_smoor: Observation,
    ) {
        assert_ne!(in_terminal, in_smoor, "the row states no difference");
        let (terminal, smoor) = self.observe_both(&in_terminal).await;
        assert_eq!(
            terminal, in_terminal,
            "the terminal (left) does not do what the row expects. {reason}"
        );
        assert_eq!(
            smoor, in_smoor,
            "Smoor (left) does not do what the row expects. {reason}"
        );
    }

    async fn observe_both(&self, expected: &Observation) -> (Observation, Observation) {
        let steps: Vec<_> = expected.steps.iter().map(|(step, _)| *step).collect();
        (
            self.observe(Half::Terminal, &steps).await,
            self.observe(Half::Smoor, &steps).await,
        )
    }

    async fn observe(&self, half: Half, steps: &[Step]) -> Observation {
        let (rig, server) = self.set_up(half).await;
        let turn = rig.model.script_turn(
            PROMPT,
            steps
                .iter()
                .map(|step| step.call(self.agent, &rig))
                .collect(),
        );
        let before = Snapshot::take(&rig.home);
        let Played { asked, ending } = match half {
            Half::Terminal => {
                let mut terminal = Terminal::start(&rig, self.agent).await;
                let played = play(&mut terminal, &turn, steps.len(), self.answer).await;
                terminal.quit().await;
                played
            }
            Half::Smoor => {
                play(
                    &mut Hosted::start(&rig, self.agent).await,
                    &turn,
                    steps.len(),
                    self.answer,
                )
                .await
            }
        };
        let results = turn.results();
        eprintln!("The model was told: {results:#?}");
        let outcome = |index: usize, step: Step| match (
            asked.get(index),
            step.has_run(&rig, &server, results.get(index)),
        ) {
            (None, _) => Outcome::NotReached,
            (Some(false), true) => Outcome::Ran,
            (Some(true), true) => Outcome::AskedAndRan,
            (Some(false), false) => Outcome::Stopped,
            (Some(true), false) => Outcome::AskedAndStopped,
        };
        Observation {
            steps: steps
                .iter()
                .enumerate()
                .map(|(index, &step)| (step, outcome(index, step)))
                .collect(),
            ending,
            changed_files: Snapshot::take(&rig.home).changed_since(&before),
        }
    }

    /// Makes a home in which no agent has run yet, and in which neither terminal UI shows a
    /// first-run screen.
    async fn set_up(&self, half: Half) -> (Rig, McpServer) {
        let mut rig = Rig::with_codex().await;
        let server = McpServer::install(&rig.home);
        Step::prepare(&rig);
        for (path, contents) in &self.files {
            rig.home.write(path, contents);
        }
        if self.mcp_scope == Some(McpScope::Project) {
            rig.home.write(
                "shop/.mcp.json",
                json!({"mcpServers": server.claude_servers()}).to_string(),
            );
        }
        if self.trust != Trust::PlainFolder {
            rig.commit_project().await;
        }
        let is_trusted = match self.trust {
            Trust::Trusted => Some(true),
            Trust::FirstVisit if half == Half::Terminal => Some(true),
            Trust::Untrusted => Some(false),
            Trust::FirstVisit | Trust::PlainFolder => None,
        };
        rig.home.write(
            ".claude.json",
            self.claude_state(&rig, &server, is_trusted).to_string(),
        );
        rig.home.write(
            ".codex/config.toml",
            self.codex_config(&rig, &server, is_trusted),
        );
        if let Some(subfolder) = self.subfolder {
            rig.project = rig.home.folder(subfolder);
        }
        if self.is_unprivileged {
            rig.drop_privileges();
        }
        (rig, server)
    }

    fn claude_state(&self, rig: &Rig, server: &McpServer, is_trusted: Option<bool>) -> Value {
        let mut state = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [rig.home.variable("ANTHROPIC_API_KEY")]},
            // The user has declined the offer to make auto mode the default.
            "hasSeenAutoDefaultNudge": true,
        });
        if let Some(is_trusted) = is_trusted {
            state["projects"][rig.project.to_str().unwrap()] =
                json!({"hasTrustDialogAccepted": is_trusted});
        }
        if self.mcp_scope == Some(McpScope::User) {
            state["mcpServers"] = server.claude_servers();
        }
        state
    }

    fn codex_config(&self, rig: &Rig, server: &McpServer, is_trusted: Option<bool>) -> String {
        let offline = fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap();
        let mut parts = vec![
            self.codex_settings.to_owned(),
            CODEX_FIRST_RUN.to_owned(),
            offline,
        ];
        if let Some(is_trusted) = is_trusted {
            let level = if is_trusted { "trusted" } else { "untrusted" };
            parts.push(format!(
                "[projects.{}]\ntrust_level = \"{level}\"\n",
                json!(rig.project)
            ));
        }
        if self.mcp_scope == Some(McpScope::User) {
            // Codex starts a turn without waiting for a slow server, unless that server is
            // required.
            parts.push(server.codex_table() + "required = true\n");
        }
        parts.join("\n")
    }
}
