//! Smoor's plugin for Claude Code, whose source is `register.ts`.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use serde_json::json;
use smoor_core::agent::Launch;

use crate::TerminalContext;
use crate::claude::options::{parse_settings, users_settings};
use crate::common::files::read_small_file;

const SOURCE: &str = include_str!("register.ts");
/// The environment variable from which the plugin reads the path of the engine's socket.
const SOCKET_VARIABLE: &str = "SMOOR_PLUGIN_SOCKET";

/// Writes the plugin into the launch's own folder, and makes a command load it.
pub(super) fn add_to(command: &mut Command, context: &TerminalContext) -> io::Result<()> {
    let root = context.folder.join("plugin");
    let manifest = json!({
        "name": "smoor",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Connects this session to Smoor",
    });
    let modules = json!({"modules": ["./register.ts"]});
    for (folder, name, content) in [
        (".claude-plugin", "plugin.json", &*manifest.to_string()),
        ("hooks", "hooks.json", &modules.to_string()),
        ("hooks", "register.ts", SOURCE),
    ] {
        fs::create_dir_all(root.join(folder))?;
        fs::write(root.join(folder).join(name), content)?;
    }
    let mut option = OsString::from("--plugin-dir=");
    option.push(root);
    command.arg(option).env(SOCKET_VARIABLE, &context.socket);
    Ok(())
}

/// Whether Claude Code is likely to load the plugin. Claude Code does not report that it has
/// skipped a plugin, so this estimate decides how long the codec waits for the plugin. A plugin
/// that connects after that time is still used.
pub(super) fn is_expected_to_load(home: &Path, launch: &Launch, context: &TerminalContext) -> bool {
    let options = &launch.terminal_options;
    let is_off_by_flag =
        (options.iter()).any(|option| option == "--safe-mode" || option == "--bare");
    let is_off_by_variable = ["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"]
        .iter()
        .any(|name| context.environment.contains_key(OsStr::new(name)));

    let read = |path: &Path| parse_settings(&read_small_file(path).ok()?);
    let project = launch.folder.join(".claude");
    let strongest_first = [
        users_settings(options)
            .and_then(|value| parse_settings(value).or_else(|| read(&launch.folder.join(value)))),
        read(&project.join("settings.local.json")),
        read(&project.join("settings.json")),
        read(&home.join("settings.json")),
    ];
    let mut layers = strongest_first.iter().flatten();
    let is_off_by_setting = layers.find_map(|settings| settings["disableAllHooks"].as_bool());

    !(is_off_by_flag || is_off_by_variable || is_off_by_setting == Some(true))
}
