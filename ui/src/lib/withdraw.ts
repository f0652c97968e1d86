import type { Session } from "../bindings/Session";
import { draftOf, NEW_SESSION_DRAFT } from "./draft.svelte";
import { store } from "./store.svelte";

/** Withdraws a session's pending messages, and returns their text to the field where it was typed. */
export async function withdrawMessages(session: Session): Promise<void> {
  const draft = draftOf(session.is_new ? NEW_SESSION_DRAFT : session.id);
  const withdrawn = [...session.unsent, ...session.queued.map((message) => message.text)];
  if (await store.runAction({ type: "withdraw", id: session.id }))
    draft.restoreWithdrawn(withdrawn);
}
