<script lang="ts">
  import { untrack } from "svelte";
  import { follow } from "../api";
  import type { ConversationUpdate } from "../bindings/ConversationUpdate";
  import type { Entry } from "../bindings/Entry";
  import type { Session } from "../bindings/Session";
  import PromptBox from "../parts/PromptBox.svelte";
  import { go, sessionPage } from "../route.svelte";
  import { store } from "../store.svelte";
  import EntryView from "./EntryView.svelte";

  /** Within this many pixels of the end, the view follows what arrives. */
  const NEAR_END = 40;

  const { session }: { session: Session } = $props();

  let entries = $state.raw<Entry[]>([]);
  let earlier = $state(0);
  let draft = $state("");
  let problem = $state<string | null>(null);
  let viewport: HTMLElement;
  let isAtEnd = true;
  let ownScroll = 0;

  function apply(update: ConversationUpdate): void {
    switch (update.type) {
      case "snapshot":
        ({ entries, earlier, draft, problem } = update);
        break;
      case "entry":
        if (!entries.some(({ id }) => id === update.entry.id)) entries = [...entries, update.entry];
        if (update.ends_draft) draft = "";
        problem = null;
        break;
      case "text":
        draft += update.text;
        break;
      case "moved":
        go(sessionPage(update.id));
    }
  }

  $effect(() => {
    if (store.outage) return undefined;
    return follow(
      untrack(() => session.id),
      (outcome) => ("ok" in outcome ? apply(outcome.ok) : (problem = outcome.error.message)),
    );
  });

  function keepEndInView(resizing: HTMLElement): () => void {
    const observer = new ResizeObserver(() => {
      if (!isAtEnd) return;
      viewport.scrollTop = viewport.scrollHeight;
      ownScroll = viewport.scrollTop;
    });
    observer.observe(resizing);
    return () => observer.disconnect();
  }

  /** The view's own scroll is reported a frame late, when more may have arrived. */
  function noteScroll(): void {
    const isNearEnd = viewport.scrollHeight - viewport.scrollTop - viewport.clientHeight < NEAR_END;
    isAtEnd = isNearEnd || (isAtEnd && viewport.scrollTop === ownScroll);
  }
</script>

<div class="viewport" bind:this={viewport} onscroll={noteScroll} {@attach keepEndInView}>
  <div class="content" role="log" {@attach keepEndInView}>
    {#if problem}<p class="bad">{problem}</p>{/if}
    {#if earlier > 0}<p class="dim">Earlier entries that are not shown: {earlier}</p>{/if}
    {#each entries as { id, role, text } (id)}
      <EntryView {role} {text} />
    {/each}
    {#if draft}<EntryView role="assistant" text={draft} />{/if}
    {#each session.prompts as prompt (prompt.id)}
      <PromptBox {session} {prompt} roomy />
    {:else}
      {#if session.in_turn && !draft}<p class="dim">Working…</p>{/if}
    {/each}
  </div>
</div>

<style>
  .viewport {
    flex: 1;
    overflow-y: auto;
  }

  .content {
    display: flex;
    flex-direction: column;
    gap: 12px;
    padding: 18px clamp(18px, 3vw, 40px);
    font-size: 14px;
  }
</style>
