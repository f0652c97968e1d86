use std::collections::VecDeque;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Home, TestProcess};

/// The real Codex, as an editor would run it.
pub struct AppServer {
    process: TestProcess,
    /// Notifications that came while a reply was awaited.
    heard: VecDeque<Value>,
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
            heard: VecDeque::new(),
        };
        let greeting = json!({"clientInfo": {"name": "editor", "version": "1"}, "capabilities": {"experimentalApi": true}});
        server.request("initialize", greeting).await;
        server
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub async fn try_request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.process
            .write_line(&json!({"id": method, "method": method, "params": params}).to_string())
            .await;
        loop {
            let mut line: Value = self.process.read_line().await.parse().unwrap();
            if line["id"] == method {
                return if line["error"].is_null() {
                    Ok(line["result"].take())
                } else {
                    Err(line["error"].take())
                };
            }
            self.heard.push_back(line);
        }
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params)
            .await
            .unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    pub async fn new_thread(&mut self, settings: Value) -> String {
        self.request("thread/start", settings).await["thread"]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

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

    pub async fn begin_turn(&mut self, thread: &str, prompt: &str) {
        self.request(
            "turn/start",
            json!({"threadId": thread, "input": [{"type": "text", "text": prompt}]}),
        )
        .await;
    }

    /// Returns the turn's id once it has ended.
    pub async fn turn(&mut self, thread: &str, prompt: &str) -> String {
        self.begin_turn(thread, prompt).await;
        self.wait_for_turn_end(|ended| ended == thread).await
    }

    /// Waits for the end of a turn in a thread that `is_it`.
    pub async fn wait_for_turn_end(&mut self, is_it: impl Fn(&str) -> bool) -> String {
        let is_end = |line: &Value| {
            line["method"] == "turn/completed"
                && is_it(line["params"]["threadId"].as_str().unwrap())
        };
        loop {
            if let Some(index) = self.heard.iter().position(is_end) {
                return self.heard.remove(index).unwrap()["params"]["turn"]["id"]
                    .as_str()
                    .unwrap()
                    .to_owned();
            }
            self.heard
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
