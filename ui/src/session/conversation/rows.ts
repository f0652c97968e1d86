// Turns a conversation's entries into the rows that the window draws.

import type { Call } from "../../bindings/Call";
import type { CallOutcome } from "../../bindings/CallOutcome";
import type { Entry } from "../../bindings/Entry";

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

/** Splits a diff into runs of lines of the same kind, so that a long diff needs few elements. */
export function diffRuns(diff: string): string[] {
  const runs: string[][] = [];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const last = runs.at(-1);
    if (last?.[0]?.charAt(0) === line.charAt(0)) last.push(line);
    else runs.push([line]);
  }
  return runs.map((lines) => lines.join("\n"));
}
