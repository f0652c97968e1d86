// Measures whether the user can see all of what a prompt asks to allow.

import type { Attachment } from "svelte/attachments";

/**
 * The visible share of an element that counts as all of it. An element at a fractional position can
 * report a little less than its whole area.
 */
const WHOLE_RATIO = 0.99;

export type Visibility = "hidden" | "partial" | "whole";

/** Reports how much of an element is on the screen and not clipped by an ancestor, as it changes. */
export function watchVisibility(report: (visibility: Visibility) => void): Attachment {
  return (element) => {
    const observer = new IntersectionObserver(
      (entries) => {
        const ratio = entries.at(-1)?.intersectionRatio ?? 0;
        report(ratio >= WHOLE_RATIO ? "whole" : ratio > 0 ? "partial" : "hidden");
      },
      { threshold: [0, WHOLE_RATIO] },
    );
    observer.observe(element);
    return () => {
      observer.disconnect();
      report("hidden");
    };
  };
}

/** Returns the nearest ancestor that scrolls vertically, or the page if there is none. */
export function scrollParent(element: Element): Element {
  const parent = element.parentElement;
  if (!parent) return element;
  return /auto|scroll/.test(getComputedStyle(parent).overflowY) ? parent : scrollParent(parent);
}
