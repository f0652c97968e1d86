// Connects a session's summary to the store and the clock.

import { SvelteSet } from "svelte/reactivity";
import type { Session } from "../../bindings/Session";
import { clock } from "../../lib/clock.svelte";
import { store } from "../../lib/store.svelte";
import { budgetWarning, refusalToShow, type Refusal } from "../problems/problems";
import { cacheLine, summarize, type Summary } from "./summary";

/** The ids of the sessions whose one-line command is wholly on the screen. */
export const visibleCommands = new SvelteSet<string>();

export function refusalOf(session: Session): Refusal | null {
  return refusalToShow(session, store.refusalOf(session));
}

/** Returns the session's budget warning, except for the daily budget's, which a banner shows. */
export function budgetWarningOf(session: Session): string | null {
  return budgetWarning(session, store.status?.day_budget?.message);
}

export function cacheLineOf(session: Session): string | null {
  return cacheLine(session, clock.until);
}

export function summaryOf(session: Session): Summary {
  return summarize(session, {
    refusal: refusalOf(session),
    budgetWarning: session.attention === "budget" ? budgetWarning(session) : null,
    cache: cacheLineOf(session),
    now: Date.now(),
  });
}
