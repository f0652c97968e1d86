//! `smoorctl edit`: which editor is started, and with which arguments.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::Value;
use smoor_testkit::poll_until;

use crate::rig::{Rig, assert_says};

/// Installs an editor that writes its arguments to a file, one on each line.
pub(crate) fn install_editor(rig: &Rig, name: &str) {
    let script = r#"printf '%s\n' "$@" end > "$HOME/opened""#;
    rig.home.script(&format!("bin/{name}"), script);
}

/// Waits until an editor has been started, and returns its arguments.
pub(crate) async fn editor_arguments(rig: &Rig) -> Vec<String> {
    let record = rig.home.path("opened");
    let arguments = poll_until("the editor", async || {
        let text = fs::read_to_string(&record).ok()?;
        let lines = text.strip_suffix("end\n")?.lines();
        Some(lines.map(str::to_owned).collect())
    })
    .await;
    fs::remove_file(record).unwrap();
    arguments
}

#[tokio::test]
async fn the_editor_is_found_or_configured_and_a_path_stays_one_argument() {
    let mut rig = Rig::new().await;
    rig.home.install("setsid");
    let past = rig.save_transcript(&["one"]);
    let id = past.id();
    let folder = rig.project.display().to_string();
    let error: Value = rig.json(1, &["edit", id]).await;
    assert_says(&error.to_string(), &["no_editor", "settings"]);

    install_editor(&rig, "nano");
    rig.home.set("EDITOR", "nano");
    assert_eq!(rig.run(&["edit", id]).await.code, 0);
    assert_eq!(editor_arguments(&rig).await, [folder.as_str()]);

    install_editor(&rig, "code");
    let name = "--wait $(touch ran); x.sh";
    rig.home.write(format!("shop/{name}"), "");
    let opened: Value = rig.json(0, &["edit", "--line", "7", id, "--", name]).await;
    assert_eq!(opened["needs_terminal"], false);
    assert_eq!(
        editor_arguments(&rig).await,
        ["--goto".to_owned(), format!("{folder}/{name}:7")]
    );

    install_editor(&rig, "mine");
    rig.configure("[editor]\ncommand = \"~/bin/mine 'a b'\"");
    rig.json::<Value>(0, &["edit", id]).await;
    assert_eq!(editor_arguments(&rig).await, ["a b", folder.as_str()]);

    let error: Value = rig.json(2, &["edit", id, "gone.rs"]).await;
    assert_says(&error.to_string(), &["no file or folder", "shop/gone.rs"]);
}
