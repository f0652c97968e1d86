import { expect, test } from "vitest";
import { keepPlace, sortForBoard } from "../src/lib/order";
import { isErrorOutdated } from "../src/lib/requestErrors";

const at = (minute) => `2026-03-01T12:0${minute}:00Z`;
const session = (id, fields = {}) => ({
  id,
  state: "live",
  attention_kind: null,
  attention_since: null,
  queue_position: null,
  last_activity: at(0),
  closed: null,
  prompts: [],
  refusal: null,
  ...fields,
});
const idsOf = (sessions) => sortForBoard(sessions).map(({ id }) => id);

test("blocked comes before stopped and finished, then the queue in its order, then the newest", () => {
  const waiting = (id, attention_kind, minute) =>
    session(id, { attention_kind, attention_since: at(minute) });
  const sessions = [
    waiting("blocked long", "blocked", 4),
    waiting("blocked briefly", "blocked", 5),
    waiting("stopped", "stopped", 3),
    waiting("finished", "finished", 2),
    waiting("from a newer engine", "lonely", 1),
    session("starts next", { queue_position: 1 }),
    session("starts later", { queue_position: 2, last_activity: at(1) }),
    session("new", { last_activity: at(9) }),
    session("old a"),
    session("old b"),
  ];
  expect(idsOf(sessions.toReversed())).toEqual(sessions.map(({ id }) => id));
});

test("a live session keeps its place until it needs the user or changes its state", () => {
  const top = session("top", { last_activity: at(1) });
  let previous = session("below");
  const orderAfter = (fields) => {
    const next = session("below", { last_activity: at(5), ...fields });
    keepPlace(next, previous);
    previous = next;
    return idsOf([top, next]);
  };
  expect(orderAfter({})).toEqual(["top", "below"]);
  expect(orderAfter({ attention_kind: "blocked" })).toEqual(["below", "top"]);
  expect(orderAfter({})).toEqual(["top", "below"]);
  expect(orderAfter({ state: "idle" })).toEqual(["below", "top"]);
});

test("an error goes when its cause may have gone, but not with every update", () => {
  const error = { code: "over_budget" };
  const blocked = { budget: { usd: 1 }, budget_block: error, in_turn: false };
  const isOutdatedBy = (change) =>
    isErrorOutdated(error, session("s", blocked), session("s", { ...blocked, ...change }));
  expect(isOutdatedBy({ memory_bytes: 1, cost_usd: 2, phase: "checking" })).toBe(false);
  const causes = [
    { budget: { usd: 5 } },
    { budget_block: null },
    { state: "parked" },
    { in_turn: true },
    { refusal: error },
  ];
  expect(causes.map(isOutdatedBy)).toEqual(causes.map(() => true));
});
