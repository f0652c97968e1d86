//! Checks that every request and notification of the pinned Codex is either handled, or ignored for
//! a stated reason.

use std::collections::BTreeSet;
use std::fs;

use pretty_assertions::assert_eq;
use serde_json::Value;
use smoor_agents::Codex;
use smoor_testkit::{Home, Model};

/// Each reason for ignoring a method, with the methods that it applies to. If such a method is a
/// request, the codec refuses it and shows a notice.
const IGNORED: &[(&str, &[&str])] = &[
    (
        "Only the first version of the protocol has these requests.",
        &["applyPatchApproval", "execCommandApproval"],
    ),
    (
        "Codex sends these only to a client that has declared tools, sign-in tokens or \
         attestation of its own.",
        &[
            "item/tool/call",
            "account/chatgptAuthTokens/refresh",
            "attestation/generate",
        ],
    ),
    (
        "The reply to the opening request, or the start and end of each turn, says the same.",
        &["thread/started", "thread/status/changed"],
    ),
    (
        "A process ends with its thread, and a subagent's end shows in its turn.",
        &["thread/closed"],
    ),
    (
        "Smoor reads the change from Codex's files.",
        &[
            "thread/archived",
            "thread/unarchived",
            "thread/deleted",
            "thread/reverted",
            "thread/name/updated",
        ],
    ),
    (
        "The window shows the same from the rollout, or from the completed item.",
        &[
            "turn/diff/updated",
            "item/plan/delta",
            "item/reasoning/summaryTextDelta",
            "item/reasoning/summaryPartAdded",
            "item/reasoning/textDelta",
            "item/commandExecution/terminalInteraction",
            "item/fileChange/outputDelta",
            "item/fileChange/patchUpdated",
            "thread/compacted",
        ],
    ),
    (
        "These only report progress, and the final result is shown.",
        &[
            "hook/started",
            "item/autoApprovalReview/started",
            "item/mcpToolCall/progress",
        ],
    ),
    (
        "Only a lost connection needs the user.",
        &["thread/environment/connected"],
    ),
    (
        "Goals and queued input are checked before each resume.",
        &["thread/goal/cleared", "thread/queue/changed"],
    ),
    (
        "A ping's text is never shown.",
        &["thread/sample/textDelta"],
    ),
    (
        "Skills are listed once for each process.",
        &["skills/changed"],
    ),
    (
        "The account is read when the process starts, and Smoor never changes it.",
        &["account/updated"],
    ),
    (
        "The data is for programs, and has no text for the user.",
        &["turn/moderationMetadata"],
    ),
    (
        "These belong to features of Codex's own apps that Smoor does not have.",
        &[
            "thread/readState/changed",
            "thread/section/changed",
            "thread/attachment/updated",
            "thread/project/updated",
            "project/changed",
            "app/list/updated",
            "remoteControl/status/changed",
        ],
    ),
    (
        "These follow only requests or options that Smoor never sends.",
        &[
            "account/login/completed",
            "command/exec/outputDelta",
            "externalAgentConfig/import/completed",
            "externalAgentConfig/import/progress",
            "fs/changed",
            "fuzzyFileSearch/sessionCompleted",
            "fuzzyFileSearch/sessionUpdated",
            "mcpServer/event/stream/notification",
            "process/exited",
            "process/outputDelta",
            "rawResponse/completed",
            "rawResponseItem/completed",
            "thread/prediction/updated",
            "thread/search/partial",
            "windowsSandbox/setupCompleted",
        ],
    ),
    (
        "Smoor starts no voice conversation.",
        &[
            "thread/realtime/closed",
            "thread/realtime/error",
            "thread/realtime/item/completed",
            "thread/realtime/item/started",
            "thread/realtime/item/transcript/delta",
            "thread/realtime/itemAdded",
            "thread/realtime/outputAudio/delta",
            "thread/realtime/sdp",
            "thread/realtime/started",
            "thread/realtime/transcript/delta",
            "thread/realtime/transcript/done",
        ],
    ),
];

/// Returns every method that the pinned Codex can send. They are read from its TypeScript types,
/// which list more methods than its JSON schema does.
async fn methods_in_schema() -> BTreeSet<String> {
    let (home, model) = (Home::empty(), Model::start().await);
    home.install_codex(&model);
    let mut generate = home.command(home.path("bin/codex"));
    let output = generate
        .args([
            "app-server",
            "generate-ts",
            "--experimental",
            "--out",
            "schema",
        ])
        .output()
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let mut methods = BTreeSet::new();
    for name in ["ServerRequest", "ServerNotification"] {
        let types = fs::read_to_string(home.path(format!("schema/{name}.ts"))).unwrap();
        for rest in types.split("\"method\":").skip(1) {
            let method: Value = rest.split(',').next().unwrap().parse().unwrap();
            methods.insert(method.as_str().unwrap().to_owned());
        }
    }
    methods
}

#[tokio::test]
async fn the_codec_handles_every_method_that_is_not_ignored_for_a_reason() {
    let methods = methods_in_schema().await;
    let unhandled: BTreeSet<&str> = methods
        .iter()
        .map(String::as_str)
        .filter(|method| !Codex::handles(method))
        .collect();
    let ignored: BTreeSet<&str> = IGNORED
        .iter()
        .flat_map(|(_reason, methods)| methods.iter().copied())
        .collect();
    assert_eq!(
        unhandled, ignored,
        "Handle each new method, or add it to IGNORED. Remove a method from IGNORED if it is \
         handled or no longer exists."
    );
}
