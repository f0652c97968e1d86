import type { Session } from "../bindings/Session";
import type { Move } from "./moves";
import { store } from "./store.svelte";

export type Question =
  "budget" | "folder" | "home" | "close" | "forget" | "no_checks" | "rename" | "terminal" | "worktree";

interface Asked {
  kind: Question;
  session: Session;
}

let queue = $state.raw<Asked[]>([]);

/** The question that the window is putting to the user about a session, if any. */
export const asking = {
  get about(): Asked | null {
    return queue[0] ?? null;
  },
  /** A question waits for those before it, and null ends the current one. */
  set about(asked: Asked | null) {
    queue = asked ? [...queue, asked] : queue.slice(1);
  },
};

/** Closing a live session cuts its work short, and a drop can be a slip, so that is asked first. */
export async function perform(session: Session, move: Move): Promise<void> {
  if (move.verb === "Close" && session.state === "live") asking.about = { kind: "close", session };
  else await store.act(move.request);
}
