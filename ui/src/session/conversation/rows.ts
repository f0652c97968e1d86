// Turns a conversation's entries into the rows that the window draws.

import type { Call } from "../../bindings/Call";
import type { CallOutcome } from "../../bindings/CallOutcome";
import type { Entry } from "../../bindings/Entry";
import type { FileChange } from "../../bindings/FileChange";
import type { Rejection } from "../../bindings/Rejection";

/** An entry as it is shown. The row of a tool call includes the call's results. */
export interface Row {
  entry: Entry;
  call: Call | null;
  outcomes: (CallOutcome & { text: string })[];
}

/**
 * Builds the rows for some entries, without duplicates. A result is left out until the page with
 * its call has been loaded.
 */
export function rowsOf(entries: Entry[]): Row[] {
  const rows: Row[] = [];
  const calls = new Map<string, Row>();
  for (const entry of new Map(entries.map((entry) => [entry.id, entry])).values()) {
    const { detail, text } = entry;
    if (detail?.type === "outcome") {
      calls.get(detail.call)?.outcomes.push({ ...detail, text });
    } else {
      const row = { entry, call: detail?.type === "call" ? detail : null, outcomes: [] };
      if (row.call) calls.set(row.call.call, row);
      rows.push(row);
    }
  }
  return rows;
}

/**
 * Returns the entries of `reported` that come after the last one that is in `written`. Notices are
 * compared by text, because a notice gets a new id when it is written.
 */
export function stillUnwritten(reported: Entry[], written: Entry[]): Entry[] {
  const isSame = (a: Entry, b: Entry): boolean =>
    a.id === b.id ||
    (a.role === "notice" && b.role === "notice" && a.text.trim() === b.text.trim());
  return reported.slice(
    reported.findLastIndex((entry) => written.some((other) => isSame(entry, other))) + 1,
  );
}

/** Returns whether a row's call failed or was rejected. */
export function hasFailed({ outcomes }: Row): boolean {
  return outcomes.some((outcome) => outcome.is_error);
}

export function rejectionOf({ outcomes }: Row): Rejection | null {
  return outcomes.find((outcome) => outcome.rejection !== null)?.rejection ?? null;
}

/** Returns the changes that a row's call made, or else the changes that the call asked for. */
export function changesOf({ call, outcomes }: Row): FileChange[] {
  return outcomes.find((outcome) => outcome.changes.length > 0)?.changes ?? call?.changes ?? [];
}
