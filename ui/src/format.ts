import { format, formatDistanceStrict, isSameDay } from "date-fns";
import type { CloseCause } from "./bindings/CloseCause";
import type { ParkCause } from "./bindings/ParkCause";
import type { Payer } from "./bindings/Payer";
import type { Phase } from "./bindings/Phase";
import type { Session } from "./bindings/Session";
import type { State } from "./bindings/State";

export const STATE_NAMES: Record<State, string> = { live: "Live", idle: "Idle", parked: "Parked", closed: "Closed" };

export const PAYERS: Record<Payer, string> = {
  subscription: "a subscription",
  api_key: "an API key",
  provider: "a provider",
};

const PHASES: Record<Phase, string> = {
  queued: "Waiting for a slot",
  checking: "Checking…",
  starting: "Starting…",
  stopping: "Stopping…",
};

const PARK_CAUSES: Record<ParkCause, string> = {
  budget: "as it worked on past a budget",
  user: "by you",
  idle: "as it went unused",
  evicted: "to free its slot",
  queued: "before it had a slot",
  quit: "when Smoor quit",
  exited: "when its terminal ended",
  crashed: "when the agent stopped",
  interrupted: "as Smoor was cut off",
};

const CLOSE_CAUSES: Record<CloseCause, string> = {
  user: "Closed",
  exited: "Exited",
  cleared: "Cleared",
  crashed: "Crashed twice",
  expired: "Expired",
  lost: "Lost",
  found: "Last used",
};

const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", signDisplay: "negative" });
const DECIMAL = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

export function signed(usd: number): string {
  return DOLLARS.format(usd).replace("-", "−");
}

export function count(number: number): string {
  return DECIMAL.format(number);
}

export function money(usd: number | null, lowerBound: boolean): string {
  if (usd === null) return "Unpriced";
  if (lowerBound) return `≥ ${signed(usd)}`;
  return usd > 0 && usd < 0.005 ? "< $0.01" : signed(usd);
}

export function countdown(ms: number): string {
  const [seconds, minutes] = [Math.max(0, Math.ceil(ms / 1_000)), Math.floor(ms / 60_000)];
  return seconds < 60 ? `${seconds} s` : `${Math.max(1, minutes)} min`;
}

export function timeOfDay(time: string, now: number): string {
  return format(time, isSameDay(time, now) ? "HH:mm" : "EEE HH:mm");
}

/** In any order and either case. */
export function hasWords(text: string, words: string): boolean {
  const lower = text.toLowerCase();
  return words
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}

export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function roughly(number: number): string {
  return number.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
}

export function memory(bytes: number): string {
  return bytes < 1e9 ? `${count(Math.round(bytes / 1e6))} MB` : `${count(bytes / 1e9)} GB`;
}

export function ago(time: string, now: number): string {
  return now - Date.parse(time) < 60_000 ? "just now" : formatDistanceStrict(time, now, { addSuffix: true });
}

export function folderName(path: string): string {
  return path.split(/[\\/]/).findLast((name) => name !== "") ?? path;
}

/** Without the folder that it begins with. */
export function within(folder: string | null, path: string): string {
  return folder !== null && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

export function place({ cwd, branch }: Session): string {
  return [cwd && folderName(cwd), branch].filter((part) => part !== null).join(" · ");
}

/** What a session is doing, or since when it has been at rest. */
export function situation(session: Session, now: number): string {
  if (session.phase) return PHASES[session.phase];
  if (session.parked) return `Parked ${ago(session.parked.at, now)}, ${PARK_CAUSES[session.parked.cause]}`;
  if (session.closed) return `${CLOSE_CAUSES[session.closed.cause]} ${ago(session.closed.at, now)}`;
  if (session.prompts.length > 0) return "Waiting for you";
  if (session.external && session.state === "live" && session.attention) return "Waiting for you, in its own window";
  if (session.notices.some(({ kind }) => kind === "retry")) return "Retrying a failed request…";
  if (session.stalled) return "Stalled: no output for minutes";
  if (session.in_turn) return "Working…";
  if (session.background > 0) return `In the background: ${session.background}`;
  return `Last used ${ago(session.last_activity, now)}`;
}
