// The engine's API, as the shell carries it. Every type here is generated from the Rust one.

import { Channel, invoke } from "@tauri-apps/api/core";
import type { Advice } from "../bindings/Advice";
import type { ApiError } from "../bindings/ApiError";
import type { BoardUpdate } from "../bindings/BoardUpdate";
import type { CacheSpend } from "../bindings/CacheSpend";
import type { Catalog } from "../bindings/Catalog";
import type { Check } from "../bindings/Check";
import type { DetachedProcess } from "../bindings/DetachedProcess";
import type { Focus } from "../bindings/Focus";
import type { Found } from "../bindings/Found";
import type { Grouping } from "../bindings/Grouping";
import type { Hit } from "../bindings/Hit";
import type { Message } from "../bindings/Message";
import type { Outcome } from "../bindings/Outcome";
import type { Overview } from "../bindings/Overview";
import type { Page } from "../bindings/Page";
import type { ProjectChoices } from "../bindings/ProjectChoices";
import type { ReadingUpdate } from "../bindings/ReadingUpdate";
import type { Request } from "../bindings/Request";
import type { RestoreRequest } from "../bindings/RestoreRequest";
import type { SearchRequest } from "../bindings/SearchRequest";
import type { Session } from "../bindings/Session";
import type { SettingsFile } from "../bindings/SettingsFile";
import type { SpendRow } from "../bindings/SpendRow";
import type { Status } from "../bindings/Status";
import type { Task } from "../bindings/Task";
import type { Which } from "../bindings/Which";
import type { Range } from "./dateRange";
import { tame } from "./controlChars";

/** The requests whose reply is the session that they acted on. */
export type Action = Extract<
  Request,
  {
    type:
      | "new"
      | "send"
      | "answer"
      | "set"
      | "remove_worktree"
      | "interrupt"
      | "stop_task"
      | "confirm"
      | "withdraw"
      | "keep"
      | "warm"
      | "budget"
      | "allow_unpriced"
      | "rename"
      | "park"
      | "close"
      | "restore"
      | "forget"
      | "drop_old_copies"
      | "acknowledge"
      | "dismiss_notices";
  }
>;

type Listener<T> = (outcome: Outcome<T>) => void;
type Unsubscribe = () => void;

export function connect(): Promise<Outcome<null>> {
  return settle(invoke<null>("connect"));
}

export function call(request: Action): Promise<Outcome<Session>> {
  return ask(request);
}

export function callOnMany(type: "park_idle" | "restore_lost"): Promise<Outcome<Session[]>> {
  return ask({ type });
}

export function doctor(): Promise<Outcome<Check[]>> {
  return ask({ type: "doctor" });
}

/** Exactly as the user wrote it. */
export function settingsFile(): Promise<Outcome<SettingsFile>> {
  return settle(invoke("call", { request: { type: "settings" } satisfies Request }));
}

export function focus(id: string): Promise<Outcome<Focus>> {
  return ask({ type: "focus", id });
}

/** Opens the user's terminal on a session that runs in its agent's background daemon. */
export function attach(id: string): Promise<Outcome<null>> {
  return settle(invoke("attach", { id }));
}

export function detached(id: string): Promise<Outcome<DetachedProcess[]>> {
  return ask({ type: "detached", id });
}

/** Resolves with the processes that are left. */
export function stopDetached(id: string, pid: number): Promise<Outcome<DetachedProcess[]>> {
  return ask({ type: "stop_detached", id, pid });
}

export function page(id: string, which: Which, subagent: string | null = null): Promise<Outcome<Page>> {
  return ask({ type: "page", id, subagent, which });
}

export function find(id: string, text: string, near: string | null): Promise<Outcome<Found>> {
  return ask({ type: "find", id, text, near });
}

export function overview(id: string): Promise<Outcome<Overview>> {
  return ask({ type: "overview", id });
}

export function catalog(agent: string, cwd: string | null): Promise<Outcome<Catalog>> {
  return ask({ type: "catalog", agent, cwd });
}

export function projectChoices(cwd: string): Promise<Outcome<ProjectChoices | null>> {
  return ask({ type: "project_choices", cwd });
}

export function files(cwd: string, text: string): Promise<Outcome<string[]>> {
  return ask({ type: "files", cwd, text });
}

/** Exactly as the user left it. */
export function draft(key: string): Promise<Outcome<Message>> {
  return settle(invoke("call", { request: { type: "draft", key } satisfies Request }));
}

export function saveDraft(key: string, { text, images }: Partial<Message>): Promise<Outcome<null>> {
  return ask({ type: "save_draft", key, text: text ?? null, images: images ?? null });
}

/** Resolves with where the user saved it as Markdown, or with null if they cancelled. */
export function exportSession(session: Session): Promise<Outcome<string | null>> {
  return settle(invoke("export", { session }));
}

export function openLink(url: string): Promise<Outcome<null>> {
  return settle(invoke("open_link", { url }));
}

export function quit(): Promise<void> {
  return invoke("quit");
}

/** Days are cut in the engine's zone, as is the total for today. */
export function spend(by: Grouping, range: Range): Promise<Outcome<SpendRow[]>> {
  return ask({ type: "spend", by, ...range, tz: null });
}

export function cacheSpend(range: Range): Promise<Outcome<CacheSpend>> {
  return ask({ type: "caches", ...range, tz: null });
}

export function advise(): Promise<Outcome<Advice>> {
  return ask({ type: "advise", days: null });
}

/** `patch` has the shape of config.toml, and a null in it removes that key. */
export function configure(patch: Record<string, unknown>): Promise<Outcome<Status>> {
  return ask({ type: "configure", patch });
}

export function search(request: SearchRequest): Promise<Outcome<Hit[]>> {
  return ask({ type: "search", ...request });
}

/** Resolves with where the user saved them as CSV, or with null if they cancelled. */
export function saveSpend(rows: SpendRow[], name: string): Promise<Outcome<string | null>> {
  return settle(invoke("save_spend", { rows, name }));
}

/** The `smoorctl resume` command for this, quoted for a shell. */
export function resumeCommand(request: RestoreRequest): Promise<Outcome<string>> {
  return settle(invoke("resume_command", { request }));
}

export function openTerminal(request: RestoreRequest): Promise<Outcome<null>> {
  return settle(invoke("open_terminal", { request }));
}

export function watch(listener: Listener<BoardUpdate>): Unsubscribe {
  return subscribe({ type: "watch" }, listener);
}

export function read(id: string, listener: Listener<ReadingUpdate>): Unsubscribe {
  return subscribe({ type: "read", id }, listener);
}

/** While this lasts the session is not parked by the clock. The listener gets the tasks that have changed. */
export function view(id: string, listener: Listener<Task[]>): Unsubscribe {
  return subscribe({ type: "view", id }, listener);
}

export function pickFolder(): Promise<string | null> {
  return invoke("pick_folder");
}

function ask<T>(request: Request): Promise<Outcome<T>> {
  return settle(invoke<T>("call", { request })).then(tame);
}

function subscribe<T>(request: Request, listener: Listener<T>): Unsubscribe {
  const channel = new Channel((outcome: Outcome<T>) => listener(tame(outcome)));
  const subscribed = invoke("subscribe", { request, channel });
  return () => {
    channel.onmessage = () => {};
    void subscribed.then(() => invoke("unsubscribe", { channel: channel.id }));
  };
}

/** The engine rejects with an `ApiError`. Tauri itself rejects with a string, for a request it cannot read. */
export async function settle<T>(reply: Promise<T>): Promise<Outcome<T>> {
  try {
    return { ok: await reply };
  } catch (error) {
    return { error: typeof error === "string" ? { code: "usage", message: error, remedies: [] } : (error as ApiError) };
  }
}
