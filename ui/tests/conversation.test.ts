import { expect, test } from "vitest";
import { commandIn, fileSuggestion, matchingCommands, tokenAt } from "../src/lib/completion";
import { escapeControlCharsIn } from "../src/lib/controlChars";
import { diffLines } from "../src/session/conversation/diffLines";
import { rowsOf, stillUnwritten } from "../src/session/conversation/rows";
import { blocksOf, runSummary, runTitle } from "../src/session/conversation/runs";
import { highlightDiff } from "../src/session/conversation/syntax";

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

const callEntry = (id, fields = {}) =>
  entry(id, { detail: { type: "call", call: id, kind: "tool", changes: [], ...fields } });

test("four calls in a row are a run, which thinking joins and a question or a message ends", () => {
  const calls = (...ids) => ids.map((id) => callEntry(id));
  const rows = rowsOf([
    ...calls("a", "b", "c"),
    callEntry("question", { action: "question" }),
    ...calls("d", "e"),
    entry("thought", { role: "thinking" }),
    ...calls("f", "g"),
    entry("reply"),
  ]);
  const sizes = blocksOf(rows).map((block) => `${block.id} ${block.rows.length}`);
  expect(sizes).toEqual(["a 1", "b 1", "c 1", "question 1", "d 5", "reply 1"]);
});

test("a run's summary counts each file once, and claims nothing for a call that failed", () => {
  const edit = (id, path) => callEntry(id, { action: "edit", changes: [{ path }] });
  const rows = rowsOf([
    ...["x", "x", "y"].map((file, index) => callEntry(`read ${index}`, { action: "read", file })),
    callEntry("run", { action: "command" }),
    edit("first", "x"),
    edit("second", "x"),
    edit("denied", "y"),
    entry("no", { detail: { type: "outcome", call: "denied", is_error: true, changes: [] } }),
    callEntry("ticket"),
  ]);
  expect([runTitle(rows), runSummary(rows)]).toEqual([
    "8 tool calls",
    "read 2 files, ran 1 command, edited 1 file, made 1 other call",
  ]);
});

test("a diff has the file's line numbers if they are known, and otherwise none", () => {
  const numbers = (diff, is_numbered) =>
    diffLines({ diff, is_numbered }).map((line) => line.number);
  const diff = "@@ -7,3 +9,2 @@\n a\n-b\n-c\n\\ No newline\n+d\n@@ -40 +41 @@\n e\n";
  expect(numbers(diff, true)).toEqual([9, 8, 9, null, 10, null, 41]);
  expect(numbers(diff, false)).toEqual(Array(7).fill(null));
  expect(numbers("+a\r\n+b\r\n", true)).toEqual([1, 2]);
  expect(numbers("@@\n+a\n", true)).toEqual([null]);
});

test("syntax colour spans lines, keeps the text as it is, and skips a huge diff", () => {
  const lines = diffLines({
    diff: '-/* old\n+let a = "<b>&amp;";\n /* x\n y */\n',
    is_numbered: false,
  });
  const tokens = highlightDiff(lines, "src/a.rs");
  expect(tokens.get(lines[1])).toContainEqual({ text: '"<b>&amp;"', classes: "hljs-string" });
  expect(tokens.get(lines[3])).toEqual([{ text: "y */", classes: "hljs-comment" }]);
  const huge = diffLines({ diff: "+let a = 1;\n".repeat(5000), is_numbered: true });
  expect([highlightDiff(huge, "a.rs").size, highlightDiff(lines, "a.unknown").size]).toEqual([
    0, 0,
  ]);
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
