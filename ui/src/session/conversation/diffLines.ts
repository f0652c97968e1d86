// Splits a file's diff into the lines that the window draws.

import type { FileChange } from "../../bindings/FileChange";

export interface DiffLine {
  /**
   * The kind of a diff's line. A `gap` stands for omitted lines. A `note` is about the diff, and is
   * not a line of the file.
   */
  kind: "added" | "removed" | "unchanged" | "gap" | "note";
  text: string;
  /** The line's number in the new file, or in the old file if the line is removed. */
  number: number | null;
}

const KINDS: Record<string, DiffLine["kind"]> = {
  "+": "added",
  "-": "removed",
  " ": "unchanged",
  "": "unchanged",
  "@": "gap",
};
/** Matches the start of a hunk's header, and captures its old and new line numbers, if any. */
const HUNK_HEADER = /^@+(?: -(\d+)\S* \+(\d+)\S* @@)? ?/;

/** Returns the lines of a change. They have numbers only if their places in the file are known. */
export function diffLines({
  diff,
  is_numbered,
}: Pick<FileChange, "diff" | "is_numbered">): DiffLine[] {
  const lines: DiffLine[] = [];
  let next = is_numbered ? { old: 1, new: 1 } : null;
  for (const line of diff === "" ? [] : diff.replace(/\r?\n$/, "").split(/\r?\n/)) {
    const kind = KINDS[line.charAt(0)] ?? "note";
    if (kind === "note") {
      lines.push({ kind, text: line, number: null });
    } else if (kind === "gap") {
      const [header = "", oldStart, newStart] = HUNK_HEADER.exec(line) ?? [];
      next = is_numbered && oldStart ? { old: Number(oldStart), new: Number(newStart) } : null;
      const text = line.slice(header.length);
      if (lines.length > 0 || text !== "") lines.push({ kind, text, number: null });
    } else {
      lines.push({
        kind,
        text: line.slice(1),
        number: next && (kind === "removed" ? next.old : next.new),
      });
      if (next && kind !== "added") next.old += 1;
      if (next && kind !== "removed") next.new += 1;
    }
  }
  return lines;
}

/** Returns the number of the first line that a change affects, if that is known. */
export function firstChangedLine(change: FileChange): number | undefined {
  const changed = diffLines(change).find(({ kind }) => kind === "added" || kind === "removed");
  return changed?.number ?? undefined;
}
