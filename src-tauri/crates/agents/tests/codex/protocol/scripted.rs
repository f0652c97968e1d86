//! Tests the codec with messages that the real Codex cannot be made to send without an account.
//! Each test plays the part of Codex.

use std::env;
use std::mem;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, Codec, CodecOutput, Codex};
use smoor_core::agent::{AgentCommand, AgentEvent, Choice, Prompt};
use smoor_core::notices::{Notice, NoticeKind};
use smoor_core::warm::PingOutcome;
use smoor_testkit::Home;

use super::new_session;

const THREAD: &str = "thread";

/// Stands in for a Codex process, and talks to a codec whose thread is open.
struct FakeCodex {
    codec: Box<dyn Codec>,
    out: CodecOutput,
}

impl FakeCodex {
    /// Completes the codec's handshake, and also returns the events of its last step.
    fn open() -> (Self, Vec<AgentEvent>) {
        let home = Home::empty();
        let agent = Codex::new(home.path(".codex"), Some(home.path("bin/sh")));
        let (_, codec) = agent
            .launcher()
            .host(
                &new_session(&home.folder("shop"), true),
                None,
                &env::vars_os().collect(),
            )
            .unwrap();
        let mut codex = Self {
            codec,
            out: CodecOutput::default(),
        };
        codex.codec.open(1, &mut codex.out);
        codex.reply("initialize", json!({}));
        codex.reply("account/read", json!({}));
        let events = codex.reply(
            "thread/start",
            json!({"thread": {"id": THREAD}, "reasoningEffort": "high"}),
        );
        (codex, events)
    }

    fn new() -> Self {
        Self::open().0
    }

    fn command(&mut self, command: AgentCommand) {
        self.codec.encode(command, &mut self.out);
    }

    /// Sends a line to the codec, and returns the events since the previous line.
    fn send(&mut self, line: &Value) -> Vec<AgentEvent> {
        self.codec
            .decode(line.to_string().as_bytes(), &mut self.out);
        mem::take(&mut self.out.events)
    }

    /// Returns all that the codec has written so far.
    fn written(&self) -> Vec<Value> {
        self.out
            .lines
            .iter()
            .map(|line| line.parse().unwrap())
            .collect()
    }

    fn requests(&self, method: &str) -> Vec<Value> {
        self.written()
            .into_iter()
            .filter(|line| line["method"] == method)
            .collect()
    }

    /// Answers the codec's latest request with this method.
    fn reply(&mut self, method: &str, result: Value) -> Vec<AgentEvent> {
        self.send(&json!({"id": self.requests(method).last().unwrap()["id"], "result": result}))
    }

    /// Answers the codec's latest request with this method with an error.
    fn refuse(&mut self, method: &str, code: i32, message: &str) -> Vec<AgentEvent> {
        let error = json!({"code": code, "message": message});
        self.send(&json!({"id": self.requests(method).last().unwrap()["id"], "error": error}))
    }

    fn notify(&mut self, method: &str, mut params: Value) -> Vec<AgentEvent> {
        params["threadId"] = THREAD.into();
        self.send(&json!({"method": method, "params": params}))
    }

    /// Sends a request to the codec, and returns the prompt that results.
    fn prompt_for(&mut self, method: &str, params: Value) -> Prompt {
        match self
            .send(&json!({"id": 0, "method": method, "params": params}))
            .remove(0)
        {
            AgentEvent::PromptOpened(prompt) => prompt,
            other => panic!("{other:?} is not a prompt"),
        }
    }
}

#[track_caller]
fn notice_in(events: &[AgentEvent]) -> &Notice {
    let notice = events.iter().find_map(|event| match event {
        AgentEvent::Notice(notice) => Some(notice),
        _ => None,
    });
    notice.unwrap_or_else(|| panic!("there is no notice in {events:#?}"))
}

#[test]
fn settings_from_the_configuration_are_not_reported_as_choices() {
    let (_, events) = FakeCodex::open();
    assert!(events.contains(&AgentEvent::Ready { pid: 1 }));
    assert!(
        !events
            .iter()
            .any(|event| matches!(event, AgentEvent::ChoiceApplied(_))),
        "{events:#?}"
    );
}

#[test]
fn a_mode_that_codex_refuses_is_not_chosen() {
    let (mut codex, choice) = (FakeCodex::new(), Choice::Mode("full-access".into()));
    codex.command(AgentCommand::Choose(choice.clone()));
    codex.reply("config/read", json!({"config": {}}));
    let events = codex.refuse("thread/settings/update", -32600, "not allowed here");
    assert_eq!(
        events,
        [AgentEvent::ChoiceRejected(
            choice,
            "not allowed here".into()
        )]
    );
}

#[test]
fn reports_from_the_provider_and_the_reviewer_are_notices() {
    let review = json!({
        "review": {"status": "approved"},
        "action": {"type": "networkAccess", "target": "a.example"},
    });
    let cases = [
        (
            "model/rerouted",
            json!({"fromModel": "a", "toModel": "b", "reason": "highRiskCyberActivity"}),
            "b instead of a",
        ),
        (
            "model/verification",
            json!({"verifications": ["trustedAccessForCyber"]}),
            "Trusted Access",
        ),
        (
            "model/safetyBuffering/updated",
            json!({"showBufferingUi": true}),
            "safety checks",
        ),
        (
            "modelProvider/authRecoveryStarted",
            json!({"message": "Signing in"}),
            "Signing in",
        ),
        (
            "account/gatewayOAuth/changed",
            json!({"status": "failed", "error": "Expired"}),
            "Expired",
        ),
        (
            "mcpServer/oauthLogin/completed",
            json!({"name": "notes", "success": false, "error": "Denied"}),
            "Denied",
        ),
        (
            "item/autoApprovalReview/completed",
            review,
            "approved network access to a.example",
        ),
        (
            "autoApprovalReview/strictReviewRequired",
            json!({}),
            "stricter",
        ),
        (
            "thread/goal/updated",
            json!({"goal": {"objective": "Ship", "status": "budgetLimited"}}),
            "token budget",
        ),
        (
            "thread/environment/disconnected",
            json!({"environmentId": "lab"}),
            "\"lab\"",
        ),
        (
            "windows/worldWritableWarning",
            json!({"samplePaths": ["C:\\open"]}),
            "C:\\open",
        ),
    ];
    for (method, params, text) in cases {
        let events = FakeCodex::new().notify(method, params);
        assert!(
            notice_in(&events).text.contains(text),
            "{method}: {events:#?}"
        );
    }
}

#[test]
fn a_retry_drops_the_unfinished_reply_and_shows_only_a_notice() {
    let events = FakeCodex::new().notify(
        "error",
        json!({"willRetry": true, "error": {"message": "Reconnecting... 2/5"}}),
    );
    let notice = Notice::retry("The request failed. Reconnecting... 2/5");
    assert_eq!(
        events,
        [AgentEvent::ReplyAborted, AgentEvent::Notice(notice)]
    );
}

#[test]
fn a_spend_limit_is_reported_as_a_limit_and_not_as_a_failure() {
    for kind in [
        "usageLimit",
        "apiKeySpendLimit",
        "projectSpendLimit",
        "organizationSpendLimit",
        "contextWindow",
    ] {
        let error = json!({"message": "No more.", "codexErrorInfo": format!("{kind}Exceeded")});
        let events = FakeCodex::new().notify(
            "turn/completed",
            json!({"turn": {"status": "failed", "error": error}}),
        );
        let expected = if kind == "contextWindow" {
            AgentEvent::TurnFailed
        } else {
            AgentEvent::LimitReached
        };
        assert!(events.contains(&expected("No more.".into())), "{events:#?}");
    }
}

#[test]
fn credits_are_in_use_while_requests_go_on_beyond_a_window() {
    let mut codex = FakeCodex::new();
    let updates = [
        (json!({"primary": 100}), None),
        (
            json!({"primary": 99, "credits": {"hasCredits": true}}),
            Some(false),
        ),
        (json!({"primary": 100}), Some(true)),
        (json!({"primary": 3, "limitId": "another"}), Some(true)),
        (
            json!({"primary": 100, "rateLimitReachedType": "rate_limit_reached"}),
            Some(false),
        ),
        (
            json!({"primary": 100, "credits": {"hasCredits": false}}),
            Some(false),
        ),
    ];
    for (mut limits, expected) in updates {
        limits["primary"] = json!({"usedPercent": limits["primary"], "windowDurationMins": 300});
        let events = codex.notify("account/rateLimits/updated", json!({"rateLimits": limits}));
        let overage = events
            .into_iter()
            .find(|event| matches!(event, AgentEvent::Overage(_)));
        assert_eq!(overage, expected.map(AgentEvent::Overage), "{limits}");
    }
}

#[test]
fn a_request_to_an_overloaded_codex_is_sent_again_but_not_for_ever() {
    let mut codex = FakeCodex::new();
    codex.command(AgentCommand::Send("one".into()));
    assert_eq!(codex.refuse("turn/start", -32001, "Server overloaded"), []);
    let sent = codex.requests("turn/start");
    assert_eq!((sent.len(), &sent[0]), (2, &sent[1]));
    assert!(
        codex
            .reply("turn/start", json!({"turn": {"id": "turn"}}))
            .contains(&AgentEvent::Accepted)
    );

    codex.command(AgentCommand::Send("two".into()));
    let outcome = (0..100).find_map(|_| {
        codex
            .refuse("turn/start", -32001, "Server overloaded")
            .pop()
    });
    assert!(
        matches!(outcome, Some(AgentEvent::Rejected(_))),
        "{outcome:?}"
    );
}

#[test]
fn a_ping_that_needs_a_sign_in_says_so_without_the_key() {
    let mut codex = FakeCodex::new();
    codex.notify(
        "turn/completed",
        json!({"turn": {"id": "turn", "status": "completed"}}),
    );
    codex.command(AgentCommand::Ping(7));
    let events = codex.refuse(
        "thread/sample",
        -32603,
        "unexpected status 401 Unauthorized: bad key sk-made-up",
    );
    assert!(events.contains(&AgentEvent::PingFinished(7, PingOutcome::Refused)));
    let text = &notice_in(&events).text;
    assert!(
        text.contains("codex login") && !text.contains("sk-made-up"),
        "{text}"
    );
}

#[test]
fn a_request_that_cannot_be_served_is_refused_with_a_notice() {
    let verification = json!({"mode": "openai/userVerification", "serverName": "bank"});
    for (method, params, text) in [
        ("item/novel", json!({}), "item/novel"),
        ("mcpServer/elicitation/request", verification, "\"bank\""),
    ] {
        let mut codex = FakeCodex::new();
        let events = codex.send(&json!({"id": "request", "method": method, "params": params}));
        let notice = notice_in(&events);
        assert!(
            notice.kind == NoticeKind::Warning && notice.text.contains(text),
            "{notice:?}"
        );
        let reply = codex.written().pop().unwrap();
        assert!(
            reply["id"] == "request" && reply["error"].is_object(),
            "{reply}"
        );
    }
}

#[test]
fn always_is_offered_only_where_codex_would_remember_it() {
    let (mut codex, command) = (FakeCodex::new(), "item/commandExecution/requestApproval");
    let host = json!({"host": "a.example", "protocol": "https"});
    let network = codex.prompt_for(
        command,
        json!({"networkApprovalContext": host, "availableDecisions": ["acceptForSession"]}),
    );
    assert_eq!(
        network.always_grants,
        ["Let any command connect to a.example over https without asking"]
    );
    let input =
        json!({"kind": "writeStdin", "command": "y", "availableDecisions": ["accept", "cancel"]});
    assert_eq!(codex.prompt_for(command, input).always_grants, [""; 0]);
    let tool = json!({
        "mode": "form",
        "requestedSchema": {},
        "_meta": {"codex_approval_kind": "mcp_tool_call"},
    });
    assert_eq!(
        codex
            .prompt_for("mcpServer/elicitation/request", tool)
            .always_grants,
        [""; 0]
    );
}
