// Highlights the matches of a find, using the CSS Custom Highlight API.

/** The name that the `::highlight` rule in `styles.css` refers to. */
const HIGHLIGHT_NAME = "find-match";
const MAX_HIGHLIGHTS = 500;

/**
 * Returns an attachment that highlights `text` in an element, without changing the element's DOM.
 */
export function highlighting(text: string): (element: HTMLElement) => (() => void) | undefined {
  return (element) => {
    if (text === "") return undefined;
    const mark = (): void =>
      void CSS.highlights.set(
        HIGHLIGHT_NAME,
        new Highlight(...rangesOf(text.toLowerCase(), element)),
      );
    const observer = new MutationObserver(mark);
    observer.observe(element, { childList: true, subtree: true });
    mark();
    return () => {
      observer.disconnect();
      CSS.highlights.delete(HIGHLIGHT_NAME);
    };
  };
}

function rangesOf(text: string, element: HTMLElement): Range[] {
  const ranges: Range[] = [];
  const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (nodes.nextNode()) {
    const node = nodes.currentNode as Text;
    const lowerCase = node.data.toLowerCase();
    for (
      let at = lowerCase.indexOf(text);
      at >= 0 && ranges.length < MAX_HIGHLIGHTS;
      at = lowerCase.indexOf(text, at + text.length)
    ) {
      const range = new Range();
      // A few letters become longer in lower case, so an offset can lie past the node's end.
      range.setStart(node, Math.min(at, node.length));
      range.setEnd(node, Math.min(at + text.length, node.length));
      ranges.push(range);
    }
  }
  return ranges;
}
