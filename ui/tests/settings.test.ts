import { expect, test } from "vitest";
import { fromText } from "../src/settings/values";

test("an amount can have a dollar sign or a decimal comma", () => {
  const typed = ["7.50", " $3 ", "7,50", "$ 0,075"];
  expect(typed.map((text) => fromText(text, "number"))).toEqual([7.5, 3, 7.5, 0.075]);
});

test("text that is not clearly a number is passed on for the engine to refuse", () => {
  for (const text of ["1,000", "$", "three"]) expect(fromText(text, "number")).toBe(text);
});
