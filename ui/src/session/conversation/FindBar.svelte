<!-- The find bar. The engine searches the entire transcript, not only the rows that are drawn. -->
<script lang="ts">
  import { untrack } from "svelte";
  import type { EntryPosition } from "../../bindings/EntryPosition";
  import type { Found } from "../../bindings/Found";
  import { call } from "../../lib/api";
  import { LatestReply } from "../../lib/latestReply.svelte";

  interface Props {
    id: string;
    text: string;
    /**
     * The snippet of the search result that opened the session. The first match shown is near it.
     */
    near: string | null;
    onfound: (place: EntryPosition) => void;
    onclose: () => void;
  }

  let { id, text = $bindable(), near, onfound, onclose }: Props = $props();

  const found = new LatestReply<Found>();
  const places = $derived(text ? (found.value?.places ?? []) : []);
  let index = $derived(found.value?.best ?? 0);
  const status = $derived.by(() => {
    if (found.error) return found.error;
    if (places.length > 0) return `${index + 1} of ${places.length}`;
    return text && found.value ? "No matches" : "";
  });
  let field: HTMLInputElement;

  export function focus(): void {
    field.focus();
    field.select();
  }

  $effect(() => {
    const request = { id, text, near };
    if (text) void found.load(() => call({ type: "find", ...request }));
  });

  $effect(() => {
    const place = found.value?.places[index];
    if (place) untrack(() => onfound(place));
  });

  function step(by: number): void {
    if (places.length > 0) index = (index + by + places.length) % places.length;
  }

  function onkeydown(event: KeyboardEvent): void {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    if (event.key === "Escape") onclose();
    else step(event.shiftKey ? 1 : -1);
  }
</script>

<div class="row" role="search">
  <input
    name="find"
    aria-label="Find in this conversation"
    placeholder="Find in this conversation"
    spellcheck="false"
    bind:this={field}
    bind:value={text}
    {onkeydown}
  />
  <span class="dim" role="status">
    {status}
  </span>
  <button aria-label="Earlier match" title="Enter" onclick={() => step(-1)}>↑</button>
  <button aria-label="Later match" title="Shift+Enter" onclick={() => step(1)}>↓</button>
  <button aria-label="Close find bar" onclick={onclose}>×</button>
</div>

<style>
  div {
    padding: 8px var(--gutter);
    border-bottom: 1px solid var(--line);
  }

  span {
    flex: none;
    max-width: 50%;
  }
</style>
