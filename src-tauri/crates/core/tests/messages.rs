//! What the user is told, and offered.

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentInfo, Choice};
use smoor_core::catalog::{Catalog, Model};
use smoor_core::conversation::{
    Call, CallOutcome, Detail, Entry, FileChange, Role, is_control_character,
};
use smoor_core::warm::WarmMode;
use smoor_core::{Damage, Discrepancy, RecoveryOptions, Refusal, Remedy, ResumeLoss};

const BOTH: RecoveryOptions = RecoveryOptions {
    vault: Some(3),
    repair: true,
};

#[test]
fn damage_says_where_how_much_and_what_can_be_done() {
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
    .with_recovery(BOTH);
    let words = "The transcript is damaged at line 4: it is torn. Resuming would lose 2 of 3 turns. \
        The vault has a verified copy with 3 turns. Restore from the vault, or let Smoor repair \
        the transcript.\nt.jsonl";
    assert_eq!(
        (&*refusal.to_string(), refusal.remedies()),
        (words, vec![Remedy::FromVault, Remedy::Repair])
    );
}

#[test]
fn a_cut_transcript_says_what_it_had_and_can_be_accepted_but_not_repaired() {
    for (proved, words) in [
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
        .with_recovery(BOTH);
        assert!(refusal.to_string().contains(words), "{refusal}");
        assert_eq!(refusal.remedies(), [Remedy::FromVault, Remedy::Accept]);
    }
}

#[test]
fn each_other_refusal_that_has_a_remedy_names_it() {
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
    for (refusal, remedy, words) in
        cases.map(|(refusal, remedy, words)| (refusal.with_recovery(BOTH), remedy, words))
    {
        assert_eq!(
            (refusal.remedies(), refusal.to_string().contains(words)),
            (vec![remedy], true),
            "{refusal}"
        );
    }
}

#[test]
fn a_model_is_taken_by_either_of_its_names_and_an_unknown_one_is_refused_with_the_choices() {
    let (label, description, efforts) = Default::default();
    let models = vec![Model {
        id: "large".into(),
        resolves_to: "large-2".into(),
        label,
        description,
        efforts,
    }];
    let (id, name, permission_modes, caching) = (
        "agent".into(),
        String::new(),
        Vec::new(),
        Default::default(),
    );
    let agent = AgentInfo {
        id,
        name,
        can_host: true,
        permission_modes,
        model_prefix: Some("own-".into()),
        steers: false,
        caching,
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
    let offers = |name: &str| catalog.validate(&Choice::Model(name.into()), None, &agent);
    assert_eq!(
        ["large", "large-2", "own-new-1", "huge"].map(offers),
        [Ok(()), Ok(()), Ok(()), Err(refusal)]
    );
}

#[test]
fn every_huge_text_of_an_entry_is_cut_for_the_view() {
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
    assert_eq!(Vec::from_iter(call.texts().map(is_cut)), [true; 3]);
    let outcome = cut(Detail::Outcome(CallOutcome {
        changes,
        ..CallOutcome::default()
    }));
    assert!(matches!(outcome.detail, Some(Detail::Outcome(it)) if is_cut(&it.changes[0].diff)));
}

#[test]
fn escapes_and_marks_of_direction_are_instructions_and_letters_are_not() {
    assert_eq!(
        ['\u{1b}', '\u{202e}', 'ש'].map(is_control_character),
        [true, true, false]
    );
}

#[test]
fn a_mode_is_stored_as_it_is_typed() {
    let modes = [WarmMode::Off, WarmMode::Auto, WarmMode::Hours(12)];
    let stored = serde_json::to_string(&modes).unwrap();
    assert_eq!(
        (&*stored, serde_json::from_str(&stored).unwrap()),
        (r#"["off","auto","12h"]"#, modes)
    );
}
