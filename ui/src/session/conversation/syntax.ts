// Colours code by its syntax. `syntax.css` has the colours.

import highlighter from "highlight.js/lib/common";
import type { DiffLine } from "./diffLines";
import "./syntax.css";

/** A piece of a line that has one colour. */
export interface Token {
  text: string;
  /** The CSS classes that give the colour. */
  classes: string;
}

/**
 * The length above which code is not highlighted, because some grammars take far more than linear
 * time.
 */
const MAX_HIGHLIGHTED_LENGTH = 20_000;
/** Matches each tag, line break and piece of text in the highlighter's output. */
const HIGHLIGHTER_OUTPUT = /<span class="([^"]*)">|<\/span>|\n|[^<\n]+/g;
const ENTITIES: Record<string, string> = {
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&#x27;": "'",
};

/** Returns code as HTML, or an empty string if the language is unknown or the code is too long. */
export function highlightedHtml(code: string, language: string): string {
  const canHighlight =
    code.length <= MAX_HIGHLIGHTED_LENGTH && highlighter.getLanguage(language) !== undefined;
  return canHighlight ? highlighter.highlight(code, { language }).value : "";
}

/**
 * Returns the tokens of the lines of a diff of the file at `path`. The old and the new text of each
 * hunk are highlighted separately, because the two do not form valid code when they are mixed.
 */
export function highlightDiff(lines: DiffLine[], path: string): Map<DiffLine, Token[]> {
  const language = path.split(/[./\\]/).at(-1) ?? "";
  const hunks: DiffLine[][] = [[]];
  for (const line of lines) {
    if (line.kind === "gap") hunks.push([]);
    else hunks.at(-1)?.push(line);
  }
  const tokens = new Map<DiffLine, Token[]>();
  let length = 0;
  for (const hunk of hunks) {
    length += hunk.reduce((sum, { text }) => sum + text.length, 0);
    if (length > MAX_HIGHLIGHTED_LENGTH) break;
    for (const changeKind of ["removed", "added"]) {
      const side = hunk.filter(({ kind }) => kind === changeKind || kind === "unchanged");
      const sideTokens = tokensByLine(
        highlightedHtml(side.map(({ text }) => text).join("\n"), language),
      );
      for (const [index, line] of side.entries()) {
        const lineTokens = sideTokens[index] ?? [];
        // The user may approve the diff, so it is never shown with a character more or less.
        if (lineTokens.map(({ text }) => text).join("") === line.text) tokens.set(line, lineTokens);
      }
    }
  }
  return tokens;
}

/** Turns the highlighter's HTML back into text, so that a diff never becomes markup. */
function tokensByLine(html: string): Token[][] {
  const lines: Token[][] = [[]];
  const openClasses: string[] = [];
  for (const [piece, classes] of html.matchAll(HIGHLIGHTER_OUTPUT)) {
    if (classes !== undefined) openClasses.push(classes);
    else if (piece === "</span>") openClasses.pop();
    else if (piece === "\n") lines.push([]);
    else {
      const text = piece.replace(/&[^;]+;/g, (entity) => ENTITIES[entity] ?? entity);
      lines
        .at(-1)
        ?.push({ text, classes: openClasses.findLast((open) => open.startsWith("hljs-")) ?? "" });
    }
  }
  return lines;
}
