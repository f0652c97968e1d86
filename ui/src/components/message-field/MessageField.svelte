<!--
  The text box for a message, with completion, history and images. Enter submits the enclosing form.
-->
<script lang="ts">
  import type { Snippet } from "svelte";
  import { on } from "svelte/events";
  import type { AgentCatalog } from "../../lib/agentCatalog.svelte";
  import { call } from "../../lib/api";
  import {
    commandIn,
    fileSuggestion,
    matchingCommands,
    tokenAt,
    type Suggestion,
  } from "../../lib/completion";
  import type { Draft } from "../../lib/draft.svelte";
  import { endsComposition } from "../../lib/ime";
  import { LatestReply } from "../../lib/latestReply.svelte";
  import { FILES_DROPPED_EVENT, pastedImages, type DroppedFiles } from "./images";
  import Suggestions from "./Suggestions.svelte";

  interface Props {
    draft: Draft;
    catalog: AgentCatalog;
    placeholder: string;
    disabled?: boolean;
    /** Whether the files that are dropped on the window go to this field. */
    acceptsDrops?: boolean;
    /** The user's earlier messages, which the up arrow recalls, oldest first. */
    history?: string[];
    /** The controls to show under the text. */
    children?: Snippet;
  }

  const {
    draft,
    catalog,
    placeholder,
    disabled = false,
    acceptsDrops = true,
    history = [],
    children,
  }: Props = $props();

  const listId = $props.id();

  const paths = new LatestReply<string[]>();
  let field: HTMLTextAreaElement;
  let caret = $state<number | null>(null);
  const token = $derived(caret === null ? null : tokenAt(draft.text, caret));
  const suggestions = $derived.by(() => {
    if (token?.kind === "/") return matchingCommands(token.text, catalog.commands);
    return token ? (paths.value ?? []).map(fileSuggestion) : [];
  });
  let chosen = $derived(suggestions[0]);

  export function focus(): void {
    field.focus();
  }

  export function hasFocus(): boolean {
    return document.activeElement === field;
  }

  function oninput(): void {
    draft.text = field.value;
    caret = field.selectionStart;
    const typed = token;
    const { cwd } = catalog;
    if (typed?.kind === "/" && (typed.text === "" || catalog.commands.length === 0))
      void catalog.load();
    if (typed?.kind === "@" && cwd)
      void paths.load(() => call({ type: "files", cwd, text: typed.text }));
  }

  function complete({ insert }: Suggestion): void {
    field.setRangeText(insert, token?.start ?? 0, field.selectionStart, "end");
    oninput();
  }

  function onkeydown(event: KeyboardEvent): void {
    if (endsComposition(event)) return;
    if ((chosen && handleSuggestionKey(event.key, chosen)) || handleHistoryKey(event.key)) {
      event.preventDefault();
    } else if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      caret = null;
      field.form?.requestSubmit();
    }
  }

  /** Applies a key to the list of suggestions, and returns whether the key was used. */
  function handleSuggestionKey(key: string, current: Suggestion): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const isTypedOut = suggestions.some(({ insert }) => insert.trim() === draft.text);
    // Almost any word matches some file, and an @ need not refer to a file. So Enter completes a
    // file only after the user has moved down the list.
    const enterCompletes = token?.kind === "@" ? current !== suggestions[0] : !isTypedOut;
    if (step) chosen = suggestions.at((suggestions.indexOf(current) + step) % suggestions.length);
    else if (key === "Tab" || (key === "Enter" && enterCompletes)) complete(current);
    else if (key === "Escape") caret = null;
    else return false;
    return true;
  }

  /**
   * Recalls an earlier or later message of the user's, and returns whether the key was used. Text
   * that the user has typed or edited is never replaced.
   */
  function handleHistoryKey(key: string): boolean {
    const earlier = [...new Set(history.toReversed())];
    const index = draft.text === "" ? -1 : earlier.indexOf(draft.text);
    const step = { ArrowUp: 1, ArrowDown: -1 }[key];
    const beyondCaret =
      step === 1 ? draft.text.slice(0, field.selectionStart) : draft.text.slice(field.selectionEnd);
    if (!step || (index < 0 && draft.text !== "") || beyondCaret.includes("\n")) return false;
    draft.text = index + step < 0 ? "" : (earlier[index + step] ?? draft.text);
    caret = null;
    return true;
  }

  async function onpaste(event: ClipboardEvent): Promise<void> {
    const images = await pastedImages(event);
    if (images.length > 0) draft.images = [...draft.images, ...images];
  }

  function listenForDrops(): () => void {
    return on(window, FILES_DROPPED_EVENT, (event) => {
      const { images, paths } = (event as CustomEvent<DroppedFiles>).detail;
      const isBehindDialog = document.querySelector("dialog[open]") && !field.closest("dialog");
      if (disabled || !acceptsDrops || isBehindDialog) return;
      if (images.length > 0) draft.images = [...draft.images, ...images];
      draft.text = [draft.text, ...paths].filter(Boolean).join(" ");
      field.focus();
    });
  }
</script>

{#if draft.imageError ?? draft.saveError}
  <p class="danger" role="alert">{draft.imageError ?? draft.saveError}</p>
{/if}
{#if catalog.unknownCommand !== null && catalog.unknownCommand === commandIn(draft.text)}
  <p class="accent" role="alert" data-unknown-command>
    {catalog.unknownCommand} is not one of this agent's commands, so it would be sent to the model as
    a paid message. Send it again to continue.
  </p>
{/if}
<div class="field" {@attach listenForDrops}>
  {#if chosen}<Suggestions id={listId} {suggestions} {chosen} onchoose={complete} />{/if}
  {#if draft.images.length > 0}
    <p class="row wrap">
      {#each draft.images as url, index (index)}
        <button
          type="button"
          class="image"
          title="Remove image"
          onclick={() => (draft.images = draft.images.toSpliced(index, 1))}
        >
          <img src={url} alt="Remove image {index + 1}" />
        </button>
      {/each}
    </p>
  {/if}
  <div class="text">
    <textarea
      dir="auto"
      name="message"
      aria-label="Message"
      aria-autocomplete="list"
      aria-controls={chosen ? listId : undefined}
      aria-activedescendant={chosen ? `${listId}-${suggestions.indexOf(chosen)}` : undefined}
      rows="2"
      {placeholder}
      {disabled}
      value={draft.text}
      bind:this={field}
      {oninput}
      {onkeydown}
      {onpaste}
      onblur={() => (caret = null)}
      onclick={() => (caret = null)}></textarea>
    <div class="sizer" aria-hidden="true">{draft.text + " "}</div>
  </div>
  {@render children?.()}
</div>

<style>
  .field {
    position: relative;
    display: flex;
    flex-direction: column;
    gap: 6px;
    padding: 10px 12px;
    border: 1px solid var(--line);
    border-radius: 10px;
    background: var(--card);
  }

  .field:has(textarea:focus) {
    border-color: var(--accent);
  }

  /* An invisible copy of the text gives the box its height, so no key has to measure the layout. */
  .text {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    font-size: 14px;
  }

  .text > * {
    grid-area: 1 / 1;
    max-height: 35vh;
  }

  .sizer {
    overflow: hidden;
    overflow-wrap: break-word;
    visibility: hidden;
    white-space: pre-wrap;
  }

  textarea {
    padding: 0;
    border: 0;
    border-radius: 0;
    outline: 0;
    background: none;
  }

  .image {
    padding: 0;
    overflow: hidden;
  }

  img {
    display: block;
    width: 64px;
    height: 48px;
    object-fit: cover;
  }
</style>
