//! Builds the UI before the shell, so that a plain `cargo build` produces the complete app.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The paths whose changes rerun this script. Listing `ui/dist` or `ui/node_modules`, which the
/// script itself writes, would make every build rerun it.
const INPUTS: [&str; 7] = [
    "ui/src",
    "ui/index.html",
    "ui/package.json",
    "ui/package-lock.json",
    "ui/vite.config.ts",
    "icons",
    "src-tauri/capabilities",
];

fn main() -> Result<(), Box<dyn Error>> {
    for input in INPUTS {
        println!("cargo:rerun-if-changed={input}");
    }
    if !tauri_build::is_dev() {
        let modified = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
        if modified("ui/node_modules/.package-lock.json") < modified("ui/package-lock.json") {
            npm(&["ci", "--include=dev", "--no-audit", "--no-fund"])?;
        }
        npm(&["run", "build"])?;
    }
    build_tauri(&env::current_dir()?)
}

/// Runs npm in the `ui` folder.
fn npm(arguments: &[&str]) -> Result<(), String> {
    match Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
        .args(arguments)
        .current_dir("ui")
        .status()
    {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!(
            "`npm {}` failed in ui/: {status}",
            arguments.join(" ")
        )),
        Err(error) => Err(format!(
            "building the UI needs Node.js and npm on the PATH: {error}"
        )),
    }
}

/// Runs `tauri-build`. It writes generated schemas under the working folder, so it runs in a
/// scratch folder outside the sources.
fn build_tauri(root: &Path) -> Result<(), Box<dyn Error>> {
    let scratch = PathBuf::from(env::var("OUT_DIR")?).join("tauri");
    fs::create_dir_all(&scratch)?;
    fs::copy("Cargo.toml", scratch.join("Cargo.toml"))?;
    env::set_current_dir(&scratch)?;
    let capabilities = format!("{}/src-tauri/capabilities/**/*", root.display()).leak();
    let attributes = tauri_build::Attributes::new()
        .config_path(root.join("tauri.conf.json"))
        .capabilities_path_pattern(capabilities);
    Ok(tauri_build::try_build(attributes)?)
}
