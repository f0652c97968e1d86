// Renders untrusted Markdown as sanitised DOM nodes.

import purify from "dompurify";
import MarkdownIt from "markdown-it";
import { escapeControlChars } from "../../lib/controlChars";
import { highlightedHtml } from "./syntax";

const OPENABLE = /^(https?|mailto):/i;
const TAGS =
  "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul";

const markdown = new MarkdownIt({
  html: false,
  linkify: true,
  breaks: true,
  highlight: highlightedHtml,
}).disable("image");
markdown.validateLink = (url) => OPENABLE.test(url);
// Fuzzy matching would turn every file name, such as `main.rs`, into a link.
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/**
 * Renders Markdown as the HTML of each top-level block, such as a paragraph or a list. HTML in the
 * text stays text, an image becomes a link, and only web and email addresses become links.
 */
export function renderBlocks(text: string): string[] {
  const references = {};
  const tokens = markdown.parse(text, references);
  const blocks: string[] = [];
  let start = 0;
  for (const [index, { level, nesting }] of tokens.entries()) {
    const endsBlock = level === 0 && nesting !== 1;
    if (!endsBlock) continue;
    const block = tokens.slice(start, index + 1);
    blocks.push(markdown.renderer.render(block, markdown.options, references));
    start = index + 1;
  }
  return blocks;
}

/** Returns an element that has one sanitised child element for each of the rendered blocks. */
export function toElements(blocks: string[]): HTMLElement {
  // Nothing loads or runs in a template's document. Sanitising in place there is faster than
  // passing a string, for which DOMPurify would create a new document each time.
  const inert = document.createElement("template").content.ownerDocument;
  const root = inert.createElement("div");
  // An HTML entity can produce a control character, so the output is escaped again.
  root.innerHTML = escapeControlChars(blocks.join(""));
  purify.sanitize(root, {
    ALLOWED_TAGS: [...TAGS.split(" "), "div"],
    ALLOWED_ATTR: ["class", "href", "start"],
    ALLOW_DATA_ATTR: false,
    IN_PLACE: true,
  });
  return root;
}
