import type { Call } from "../../bindings/Call";
import type { CallOutcome } from "../../bindings/CallOutcome";
import type { Entry } from "../../bindings/Entry";

/** An entry as it is shown: a tool call has its results in it. */
export interface Row {
  entry: Entry;
  call: Call | null;
  outcomes: (CallOutcome & { text: string })[];
}

/** A result whose call is on a page that is not there yet waits for that page. */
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

/** What was said after the last of it that has been written. A notice has another id once it is. */
export function stillUnwritten(said: Entry[], written: Entry[]): Entry[] {
  const isSame = (a: Entry, b: Entry): boolean =>
    a.id === b.id || (a.role === "notice" && b.role === "notice" && a.text.trim() === b.text.trim());
  return said.slice(said.findLastIndex((entry) => written.some((other) => isSame(entry, other))) + 1);
}

/** A diff's lines, with those of one kind joined, so that thousands of them draw at once. */
export function runsOf(diff: string): string[] {
  const runs: string[][] = [];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const last = runs.at(-1);
    if (last?.[0]?.charAt(0) === line.charAt(0)) last.push(line);
    else runs.push([line]);
  }
  return runs.map((lines) => lines.join("\n"));
}
