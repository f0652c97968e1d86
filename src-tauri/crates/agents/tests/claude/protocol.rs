//! The codec's handling of scripted frames. These are mostly frames that the real Claude Code
//! cannot be made to send offline. The end-to-end tests cover the rest.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, Codec, CodecOutput};
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Opening, Prompt};
use smoor_core::conversation::Role;
use smoor_core::{Message, RefusalCode};
use smoor_testkit::{Home, PNG};
use std::env;

use crate::{claude, support};

/// A codec whose process is played by the test.
struct ScriptedProcess {
    codec: Box<dyn Codec>,
    /// Every frame that the codec has written to the process.
    written: Vec<Value>,
}

impl ScriptedProcess {
    fn start() -> Self {
        let opening = Opening::Resume {
            may_start_work: false,
        };
        let launch = support::launch("claude", "s", "/shop".as_ref(), opening);
        let (_command, codec) = claude()
            .launcher()
            .host(&launch, None, &env::vars_os().collect())
            .unwrap();
        let mut process = Self {
            codec,
            written: Vec::new(),
        };
        process.call(|codec, out| codec.open(1, out));
        process
    }

    fn call(&mut self, method: impl FnOnce(&mut dyn Codec, &mut CodecOutput)) -> CodecOutput {
        let mut out = CodecOutput::default();
        method(&mut *self.codec, &mut out);
        for line in &out.lines {
            self.written.push(line.parse().unwrap());
        }
        out
    }

    fn command(&mut self, command: AgentCommand) {
        self.call(|codec, out| codec.encode(command, out));
    }

    /// Passes a line of the process's output to the codec.
    fn emit(&mut self, line: impl ToString) -> CodecOutput {
        self.call(|codec, out| codec.decode(line.to_string().as_bytes(), out))
    }

    fn latest_request_id(&self, subtype: &str) -> Value {
        let mut frames = self.written.iter();
        let request = frames.rfind(|frame| frame["request"]["subtype"] == subtype);
        request.unwrap()["request_id"].clone()
    }

    /// Replies to the codec's latest control request of this subtype.
    fn reply(&mut self, subtype: &str, body: Value) -> CodecOutput {
        let response = json!({"request_id": self.latest_request_id(subtype), "response": body});
        self.emit(json!({"type": "control_response", "response": response}))
    }

    fn request(&mut self, request: Value) -> CodecOutput {
        self.emit(json!({"type": "control_request", "request_id": "7", "request": request}))
    }

    /// Sends a control request, and returns the prompt that the codec opens for it.
    fn prompt_for(&mut self, request: Value) -> Prompt {
        let out = self.request(request);
        let [AgentEvent::PromptOpened(prompt)] = &out.events[..] else {
            panic!("{out:?}")
        };
        prompt.clone()
    }

    /// Has the codec send a message, reports the message as started, and returns its uuid.
    fn start_message(&mut self, text: &str) -> Value {
        self.command(AgentCommand::Send(Message {
            text: text.into(),
            images: Vec::new(),
        }));
        let uuid = self.written.last().unwrap()["uuid"].clone();
        self.set_message_state(&uuid, "started");
        uuid
    }

    fn set_message_state(&mut self, uuid: &Value, state: &str) -> CodecOutput {
        self.emit(json!({"type": "command_lifecycle", "command_uuid": uuid, "state": state}))
    }
}

/// Decodes one line of Claude Code's output with a new codec, and returns the result.
fn decode(line: impl ToString) -> CodecOutput {
    ScriptedProcess::start().emit(line)
}

fn idle_status() -> Value {
    json!({
        "pid": 1,
        "account": {},
        "session_state": "idle",
        "current_permission_mode": "default",
        "sandbox_enabled": true,
        "work_in_flight": {"background_tasks": 0, "session_crons": 0},
    })
}

fn is_ready(out: &CodecOutput) -> bool {
    let mut events = out.events.iter();
    events.any(|event| matches!(event, AgentEvent::Ready { .. }))
}

/// The role and the text of each conversation entry among the events.
fn entries(events: &[AgentEvent]) -> Vec<(Role, &str)> {
    let entries = events.iter().filter_map(|event| match event {
        AgentEvent::Entry(entry) => Some((entry.role, entry.text.as_str())),
        _ => None,
    });
    entries.collect()
}

#[track_caller]
fn assert_notice(out: &CodecOutput, expected: &str) {
    let has_text = |event: &AgentEvent| match event {
        AgentEvent::Notice(notice) => notice.text.contains(expected),
        _ => false,
    };
    assert!(
        out.events.iter().any(has_text),
        "{expected:?} is not in {out:?}"
    );
}

#[test]
fn unknown_frames_and_stray_output_are_ignored() {
    for line in [
        r#"{"type": "novelty"}"#,
        r#"{"type": "system", "subtype": "novelty"}"#,
        "Debugger attached.",
    ] {
        let out = decode(line);
        assert!(
            out.lines.is_empty() && out.events.is_empty() && !out.is_control_reply,
            "{out:?}"
        );
    }
}

#[test]
fn an_unknown_or_malformed_request_gets_an_error_and_a_notice() {
    for subtype in ["novelty", "can_use_tool"] {
        let mut process = ScriptedProcess::start();
        let out = process.request(json!({"subtype": subtype}));
        let response = &process.written.last().unwrap()["response"];
        assert_eq!(response["subtype"], "error");
        assert_eq!(response["request_id"], "7");
        assert_notice(&out, subtype);
    }
}

#[test]
fn an_unknown_dialog_gets_a_notice_and_is_not_answered_for_the_user() {
    let dialog = json!({"subtype": "request_user_dialog", "dialog_kind": "novelty", "payload": {}});
    let out = ScriptedProcess::start().request(dialog);
    assert_notice(&out, "novelty");
    assert_eq!(out.lines, [""; 0]);
}

#[test]
fn reports_for_the_user_become_notices() {
    let system_frames = [
        (
            "session_writes_lost",
            json!({"error_code": "ENOSPC", "lost": ["transcript"]}),
            "part of the transcript",
        ),
        (
            "model_refusal_fallback",
            json!({"content": "Now on B", "fallback_model": "b"}),
            "Now on B",
        ),
        (
            "model_refusal_no_fallback",
            json!({"content": "It refused"}),
            "It refused",
        ),
        (
            "model_fallback",
            json!({"content": "A is busy"}),
            "A is busy",
        ),
        (
            "notification",
            json!({"key": "k", "text": "\u{1b}[1mLook\u{1b}[0m here"}),
            "Look here",
        ),
        ("local_command_output", json!({"content": "Done"}), "Done"),
        (
            "plugin_install",
            json!({"status": "failed", "name": "p", "error": "No network"}),
            "No network",
        ),
        (
            "memory_recall",
            json!({"memories": [{"path": "a.md"}]}),
            "a.md",
        ),
        (
            "elicitation_complete",
            json!({"mcp_server_name": "notes"}),
            "notes",
        ),
        (
            "status",
            json!({"status": null, "compact_error": "Too short"}),
            "Too short",
        ),
        (
            "init",
            json!({"session_id": "s", "model": "m", "plugin_errors": [{"message": "Gone"}]}),
            "Gone",
        ),
    ];
    for (subtype, mut frame, expected) in system_frames {
        frame["type"] = "system".into();
        frame["subtype"] = subtype.into();
        assert_notice(&decode(frame), expected);
    }
    let failed_sign_in = json!({"type": "auth_status", "output": [], "error": "Expired"});
    assert_notice(&decode(failed_sign_in), "Expired");
    let goal = json!({"type": "active_goal", "value": {"condition": "Tests pass"}});
    assert_notice(&decode(goal), "Tests pass");
}

#[test]
fn a_message_that_a_hook_stops_is_an_entry_only_if_the_transcript_keeps_it() {
    let notice = "Blocked by hook: Name a ticket";
    for (is_kept, expected) in [
        (false, vec![(Role::Notice, notice)]),
        (true, vec![(Role::User, "deploy"), (Role::Notice, notice)]),
    ] {
        let mut process = ScriptedProcess::start();
        let uuid = process.start_message("deploy");
        let block = json!({
            "type": "system",
            "subtype": "informational",
            "uuid": "n",
            "content": notice,
            "prevent_continuation": true,
            "prompt_submit_outcome": {"prompt_kept": is_kept},
        });
        let mut events = process.emit(block).events;
        events.extend(process.set_message_state(&uuid, "completed").events);

        assert_eq!(entries(&events), expected);
        assert!(events.contains(&AgentEvent::TurnBlocked(notice.into())));
    }
}

#[test]
fn a_hook_that_blocks_one_of_two_messages_leaves_the_other_in_the_conversation() {
    let mut process = ScriptedProcess::start();
    process.start_message("test");
    process.start_message("deploy");
    process.emit(json!({
        "type": "system",
        "subtype": "informational",
        "content": "Blocked by hook: No\n\nOriginal prompt: deploy",
        "prevent_continuation": true,
        "prompt_submit_outcome": {"prompt_kept": false},
    }));
    let out = process.emit(json!({"type": "system", "subtype": "status", "status": "requesting"}));
    assert_eq!(entries(&out.events), [(Role::User, "test")]);
}

#[test]
fn checkpoints_are_switched_only_when_their_setting_changes() {
    let mut process = ScriptedProcess::start();
    let requested_values = [json!(null), json!(false), json!(false), json!(true)].map(|setting| {
        process
            .emit(json!({"type": "system", "subtype": "session_state_changed", "state": "idle"}));
        let settings = json!({"effective": {"fileCheckpointingEnabled": setting}});
        let frame: Value = process
            .reply("get_settings", settings)
            .lines
            .first()?
            .parse()
            .unwrap();
        let environment = &frame["request"]["settings"]["env"];
        Some(environment["CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING"].clone())
    });
    assert_eq!(
        requested_values,
        [None, Some(json!("0")), None, Some(json!("1"))]
    );
}

#[test]
fn a_ping_that_fails_for_lack_of_a_sign_in_says_how_to_sign_in() {
    let mut process = ScriptedProcess::start();
    process.command(AgentCommand::Ping(1));
    process.reply("mcp_status", json!({}));
    process.reply("get_usage", json!({}));
    let retry = json!({
        "type": "system",
        "subtype": "control_request_progress",
        "status": "api_retry",
        "error_status": 401,
        "request_id": process.latest_request_id("side_question"),
    });
    assert_notice(&process.emit(retry), "claude auth login");
}

#[test]
fn a_process_is_ready_only_after_its_settings_are_checked_and_then_reports_its_sandbox() {
    let mut process = ScriptedProcess::start();
    assert!(!is_ready(&process.reply("initialize", idle_status())));
    process.reply("get_settings", json!({}));
    let out = process.reply("initialize", idle_status());
    let AgentEvent::Permissions(permissions) = &out.events[0] else {
        panic!("{out:?}")
    };
    assert!(is_ready(&out));
    assert!(permissions.sandbox.is_some());
}

#[test]
fn an_error_in_a_settings_file_that_is_loaded_anyway_is_only_a_notice() {
    let mut process = ScriptedProcess::start();
    let error = json!({
        "file": "/shop/managed-settings.json",
        "path": "model",
        "message": "Expected string",
    });
    let settings = json!({"errors": [error], "sources": [{"source": "policySettings"}]});
    assert_notice(&process.reply("get_settings", settings), "Expected string");
    assert!(is_ready(&process.reply("initialize", idle_status())));
}

#[test]
fn allowing_for_the_session_grants_nothing_where_claude_code_forbids_that() {
    let mut process = ScriptedProcess::start();
    let suggestion =
        json!({"type": "addRules", "behavior": "allow", "rules": [{"toolName": "Bash"}]});
    let prompt = process.prompt_for(json!({
        "subtype": "can_use_tool",
        "tool_name": "Bash",
        "input": {"command": "ls"},
        "permission_suggestions": [suggestion],
        "suppress_always_allow_rule": true,
        "default_to_no": true,
        "decision_reason": "\u{1b}[31mRisky\u{1b}[0m",
    }));
    assert_eq!(prompt.always_grants, [""; 0]);
    assert_eq!(prompt.warnings, ["Risky"]);
    assert!(prompt.defaults_to_no);

    process.command(AgentCommand::Answer {
        prompt: prompt.id,
        answer: Answer::Always,
    });
    let response = &process.written.last().unwrap()["response"]["response"];
    assert_eq!(*response, json!({"behavior": "allow"}));
}

#[test]
fn overwriting_a_file_that_cannot_be_shown_has_a_warning() {
    let home = Home::empty();
    let files = [
        (home.write("large", vec![b'a'; 2 << 20]), "larger than"),
        (home.write("picture", PNG), "not text"),
        (home.folder("folder"), "not a regular file"),
    ];
    for (path, cause) in files {
        let input = json!({"file_path": path, "content": "new"});
        let request = json!({"subtype": "can_use_tool", "tool_name": "Write", "input": input});
        let prompt = ScriptedProcess::start().prompt_for(request);
        assert!(prompt.warnings[0].contains(cause), "{prompt:?}");
    }
}

#[test]
fn a_version_that_cannot_report_its_work_is_refused_with_the_command_to_update() {
    let out = ScriptedProcess::start().reply("initialize", json!({"commands": []}));
    let [AgentEvent::Unusable(refusal)] = &out.events[..] else {
        panic!("{out:?}")
    };
    assert_eq!(refusal.code(), RefusalCode::AgentRefused);
    assert!(refusal.to_string().contains("claude update"), "{refusal}");
}

#[test]
fn a_subscriptions_limit_is_reported_with_a_label_and_its_reset_time() {
    for (limit_type, label) in [
        ("seven_day_opus", "7 days, Opus"),
        ("seven_day_overage_included", "7 days, premium models"),
        ("seven_day_novelty", "7 days novelty"),
    ] {
        let limit = json!({
            "status": "allowed_warning",
            "rateLimitType": limit_type,
            "utilization": 0.8,
            "resetsAt": 1_800_000_000,
        });
        let out = decode(json!({"type": "rate_limit_event", "rate_limit_info": limit}));
        let [AgentEvent::UsageWindow(window)] = &out.events[..] else {
            panic!("{out:?}")
        };
        assert_eq!(window.label, label);
        assert_eq!(window.used_percent, Some(80.0));
        assert_eq!(window.resets_at.unwrap().as_second(), 1_800_000_000);
    }
}
