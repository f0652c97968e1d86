//! Tests of the messages, remedies and other text that users see.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentInfo, Choice};
use smoor_core::catalog::{Catalog, Model};
use smoor_core::conversation::{
    Call, CallOutcome, Detail, Entry, FileChange, Role, is_control_character,
};
use smoor_core::warm::WarmMode;
use smoor_core::{Damage, Discrepancy, RecoveryOptions, Refusal, Remedy, ResumeLoss};

const VAULT_AND_REPAIR: RecoveryOptions = RecoveryOptions {
    vault: Some(3),
    repair: true,
};

#[test]
fn damage_is_reported_with_its_line_its_loss_and_its_remedies() {
    let damage = Damage {
        line: 4,
        what: "it is torn".into(),
        loss: ResumeLoss::Silent { lost: 2, turns: 3 },
    };
    let refusal = Refusal::Damaged {
        path: "t.jsonl".into(),
        damage,
        recovery: RecoveryOptions::default(),
    }
    .with_recovery(VAULT_AND_REPAIR);
    let expected = "The transcript is damaged at line 4: it is torn. Resuming would lose 2 of 3 \
        turns. The vault has a verified copy with 3 turns. Restore from the vault, or let Smoor \
        repair the transcript.\nt.jsonl";
    assert_eq!(
        (&*refusal.to_string(), refusal.remedies()),
        (expected, vec![Remedy::FromVault, Remedy::Repair])
    );
}

#[test]
fn a_shortened_transcript_reports_its_turns_and_cannot_be_repaired() {
    for (proved, expected) in [
        (3, "It has 2 turns, down from 3. The vault"),
        (2, "It has 2 turns. The vault"),
    ] {
        let discrepancy = Discrepancy {
            turns: 2,
            turns_proved: Some(proved),
            is_copy: false,
            is_edited: false,
        };
        let refusal = Refusal::Truncated {
            path: "t".into(),
            discrepancy,
            recovery: RecoveryOptions::default(),
        }
        .with_recovery(VAULT_AND_REPAIR);
        assert!(refusal.to_string().contains(expected), "{refusal}");
        assert_eq!(refusal.remedies(), [Remedy::FromVault, Remedy::Accept]);
    }
}

#[test]
fn other_refusals_name_their_cause_and_offer_their_remedy() {
    let cases = [
        (
            Refusal::Unreadable {
                path: "t".into(),
                cause: "no".into(),
                recovery: RecoveryOptions::default(),
            },
            Remedy::FromVault,
            "verified copy",
        ),
        (
            Refusal::FolderMissing {
                path: Some("/shop".into()),
            },
            Remedy::ChooseFolder,
            "/shop does not exist",
        ),
        (
            Refusal::FolderUntrusted {
                path: "/shop".into(),
            },
            Remedy::TrustFolder,
            "/shop",
        ),
        (
            Refusal::WouldStartWork {
                work: vec!["a goal".into()],
            },
            Remedy::StartWork,
            "a goal",
        ),
        (
            Refusal::IgnoredFiles {
                what: ".env".into(),
            },
            Remedy::WithIgnored,
            ".env",
        ),
    ];
    for (refusal, remedy, expected) in cases {
        let refusal = refusal.with_recovery(VAULT_AND_REPAIR);
        assert_eq!(
            (refusal.remedies(), refusal.to_string().contains(expected)),
            (vec![remedy], true),
            "{refusal}"
        );
    }
}

#[test]
fn a_model_is_accepted_by_either_name_and_an_unknown_one_lists_the_choices() {
    let models = vec![Model {
        id: "large".into(),
        resolves_to: "large-2".into(),
        label: String::new(),
        description: String::new(),
        efforts: Vec::new(),
    }];
    let agent = AgentInfo {
        id: "agent".into(),
        name: String::new(),
        can_host: true,
        permission_modes: Vec::new(),
        model_prefix: Some("own-".into()),
        steers: false,
        caching: Default::default(),
    };
    let catalog = Catalog {
        models,
        commands: Vec::new(),
    };
    let refusal = Refusal::NotOffered {
        what: "model",
        value: "huge".into(),
        choices: vec!["large".into()],
    };
    let validate = |name: &str| catalog.validate(&Choice::Model(name.into()), None, &agent);
    assert_eq!(
        ["large", "large-2", "own-new-1", "huge"].map(validate),
        [Ok(()), Ok(()), Ok(()), Err(refusal)]
    );
}

#[test]
fn every_huge_text_of_an_entry_is_truncated_for_the_window() {
    let huge = "x".repeat(100_007);
    let changes = vec![FileChange::new("a.rs", None, huge.clone())];
    let cut = |detail| {
        Entry {
            detail: Some(detail),
            ..Entry::new("e".into(), Role::ToolCall, huge.clone())
        }
        .truncated()
    };
    let is_cut = |text: &str| text.ends_with("x\n… 7 more bytes are not shown");

    let call = cut(Detail::Call(Call {
        input: huge.clone(),
        changes: changes.clone(),
        ..Call::default()
    }));
    let Some(Detail::Call(detail)) = &call.detail else {
        panic!("not a call");
    };
    assert!(is_cut(&call.text) && is_cut(&detail.input) && is_cut(&detail.changes[0].diff));
    let outcome = cut(Detail::Outcome(CallOutcome {
        changes,
        ..CallOutcome::default()
    }));
    let Some(Detail::Outcome(outcome)) = outcome.detail else {
        panic!("the entry lost its detail")
    };
    assert!(is_cut(&outcome.changes[0].diff));
}

#[test]
fn escapes_and_direction_marks_are_control_characters_and_letters_are_not() {
    assert_eq!(
        ['\u{1b}', '\u{202e}', 'ש'].map(is_control_character),
        [true, true, false]
    );
}

#[test]
fn a_warm_mode_is_serialized_as_the_user_types_it() {
    let modes = [WarmMode::Off, WarmMode::Auto, WarmMode::Hours(12)];
    let stored = serde_json::to_string(&modes).unwrap();
    assert_eq!(
        (&*stored, serde_json::from_str(&stored).unwrap()),
        (r#"["off","auto","12h"]"#, modes)
    );
}
