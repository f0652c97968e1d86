// Scrolls a range of text into view. The DOM can do that only for an element.

/** How far from the edges of the conversation's viewport a target counts as being in view. */
const MARGIN_PX = 48;

/**
 * Scrolls `viewport`, and any box inside it that scrolls, so that the beginning of `target` is in
 * view. Nothing moves if that is so already.
 */
export function scrollIntoView(target: Range | Element, viewport: HTMLElement): void {
  let box = target instanceof Range ? target.startContainer.parentElement : target.parentElement;
  for (; box && box !== viewport; box = box.parentElement) {
    if (getComputedStyle(box).overflowY === "auto") scrollWithin(box, target, 0);
  }
  scrollWithin(viewport, target, MARGIN_PX);
}

function scrollWithin(box: Element, target: Range | Element, margin: number): void {
  const view = box.getBoundingClientRect();
  const { top, height, left, right } = target.getBoundingClientRect();
  const visibleBottom = top + Math.min(height, view.height / 3);
  if (top < view.top + margin || visibleBottom > view.bottom - margin)
    box.scrollTop += top - view.top - view.height / 3;
  if (left < view.left || right > view.right) box.scrollLeft += left - view.left - margin;
}
