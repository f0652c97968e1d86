<!--
  Shows what a prompt asks to allow, and reports whether the user can have read all of it. The pane
  grows until its card or prompt fills the scrolling area around it. Content that is taller still
  scrolls inside the pane, and counts as read only once the user has scrolled to its end.
-->
<script lang="ts">
  import ArrowDown from "@lucide/svelte/icons/arrow-down";
  import type { Snippet } from "svelte";
  import { scrollParent, watchVisibility, type Visibility } from "./visibility";

  interface Props {
    /** Whether Space scrolls this pane. */
    hasKeys: boolean;
    children: Snippet;
  }

  const { hasKeys, children }: Props = $props();

  const MIN_HEIGHT_PX = 72;
  /** The room left for the padding of the scrolling area and for a sticky heading. */
  const MARGIN_PX = 44;
  /** How many pixels of the previous page stay in view when the pane scrolls down by a page. */
  const OVERLAP_PX = 24;

  let pane: HTMLElement;
  let visibility = $state<Visibility>("hidden");
  let overflows = $state(false);
  /**
   * How far down the content the user has scrolled: the distance from its top to the lowest point
   * that has been visible.
   */
  let shownHeight = $state(0);
  let contentHeight = $state(Infinity);
  const hasReachedEnd = $derived(shownHeight >= contentHeight - 2);

  export function isRead(): boolean {
    return visibility === "whole" && hasReachedEnd;
  }

  /** Brings the pane into view or, if it is in view, scrolls to the next page of its content. */
  export function showMore(): void {
    if (visibility === "whole") pane.scrollBy(0, pane.clientHeight - OVERLAP_PX);
    else pane.scrollIntoView({ block: "nearest" });
  }

  function measure(): void {
    contentHeight = pane.scrollHeight;
    overflows = pane.scrollHeight > pane.clientHeight + 2;
    shownHeight = Math.max(shownHeight, pane.scrollTop + pane.clientHeight);
  }

  /** Limits the pane's height, so that the whole prompt and its buttons fit on the screen. */
  function fitToScreen(element: HTMLElement): () => void {
    const host = element.closest("[data-session]") ?? element.closest("[data-prompt]") ?? element;
    const area = scrollParent(host);
    const fit = (): void => {
      const rest = host.getBoundingClientRect().height - element.getBoundingClientRect().height;
      const room = Math.floor(area.clientHeight - rest - MARGIN_PX);
      element.style.maxHeight = `${Math.max(MIN_HEIGHT_PX, room)}px`;
      // After a reflow, only what is above the pane's lower edge is known to have been shown.
      if (element.scrollHeight !== contentHeight) shownHeight = 0;
      measure();
    };
    let frame = 0;
    // Resizing inside the observer's callback would be reported as a loop.
    const sizes = new ResizeObserver(() => {
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(fit);
    });
    for (const part of [area, host, ...element.children]) sizes.observe(part);
    frame = requestAnimationFrame(fit);
    return () => {
      sizes.disconnect();
      cancelAnimationFrame(frame);
    };
  }

  const report = (seen: Visibility): void => void (visibility = seen);
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex (The keyboard must be able to scroll it.) -->
<div
  class="pane"
  tabindex={overflows ? 0 : undefined}
  data-subject
  bind:this={pane}
  onscroll={measure}
  {@attach fitToScreen}
  {@attach watchVisibility(report)}
>
  <div class="stack">{@render children()}</div>
</div>
{#if overflows}
  <p class="row dim" data-read-on={!hasReachedEnd}>
    {#if hasReachedEnd}
      You have reached the end.
    {:else}
      <ArrowDown />Scroll to the end to allow this.{#if hasKeys}<kbd>Space</kbd>{/if}
    {/if}
  </p>
{/if}

<style>
  .pane {
    flex: none;
    max-height: 50vh;
    padding-block: 2px;
    overflow: hidden var(--scrolling);
    overflow-wrap: anywhere;
  }

  /* Nothing may scroll sideways, because the part that is out of view could not be measured. */
  .pane :global(:is(pre, code)) {
    white-space: pre-wrap;
  }

  .pane :global(:is(th, td)) {
    overflow-wrap: anywhere;
  }

  p {
    gap: 5px;
  }
</style>
