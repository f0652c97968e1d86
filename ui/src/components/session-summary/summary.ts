// Chooses the one line that says what a session is doing, or what it needs from the user.

import type { AttentionKind } from "../../bindings/AttentionKind";
import type { Prompt } from "../../bindings/Prompt";
import type { Session } from "../../bindings/Session";
import {
  activityLabel,
  activityVerb,
  closeCause,
  countdown,
  folderName,
  messagePreview,
  money,
  parkCause,
  plural,
  relativePath,
  timeOfDay,
} from "../../lib/format";
import { holdLine } from "../../session/terminal/labels";
import type { Refusal } from "../problems/problems";

/** The parts of a session's one-line summary, in the order in which they are drawn. */
export interface Summary {
  /** The words that open a session's summary line, in the colour of `tone`. */
  label?: string;
  tone?: AttentionKind;
  /** Whether the summary line shows a tick, which says that a closed session can be restored. */
  hasTick?: boolean;
  text?: string;
  /** The part of the summary line that is shown as code: a command, a path or a pattern. */
  code?: string;
  /** The numbers of lines that an edit adds and removes. */
  lines?: { added: number; removed: number };
  /**
   * What the summary line is about. A problem is drawn in red, and a status or the prompt cache in
   * grey.
   */
  topic: "request" | "problem" | "message" | "cache" | "status";
}

/** What a session's one-line summary depends on besides the session itself. */
export interface Circumstances {
  refusal: Refusal | null;
  budgetWarning: string | null;
  /** The line about the session's cache, from `cacheLine`. */
  cache: string | null;
  now: number;
}

const FOLDER_GONE = "Folder is gone";
const STOPPED_LABELS: Partial<Record<string, string>> = {
  error: "Failed",
  limit: "Usage limit",
  budget: "Budget",
};

export function summarize(session: Session, circumstances: Circumstances): Summary {
  const [prompt] = session.prompts;
  if (prompt) return ofPrompt(prompt, session.cwd);
  if (session.phase !== null && session.phase !== "queued")
    return { topic: "status", text: activityLabel(session, circumstances.now) };
  return (
    ofProblem(session, circumstances) ??
    ofQueue(session) ??
    ofAttention(session) ??
    ofState(session, circumstances)
  );
}

/**
 * Returns whether a prompt's text is all that the user needs to decide, so that it can be allowed
 * from one line.
 */
export function fitsOneLine(prompt: Prompt): boolean {
  if (prompt.kind === "terminal") return false;
  const needsCare = prompt.defaults_to_no || prompt.warnings.length > 0;
  return prompt.is_plain_command && !needsCare && !prompt.text.includes("\n");
}

function ofPrompt(prompt: Prompt, folder: string | null): Summary {
  const request = { topic: "request", tone: "blocked" } as const;
  const { changes, text } = prompt;
  if (prompt.kind === "question") return { ...request, label: "Asks", text: firstLine(text) };
  if (prompt.kind === "terminal")
    return text
      ? { ...request, label: "Asks", text: firstLine(text) }
      : { ...request, label: prompt.title };
  if (prompt.is_plan) return { ...request, label: "Plan", text: plainText(firstLine(text)) };
  if (prompt.is_plain_command) return { ...request, label: "Run", code: firstLine(text, true) };
  if (!changes[0]) return { ...request, label: prompt.title };
  const total = (side: "added" | "removed"): number =>
    changes.reduce((sum, change) => sum + change[side], 0);
  return {
    ...request,
    label: "Edit",
    ...(changes.length === 1
      ? { code: relativePath(folder, changes[0].path) }
      : { text: plural(changes.length, "file") }),
    lines: { added: total("added"), removed: total("removed") },
  };
}

function ofProblem(session: Session, { refusal, budgetWarning }: Circumstances): Summary | null {
  if (refusal?.code === "folder_missing") return { topic: "problem", text: FOLDER_GONE };
  if (refusal) return { topic: "problem", text: refusal.message };
  const isStopped = session.attention_kind === "stopped";
  if (!isStopped && (!session.can_continue || session.state === "closed")) return null;
  const stopped = { topic: "message", tone: isStopped ? "stopped" : undefined } as const;
  const label = STOPPED_LABELS[session.attention ?? ""];
  if (label) return { ...stopped, label, text: session.error ?? budgetWarning ?? "" };
  if (session.queued.length > 0) return null;
  return {
    ...stopped,
    label: session.last_turn === "failed" ? "Failed" : "Interrupted",
    text: session.parked ? `· parked ${parkCause(session.parked.cause)}` : "",
  };
}

function ofQueue(session: Session): Summary | null {
  const { queued, unsent, queue_position, in_turn, attention_kind } = session;
  const [first] = queued;
  const text = first?.text ?? (in_turn ? undefined : unsent[0]);
  if (text === undefined) return null;
  const message = { topic: "message", text: messagePreview(text) } as const;
  if (first?.waits_for !== "slot")
    return { ...message, tone: attention_kind ?? undefined, label: "Not sent" };
  return { ...message, label: queue_position === null ? "Queued" : `Queued #${queue_position}` };
}

function ofAttention({ attention_kind, last_reply, background }: Session): Summary | null {
  if (attention_kind === "blocked")
    return { topic: "request", tone: "blocked", label: "Waiting for you", text: "outside Smoor" };
  if (attention_kind !== "finished") return null;
  const tasks = background > 0 ? `· ${plural(background, "background task")} · ` : "";
  const text = tasks + plainText(last_reply ?? "");
  return { topic: "message", tone: "finished", label: "Done", text };
}

function ofState(session: Session, { cache, now }: Circumstances): Summary {
  const { closed, parked, verdict, activity } = session;
  if (session.folder_missing && session.pid === null) return { topic: "status", text: FOLDER_GONE };
  if (closed) {
    const isRoutine = closed.cause === "user" || closed.cause === "found";
    const cause = closeCause(closed.cause);
    if (!verdict?.restorable) return { topic: "status", text: isRoutine ? "" : cause };
    return { topic: "status", label: isRoutine ? "" : cause, hasTick: true, text: verdict.message };
  }
  if (session.phase === null && parked)
    return { topic: "status", text: `Parked ${parkCause(parked.cause)}` };
  if (activity && !session.stalled) {
    const { kind, detail, step } = activity;
    const verb = activityVerb(kind);
    const isPath = kind === "editing" || kind === "reading";
    const isCode = isPath || kind === "command" || kind === "searching";
    const label = step ? `${step.number}/${step.total}` : "";
    if (!detail) return { topic: "status", label, text: step ? `${step.text} · ${verb}` : verb };
    if (!isCode) return { topic: "status", label, text: `${verb} ${detail}` };
    return { topic: "status", label, text: verb, code: isPath ? folderName(detail) : detail };
  }
  const hold = session.in_turn ? null : holdLine(session);
  if (hold) return { topic: "status", text: hold };
  if (session.state === "idle" && session.phase === null)
    return cache ? { topic: "cache", text: cache } : { topic: "status", text: "Ready" };
  return { topic: "status", text: activityLabel(session, now) };
}

/**
 * Describes the prompt cache and the pings that keep it warm, or returns null if there is nothing
 * to say. `until` returns the milliseconds that are left until a time.
 */
export function cacheLine(session: Session, until: (time: string) => number): string | null {
  const { warm, pid, in_turn, prompts } = session;
  const isWorking = in_turn && prompts.length === 0;
  if (warm.expires_at === null || isWorking || session.state === "closed") return null;
  const pings = `${plural(warm.pings, "ping")}, ${money(warm.cost_usd, false)}`;
  if (warm.next_ping_at) return `Kept warm · ${pings}`;
  const msLeft = until(warm.expires_at);
  if (msLeft <= 0 && pid === null) return null;
  const expiry = msLeft > 0 ? `Cache expires in ${countdown(msLeft)}` : "Cache expired";
  return warm.pings > 0 ? `${expiry} · ${pings}` : expiry;
}

/**
 * Returns further facts about a session's prompt cache: the next ping, the cost of rebuilding the
 * cache, and why pings ended.
 */
export function cacheFacts({ warm, hosted }: Session, now: number): string {
  const hasStopped = hosted && warm.mode !== "off" && !warm.active && warm.last_end !== "turn";
  return [
    warm.next_ping_at && `next ping at ${timeOfDay(warm.next_ping_at, now)}`,
    warm.next_ping_at && warm.until && `until ${timeOfDay(warm.until, now)}`,
    `rebuild ${money(warm.rebuild_usd, false).toLowerCase()}`,
    warm.saved_usd > 0 && `saved ${money(warm.saved_usd, false)}`,
    hasStopped && warm.last_end_reason && `pings stopped because ${warm.last_end_reason}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Returns the first line of a text. With `marksCut`, an ellipsis says that more lines follow. */
function firstLine(text: string, marksCut = false): string {
  if (!text.includes("\n")) return text;
  const [line = ""] = text.trimStart().split("\n", 1);
  return marksCut ? `${line} …` : line;
}

/**
 * Returns the time that a session's elapsed time counts from: when it began to wait for the user,
 * began its current activity, or stopped working.
 */
export function elapsedSince(session: Session): string {
  return (
    session.attention_since ??
    session.activity?.since ??
    (session.closed ?? session.parked)?.at ??
    session.last_activity
  );
}

/** Removes the Markdown marks that are noise in a one-line preview. */
export function plainText(markdown: string): string {
  return markdown.replace(/^#+\s|\*\*|`/gm, "");
}
