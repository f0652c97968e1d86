import { expect, test } from "vitest";
import { renderBlocks } from "../src/session/conversation/markdown";

test("Markdown is split into top-level blocks, of which a growing text changes only the last", () => {
  const text =
    "# Plan\n\n- a\n  - b\n\n> one\n>\n> two\n\n---\n\n```\nx\n```\n\n|a|\n|-|\n\nSo **far";
  const [before, after] = [text, `${text}** so good`].map(renderBlocks);
  const tags = after.map((block) => /^<(\w+)/.exec(block)?.[1]);
  expect(tags).toEqual(["h1", "ul", "blockquote", "hr", "pre", "table", "p"]);
  expect(after.slice(0, -1)).toEqual(before.slice(0, -1));
  expect(after.at(-1)).toBe("<p>So <strong>far</strong> so good</p>\n");
});
