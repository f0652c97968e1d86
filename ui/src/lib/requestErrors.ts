// Decides when the error of a refused request no longer applies to its session.

import type { ApiError } from "../bindings/ApiError";
import type { Session } from "../bindings/Session";

/**
 * Returns whether a session has changed so that `error` may no longer be true. Even a refused
 * request pushes its session again, so not every change counts.
 */
export function isErrorOutdated(error: ApiError, before: Session, after: Session): boolean {
  return isRecordedOn(after, error) || circumstancesOf(before) !== circumstancesOf(after);
}

/**
 * Returns whether the engine has recorded `error` on the session, and so also decides when to clear
 * it.
 */
export function isRecordedOn(session: Session | undefined, error: ApiError): boolean {
  return session?.refusal?.code === error.code;
}

/** Returns the facts about a session that the engine considers before it accepts a request. */
function circumstancesOf(session: Session): string {
  const { state, external, in_turn, background, cwd, budget, budget_block, prompts } = session;
  const promptIds = prompts.map(({ id }) => id);
  const budgetFacts = [budget?.usd, budget_block?.code];
  return JSON.stringify([state, external, in_turn, background, cwd, budgetFacts, promptIds]);
}
