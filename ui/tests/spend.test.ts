import { expect, test } from "vitest";
import { firstDay, PERIODS } from "../src/lib/dateRange";
import { dollars, money } from "../src/lib/format";
import { checkRange } from "../src/spend/range";
import { chartDays, groupRows, hitRate, sessionOf, total } from "../src/spend/totals";

const row = (fields) => ({
  key: "s",
  input: 10,
  output: 1,
  cache_read: 80,
  cache_write_5m: 5,
  cache_write_1h: 5,
  requests: 1,
  cost_usd: 1,
  lower_bound: false,
  ...fields,
});

test("a subagent adds to its session and is not counted as a session", () => {
  const groups = groupRows(
    [row({ key: "cheap" }), row(), row({ key: "helper", parent: "s" })],
    sessionOf,
  );
  expect(groups.map(({ key, usd, sessions }) => [key, usd, sessions])).toEqual([
    ["s", 2, 1],
    ["cheap", 1, 1],
  ]);
});

test("what is unpriced is never shown as free", () => {
  const unpriced = row({ cost_usd: null, lower_bound: true });
  expect(total([unpriced]).usd).toBeNull();
  expect(total([unpriced, row()])).toMatchObject({ usd: 1, lowerBound: true });
});

test("the hit rate is of the whole prompt", () => {
  expect([hitRate(total([row()])), hitRate(total([]))]).toEqual(["80%", "–"]);
});

test("a period ends today and includes it", () => {
  const days = PERIODS.map((period) => firstDay(period, Date.parse("2026-03-05T00:30:00")));
  expect(days).toEqual([
    "2026-03-05",
    "2026-02-27",
    "2026-02-04",
    "2025-12-06",
    "2026-03-01",
    null,
  ]);
});

test("last month is the whole of the previous month", () => {
  const choice = { name: "Last month", since: "", until: "" };
  expect(checkRange(choice, Date.parse("2026-03-31T12:00:00"))).toEqual({
    range: { since: "2026-02-01", until: "2026-02-28" },
  });
});

test("a custom range may be open, but never has a day that does not exist or a reversed order", () => {
  const check = (since, until) => checkRange({ name: "Custom", since, until }, 0);
  expect(check(" 2026-09-01", "")).toEqual({ range: { since: "2026-09-01", until: null } });
  expect(check("2026-09-01", "2026-09-31").field).toBe("until");
  expect(check("09/01/2026", "").field).toBe("since");
  expect(check("2026-09-02", "2026-09-01").problem).toContain("ends before it starts");
});

test("a ping's cost looks the same wherever it is shown", () => {
  expect([dollars(0.002), money(0.002, false)]).toEqual(["< $0.01", "< $0.01"]);
});

test("the chart has the days with no spend, but not centuries of them", () => {
  const rows = [row({ key: "2026-03-02" }), row({ key: "unknown" })];
  const days = (since, until) => chartDays(rows, { since, until }, "2026-03-03");
  expect(days("2026-03-01", null)).toEqual(["2026-03-01", "2026-03-02", "2026-03-03"]);
  expect(days(null, null)).toEqual(["2026-03-02", "2026-03-03"]);
  expect(days("0002-01-01", "9999-01-01")).toEqual(["2026-03-02"]);
});
