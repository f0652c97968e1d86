//! A direct client of `codex app-server`, for setting up and inspecting threads without Smoor.

use std::collections::VecDeque;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Home, TestProcess};

/// The real Codex, run and driven the way an editor extension would.
pub struct AppServer {
    process: TestProcess,
    /// The notifications that have been read but not yet waited for.
    notifications: VecDeque<Value>,
}

impl AppServer {
    pub async fn start(home: &Home) -> Self {
        let process = TestProcess::start(
            home.command(home.path("bin/codex"))
                .arg("app-server")
                .stderr(Stdio::null()),
        );
        let mut server = Self {
            process,
            notifications: VecDeque::new(),
        };
        let params = json!({
            "clientInfo": {"name": "editor", "version": "1"},
            "capabilities": {"experimentalApi": true},
        });
        server.request("initialize", params).await;
        server
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// Sends a request, and returns its result or its error.
    pub async fn try_request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let request = json!({"id": method, "method": method, "params": params});
        self.process.write_line(&request.to_string()).await;
        loop {
            let mut line: Value = self.process.read_line().await.parse().unwrap();
            if line["id"] == method {
                return if line["error"].is_null() {
                    Ok(line["result"].take())
                } else {
                    Err(line["error"].take())
                };
            }
            self.notifications.push_back(line);
        }
    }

    /// Sends a request and returns its result. Panics if Codex returns an error.
    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params)
            .await
            .unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    /// Starts a thread with these `thread/start` parameters, and returns its id.
    pub async fn new_thread(&mut self, settings: Value) -> String {
        self.request("thread/start", settings).await["thread"]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Forks a thread, and returns the id of the fork.
    pub async fn fork(&mut self, thread: &str) -> String {
        let fork = self
            .request(
                "thread/fork",
                json!({"threadId": thread, "excludeTurns": true}),
            )
            .await;
        fork["thread"]["id"].as_str().unwrap().to_owned()
    }

    pub async fn resume(&mut self, thread: &str) -> Result<Value, Value> {
        self.try_request(
            "thread/resume",
            json!({"threadId": thread, "excludeTurns": true}),
        )
        .await
    }

    /// Starts a turn without waiting for it to end.
    pub async fn begin_turn(&mut self, thread: &str, prompt: &str) {
        self.request(
            "turn/start",
            json!({"threadId": thread, "input": [{"type": "text", "text": prompt}]}),
        )
        .await;
    }

    /// Runs a turn to its end, and returns the turn's id.
    pub async fn turn(&mut self, thread: &str, prompt: &str) -> String {
        self.begin_turn(thread, prompt).await;
        self.wait_for_turn_end(|ended| ended == thread).await
    }

    /// Waits until a turn ends in a thread whose id `is_wanted_thread` accepts, and returns the
    /// turn's id.
    pub async fn wait_for_turn_end(&mut self, is_wanted_thread: impl Fn(&str) -> bool) -> String {
        let is_end = |line: &Value| {
            line["method"] == "turn/completed"
                && is_wanted_thread(line["params"]["threadId"].as_str().unwrap())
        };
        loop {
            if let Some(index) = self.notifications.iter().position(is_end) {
                let end = self.notifications.remove(index).unwrap();
                return end["params"]["turn"]["id"].as_str().unwrap().to_owned();
            }
            self.notifications
                .push_back(self.process.read_line().await.parse().unwrap());
        }
    }

    pub async fn terminate(self) {
        self.process.terminate().await;
    }

    pub async fn kill(self) {
        self.process.kill().await;
    }
}
