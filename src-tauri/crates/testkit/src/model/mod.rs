//! A simulated model that serves both vendors' APIs on the loopback interface.
//!
//! A test scripts a [`Reply`] for each prompt, and afterwards inspects each [`ModelRequest`] that
//! the agent sent. Replies and requests are the same for both agents; `messages_api` and
//! `responses_api` put them into each vendor's wire format.

mod cache;
mod messages_api;
mod reply;
mod request;
mod responses_api;
mod scripted_turn;
mod stream;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use smoor_core::Tokens;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use self::cache::Cache;
pub use self::reply::{Gate, Reply};
pub use self::request::ModelRequest;
pub use self::scripted_turn::ScriptedTurn;

/// A running server that simulates the vendors' model APIs. Unless a test scripts another reply, it
/// answers a user's message with "Reply to: " and that message, and a tool result with "The tool
/// has answered."
pub struct Model {
    url: String,
    state: Arc<Mutex<ModelState>>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct ModelState {
    /// The reply that a test has scripted for each user message.
    replies: HashMap<String, Reply>,
    turn: Option<ScriptedTurn>,
    default_reply: Option<Reply>,
    requests: Vec<ModelRequest>,
    cache: Option<Cache>,
}

impl Model {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::default();
        let routes = Router::new()
            .route("/v1/messages", post(serve_messages))
            .route(
                "/v1/messages/count_tokens",
                post(async || Json(json!({"input_tokens": 1}))),
            )
            .route("/v1/responses", post(serve_responses))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&state));
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self {
            url,
            state,
            _server: AbortOnDropHandle::new(server),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Turns on an empty prompt cache, which determines the usage of all later requests.
    pub fn start_caching(&self) {
        self.state.lock().cache = Some(Cache::default());
    }

    /// Advances the prompt cache's clock, so that entries expire without a wait.
    pub fn advance_clock(&self, time: Duration) {
        self.state
            .lock()
            .cache
            .as_mut()
            .unwrap()
            .advance_clock(time);
    }

    /// Makes the simulated model answer with `reply` whenever the user's newest message is
    /// `prompt`.
    pub fn on(&self, prompt: &str, reply: Reply) {
        self.state.lock().replies.insert(prompt.to_owned(), reply);
    }

    /// Answers with `reply` whenever no other reply is scripted.
    pub fn set_default_reply(&self, reply: Reply) {
        self.state.lock().default_reply = Some(reply);
    }

    /// Answers the user message `prompt` with `beginning` at once, and with `end` when the test
    /// opens the returned [`Gate`].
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

    /// Answers the user message `prompt` with these tool calls, one after the other.
    pub fn script_turn(&self, prompt: &str, calls: Vec<Reply>) -> ScriptedTurn {
        let turn = ScriptedTurn::new(prompt, calls);
        self.state.lock().turn = Some(turn.clone());
        turn
    }

    /// Returns all requests so far. Each request is recorded before its reply begins.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.state.lock().requests.clone()
    }

    /// Removes and returns the recorded requests in which the user's newest message is `prompt`.
    pub fn take_requests(&self, prompt: &str) -> Vec<ModelRequest> {
        let has_prompt = |request: &mut ModelRequest| {
            request
                .newest_prompt()
                .is_some_and(|newest| newest == prompt)
        };
        self.state
            .lock()
            .requests
            .extract_if(.., has_prompt)
            .collect()
    }

    pub fn last_request(&self) -> ModelRequest {
        self.requests()
            .pop()
            .expect("nothing has reached the model")
    }
}

impl ModelState {
    /// Records the request, and returns its reply and its usage. The usage is `None` if the model
    /// has no cache.
    fn reply_to(&mut self, mut request: ModelRequest) -> (Reply, Option<Tokens>) {
        let reply = self.choose_reply(&request);
        if let Some(cache) = &mut self.cache
            && reply.as_error().is_none()
        {
            request.charged = Some(cache.charge(&request));
        }
        let usage = match reply {
            Reply::WithoutUsage => Some(Tokens::default()),
            _ => request.charged,
        };
        self.requests.push(request);
        (reply, usage)
    }

    fn choose_reply(&self, request: &ModelRequest) -> Reply {
        if let Some(reply) = self.turn.as_ref().and_then(|turn| turn.reply_to(request)) {
            return reply;
        }
        let prompt = request.newest_prompt();
        let scripted = prompt.as_ref().and_then(|prompt| self.replies.get(prompt));
        match (scripted.or(self.default_reply.as_ref()), prompt) {
            (Some(reply), _) => reply.clone(),
            (None, Some(prompt)) => Reply::Text(format!("Reply to: {prompt}")),
            (None, None) => Reply::Text("The tool has answered.".to_owned()),
        }
    }
}

/// Serves OpenAI's Responses API, which Codex uses.
async fn serve_responses(
    State(state): State<Arc<Mutex<ModelState>>>,
    Json(body): Json<Value>,
) -> Response {
    let request = ModelRequest::from_responses_api(body);
    let (reply, usage) = state.lock().reply_to(request);
    reply
        .as_error()
        .unwrap_or_else(|| responses_api::respond(reply, usage))
}

/// Serves Anthropic's Messages API, which Claude Code uses.
async fn serve_messages(
    State(state): State<Arc<Mutex<ModelState>>>,
    Json(body): Json<Value>,
) -> Response {
    let request = ModelRequest::from_messages_api(body);
    let model = request.model().to_owned();
    let (reply, usage) = state.lock().reply_to(request);
    reply
        .as_error()
        .unwrap_or_else(|| messages_api::respond(reply, &model, usage))
}
