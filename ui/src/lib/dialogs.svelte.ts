// Tracks which dialog about a session is open. `App.svelte` draws the current dialog.

import type { Session } from "../bindings/Session";
import type { Move } from "./moves";
import { store } from "./store.svelte";

export type DialogKind =
  | "budget"
  | "folder"
  | "home"
  | "close"
  | "forget"
  | "no_checks"
  | "rename"
  | "terminal"
  | "worktree";

interface SessionDialog {
  kind: DialogKind;
  session: Session;
}

/** The properties that `App.svelte` gives to every dialog about a session. */
export interface SessionDialogProps {
  session: Session;
  onclose: () => void;
}

let queue = $state.raw<SessionDialog[]>([]);

export const dialogs = {
  get current(): SessionDialog | null {
    return queue[0] ?? null;
  },
  /** Opens a dialog, after the dialogs that were opened before it have been closed. */
  open(kind: DialogKind, session: Session): void {
    queue = [...queue, { kind, session }];
  },
  closeCurrent(): void {
    queue = queue.slice(1);
  },
};

/**
 * Carries out a move. Closing a live session asks for confirmation first, because it stops the
 * session's work and a card can be dropped by accident.
 */
export async function performMove(session: Session, move: Move): Promise<void> {
  if (move.request.type === "close" && session.state === "live") dialogs.open("close", session);
  else await store.runAction(move.request);
}
