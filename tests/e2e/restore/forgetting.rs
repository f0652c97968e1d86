//! `forget` leaves no text of the session in Smoor's data folder.

use std::fs;
use std::path::PathBuf;

use pretty_assertions::assert_eq;
use smoor_api::SaveDraftRequest;

use crate::rig::{AGENTS, Rig};

const SECRET: &str = "0kapisecret";

fn files_with_secret(rig: &Rig) -> Vec<PathBuf> {
    let has_secret = |file: &PathBuf| {
        let bytes = fs::read(file).unwrap_or_default();
        String::from_utf8_lossy(&zstd::decode_all(&bytes[..]).unwrap_or(bytes))
            .to_lowercase()
            .contains(SECRET)
    };
    rig.home
        .files(".local/share/smoor")
        .filter(has_secret)
        .collect()
}

#[tokio::test]
async fn no_file_has_the_text_once_forget_has_answered_nor_after_a_kill_and_a_restart() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let engine = rig.serve().await;
        let id = rig
            .start_with(agent, &format!("the password is {SECRET}"))
            .await
            .id
            .to_string();
        rig.session(&["rename", &id, SECRET]).await;
        let draft = SaveDraftRequest {
            key: id.clone(),
            text: Some(SECRET.into()),
            images: None,
        };
        rig.client().await.call(draft.clone()).await.unwrap();
        rig.session(&["close", &id]).await;
        rig.sync().await;
        assert!(
            files_with_secret(&rig).len() >= 3,
            "both databases and the vault have it"
        );

        rig.session(&["forget", &id]).await;
        // A window that reconnects saves the drafts that it still holds.
        rig.client().await.call(draft).await.unwrap();
        assert_eq!(files_with_secret(&rig), Vec::<PathBuf>::new(), "{agent}");
        engine.kill().await;
        let engine = rig.serve().await;
        rig.sync().await;
        engine.terminate().await;
        assert_eq!(files_with_secret(&rig), Vec::<PathBuf>::new(), "{agent}");
    }
}
