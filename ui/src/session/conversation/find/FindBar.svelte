<!-- The find bar of one conversation. -->
<script lang="ts">
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import ChevronUp from "@lucide/svelte/icons/chevron-up";
  import WholeWord from "@lucide/svelte/icons/whole-word";
  import X from "@lucide/svelte/icons/x";
  import type { Finder } from "./finder.svelte";

  const { finder, onclose }: { finder: Finder; onclose: () => void } = $props();

  let field: HTMLInputElement;

  export function focus(): void {
    field.focus();
    field.select();
  }

  function onkeydown(event: KeyboardEvent): void {
    if (event.isComposing || event.key !== "Enter") return;
    event.preventDefault();
    finder.step(event.shiftKey ? 1 : -1);
  }

  /** Keeps the focus in the field when a button is clicked, so that the next key goes there. */
  function keepFocus(event: MouseEvent): void {
    event.preventDefault();
    field.focus();
  }
</script>

<div class="bar" role="search" aria-label="Find in this conversation">
  <div class="row">
    <input
      name="find"
      aria-label="Find in this conversation"
      placeholder="Find in this conversation"
      spellcheck="false"
      dir="auto"
      bind:this={field}
      bind:value={() => finder.query?.text ?? "", (text) => finder.setText(text)}
      {onkeydown}
    />
    <span class="dim" role="status">{finder.status}</span>
    <button
      class="icon"
      aria-label="Match whole words"
      title="Match whole words, and ignore punctuation"
      aria-pressed={finder.query?.wholeWords}
      onmousedown={keepFocus}
      onclick={() => finder.toggleWholeWords()}
    >
      <WholeWord size={18} />
    </button>
    <button
      class="icon"
      aria-label="Earlier match"
      title="Earlier match (Enter)"
      onmousedown={keepFocus}
      onclick={() => finder.step(-1)}
    >
      <ChevronUp />
    </button>
    <button
      class="icon"
      aria-label="Later match"
      title="Later match (Shift+Enter)"
      onmousedown={keepFocus}
      onclick={() => finder.step(1)}
    >
      <ChevronDown />
    </button>
    <button class="icon" aria-label="Close find bar" title="Close (Esc)" onclick={onclose}>
      <X />
    </button>
  </div>
  {#if finder.isHitMissing}
    <p class="dim" role="status">
      The message that the search found is in the session's files, but is not part of this
      conversation.
    </p>
  {/if}
</div>

<style>
  .bar {
    padding: 6px var(--gutter);
    border-bottom: 1px solid var(--line);
  }

  .row {
    gap: 2px;
  }

  .row input {
    min-width: 0;
    padding-block: 4px;
  }

  span {
    flex: none;
    max-width: 50%;
    padding: 0 6px;
    font-variant-numeric: tabular-nums;
  }

  p {
    margin-top: 4px;
  }
</style>
