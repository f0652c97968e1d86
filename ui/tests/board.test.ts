import { expect, test } from "vitest";
import {
  activityLabel,
  dollars,
  folderAndBranch,
  memorySize,
  money,
  stateName,
} from "../src/lib/format";
import { moveTo, restore, withRemedy } from "../src/lib/moves";
import { columnOf, dateHeading, STATES } from "../src/lib/order";

const session = (fields) => ({
  id: "s",
  state: "idle",
  attention_since: null,
  last_activity: "2026-03-01T12:00:00",
  closed: null,
  branch: null,
  ...fields,
});

test("dragging a card does what its button does", () => {
  const verbs = STATES.map((state) =>
    STATES.map((target) => moveTo(session({ state }), target)?.verb ?? null),
  );
  expect(verbs).toEqual([
    [null, null, "Park", "Close"],
    [null, null, "Park", "Close"],
    ["Wake", "Wake", null, "Close"],
    ["Restore", "Restore", "Restore", null],
  ]);
});

test("an external session cannot be moved", () => {
  expect(STATES.map((target) => moveTo(session({ external: true }), target))).toEqual([
    null,
    null,
    null,
    null,
  ]);
});

test("only a drop on Parked restores without a process", () => {
  const parks = (target) => moveTo(session({ state: "closed" }), target).request.parked;
  expect(["live", "idle", "parked"].map(parks)).toEqual([false, false, true]);
});

test("closed sessions go under the local day or month", () => {
  const under = (now) => dateHeading(session({}), Date.parse(now));
  const nows = [
    "2026-03-01T23:59:00",
    "2026-03-02T00:01:00",
    "2026-12-31T00:00:00",
    "2027-01-01T00:00:00",
  ];
  expect(nows.map(under)).toEqual(["Today", "Yesterday", "March", "March 2026"]);
});

test("a cost never looks smaller or more certain than it is", () => {
  const costs = [
    money(1234.5, false),
    money(0.001, false),
    money(0, false),
    money(2, true),
    money(null, true),
  ];
  expect(costs).toEqual(["$1,234.50", "< $0.01", "$0.00", "≥ $2.00", "Unpriced"]);
});

test("a loss keeps its sign unless it rounds to nothing, and memory takes the unit that fits", () => {
  expect([-1234.5, -0.001, 0.25].map(dollars)).toEqual(["−$1,234.50", "$0.00", "$0.25"]);
  expect([412.4e6, 1e9, 2.46e9].map(memorySize)).toEqual(["412 MB", "1 GB", "2.5 GB"]);
});

test("a project is named after its folder, wherever the transcript was written", () => {
  const places = ["/work/shop/", "C:\\work\\shop", "/", null].map((cwd) =>
    folderAndBranch(session({ cwd })),
  );
  expect(places).toEqual(["shop", "shop", "/", ""]);
});

test("a remedy keeps the folder and the other flags, and replaces another transcript remedy", () => {
  const refused = restore("s", { cwd: "/shop", from_vault: true, start_work: true });
  expect(withRemedy(refused, "repair")).toEqual({
    ...refused,
    accept: false,
    from_vault: false,
    repair: true,
  });
  expect(withRemedy(restore("s", { accept: true }), "start_work")).toMatchObject({
    accept: true,
    start_work: true,
  });
});

test("a session with enum values from a newer engine is shown, and offers no move", () => {
  const now = Date.parse("2026-03-01T12:00:10");
  const unknown = session({ state: "hibernating", phase: "thawing_out" });
  expect(columnOf(unknown)).toBe("live");
  expect([stateName(unknown.state), activityLabel(unknown, now)]).toEqual([
    "hibernating",
    "thawing out",
  ]);
  expect(STATES.map((target) => moveTo(unknown, target))).toEqual([null, null, null, null]);
  const parked = session({ parked: { at: "2026-03-01T12:00:00", cause: "by_policy" } });
  expect(activityLabel(parked, now)).toBe("Parked just now by policy");
});
