// Works out which refusal and which warnings a session has to show.

import type { Remedy } from "../../bindings/Remedy";
import type { Session } from "../../bindings/Session";
import { payerName } from "../../lib/format";

/** The reason why a request about a session was refused, or why a restore would be. */
export interface Refusal {
  code: string | null;
  message: string;
  remedies: Remedy[];
}

/** Returns the refusal of the last request if there is one, and otherwise a failed verdict. */
export function refusalToShow(session: Session, ofRequest: Refusal | null): Refusal | null {
  const { verdict, phase, pid } = session;
  const hasFailed = verdict && !verdict.restorable && phase === null;
  const refusal = ofRequest ?? (hasFailed ? { ...verdict, code: verdict.reason } : null);
  // Every remedy restores the session, so none applies while the session is running or moving.
  return refusal && (pid !== null || phase !== null) ? { ...refusal, remedies: [] } : refusal;
}

/** Returns the session's budget warning, unless it is `shownElsewhere`, such as in a banner. */
export function budgetWarning(session: Session, shownElsewhere?: string | null): string | null {
  const { budget, budget_alert, budget_block, state } = session;
  const isNearOrOver = budget && budget.level !== "within" && state !== "closed";
  const block = budget_block?.message === shownElsewhere ? null : budget_block?.message;
  return budget_alert ?? block ?? (isNearOrOver ? budget.message : null);
}

export function overageWarning({ in_overage }: Session): string | null {
  return in_overage
    ? "Your subscription has reached its limit. Extra usage is being billed."
    : null;
}

export function payerWarning({ payer, former_payer }: Session): string | null {
  if (!payer || !former_payer) return null;
  return `This session is now billed to ${payerName(payer)} instead of ${payerName(former_payer)}.`;
}

/** Returns the warnings that the session's running process has reported. */
export function agentWarnings({ notices, pid }: Session): string[] {
  if (pid === null) return [];
  return notices.filter(({ kind }) => kind === "warning").map(({ text }) => text);
}
