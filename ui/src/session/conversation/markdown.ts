import purify from "dompurify";
import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { visible } from "../../lib/controlChars";

/** Longer code is shown plain, as some grammars take far more than linear time. */
const HIGHLIGHTED_CHARACTERS = 20_000;
const OPENABLE = /^(https?|mailto):/i;
const TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul";

const markdown = new MarkdownIt({ html: false, linkify: true, breaks: true, highlight }).disable("image");
markdown.validateLink = (url) => OPENABLE.test(url);
// Or every `main.rs` would be a link.
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/** HTML in it stays text, an image is a link, and a link is one only to the web or to mail. */
export function render(text: string): HTMLElement {
  // Nothing loads or runs in a template's document. Given text, the sanitiser would make a new one each time.
  const inert = document.createElement("template").content.ownerDocument;
  const root = inert.createElement("div");
  // An entity can spell a character that was made visible before.
  root.innerHTML = visible(markdown.render(text));
  purify.sanitize(root, {
    ALLOWED_TAGS: [...TAGS.split(" "), "div"],
    ALLOWED_ATTR: ["class", "href", "start"],
    ALLOW_DATA_ATTR: false,
    IN_PLACE: true,
  });
  return root;
}

function highlight(code: string, language: string): string {
  const isKnown = code.length <= HIGHLIGHTED_CHARACTERS && highlighter.getLanguage(language) !== undefined;
  return isKnown ? highlighter.highlight(code, { language }).value : "";
}
