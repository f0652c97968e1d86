//! Tests that a client survives an unknown value in every enum that the engine sends.

use std::any::TypeId;
use std::collections::{BTreeSet, HashSet};

use pretty_assertions::assert_eq;
use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use smoor_core::Remedy;
use smoor_core::checkup::Check;
use smoor_core::conversation::Entry;
use smoor_core::session::State;
use smoor_core::tasks::Task;
use ts_rs::{Config, TS, TypeVisitor};

use crate::request::typescript::{Replies, StreamItems};
use crate::{
    ApiError, ConversationUpdate, ErrorCode, ReadingUpdate, Request, Session, Status,
    TerminalUpdate, Trial, Verbatim,
};

const UNKNOWN: &str = "from_the_future";

/// Every field of [`sample_json`] that holds an enum, with the enum's TypeScript name.
const ENUM_FIELDS: &[(&str, &str)] = &[
    ("State", "/session/state"),
    ("Phase", "/session/phase"),
    ("Interface", "/session/interface"),
    ("Interface", "/session/next_interface"),
    ("Hold", "/session/holds/0"),
    ("MissingFeature", "/session/features_off/0"),
    ("Attention", "/session/attention"),
    ("AttentionKind", "/session/attention_kind"),
    ("ActivityKind", "/session/activity/kind"),
    ("TurnOutcome", "/session/last_turn"),
    ("Payer", "/session/payer"),
    ("Payer", "/session/former_payer"),
    ("Location", "/session/location/type"),
    ("NoticeKind", "/session/notices/0/kind"),
    ("PromptKind", "/session/prompts/0/kind"),
    ("ReplyFormat", "/session/prompts/0/questions/0/format"),
    ("WaitsFor", "/session/queued/0/waits_for"),
    ("ParkCause", "/session/parked/cause"),
    ("CloseCause", "/session/closed/cause"),
    ("WarmMode", "/session/warm/mode"),
    ("WarmEnd", "/session/warm/last_end"),
    ("BudgetLevel", "/session/budget/level"),
    ("RefusalCode", "/session/verdict/reason"),
    ("Remedy", "/session/verdict/remedies/0"),
    ("RefusalCode", "/session/refusal/code"),
    ("Remedy", "/session/refusal/remedies/0"),
    ("FailureCode", "/error/code"),
    ("WarmMode", "/status/keep_warm/mode"),
    ("ScanPass", "/status/progress/pass"),
    ("Theme", "/status/theme"),
    ("WarmMode", "/trial/mode"),
    ("Role", "/entries/0/role"),
    ("Detail", "/entries/0/detail/type"),
    ("CallKind", "/entries/0/detail/kind"),
    ("CallAction", "/entries/0/detail/action"),
    ("TodoStatus", "/entries/0/detail/todos/0/status"),
    ("Rejection", "/entries/1/detail/rejection"),
    ("TaskStatus", "/task/status"),
    ("CheckLevel", "/check/level"),
    ("ConversationUpdate", "/follow/type"),
    ("ReadingUpdate", "/read/type"),
    ("TerminalUpdate", "/attach/type"),
    ("EndReason", "/attach/reason"),
];

/// A sample of each API reply that contains an enum, for testing how clients read unknown values.
#[derive(Debug, PartialEq, Deserialize)]
struct Sample {
    session: Session,
    error: ApiError,
    status: Status,
    trial: Trial,
    entries: Vec<Entry>,
    task: Task,
    check: Check,
    follow: ConversationUpdate,
    read: ReadingUpdate,
    attach: TerminalUpdate,
}

/// Returns a [`Sample`] of the API's replies as JSON. No enum in it has the value that stands in
/// for unknown values.
fn sample_json() -> Value {
    serde_json::from_str(include_str!("compatibility_sample.json")).unwrap()
}

fn sample_json_with_unknown(pointer: &str) -> Value {
    let mut json = sample_json();
    *json.pointer_mut(pointer).expect(pointer) = UNKNOWN.into();
    json
}

fn sample_with_unknown(pointer: &str) -> Sample {
    serde_json::from_value(sample_json_with_unknown(pointer)).expect(pointer)
}

/// Collects the names of the enums that a type contains, at any depth.
#[derive(Default)]
struct EnumCollector {
    visited: HashSet<TypeId>,
    names: BTreeSet<String>,
}

impl TypeVisitor for EnumCollector {
    fn visit<T: TS + ?Sized + 'static>(&mut self) {
        let is_declared = T::output_path().is_some();
        if !is_declared || !self.visited.insert(TypeId::of::<T>()) {
            return;
        }
        let config = Config::default();
        let definition = T::inline(&config);
        if definition.starts_with('"') || definition.starts_with(r#"{ "type": "#) {
            self.names.insert(T::ident(&config));
        }
        T::visit_dependencies(self);
    }
}

#[test]
fn every_enum_that_the_engine_sends_has_a_test_case() {
    let mut sent = EnumCollector::default();
    sent.visit::<Replies>();
    sent.visit::<StreamItems>();
    // TypeScript sees this enum as a plain string, so the collector cannot recognize it.
    sent.names.insert("WarmMode".to_owned());

    let tested = ENUM_FIELDS.iter().map(|(name, _)| name.to_string());
    assert_eq!(sent.names, tested.collect());
}

#[test]
fn an_unknown_enum_value_is_replaced_by_a_fallback() {
    let original: Sample = serde_json::from_value(sample_json()).unwrap();
    for (_, pointer) in ENUM_FIELDS {
        assert_ne!(sample_with_unknown(pointer), original, "{pointer}");
    }
}

#[test]
fn a_session_in_an_unknown_state_keeps_its_other_fields() {
    let original: Sample = serde_json::from_value(sample_json()).unwrap();
    let expected = Session {
        state: State::Unknown,
        ..original.session
    };
    assert_eq!(sample_with_unknown("/session/state").session, expected);
}

#[test]
fn an_unknown_error_keeps_its_code_its_message_and_its_known_remedies() {
    let json = json!({"code": UNKNOWN, "message": "No.", "remedies": [UNKNOWN, "repair"]});
    let error: ApiError = serde_json::from_value(json).unwrap();
    let expected = ApiError {
        code: ErrorCode::Unknown(UNKNOWN.to_owned()),
        message: "No.".to_owned(),
        remedies: vec![Remedy::Repair],
    };
    assert_eq!(error, expected);
    assert_eq!(json!(error)["code"], UNKNOWN);
}

#[test]
fn a_verbatim_reply_serializes_with_its_unknown_values_and_fields() {
    let mut json = sample_json_with_unknown("/session/state")["session"].take();
    json["later_field"] = json!([1.5, null]);
    let session = Verbatim::<Session>::parse(to_raw_value(&json).unwrap()).unwrap();
    assert_eq!(session.state, State::Unknown);
    assert_eq!(json!(session), json);
}

#[test]
fn an_unknown_state_can_be_neither_requested_nor_written() {
    let list = |state| serde_json::from_value::<Request>(json!({"type": "list", "state": state}));
    assert!(list("idle").is_ok());
    assert!(list("unknown").is_err());
    assert!(list(UNKNOWN).is_err());
    assert!("unknown".parse::<State>().is_err());
    assert!(serde_json::to_string(&State::Unknown).is_err());
}
