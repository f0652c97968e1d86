// The client of the engine's API. The Tauri shell relays each request to the engine's socket. The
// request and reply types are generated from the Rust ones.

import { Channel, invoke } from "@tauri-apps/api/core";
import type { ApiError } from "../bindings/ApiError";
import type { Outcome } from "../bindings/Outcome";
import type { Replies } from "../bindings/Replies";
import type { Request } from "../bindings/Request";
import type { Session } from "../bindings/Session";
import type { StreamItems } from "../bindings/StreamItems";
import { escapeControlCharsIn } from "./controlChars";

/** The request whose `type` is `Type`. */
export type RequestOf<Type extends Request["type"]> = Extract<Request, { type: Type }>;

/** A request that is answered with the session that it acted on. */
export type SessionAction = RequestOf<
  { [Type in keyof Replies]: Replies[Type] extends Session ? Type : never }[keyof Replies]
>;

/**
 * The requests whose replies are the user's own text, which the window edits and saves again.
 * Escaping control characters in these replies would change what is saved.
 */
const VERBATIM_REPLIES: Request["type"][] = ["draft", "settings", "withdraw"];

/** How many updates of a paced stream are acknowledged at a time. Twice as many may be on their way. */
const ACKNOWLEDGED_TOGETHER = 8;

/** Sends one request to the engine, and resolves with its reply or its error. It never rejects. */
export async function call<Sent extends RequestOf<keyof Replies>>(
  request: Sent,
): Promise<Outcome<Replies[Sent["type"]]>> {
  const outcome = await toOutcome(invoke<Replies[Sent["type"]]>("call", { request }));
  return VERBATIM_REPLIES.includes(request.type) ? outcome : escapeControlCharsIn(outcome);
}

/**
 * Opens a stream of updates, and returns the function that closes the stream. If the engine ends
 * the stream, the listener's last outcome is an error.
 */
export function subscribe<Sent extends RequestOf<keyof StreamItems>>(
  request: Sent,
  listener: (outcome: Outcome<StreamItems[Sent["type"]]>) => void,
): () => void {
  const channel = new Channel<Outcome<StreamItems[Sent["type"]]>>((outcome) =>
    listener(escapeControlCharsIn(outcome)),
  );
  return openStream(request, channel, null);
}

/**
 * Opens a stream like `subscribe`, but receives updates only as fast as `listener` finishes with
 * them. A flood then waits in the engine, instead of filling the window's memory.
 */
export function subscribePaced<Sent extends RequestOf<keyof StreamItems>>(
  request: Sent,
  listener: (outcome: Outcome<StreamItems[Sent["type"]]>) => Promise<void>,
): () => void {
  let handled = 0;
  const channel = new Channel<Outcome<StreamItems[Sent["type"]]>>((outcome) => {
    void listener(escapeControlCharsIn(outcome)).finally(() => {
      handled += 1;
      if (handled % ACKNOWLEDGED_TOGETHER === 0)
        void invoke("acknowledge", { channel: channel.id, count: ACKNOWLEDGED_TOGETHER });
    });
  });
  return openStream(request, channel, 2 * ACKNOWLEDGED_TOGETHER);
}

function openStream<Item>(
  request: Request,
  channel: Channel<Item>,
  maxUnacknowledged: number | null,
): () => void {
  const subscribed = invoke("subscribe", { request, channel, maxUnacknowledged });
  return () => {
    channel.onmessage = () => {};
    void subscribed.then(() => invoke("unsubscribe", { channel: channel.id }));
  };
}

/**
 * Turns the promise of a Tauri command into an `Outcome`. Smoor's commands reject with an
 * `ApiError`. Tauri itself rejects with a string when it cannot parse the arguments.
 */
export async function toOutcome<T>(reply: Promise<T>): Promise<Outcome<T>> {
  try {
    return { ok: await reply };
  } catch (error) {
    if (typeof error !== "string") return { error: error as ApiError };
    return { error: { code: "usage", message: error, remedies: [] } };
  }
}

/** Returns the message of a failed outcome, or null if the outcome is a success. */
export function errorMessage(outcome: Outcome<unknown>): string | null {
  return "error" in outcome ? outcome.error.message : null;
}
