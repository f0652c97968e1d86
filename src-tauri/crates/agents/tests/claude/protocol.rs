//! What the real Claude Code cannot be made to say. The end-to-end tests cover the rest.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, Translation};
use smoor_core::RefusalCode;
use smoor_core::agent::{AgentEvent, Launch, Opening};

use crate::claude;

fn decode(line: impl ToString) -> Translation {
    let (id, agent, folder) = ("s".into(), "claude".into(), "/shop".into());
    let (_, mut codec) = claude()
        .host(
            &Launch {
                id,
                agent,
                folder,
                model: None,
                effort: None,
                caches_an_hour: false,
                permission_mode: None,
                opening: Opening::Resume { may_start_work: false },
                needs_new_id: false,
                ignores_invalid_settings: false,
                trusts_folder: true,
            },
            None,
        )
        .unwrap();
    let (mut opening, mut out) = (Translation::default(), Translation::default());
    codec.open(1, &mut opening);
    let first_request = serde_json::from_str::<Value>(&opening.lines[0]).unwrap()["request_id"].to_string();
    codec.decode(line.to_string().replace("\"first\"", &first_request).as_bytes(), &mut out);
    out
}

#[test]
fn lines_of_a_later_version_and_stray_output_are_passed_over() {
    for line in [r#"{"type": "novelty"}"#, r#"{"type": "system", "subtype": "novelty"}"#, "Debugger attached."] {
        assert_eq!(decode(line), Translation::default());
    }
}

#[test]
fn an_unknown_request_is_answered_so_that_the_turn_does_not_hang() {
    let out = decode(json!({"type": "control_request", "request_id": "7", "request": {"subtype": "novelty"}}));
    let response = serde_json::from_str::<Value>(&out.lines[0]).unwrap()["response"].take();
    assert_eq!((&response["subtype"], &response["request_id"]), (&json!("error"), &json!("7")));
}

#[test]
fn a_version_that_cannot_report_its_work_is_refused_with_the_way_to_update() {
    let out =
        decode(json!({"type": "control_response", "response": {"request_id": "first", "response": {"commands": []}}}));
    let [AgentEvent::Unusable(refusal)] = &out.events[..] else { panic!("{out:?}") };
    assert_eq!((refusal.code(), refusal.to_string().contains("claude update")), (RefusalCode::AgentRefused, true));
}

#[test]
fn a_subscriptions_limit_is_passed_on_with_its_end() {
    let limit = json!({"status": "allowed_warning", "rateLimitType": "seven_day_opus", "utilization": 0.8, "resetsAt": 1_800_000_000});
    let out = decode(json!({"type": "rate_limit_event", "rate_limit_info": limit}));
    let [AgentEvent::UsageWindow(window)] = &out.events[..] else { panic!("{out:?}") };
    assert_eq!((window.label.as_str(), window.used_percent), ("7 days, opus", Some(80.0)));
    assert_eq!(window.resets_at.unwrap().as_second(), 1_800_000_000);
}
