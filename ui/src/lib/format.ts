// Formats numbers, times, paths and session states for display.

import { format, formatDistanceStrict, isSameDay, isSameYear } from "date-fns";
import type { ActivityKind } from "../bindings/ActivityKind";
import type { CloseCause } from "../bindings/CloseCause";
import type { ParkCause } from "../bindings/ParkCause";
import type { Payer } from "../bindings/Payer";
import type { Phase } from "../bindings/Phase";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";
import { labelFor, type Labels } from "./labels";

const STATE_NAMES: Labels<State> = {
  live: "Live",
  idle: "Idle",
  parked: "Parked",
  closed: "Closed",
};

const PAYERS: Labels<Payer> = {
  subscription: "a subscription",
  api_key: "an API key",
  provider: "a provider",
};

const PHASES: Labels<Phase> = {
  queued: "Waiting for a free slot",
  checking: "Verifying…",
  starting: "Starting…",
  stopping: "Stopping…",
};

/** The label for each reason why a session was parked. It completes "Parked 5 minutes ago". */
const PARK_CAUSES: Labels<ParkCause> = {
  budget: "for exceeding a budget",
  user: "by you",
  idle: "for inactivity",
  evicted: "to free a slot",
  queued: "while waiting for a slot",
  quit: "when Smoor quit",
  exited: "when it exited in its terminal",
  crashed: "after the agent stopped unexpectedly",
  interrupted: "after Smoor stopped unexpectedly",
  switching: "to switch between Chat and Terminal",
  adopted: "when it moved into Smoor",
};

/** The label for each way in which a session was closed. A time such as "5 minutes ago" follows. */
const CLOSE_CAUSES: Labels<CloseCause> = {
  user: "Closed",
  exited: "Exited",
  cleared: "Cleared",
  left: "Left for another conversation",
  crashed: "Crashed twice",
  expired: "Closed automatically",
  lost: "Lost",
  found: "Last used",
};

/** The label for each kind of agent activity. Any detail, such as the command, follows it. */
const ACTIVITIES: Labels<ActivityKind> = {
  thinking: "Thinking",
  writing: "Writing",
  command: "Running",
  editing: "Editing",
  reading: "Reading",
  searching: "Searching",
  tool: "Using",
  subagents: "Delegating",
  retrying: "Retrying",
  compacting: "Compacting",
};

const DOLLARS = new Intl.NumberFormat("en-US", {
  style: "currency",
  currency: "USD",
  signDisplay: "negative",
});
const DECIMAL = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

export function stateName(state: State): string {
  return labelFor(STATE_NAMES, state);
}

/** Returns a phrase that completes "Billed to", such as "an API key". */
export function payerName(payer: Payer): string {
  return labelFor(PAYERS, payer);
}

/** Formats an amount that may be negative. A cost of under half a cent is not shown as zero. */
export function dollars(usd: number): string {
  if (usd > 0 && usd < 0.005) return "< $0.01";
  return DOLLARS.format(usd).replace("-", "−");
}

export function count(number: number): string {
  return DECIMAL.format(number);
}

/** Formats a cost so that it never looks smaller or more certain than it is. */
export function money(usd: number | null, lowerBound: boolean): string {
  if (usd === null) return "Unpriced";
  return lowerBound ? `≥ ${DOLLARS.format(usd)}` : dollars(usd);
}

/** Formats a remaining time in minutes, or in seconds during the last minute. */
export function countdown(ms: number): string {
  const seconds = Math.max(0, Math.ceil(ms / 1_000));
  const minutes = Math.floor(ms / 60_000);
  return seconds < 60 ? `${seconds} s` : `${Math.max(1, minutes)} min`;
}

/**
 * Formats the time since `time` as briefly as possible, and as a date after a week. The first minute
 * is "now", unless `countsSeconds` is set.
 */
export function elapsed(time: string, now: number, countsSeconds: boolean): string {
  const seconds = Math.max(0, Math.floor((now - Date.parse(time)) / 1_000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return countsSeconds ? `${seconds} s` : "now";
  if (hours === 0) return `${minutes} min`;
  if (hours < 24) return `${hours} h`;
  if (hours < 7 * 24) return `${Math.floor(hours / 24)} d`;
  return format(time, isSameYear(time, now) ? "d MMM" : "d MMM yyyy");
}

/** Formats a time as "14:30", with the weekday in front unless the time is today. */
export function timeOfDay(time: string, now: number): string {
  return format(time, isSameDay(time, now) ? "HH:mm" : "EEE HH:mm");
}

/** Returns whether `text` contains all of `words`, in any order and ignoring case. */
export function containsWords(text: string, words: string): boolean {
  const lower = text.toLowerCase();
  return words
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}

export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Formats a large number with a suffix, such as "1.2M". */
export function compactNumber(number: number): string {
  return number.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
}

export function memorySize(bytes: number): string {
  return bytes < 1e9 ? `${count(Math.round(bytes / 1e6))} MB` : `${count(bytes / 1e9)} GB`;
}

export function ago(time: string, now: number): string {
  return now - Date.parse(time) < 60_000
    ? "just now"
    : formatDistanceStrict(time, now, { addSuffix: true });
}

/** Returns the last component of a Unix or Windows path. */
export function folderName(path: string): string {
  return path.split(/[\\/]/).findLast((name) => name !== "") ?? path;
}

/** Returns `path` relative to `folder`, or unchanged if it is outside that folder. */
export function relativePath(folder: string | null, path: string): string {
  return folder !== null && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

/** Returns the name of a session's project, or of its folder until the project is known. */
export function projectName({ project_name, cwd }: Session): string | null {
  return project_name ?? (cwd && folderName(cwd));
}

export function folderAndBranch(session: Session): string {
  return [projectName(session), session.branch].filter((part) => part !== null).join(" · ");
}

/** Returns a phrase that completes "Parked", such as "to free a slot". */
export function parkCause(cause: ParkCause): string {
  return labelFor(PARK_CAUSES, cause);
}

export function closeCause(cause: CloseCause): string {
  return labelFor(CLOSE_CAUSES, cause);
}

/** Returns the verb for what a turn is doing, such as "Running". */
export function activityVerb(kind: ActivityKind): string {
  return labelFor(ACTIVITIES, kind);
}

/** Describes what a session is doing, or how long ago it was parked, closed or last used. */
export function activityLabel(session: Session, now: number): string {
  if (session.phase) return labelFor(PHASES, session.phase);
  if (session.parked)
    return `Parked ${ago(session.parked.at, now)} ${parkCause(session.parked.cause)}`;
  if (session.closed) return `${closeCause(session.closed.cause)} ${ago(session.closed.at, now)}`;
  if (session.prompts.length > 0) return "Waiting for you";
  if (session.external && session.state === "live" && session.attention)
    return "Waiting for you outside Smoor";
  if (session.notices.some(({ kind }) => kind === "retry")) return "Retrying a failed request…";
  if (session.stalled) return "Stalled: no output for several minutes";
  if (session.in_turn) return "Working…";
  if (session.background > 0) return plural(session.background, "background task");
  return `Last used ${ago(session.last_activity, now)}`;
}

/** Returns a pending message's text, or a label if the message consists only of images. */
export function messagePreview(text: string): string {
  return text.trim() === "" ? "Attached image" : text;
}
