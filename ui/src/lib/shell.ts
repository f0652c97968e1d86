// The commands that the Tauri shell carries out itself, because they need the desktop rather than
// the engine. They are defined in `src-tauri/src/commands`.

import { invoke } from "@tauri-apps/api/core";
import type { EditRequest } from "../bindings/EditRequest";
import type { Outcome } from "../bindings/Outcome";
import type { RestoreRequest } from "../bindings/RestoreRequest";
import type { Session } from "../bindings/Session";
import type { SpendRow } from "../bindings/SpendRow";
import type { Theme } from "../bindings/Theme";
import { toOutcome } from "./api";

/** Attaches to the running engine, or starts an engine in the background. */
export function connectToEngine(): Promise<Outcome<null>> {
  return toOutcome(invoke("connect"));
}

/** Quits the app, and either stops the sessions that are at work or lets them finish. */
export function quit(work: "stop" | "let_finish"): Promise<void> {
  return invoke("quit", { work });
}

/** Shows the system's folder picker. Resolves with null if the user cancels. */
export function pickFolder(): Promise<string | null> {
  return invoke("pick_folder");
}

/** Saves a conversation as Markdown. Resolves with the path, or with null if the user cancels. */
export function exportConversation(session: Session): Promise<Outcome<string | null>> {
  return toOutcome(invoke("export_conversation", { session }));
}

/** Saves a spend report as CSV. Resolves with the path, or with null if the user cancels. */
export function exportSpend(rows: SpendRow[], fileName: string): Promise<Outcome<string | null>> {
  return toOutcome(invoke("export_spend", { rows, fileName }));
}

/** Opens a web or email link in the user's default program. */
export function openLink(url: string): Promise<Outcome<null>> {
  return toOutcome(invoke("open_link", { url }));
}

/** Starts the user's editor on a session's folder or on a file. */
export function launchEditor(request: EditRequest): Promise<Outcome<null>> {
  return toOutcome(invoke("launch_editor", { request }));
}

/** Resolves with the `smoorctl resume` command for this request, quoted for a shell. */
export function resumeCommand(request: RestoreRequest): Promise<Outcome<string>> {
  return toOutcome(invoke("resume_command", { request }));
}

/** Resolves with the `smoorctl attach` command for a session, quoted for a shell. */
export function attachCommand(id: string): Promise<Outcome<string>> {
  return toOutcome(invoke("attach_command", { id }));
}

/** Opens the user's terminal, and resumes the session in that terminal. */
export function resumeInTerminal(request: RestoreRequest): Promise<Outcome<null>> {
  return toOutcome(invoke("resume_in_terminal", { request }));
}

/** Opens the user's terminal on a session that runs in its agent's background daemon. */
export function attachInTerminal(id: string): Promise<Outcome<null>> {
  return toOutcome(invoke("attach_in_terminal", { id }));
}

/** Gives the window's title bar and the system's dialogs a theme. */
export function setWindowTheme(theme: Theme): Promise<void> {
  return invoke("set_theme", { theme });
}

/** Zooms the page. A `factor` of 1 is the normal size. */
export function setWindowZoom(factor: number): Promise<void> {
  return invoke("set_zoom", { factor });
}
