//! Each response counts once, whatever happens to the files that hold it.

use std::fs;

use pretty_assertions::assert_eq;
use smoor_testkit::Transcript;

use crate::disk::Disk;

#[tokio::test]
async fn the_lines_of_one_response_count_once_at_their_largest() {
    let disk = Disk::new().await;
    let early = Transcript::new("/shop").prompt("one").call("r", "a");
    let early = early.edited("run a", |it| it["message"]["usage"]["output_tokens"] = 1.into());
    disk.home.save(&early);
    assert!(disk.replies_paid_by(&early).await < 0.1);
    disk.home.save(&early.clone().call("r", "b").call("r", "c"));
    assert_eq!(disk.replies_paid_by(&early).await, 1.0);
}

#[tokio::test]
async fn a_line_caught_half_written_is_counted_when_it_is_whole() {
    let disk = Disk::new().await;
    let transcript = Transcript::of("/shop", &["one", "two"]);
    let (path, text) = (disk.home.save(&transcript), transcript.text());
    fs::write(&path, &text[..text.len() - 20]).unwrap();
    assert_eq!(disk.replies_paid_by(&transcript).await, 1.0);
    fs::write(&path, text).unwrap();
    assert_eq!(disk.replies_paid_by(&transcript).await, 2.0);
}

#[tokio::test]
async fn a_replaced_file_is_read_from_its_start() {
    let disk = Disk::new().await;
    let start = Transcript::new("/shop");
    disk.home.save(&start.clone().turn("one"));
    disk.scan().await;
    disk.home.save(&start.clone().turn("other").turn("more"));
    assert_eq!(disk.scan().await[start.id()].facts.title.as_deref(), Some("other"));
    assert_eq!(disk.replies_paid_by(&start).await, 3.0, "what was spent stays spent");
}

#[tokio::test]
async fn title_and_cost_outlive_the_file() {
    let disk = Disk::new().await;
    let path = disk.home.save(&Transcript::of("/shop", &["one"]));
    let before = disk.scan().await;
    fs::remove_file(path).unwrap();
    assert_eq!(disk.scan().await, before);
}

#[tokio::test]
async fn a_fork_pays_only_for_its_own_turns_whichever_file_is_read_first() {
    let original = Transcript::of("/shop", &["one", "two"]);
    let fork = original.clone().copied().turn("three");
    for order in [[&original, &fork], [&fork, &original]] {
        let disk = Disk::new().await;
        for transcript in order {
            disk.home.save(transcript);
            disk.scan().await;
        }
        assert_eq!((disk.replies_paid_by(&original).await, disk.replies_paid_by(&fork).await), (2.0, 1.0));
    }
}

#[tokio::test]
async fn a_subagent_is_paid_for_by_its_session_and_is_none_itself() {
    let disk = Disk::new().await;
    let start = Transcript::new("/shop");
    let path = disk.home.save(&start.clone().turn("one"));
    let subagent = start.clone().reply("aside").edited("aside", |it| it["isSidechain"] = true.into());
    disk.home.write(path.with_extension("").join("subagents/agent-a1.jsonl"), subagent.text());
    assert_eq!((disk.replies_paid_by(&start).await, disk.scan().await.len()), (2.0, 1));
}
