import { expect, test } from "vitest";
import { choose, replyTo } from "../src/components/prompts/replies";
import { cacheLine, fitsOneLine, summarize } from "../src/components/session-summary/summary";
import { elapsed } from "../src/lib/format";
import { keyName } from "../src/lib/keyEvents";
import { whyImmovable } from "../src/lib/moves";
import { Round } from "../src/triage/round";

const NOW = Date.parse("2026-03-01T12:00:00Z");
const minutesAgo = (minutes) => new Date(NOW - minutes * 60_000).toISOString();
const waiting = (id, attention_kind, minutes) => ({
  id,
  attention_kind,
  attention_since: minutesAgo(minutes),
});

test("the round keeps its place when sessions are skipped, answered and ask again", () => {
  const round = new Round();
  const [a, b, c] = [9, 8, 7].map((minutes, index) => waiting("abc"[index], "blocked", minutes));
  const next = (sessions, current) => round.advance(sessions, current, NOW)?.id;
  expect([next([c, a, b], null), next([c, a, b], "a")]).toEqual(["a", "b"]);
  // The user skipped a and answered b, which then asked again.
  const again = waiting("b", "blocked", -1);
  expect(next([a, c], null)).toBe("c");
  expect([next([a, again], null), next([a], null), next([a], "a"), next([], null)]).toEqual([
    "b",
    "a",
    "a",
    undefined,
  ]);
});

test("the round reaches stopped and then finished sessions only when none is blocked", () => {
  const round = new Round();
  const rest = [waiting("done", "finished", 9), waiting("failed", "stopped", 5)];
  const all = [...rest, waiting("asks", "blocked", 1)];
  const visits = [all, all, rest, rest, rest].map((now) => round.advance(now, null, NOW)?.id);
  expect(visits).toEqual(["asks", "asks", "failed", "done", "failed"]);
});

test("a session that stopped since the last visit comes before the remaining finished ones", () => {
  const round = new Round();
  const finished = [waiting("first", "finished", 9), waiting("second", "finished", 8)];
  round.advance(finished, null, NOW);
  expect(round.advance([...finished, waiting("new", "stopped", -1)], null, NOW)?.id).toBe("new");
});

test("a key has one name with Caps Lock on and on other layouts", () => {
  const keys = [
    ["Y", "KeyY"],
    ["y", "KeyZ"],
    ["н", "KeyY"],
    ["é", "Digit2"],
    ["Escape", "Escape"],
  ];
  const names = keys.map(([key, code]) => keyName({ key, code, shiftKey: false }));
  expect(names).toEqual(["y", "y", "y", "2", "Escape"]);
  expect(keyName({ key: "/", code: "Digit7", shiftKey: true })).toBe("/");
});

test("an option that contains another is chosen and sent alone", () => {
  for (const takes_several of [false, true]) {
    const question = { options: ["Yes", "Yes, always", "No"], takes_several };
    const chosen = choose(question, [], 1);
    expect([chosen, replyTo(question, { chosen, typed: "" })]).toEqual([[1], "Yes, always"]);
  }
  const several = { options: ["A", "B", "C"], takes_several: true };
  const chosen = [2, 1, 0, 1].reduce((sofar, position) => choose(several, sofar, position), []);
  expect(replyTo(several, { chosen, typed: "and D" })).toBe("A, C, and D");
});

const session = (fields) => ({
  state: "idle",
  cwd: "/shop",
  pid: null,
  phase: null,
  prompts: [],
  queued: [],
  unsent: [],
  attention: null,
  attention_kind: null,
  ...fields,
});
const prompt = (fields) => ({ kind: "permission", changes: [], warnings: [], text: "", ...fields });
const command = prompt({ is_plain_command: true, text: "cargo test" });
const summaryOf = (fields) =>
  summarize(session(fields), { refusal: null, budgetWarning: null, cache: null, now: NOW });
const line = (fields) => {
  const { label, text, code } = summaryOf(fields);
  return [label, text, code].filter(Boolean).join(" ");
};

test("the line says what a session needs, or else what it is doing", () => {
  const change = { path: "/shop/src/cart.ts", added: 3, removed: 1 };
  const step = { text: "Add tests", number: 3, total: 7 };
  const lines = [
    { prompts: [command] },
    { prompts: [{ ...command, text: "ls\nrm -r ." }] },
    { prompts: [prompt({ changes: [change] })] },
    { prompts: [prompt({ title: "Wants to use Fetch", text: "{}" })] },
    { prompts: [prompt({ kind: "question", text: "Which region?" })] },
    { attention: "error", attention_kind: "stopped", error: "Overloaded" },
    { can_continue: true, attention_kind: "stopped", parked: { cause: "quit" } },
    { attention_kind: "finished", last_reply: "## All **214** pass" },
    { phase: "queued", queue_position: 2, queued: [{ text: "next", waits_for: "slot" }] },
    { state: "live", activity: { kind: "editing", detail: "src/invoice.rs", step } },
    { state: "live", activity: { kind: "thinking", detail: null, step } },
    { state: "live", activity: { kind: "dreaming_on", detail: null, step: null } },
  ].map(line);
  expect(lines).toEqual([
    "Run cargo test",
    "Run ls …",
    "Edit src/cart.ts",
    "Wants to use Fetch",
    "Asks Which region?",
    "Failed Overloaded",
    "Interrupted · parked when Smoor quit",
    "Done All 214 pass",
    "Queued #2 next",
    "3/7 Editing invoice.rs",
    "3/7 Add tests · Thinking",
    "dreaming on",
  ]);
});

test("only a plain command of one line with no warning can be allowed from the line", () => {
  const variants = [
    {},
    { text: "ls\nrm -r ." },
    { warnings: ["Leaves the sandbox"] },
    { defaults_to_no: true },
    { is_plain_command: false },
  ];
  const fits = variants.map((fields) => fitsOneLine({ ...command, ...fields }));
  expect(fits).toEqual([true, false, false, false, false]);
});

test("a closed session has no tick once its folder is gone", () => {
  const closed = { state: "closed", closed: { cause: "user" }, verdict: { restorable: true } };
  expect(summaryOf(closed).hasTick).toBe(true);
  expect(summaryOf({ ...closed, folder_missing: true })).toEqual({
    topic: "status",
    text: "Folder is gone",
  });
});

test("the cache's line has the count and the cost of its pings", () => {
  const warm = { expires_at: minutesAgo(-26), pings: 4, cost_usd: 0.11, next_ping_at: null };
  const lines = [{ pings: 0 }, {}, { next_ping_at: minutesAgo(-20) }, { expires_at: null }].map(
    (fields) =>
      cacheLine(session({ warm: { ...warm, ...fields } }), (time) => Date.parse(time) - NOW),
  );
  expect(lines).toEqual([
    "Cache expires in 26 min",
    "Cache expires in 26 min · 4 pings, $0.11",
    "Kept warm · 4 pings, $0.11",
    null,
  ]);
});

test("an elapsed time takes the largest unit that fits, and becomes a date", () => {
  const times = [0.5, 59, 60 * 23, 60 * 24 * 6].map((ago) => elapsed(minutesAgo(ago), NOW, true));
  expect(times).toEqual(["30 s", "59 min", "23 h", "6 d"]);
  expect(elapsed(minutesAgo(0.5), NOW, false)).toBe("now");
  expect(elapsed("2025-10-09T12:00:00", NOW, false)).toBe("9 Oct 2025");
});

test("a move that is impossible has a reason", () => {
  expect(whyImmovable(session({ external: true }), "parked")).toContain("outside Smoor");
  expect(whyImmovable(session({}), "live")).toContain("send it a message");
  expect(["idle", "parked"].map((target) => whyImmovable(session({}), target))).toEqual([
    null,
    null,
  ]);
});
