<!-- Where a message is written. Enter submits the form around it. -->
<script lang="ts">
  import { onMount, type Snippet } from "svelte";
  import { on } from "svelte/events";
  import { files } from "../../lib/api";
  import { endsComposition } from "../../lib/ime";
  import { Latest } from "../../lib/latestReply.svelte";
  import { commandIn, commandsLike, fileSuggestion, tokenAt, type Suggestion } from "./completion";
  import type { Draft } from "../../lib/draft.svelte";
  import { DROPPED, pastedImages, type Dropped } from "./images";
  import type { Offer } from "../../lib/agentCatalog.svelte";
  import Suggestions from "./Suggestions.svelte";

  interface Props {
    draft: Draft;
    offer: Offer;
    placeholder: string;
    disabled?: boolean;
    /** What the up arrow brings back, oldest first. */
    history?: string[];
    /** Goes under the text. */
    children?: Snippet;
  }

  const { draft, offer, placeholder, disabled = false, history = [], children }: Props = $props();

  const listId = $props.id();

  const paths = new Latest<string[]>();
  let field: HTMLTextAreaElement;
  let caret = $state<number | null>(null);
  const token = $derived(caret === null ? null : tokenAt(draft.text, caret));
  const suggestions = $derived.by(() => {
    if (token?.kind === "/") return commandsLike(token.text, offer.commands);
    return token ? (paths.value ?? []).map(fileSuggestion) : [];
  });
  let chosen = $derived(suggestions[0]);

  export function focus(): void {
    field.focus();
  }

  function oninput(): void {
    [draft.text, caret] = [field.value, field.selectionStart];
    const [typed, { cwd }] = [token, offer];
    if (typed?.kind === "/" && (typed.text === "" || offer.commands.length === 0)) void offer.load();
    if (typed?.kind === "@" && cwd) void paths.ask(() => files(cwd, typed.text));
  }

  function complete({ insert }: Suggestion): void {
    field.setRangeText(insert, token?.start ?? 0, field.selectionStart, "end");
    oninput();
  }

  function onkeydown(event: KeyboardEvent): void {
    if (endsComposition(event)) return;
    if ((chosen ? choose(event.key, chosen) : false) || recall(event.key)) {
      event.preventDefault();
    } else if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      caret = null;
      field.form?.requestSubmit();
    }
  }

  /** True if the key was for the suggestions. */
  function choose(key: string, current: Suggestion): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const isTypedOut = suggestions.some(({ insert }) => insert.trim() === draft.text);
    // Some file fits almost any word, and an @ need not be meant for one.
    const isMeant = token?.kind === "@" ? current !== suggestions[0] : !isTypedOut;
    if (step) chosen = suggestions.at((suggestions.indexOf(current) + step) % suggestions.length);
    else if (key === "Tab" || (key === "Enter" && isMeant)) complete(current);
    else if (key === "Escape") caret = null;
    else return false;
    return true;
  }

  /** It never replaces what the user has typed or changed. */
  function recall(key: string): boolean {
    const earlier = [...new Set(history.toReversed())];
    const index = draft.text === "" ? -1 : earlier.indexOf(draft.text);
    const step = { ArrowUp: 1, ArrowDown: -1 }[key];
    const beyondCaret = step === 1 ? draft.text.slice(0, field.selectionStart) : draft.text.slice(field.selectionEnd);
    if (!step || (index < 0 && draft.text !== "") || beyondCaret.includes("\n")) return false;
    [draft.text, caret] = [index + step < 0 ? "" : (earlier[index + step] ?? draft.text), null];
    return true;
  }

  async function onpaste(event: ClipboardEvent): Promise<void> {
    const images = await pastedImages(event);
    if (images.length > 0) draft.images = [...draft.images, ...images];
  }

  function takeDrops(): () => void {
    return on(window, DROPPED, (event) => {
      const { images, paths } = (event as CustomEvent<Dropped>).detail;
      if (disabled || (document.querySelector("dialog[open]") && !field.closest("dialog"))) return;
      if (images.length > 0) draft.images = [...draft.images, ...images];
      draft.text = [draft.text, ...paths].filter(Boolean).join(" ");
      field.focus();
    });
  }

  function fitHeight(): void {
    field.style.height = "auto";
    if (field.scrollHeight > 0) field.style.height = `${field.scrollHeight}px`;
  }

  $effect(() => {
    void draft.text;
    fitHeight();
  });

  // In a dialog, the field has no size until the dialog has opened.
  onMount(() => {
    const frame = requestAnimationFrame(fitHeight);
    return () => cancelAnimationFrame(frame);
  });
</script>

{#if draft.failure}<p class="bad" role="alert">{draft.failure}</p>{/if}
{#if offer.unknownCommand !== null && offer.unknownCommand === commandIn(draft.text)}
  <p class="ember" role="alert" data-unknown-command>
    The agent has not listed {offer.unknownCommand} as a command, so this would go to the model as a paid turn. Send it again
    to go on.
  </p>
{/if}
<div class="field" {@attach takeDrops}>
  {#if chosen}<Suggestions id={listId} {suggestions} {chosen} onchoose={complete} />{/if}
  {#if draft.images.length > 0}
    <p class="row wrap">
      {#each draft.images as url, index (index)}
        <button
          type="button"
          class="image"
          title="Remove this image"
          onclick={() => (draft.images = draft.images.toSpliced(index, 1))}
        >
          <img src={url} alt="Remove image {index + 1}" />
        </button>
      {/each}
    </p>
  {/if}
  <textarea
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
    border-color: var(--ember);
  }

  textarea {
    max-height: 35vh;
    padding: 0;
    border: 0;
    border-radius: 0;
    outline: 0;
    background: none;
    font-size: 14px;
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
