//! Each response counts once, whatever happens to the files that hold it.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::symlink;

use pretty_assertions::assert_eq;
use serde_json::Value;
use smoor_agents::MAX_LINE_BYTES;
use smoor_api::Grouping;
use smoor_core::checkup::CheckLevel;
use smoor_history::Depth;
use smoor_testkit::{Rollout, Transcript};

use crate::fixture::Fixture;

fn one_session_per_agent() -> (Transcript, Rollout) {
    let transcript = Transcript::of("/my shop/项目", &["caf? one"])
        .call("r", "a")
        .result("a")
        .reply("done");
    (
        transcript,
        Rollout::new("/my shop/项目")
            .turn("caf? one")
            .command("ls", "a")
            .token_count()
            .turn("two"),
    )
}

fn with_keys_reversed(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    match value {
        Value::Object(fields) => {
            format!(
                "{{{}}}",
                list(
                    fields
                        .iter()
                        .rev()
                        .map(|(key, field)| format!("{key:?}: {}", with_keys_reversed(field)))
                        .collect()
                )
            )
        }
        Value::Array(items) => {
            format!("[{}]", list(items.iter().map(with_keys_reversed).collect()))
        }
        plain => plain.to_string(),
    }
}

#[tokio::test]
async fn a_file_reformatted_by_an_editor_or_a_tool_has_the_same_totals() {
    let ways: [fn(&str) -> Vec<u8>; 9] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\n{}", text.replace('\n', "\n \n")).into(),
        |text| text.trim_end().into(),
        |text| {
            text.replace(":1000,", ":1000.0,")
                .replace(":600,", r#":"600","#)
                .into()
        },
        |text| text.replace('?', r"\ud83d").into(),
        |text| {
            text.bytes()
                .map(|byte| if byte == b'?' { 0xe9 } else { byte })
                .collect()
        },
        |text| {
            text.replace(
                '\n',
                "\n{\"type\": \"novelty\", \"message\": 7}\n[1]\nrubbish\n",
            )
            .into()
        },
        |text| {
            text.lines()
                .map(|line| with_keys_reversed(&line.parse().unwrap()) + "\n")
                .collect::<String>()
                .into()
        },
    ];
    let (transcript, rollout) = one_session_per_agent();
    let look = async |save: fn(&str) -> Vec<u8>| {
        let fixture = Fixture::new().await;
        fs::write(fixture.home.save(&transcript), save(&transcript.text())).unwrap();
        fs::write(fixture.home.save_rollout(&rollout), save(&rollout.text())).unwrap();
        fixture.rows(Grouping::Project).await
    };
    let clean = look(|text| text.into()).await;
    assert_eq!(
        clean.iter().map(|row| row.requests).collect::<Vec<_>>(),
        [3, 3]
    );
    for (index, way) in ways.into_iter().enumerate() {
        assert_eq!(look(way).await, clean, "way {index}");
    }
}

#[tokio::test]
async fn lines_that_arrive_in_pieces_add_up_to_the_same() {
    let (transcript, rollout) = one_session_per_agent();
    let (complete, fixture) = (Fixture::with(&[&transcript]).await, Fixture::new().await);
    complete.home.save_rollout(&rollout);
    for (path, text) in [
        (fixture.home.save(&transcript), transcript.text()),
        (fixture.home.save_rollout(&rollout), rollout.text()),
    ] {
        let mut file = fs::File::create(path).unwrap();
        // Each line's last piece is its newline, so a scan also sees the line without one.
        for piece in text
            .as_bytes()
            .split_inclusive(|&byte| byte == b'\n')
            .flat_map(|line| line.chunks(line.len() - 1))
        {
            for part in piece.chunks(170) {
                file.write_all(part).unwrap();
                fixture.summaries().await;
            }
        }
    }
    assert_eq!(
        (fixture.summaries().await, fixture.rows(Grouping::Day).await),
        (
            complete.summaries().await,
            complete.rows(Grouping::Day).await
        )
    );
}

#[tokio::test]
async fn only_what_was_appended_is_read() {
    let first = Transcript::of("/shop", &["one"]);
    let (fixture, second) = (Fixture::with(&[&first]).await, first.clone().turn("two"));
    let bytes_read = async || fixture.scan_to(Depth::Fast).await.1.bytes_read as usize;
    assert_eq!(
        [bytes_read().await, bytes_read().await],
        [first.text().len(), 0]
    );
    fixture.home.save(&second);
    assert_eq!(bytes_read().await, second.text().len() - first.text().len());
}

#[tokio::test]
async fn a_file_that_is_replaced_shortened_moved_or_deleted_neither_doubles_nor_loses_spend() {
    let start = Transcript::new("/shop");
    let fixture = Fixture::with(&[&start.clone().turn("one")]).await;
    let path = fixture.home.transcript(start.id());
    fixture.summaries().await;

    let other = start.clone().turn("other");
    fixture.home.save(&other.clone().turn("more"));
    assert_eq!(fixture.requests_of([start.id()]).await, [3]);
    fixture.home.save(&other);
    let after = fixture.summaries().await;
    assert_eq!(
        (
            after[start.id()].facts.title(),
            fixture.requests_of([start.id()]).await
        ),
        (Some("other"), [3])
    );

    let moved = fixture
        .home
        .folder(".claude/projects/elsewhere")
        .join(path.file_name().unwrap());
    fs::rename(path, &moved).unwrap();
    assert_eq!(fixture.summaries().await, after);
    fs::remove_file(moved).unwrap();
    assert_eq!(fixture.summaries().await, after);
}

#[tokio::test]
async fn linked_folders_are_followed_and_count_once_even_in_a_loop() {
    let transcript = Transcript::of("/shop", &["one"]);
    let fixture = Fixture::with(&[&transcript]).await;
    fs::rename(
        fixture.home.path(".claude/projects"),
        fixture.home.path("other disk"),
    )
    .unwrap();
    for (target, link) in [
        ("other disk", ".claude/projects"),
        ("other disk/-shop", "other disk/alias"),
        ("other disk", "other disk/loop"),
    ] {
        symlink(fixture.home.path(target), fixture.home.path(link)).unwrap();
    }
    let row = fixture.row().await;
    assert_eq!((row.requests, row.lower_bound), (1, false));
}

#[tokio::test]
async fn an_overlong_line_is_reported_and_makes_a_lower_bound_and_the_rest_is_counted() {
    let start = Transcript::new("/shop");
    let fixture = Fixture::with(&[&start.clone().turn("one")]).await;
    let path = fixture.home.transcript(start.id());
    let rest = format!(
        "{}\n{}",
        "x".repeat(MAX_LINE_BYTES + 1),
        start.clone().turn("two").text()
    );
    OpenOptions::new()
        .append(true)
        .open(&path)
        .unwrap()
        .write_all(rest.as_bytes())
        .unwrap();
    fixture.summaries().await;

    let row = fixture.row().await;
    assert_eq!(
        (
            row.requests,
            row.lower_bound,
            fixture.summaries().await[start.id()].spend.lower_bound
        ),
        (2, true, true)
    );
    let named = fixture
        .history()
        .await
        .doctor()
        .transcript_and_price_checks()
        .remove(0);
    assert!(
        named.level == CheckLevel::Warning && named.message.starts_with(path.to_str().unwrap()),
        "{named:?}"
    );
}

#[tokio::test]
async fn a_file_that_is_not_json_lines_is_reported() {
    let (transcript, rollout) = one_session_per_agent();
    let fixture = Fixture::new().await;
    fs::write(
        fixture.home.save(&transcript),
        transcript.text().replace('\n', "\r"),
    )
    .unwrap();
    fs::write(
        fixture.home.save_rollout(&rollout),
        format!("[{}]", rollout.text().trim().replace('\n', ",")),
    )
    .unwrap();
    let checks = fixture
        .history()
        .await
        .doctor()
        .transcript_and_price_checks();
    assert_eq!(
        checks
            .iter()
            .filter(|check| check.message.contains("none of its lines is a JSON object"))
            .count(),
        2
    );
    assert!(
        fixture
            .summaries()
            .await
            .values()
            .all(|session| session.spend.lower_bound)
    );
}
