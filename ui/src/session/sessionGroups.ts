// Arranges the open sessions and the sessions that need the user for the session list.

import type { Session } from "../bindings/Session";
import { urgencyOf } from "../lib/order";

/** What decides a session's place among the sessions that need the user. */
export type Wait = Pick<Session, "attention_kind" | "attention_since">;

export interface ProjectGroup {
  /** The project's path, which is null for the sessions whose folder is unknown. */
  project: string | null;
  name: string;
  sessions: Session[];
}

const { compare } = new Intl.Collator(undefined, { numeric: true });

/**
 * Splits sessions into those that need the user, blocked first and longest wait first, and the
 * other open sessions by project. Projects and titles are in alphabetical order, so that rows stay
 * still while agents work. A session in `held` is placed by that wait instead of its current one.
 */
export function groupSessions(
  sessions: Session[],
  held: ReadonlyMap<string, Wait>,
): { waiting: Session[]; projects: ProjectGroup[] } {
  const waitOf = (session: Session): Wait => held.get(session.id) ?? session;
  const isWaiting = (session: Session): boolean => waitOf(session).attention_kind !== null;
  const rank = (session: Session): number => urgencyOf(waitOf(session).attention_kind);
  const since = (session: Session): number => Date.parse(waitOf(session).attention_since ?? "");
  const waiting = sessions
    .filter(isWaiting)
    .sort((a, b) => rank(a) - rank(b) || since(a) - since(b));

  const others = sessions
    .filter((session) => !isWaiting(session) && session.state !== "closed")
    .sort((a, b) => compare(a.title, b.title) || compare(a.id, b.id));
  const groups = new Map<string | null, ProjectGroup>();
  for (const session of others) {
    const { project, project_name } = session;
    const group = groups.get(project) ?? { project, name: project_name ?? "Other", sessions: [] };
    group.sessions.push(session);
    groups.set(project, group);
  }
  return { waiting, projects: [...groups.values()].sort((a, b) => compare(a.name, b.name)) };
}
