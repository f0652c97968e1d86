<!-- The messages that a session has yet to send. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { drafts } from "../session/drafts.svelte";
  import { store } from "../store.svelte";

  const { session }: { session: Session } = $props();

  const isFromBefore = $derived(session.queued.some((message) => message.waits_for === "confirmation"));

  /** The text goes back to where it was typed. */
  function withdraw(): void {
    const { id, queued } = session;
    drafts[id] = [...queued.map((message) => message.text), drafts[id]].filter(Boolean).join("\n\n");
    void store.act({ type: "withdraw", id });
  }
</script>

{#if session.queued.length > 0}
  <div class="stack" data-queue>
    {#if isFromBefore}<p class="ember">This was waiting when Smoor last ended:</p>{/if}
    {#each session.queued as { text }, index (index)}<p class="message one-line" title={text}>{text}</p>{/each}
    <p class="row">
      {#if isFromBefore}
        <button class="primary" onclick={() => store.act({ type: "confirm", id: session.id })}>Send</button>
      {/if}
      <button onclick={withdraw}>Withdraw</button>
    </p>
  </div>
{/if}

<style>
  .message {
    padding: 5px 8px;
    border-radius: 6px;
    background: var(--page);
  }
</style>
