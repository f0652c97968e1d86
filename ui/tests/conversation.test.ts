import { expect, test } from "vitest";
import { commandIn, fileSuggestion, matchingCommands, tokenAt } from "../src/lib/completion";
import { escapeControlCharsIn } from "../src/lib/controlChars";
import { diffRuns, rowsOf, stillUnwritten } from "../src/session/conversation/rows";

const entry = (id, fields = {}) => ({ id, role: "assistant", text: id, at: null, ...fields });

test("a result joins its call, waits for one that is not loaded, and nothing shows twice", () => {
  const outcome = (id, call) => entry(id, { detail: { type: "outcome", call } });
  const call = entry("b", { detail: { type: "call", call: "1" } });
  const rows = rowsOf([outcome("a", "0"), call, entry("c"), outcome("d", "1"), entry("c")]);
  expect(rows.map((row) => [row.entry.id, row.outcomes.map((result) => result.text)])).toEqual([
    ["b", ["d"]],
    ["c", []],
  ]);
});

test("a reported entry is dropped once it or a later entry has been written", () => {
  const said = [entry("retry", { role: "notice" }), entry("reply"), entry("later")];
  expect(stillUnwritten(said, [entry("reply")])).toEqual([entry("later")]);
  expect(stillUnwritten(said, [entry("other", { role: "notice", text: "retry" })])).toHaveLength(2);
});

test("a diff is drawn in runs", () => {
  expect(diffRuns("@@\n a\n-b\n-c\n+d\n")).toEqual(["@@", " a", "-b\n-c", "+d"]);
});

test("controls and overrides are made visible at any depth, and other text is left alone", () => {
  expect(escapeControlCharsIn({ a: ["\u001b[2J\u202e", 1, null], b: "שלום\t👩‍💻\r\n" })).toEqual({
    a: ["␛[2J‹U+202E›", 1, null],
    b: "שלום\t👩‍💻\r\n",
  });
});

test("a command is completed only at the start, and a file anywhere but inside a word", () => {
  const kinds = ["/co", "see /co", "see @sr", "me@home", "@a\n@", "@a "].map(
    (text) => tokenAt(text, text.length)?.kind,
  );
  expect(kinds).toEqual(["/", undefined, "@", undefined, "@", undefined]);
  expect(["a b.txt", "src/"].map((path) => fileSuggestion(path).insert)).toEqual([
    '@"a b.txt" ',
    "@src/",
  ]);
});

test("commands that begin with the text come first, and a path is not a command", () => {
  const commands = ["/recap", "/clear", "/init"].map((name) => ({
    name,
    aliases: [],
    description: "",
  }));
  expect(matchingCommands("c", commands).map(({ label }) => label)).toEqual(["/clear", "/recap"]);
  expect([" /foo bar", "/usr/bin is full", "a /foo"].map(commandIn)).toEqual(["/foo", null, null]);
});
