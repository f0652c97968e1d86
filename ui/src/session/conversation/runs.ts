// Groups long runs of tool calls, and says what a run did.

import type { Call } from "../../bindings/Call";
import { changesOf, hasFailed, type Row } from "./rows";

/** The least number of consecutive tool calls that are folded into one line. */
const MIN_RUN_CALLS = 4;

/** One item of the conversation's list: a single row, or a run of consecutive tool calls. */
export interface Block {
  /** The id of the first row's entry. */
  id: string;
  rows: Row[];
}

/**
 * Groups rows into the list's items: single rows, and runs of consecutive tool calls. A run
 * includes the model's thinking between its calls.
 */
export function blocksOf(rows: Row[]): Block[] {
  const groups: Row[][] = [];
  for (const row of rows) {
    const group = groups.at(-1);
    if (group?.[0] && canFold(group[0]) && canFold(row)) group.push(row);
    else groups.push([row]);
  }
  return groups
    .flatMap((group) =>
      callsIn(group).length >= MIN_RUN_CALLS ? [group] : group.map((row) => [row]),
    )
    .map((group) => ({ id: group[0]?.entry.id ?? "", rows: group }));
}

/**
 * Returns whether a row can be folded into a run of tool calls. A plan and a question cannot,
 * because they are addressed to the user.
 */
function canFold({ entry, call }: Row): boolean {
  return call ? call.kind !== "plan" && call.action !== "question" : entry.role === "thinking";
}

function callsIn(rows: Row[]): (Row & { call: Call })[] {
  return rows.filter((row): row is Row & { call: Call } => row.call !== null);
}

/** Counts a run's calls, as in "14 tool calls". */
export function runTitle(rows: Row[]): string {
  return counted(callsIn(rows).length, "tool call");
}

/** Says what the successful calls among `rows` did, as in "read 6 files, ran 5 commands". */
export function runSummary(rows: Row[]): string {
  const [read, edited] = [new Set<string>(), new Set<string>()];
  let [searches, commands, subagents, others] = [0, 0, 0, 0];
  for (const row of callsIn(rows).filter((row) => !hasFailed(row))) {
    const { call, entry } = row;
    const changes = changesOf(row);
    if (changes.length > 0) for (const { path } of changes) edited.add(path);
    else if (call.action === "edit") edited.add(call.subject);
    else if (call.action === "read") read.add(call.file ?? entry.id);
    else if (call.action === "search") searches += 1;
    else if (call.action === "command") commands += 1;
    else if (call.kind === "subagent") subagents += 1;
    else others += 1;
  }
  const parts = [
    read.size > 0 && `read ${counted(read.size, "file")}`,
    searches > 0 && `searched ${searches === 1 ? "once" : `${searches} times`}`,
    commands > 0 && `ran ${counted(commands, "command")}`,
    edited.size > 0 && `edited ${counted(edited.size, "file")}`,
    subagents > 0 && `started ${counted(subagents, "subagent")}`,
  ].filter((part) => part !== false);
  if (others > 0 && parts.length > 0) parts.push(`made ${counted(others, "other call")}`);
  if (parts.length > 0) return parts.join(", ");
  const names = callsIn(rows).map(({ call }) => call.label ?? call.tool);
  return [...new Set(names)].join(", ");
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
