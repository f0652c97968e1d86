// Marks the matches of a find with the CSS Custom Highlight API, which leaves the DOM unchanged.
//
// A row of a conversation has the attribute `data-entry`. The texts in which the engine counts the
// row's matches have the attribute `data-text`.

import { matchesIn, type Pattern } from "./pattern";

/** The most matches that are marked at once, apart from the current match. */
const MAX_MARKS = 2000;

// The registry belongs to the document, so conversations that are side by side share the two
// highlights. The `::highlight` rules in `styles.css` refer to their names.
const everyMatch = new Highlight();
const currentMatch = Object.assign(new Highlight(), { priority: 1 });
CSS.highlights.set("find-match", everyMatch).set("find-current", currentMatch);

/** The highlights on the matches of Find in one conversation. */
export class Marks {
  #ranges: Range[] = [];

  /**
   * Marks the matches of `pattern` in `root`, in place of the previous marks. The current match is
   * number `occurrence` in `row`. Returns the range of that match, if it is drawn.
   */
  draw(
    root: Element,
    pattern: Pattern,
    row: Element | null,
    occurrence: number | null,
  ): Range | null {
    this.clear();
    let current: Range | null = null;
    let seenInRow = 0;
    for (const element of root.querySelectorAll("[data-entry] [data-text]")) {
      const nodes = textNodesOf(element);
      const isInRow = element.closest("[data-entry]") === row;
      for (const offsets of matchesIn(nodes.map((node) => node.data).join(""), pattern)) {
        const isCurrent = isInRow && seenInRow++ === occurrence;
        if (!isCurrent && this.#ranges.length >= MAX_MARKS) continue;
        const range = rangeIn(nodes, offsets);
        this.#ranges.push(range);
        (isCurrent ? currentMatch : everyMatch).add(range);
        if (isCurrent) current = range;
      }
    }
    return current;
  }

  clear(): void {
    for (const range of this.#ranges) {
      everyMatch.delete(range);
      currentMatch.delete(range);
    }
    this.#ranges = [];
  }
}

/** Returns the text nodes of an element, without the labels of the buttons that it contains. */
function textNodesOf(element: Element): Text[] {
  const nodes: Text[] = [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode as Text;
    if (!(node.parentElement instanceof HTMLButtonElement)) nodes.push(node);
  }
  return nodes;
}

/** Returns the range between two offsets into the joined text of `nodes`. */
function rangeIn(nodes: Text[], [start, end]: [number, number]): Range {
  const range = new Range();
  let nodeStart = 0;
  for (const node of nodes) {
    const nodeEnd = nodeStart + node.length;
    if (start >= nodeStart && start < nodeEnd) range.setStart(node, start - nodeStart);
    if (end <= nodeEnd) {
      range.setEnd(node, end - nodeStart);
      break;
    }
    nodeStart = nodeEnd;
  }
  return range;
}
