// Finds the matches of a text. The engine counts the matches that the window marks, so `Pattern` in
// `history/src/conversation/pattern.rs` follows the same rules.

/**
 * A text to find in a conversation, ignoring case. Any spacing between its words matches any other
 * spacing.
 */
export interface Pattern {
  text: string;
  /**
   * Whether a match must begin and end at a word boundary. Punctuation between words then counts as
   * spacing.
   */
  wholeWords: boolean;
}

const SPACES = "\\p{White_Space}+";
const SPACES_AND_PUNCTUATION = "[^\\p{Alphabetic}\\p{N}]+";
const REGEXP_SYNTAX = /[\\^$.*+?()[\]{}|/]/g;
/** Matches between two letters that have case, or digits. */
const INSIDE_WORD = /(?<=[\p{Lowercase}\p{Uppercase}\p{N}])[\p{Lowercase}\p{Uppercase}\p{N}]/uy;
/** Matches where a part of a camelCase word begins. */
const PART_START = /(?<=\p{Lowercase})\p{Uppercase}|\p{Uppercase}\p{Lowercase}/uy;

/** Returns the start and end offsets of the matches in `text` that do not overlap. */
export function matchesIn(text: string, pattern: Pattern): [number, number][] {
  const gap = pattern.wholeWords ? SPACES_AND_PUNCTUATION : SPACES;
  const words = pattern.text.split(new RegExp(gap, "u")).filter((word) => word !== "");
  if (words.length === 0) return [];
  const escaped = words.map((word) => word.replace(REGEXP_SYNTAX, "\\$&"));
  const expression = new RegExp(escaped.join(gap), "giu");

  const matches: [number, number][] = [];
  for (let match = expression.exec(text); match; match = expression.exec(text)) {
    const [start, end] = [match.index, expression.lastIndex];
    if (pattern.wholeWords && (cutsWord(text, start) || cutsWord(text, end))) {
      const [firstCharacter = " "] = match[0];
      expression.lastIndex = start + firstCharacter.length;
    } else {
      matches.push([start, end]);
    }
  }
  return matches;
}

function cutsWord(text: string, offset: number): boolean {
  INSIDE_WORD.lastIndex = PART_START.lastIndex = offset;
  return INSIDE_WORD.test(text) && !PART_START.test(text);
}
