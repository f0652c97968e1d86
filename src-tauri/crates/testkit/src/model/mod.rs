//! A simulated model behind the APIs of both vendors, on the loopback interface.

mod cache;
mod reply;
mod request;
mod responses;
mod turn;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use smoor_core::Tokens;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use self::cache::Cache;
pub use self::reply::{Gate, Reply};
pub use self::request::ModelRequest;
pub use self::turn::ScriptedTurn;

/// Unless told otherwise it answers "Reply to: " and the prompt, or "The tool has answered."
pub struct Model {
    url: String,
    memory: Arc<Mutex<Memory>>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Memory {
    script: HashMap<String, Reply>,
    turn: Option<ScriptedTurn>,
    otherwise: Option<Reply>,
    requests: Vec<ModelRequest>,
    cache: Option<Cache>,
}

impl Model {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let memory = Arc::default();
        let routes = Router::new()
            .route("/v1/messages", post(answer))
            .route(
                "/v1/messages/count_tokens",
                post(async || Json(json!({"input_tokens": 1}))),
            )
            .route("/v1/responses", post(answer_codex))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&memory));
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self {
            url,
            memory,
            _server: AbortOnDropHandle::new(server),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// From here on its usage is what an empty cache, and then its own entries, make of each request.
    pub fn start_caching(&self) {
        self.memory.lock().unwrap().cache = Some(Cache::default());
    }

    pub fn advance_clock(&self, time: Duration) {
        self.memory.lock().unwrap().cache.as_mut().unwrap().lead += time;
    }

    /// Gives `reply` whenever this is the newest prompt.
    pub fn on(&self, prompt: &str, reply: Reply) {
        self.memory
            .lock()
            .unwrap()
            .script
            .insert(prompt.to_owned(), reply);
    }

    /// Gives `reply` in place of both of the usual ones.
    pub fn set_default_reply(&self, reply: Reply) {
        self.memory.lock().unwrap().otherwise = Some(reply);
    }

    /// Answers this prompt with `beginning`, and with `end` only once the gate is opened.
    pub fn hold(&self, prompt: &str, beginning: &str, end: &str) -> Gate {
        let gate = Gate::default();
        self.on(
            prompt,
            Reply::Held {
                beginning: beginning.into(),
                gate: gate.clone(),
                end: end.into(),
            },
        );
        gate
    }

    /// Answers this prompt with these tool calls, one after the other.
    pub fn script_turn(&self, prompt: &str, calls: Vec<Reply>) -> ScriptedTurn {
        let turn = ScriptedTurn::new(prompt, calls);
        self.memory.lock().unwrap().turn = Some(turn.clone());
        turn
    }

    /// Each is recorded before its reply begins.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.memory.lock().unwrap().requests.clone()
    }

    /// Takes out the requests whose newest prompt is this one.
    pub fn take_requests(&self, prompt: &str) -> Vec<ModelRequest> {
        let is_its = |request: &mut ModelRequest| {
            request
                .newest_prompt()
                .is_some_and(|newest| newest == prompt)
        };
        self.memory
            .lock()
            .unwrap()
            .requests
            .extract_if(.., is_its)
            .collect()
    }

    pub fn last_request(&self) -> ModelRequest {
        self.requests()
            .pop()
            .expect("nothing has reached the model")
    }
}

impl Memory {
    fn reply_to(&mut self, mut request: ModelRequest) -> (Reply, Option<Tokens>) {
        let prompt = request.newest_prompt();
        let usual = || {
            prompt
                .as_ref()
                .map_or("The tool has answered.".to_owned(), |it| {
                    format!("Reply to: {it}")
                })
        };
        let scripted = prompt
            .as_ref()
            .and_then(|prompt| self.script.get(prompt))
            .or(self.otherwise.as_ref());
        let in_turn = self.turn.as_ref().and_then(|turn| turn.reply_to(&request));
        let reply = in_turn
            .or_else(|| scripted.cloned())
            .unwrap_or_else(|| Reply::Text(usual()));
        request.charged = self
            .cache
            .as_mut()
            .filter(|_| reply.as_error().is_none())
            .map(|cache| cache.charge(&request));
        let reported = if matches!(reply, Reply::WithoutUsage) {
            Some(Tokens::default())
        } else {
            request.charged
        };
        self.requests.push(request);
        (reply, reported)
    }
}

async fn answer_codex(
    State(memory): State<Arc<Mutex<Memory>>>,
    Json(body): Json<Value>,
) -> Response {
    let (reply, tokens) = memory
        .lock()
        .unwrap()
        .reply_to(ModelRequest::of_codex(body));
    reply
        .as_error()
        .unwrap_or_else(|| responses::respond(reply, tokens))
}

async fn answer(State(memory): State<Arc<Mutex<Memory>>>, Json(body): Json<Value>) -> Response {
    let request = ModelRequest::new(body);
    let (model, (reply, tokens)) = (
        request.model().to_owned(),
        memory.lock().unwrap().reply_to(request),
    );
    reply
        .as_error()
        .unwrap_or_else(|| reply.respond(&model, tokens))
}
