// The engine's API, as the shell carries it. Every type here is generated from the Rust one.

import { Channel, invoke } from "@tauri-apps/api/core";
import type { ApiError } from "./bindings/ApiError";
import type { BoardUpdate } from "./bindings/BoardUpdate";
import type { ConversationUpdate } from "./bindings/ConversationUpdate";
import type { Focus } from "./bindings/Focus";
import type { Grouping } from "./bindings/Grouping";
import type { Hit } from "./bindings/Hit";
import type { Outcome } from "./bindings/Outcome";
import type { Request } from "./bindings/Request";
import type { RestoreRequest } from "./bindings/RestoreRequest";
import type { SearchRequest } from "./bindings/SearchRequest";
import type { Session } from "./bindings/Session";
import type { SpendRow } from "./bindings/SpendRow";
import type { Task } from "./bindings/Task";
import type { Range } from "./range";

/** The requests whose reply is the session that they acted on. */
export type Action = Extract<
  Request,
  {
    type:
      | "new"
      | "send"
      | "answer"
      | "interrupt"
      | "stop_task"
      | "confirm"
      | "withdraw"
      | "keep"
      | "rename"
      | "park"
      | "close"
      | "restore"
      | "forget"
      | "acknowledge";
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

export function restoreLost(): Promise<Outcome<Session[]>> {
  return ask({ type: "restore_lost" });
}

export function focus(id: string): Promise<Outcome<Focus>> {
  return ask({ type: "focus", id });
}

export function quit(): Promise<void> {
  return invoke("quit");
}

/** Days are cut in the engine's zone, as is the total for today. */
export function spend(by: Grouping, range: Range): Promise<Outcome<SpendRow[]>> {
  return ask({ type: "spend", by, ...range, tz: null });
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

export function follow(id: string, listener: Listener<ConversationUpdate>): Unsubscribe {
  return subscribe({ type: "follow", id }, listener);
}

/** While this lasts the session is not parked by the clock. The listener gets the tasks that have changed. */
export function view(id: string, listener: Listener<Task[]>): Unsubscribe {
  return subscribe({ type: "view", id }, listener);
}

export function pickFolder(): Promise<string | null> {
  return invoke("pick_folder");
}

function ask<T>(request: Request): Promise<Outcome<T>> {
  return settle(invoke<T>("call", { request }));
}

function subscribe<T>(request: Request, listener: Listener<T>): Unsubscribe {
  const channel = new Channel(listener);
  const subscribed = invoke("subscribe", { request, channel });
  return () => {
    channel.onmessage = () => {};
    void subscribed.then(() => invoke("unsubscribe", { channel: channel.id }));
  };
}

/** The engine rejects with an `ApiError`. Tauri itself rejects with a string, for a request it cannot read. */
async function settle<T>(reply: Promise<T>): Promise<Outcome<T>> {
  try {
    return { ok: await reply };
  } catch (error) {
    return { error: typeof error === "string" ? { code: "usage", message: error, remedies: [] } : (error as ApiError) };
  }
}
