// Withdraws a session's queued and unsent messages.

import type { Session } from "../bindings/Session";
import { call } from "./api";
import { draftOf, NEW_SESSION_DRAFT } from "./draft.svelte";
import { store } from "./store.svelte";

/**
 * Takes back a session's unsent messages, and puts them with their images in the field where they
 * were typed.
 */
export async function withdrawMessages({ id, is_new }: Session): Promise<void> {
  store.clearError(id);
  const outcome = await call({ type: "withdraw", id });
  if ("error" in outcome) return store.showError(id, outcome.error);
  const { withdrawn, refusal } = outcome.ok;
  draftOf(is_new ? NEW_SESSION_DRAFT : id).prepend(withdrawn);
  if (refusal) store.showError(id, refusal);
}
