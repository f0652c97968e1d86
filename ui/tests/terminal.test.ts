import { Terminal } from "@xterm/xterm";
import { expect, test } from "vitest";
import { fitsOneLine, summarize } from "../src/components/session-summary/summary";
import { textToCopy, withoutControlChars } from "../src/session/terminal/clipboard";
import { fromBase64, toBase64 } from "../src/session/terminal/encoding";
import { InputQueue, MAX_REQUEST_BYTES } from "../src/session/terminal/inputQueue";
import { roleOf } from "../src/session/terminal/keys";
import { featuresOffLine, holdLine, pendingSwitchLine } from "../src/session/terminal/labels";
import { addressesAt } from "../src/session/terminal/links";
import { ignoreQueries } from "../src/session/terminal/queries";

const bytes = (text) => new TextEncoder().encode(text);
const write = (terminal, text) => new Promise((resolve) => terminal.write(text, resolve));

test("input is sent one request at a time, in order, with only the latest size", async () => {
  const sent = [];
  let inFlight = 0;
  async function request(item) {
    expect(++inFlight).toBe(1);
    sent.push(item);
    await new Promise((resolve) => setTimeout(resolve));
    inFlight -= 1;
    return true;
  }
  const queue = new InputQueue();
  queue.write(bytes("early"));
  queue.open({ write: (part) => request(new TextDecoder().decode(part)), resize: request });
  queue.write(bytes("a"));
  queue.resize({ rows: 1, columns: 2 });
  queue.resize({ rows: 3, columns: 4 });
  queue.write(bytes("b".repeat(MAX_REQUEST_BYTES)));
  await queue.flushed();
  expect(sent).toEqual([
    "early",
    { rows: 3, columns: 4 },
    "a" + "b".repeat(MAX_REQUEST_BYTES - 1),
    "b",
  ]);
});

test("the rest of a paste is dropped once a part of it is refused", async () => {
  const lengths = [];
  const queue = new InputQueue();
  queue.open({ write: async (part) => lengths.push(part.length) > 1 });
  queue.write(new Uint8Array(3 * MAX_REQUEST_BYTES));
  await queue.flushed();
  queue.write(bytes("a"));
  await queue.flushed();
  expect(lengths).toEqual([MAX_REQUEST_BYTES, 1]);
});

test("every byte survives base64", () => {
  const all = Uint8Array.from({ length: MAX_REQUEST_BYTES }, (_, index) => index % 256);
  expect(fromBase64(toBase64(all))).toEqual(all);
});

test("Smoor's shortcuts are the agent's keys, apart from the few that the terminal needs", () => {
  const control = (key, more = {}) => roleOf({ key, code: "", ctrlKey: true, ...more });
  const plain = (key, more = {}) => roleOf({ key, code: "", ...more });
  const agents = [..."cjkfpnbev"].map((key) => control(key));
  agents.push(...["Escape", "Tab", "Enter", "y", "n"].map((key) => plain(key)));
  expect(new Set(agents)).toEqual(new Set(["agent"]));
  expect(plain("F6")).toBe("leave");
  expect(plain("Enter", { shiftKey: true })).toBe("newline");
  expect(control("С", { shiftKey: true, code: "KeyC" })).toBe("copy");
  expect(control("Dead", { code: "Backquote" })).toBe("window");
});

test("xterm.js answers no query", async () => {
  const queries = ["[c", "[>c", "[5n", "[6n", "[?6n", "[4$p", "[?2026$p", "P$qm\x1b\\"];
  async function answersOf(terminal) {
    const answers = [];
    terminal.onData((answer) => answers.push(answer));
    await write(terminal, queries.map((query) => `\x1b${query}`).join(""));
    return answers;
  }
  expect(await answersOf(new Terminal())).toHaveLength(queries.length);
  const terminal = new Terminal({ allowProposedApi: true });
  ignoreQueries(terminal.parser);
  expect(await answersOf(terminal)).toEqual([]);
});

test("a paste cannot end itself early, and output can offer text but not ask for it", () => {
  expect(withoutControlChars("a\x1b[201~\x9b\x03\tb\r\n")).toBe("a[201~\tb\r\n");
  expect(textToCopy(`c;${toBase64(bytes("日本\x1b"))}`)).toBe("日本");
  expect(["c;?", "c;", "c;%%"].map(textToCopy)).toEqual([null, null, null]);
});

test("an address is found across wrapped rows and after wide characters", async () => {
  const terminal = new Terminal({ cols: 20, allowProposedApi: true });
  await write(terminal, "日本 (https://example.com/a?b=1). file:///etc\r\nhttp://next");
  const wrapped = {
    text: "https://example.com/a?b=1",
    range: { start: { x: 7, y: 1 }, end: { x: 11, y: 2 } },
  };
  for (const row of [1, 2]) expect(addressesAt(terminal.buffer.active, row)).toEqual([wrapped]);
});

test("a terminal's prompt is never allowed from one line, and holds and features are named", () => {
  const prompt = { kind: "terminal", title: "Asks for trust", text: "", warnings: [], changes: [] };
  expect(fitsOneLine({ ...prompt, is_plain_command: true })).toBe(false);
  expect(summarize({ prompts: [prompt] }, {}).label).toBe("Asks for trust");
  expect(holdLine({ holds: [] })).toBeNull();
  expect(holdLine({ holds: ["unsent_draft", "newer_hold"] })).toBe(
    "Stays running: unsent text and newer hold",
  );
  expect(featuresOffLine(["keep_warm"], "Codex")).toMatch(/^Codex's settings.*: keep-warm\.$/);
  expect(featuresOffLine(["drafts"], "Codex")).toMatch(/will not park/);
});

test("a pending switch says what it is waiting for", () => {
  const idle = { next_interface: "chat", phase: null, in_turn: false, background: 0, holds: [] };
  const line = (changes) => pendingSwitchLine({ ...idle, ...changes });
  expect(line({ next_interface: null })).toBeNull();
  expect(line({ in_turn: true, holds: ["unsent_draft"] })).toMatch(/this turn ends/);
  expect(line({ holds: ["unsent_draft"] })).toMatch(/send or clear/);
  expect(line({ phase: "stopping" })).toBe("Switching to chat…");
});
