// Withdraws a session's queued and unsent messages.

import type { Session } from "../bindings/Session";
import { call } from "./api";
import { draftOf, NEW_SESSION_DRAFT } from "./draft.svelte";
import { store } from "./store.svelte";

/** The sessions whose messages are being withdrawn. A second click must not return them twice. */
const inProgress = new Set<string>();

/**
 * Takes back a session's unsent messages, and puts them with their images in the field where they
 * were typed.
 */
export async function withdrawMessages({ id, is_new }: Session): Promise<void> {
  if (inProgress.has(id)) return;
  inProgress.add(id);
  const messages = await call({ type: "queued", id });
  if ("error" in messages) store.commandError = messages.error.message;
  else if (await store.runAction({ type: "withdraw", id }))
    draftOf(is_new ? NEW_SESSION_DRAFT : id).prepend(messages.ok);
  inProgress.delete(id);
}
