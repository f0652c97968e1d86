import { expect, test } from "vitest";
import cases from "../../tests/find_cases.json";
import { matchAt, numberOf, totalOf } from "../src/session/conversation/find/numbering";
import { matchesIn } from "../src/session/conversation/find/pattern";

// The engine's tests read the same cases.
test.each(cases)(
  "the window marks the matches of %j that the engine counts",
  (wanted, wholeWords, text, marked) => {
    const matches = matchesIn(text, { text: wanted, wholeWords });
    expect(matches.map(([start, end]) => text.slice(start, end))).toEqual(marked);
  },
);

test("every match of every row has its own number", () => {
  const route = (...ids) => ids.map((entry) => ({ entry, offset: 0 }));
  const rows = [
    { route: route("a"), count: 2 },
    { route: route("a", "a"), count: 1 },
    { route: route("b"), count: 3 },
  ];
  const numbers = [...Array(totalOf(rows)).keys()];
  expect(numbers.map((number) => matchAt(rows, number).occurrence)).toEqual([0, 1, 0, 0, 1, 2]);
  expect(numbers.map((number) => numberOf(rows, matchAt(rows, number)))).toEqual(numbers);
  expect(numberOf(rows, { route: route("c"), occurrence: 0 })).toBeNull();
});
