// The engine's API, as the shell carries it. Every type here is generated from the Rust one.

import { Channel, invoke } from "@tauri-apps/api/core";
import type { ApiError } from "./bindings/ApiError";
import type { BoardUpdate } from "./bindings/BoardUpdate";
import type { ConversationUpdate } from "./bindings/ConversationUpdate";
import type { Outcome } from "./bindings/Outcome";
import type { Request } from "./bindings/Request";
import type { Session } from "./bindings/Session";

/** The requests whose reply is the session that they acted on. */
export type Action = Exclude<Request, { type: "status" | "list" | "check" | "watch" | "follow" }>;

type Listener<T> = (outcome: Outcome<T>) => void;
type Unsubscribe = () => void;

export function connect(): Promise<Outcome<null>> {
  return settle(invoke<null>("connect"));
}

export function call(request: Action): Promise<Outcome<Session>> {
  return settle(invoke<Session>("call", { request }));
}

export function watch(listener: Listener<BoardUpdate>): Unsubscribe {
  return subscribe({ type: "watch" }, listener);
}

export function follow(id: string, listener: Listener<ConversationUpdate>): Unsubscribe {
  return subscribe({ type: "follow", id }, listener);
}

export function pickFolder(): Promise<string | null> {
  return invoke("pick_folder");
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
