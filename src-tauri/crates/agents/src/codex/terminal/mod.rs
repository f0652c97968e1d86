//! Runs Codex's terminal UI under Smoor.
//!
//! The hosted process is `codex app-server` on a private socket. Smoor is one client of that server
//! and the UI (`codex --remote`) is another, so both see every turn and either can answer a prompt.
//!
//! - `command_line` reads the user's arguments, and `flags` divides them between server and UI.
//! - `codec` starts the UI and follows its `status`, on top of the app-server's protocol.
//! - `draft` judges from the user's `keys` whether the UI may hold unsent text.

mod codec;
mod command_line;
mod draft;
mod flags;
mod keys;
mod profile;
mod status;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use smoor_core::Refusal;
use smoor_core::agent::{Launch, Opening};

pub(super) use self::flags::Flags;

use self::codec::TerminalCodec;
use self::command_line::FirstUse;
use super::Codex;
use super::protocol::{SharedProtocol, ThreadOverrides};
use super::trust::Trust;
use crate::{Invocation, TerminalContext, TerminalLauncher, TerminalPlan};

/// The setting that makes the server close a thread as soon as no client shows it. That frees the
/// conversation that the user has left for other processes, and makes a return to it visible.
const UNLOAD_AT_ONCE: &str = "--config=thread_unload_delay_secs=0";

impl TerminalLauncher for Codex {
    fn classify(&self, arguments: &[String], cwd: &Path) -> Invocation {
        command_line::classify(arguments, &self.home, cwd).unwrap_or(Invocation::Direct)
    }

    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
        context: &TerminalContext,
    ) -> Result<TerminalPlan, Refusal> {
        let search_path = context.environment.get(OsStr::new("PATH"));
        let program = self.program_on(search_path.map(OsString::as_os_str))?;
        let flags = Flags::from_options(&launch.terminal_options)?;
        let first_use = FirstUse::from_prompt(&context.prompt)?;
        let trust = self.trust(launch)?;
        let mut address = OsString::from("unix://");
        address.push(&context.socket);

        let mut server = self.server_command(&program, launch, &trust)?;
        server.args([UNLOAD_AT_ONCE, "--listen"]).arg(&address);

        let mut ui = self.command(&program);
        match launch.opening {
            Opening::Resume { .. } => ui.args(["resume", launch.id.as_str()]),
            Opening::New => ui
                .args(first_use.fork_arguments())
                .args(launch.model.iter().map(|model| format!("--model={model}"))),
        };
        ui.arg("--remote")
            .arg(address)
            .args(flags.ui_arguments())
            .current_dir(&launch.folder);
        if needs_folder(launch, &trust, &first_use) {
            ui.arg("--cd").arg(&launch.folder);
        }

        let overrides = ThreadOverrides {
            has_permission_flags: flags.sets_permissions(&self.home),
            extra_folders: flags.extra_folders(&launch.folder),
            first_input: first_use.input(&launch.folder),
        };
        let protocol = SharedProtocol::new(self.protocol(launch, transcript, trust)?, overrides);
        let (opens_picker, draft) = (first_use.opens_picker(), context.draft.clone());
        let codec = Box::new(TerminalCodec::new(protocol, ui, opens_picker, draft));
        Ok(TerminalPlan::Server { server, codec })
    }
}

/// Whether the UI has to be told its folder, without which it neither asks whether to trust a
/// repository nor finds the folder's conversations to fork. The folder is otherwise left out,
/// because `/resume` would move a conversation there from its own folder.
fn needs_folder(launch: &Launch, trust: &Trust, first_use: &FirstUse) -> bool {
    launch.opening == Opening::New && (trust.is_still_to_ask() || first_use.is_fork())
}
