const NAME = "sought";
const MARKS = 500;

/** Marks `text` wherever the element shows it, without touching what Svelte has drawn. */
export function highlighting(text: string): (element: HTMLElement) => (() => void) | undefined {
  return (element) => {
    if (text === "") return undefined;
    const mark = (): void => void CSS.highlights.set(NAME, new Highlight(...rangesOf(text.toLowerCase(), element)));
    const observer = new MutationObserver(mark);
    observer.observe(element, { childList: true, subtree: true });
    mark();
    return () => {
      observer.disconnect();
      CSS.highlights.delete(NAME);
    };
  };
}

function rangesOf(text: string, element: HTMLElement): Range[] {
  const ranges: Range[] = [];
  const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (nodes.nextNode()) {
    const node = nodes.currentNode as Text;
    const own = node.data.toLowerCase();
    for (let at = own.indexOf(text); at >= 0 && ranges.length < MARKS; at = own.indexOf(text, at + text.length)) {
      const range = new Range();
      // A few letters are longer in lower case.
      range.setStart(node, Math.min(at, node.length));
      range.setEnd(node, Math.min(at + text.length, node.length));
      ranges.push(range);
    }
  }
  return ranges;
}
