<!-- The messages that a session has not sent yet, or failed to send. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { draftOf, NEW_SESSION_DRAFT } from "../lib/draft.svelte";
  import { messagePreview } from "../lib/format";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const isEmpty = $derived(session.unsent.length === 0 && session.queued.length === 0);
  const needsConfirmation = $derived(
    session.queued.some((message) => message.waits_for === "confirmation"),
  );

  /** Withdraws the messages, and returns their text to the field where it was typed. */
  async function withdraw(): Promise<void> {
    const draft = draftOf(session.is_new ? NEW_SESSION_DRAFT : session.id);
    const withdrawn = [...session.unsent, ...session.queued.map((message) => message.text)];
    if (await store.runAction({ type: "withdraw", id: session.id }))
      draft.restoreWithdrawn(withdrawn);
  }
</script>

{#if !isEmpty}
  <div class="stack" data-queue>
    {#each session.unsent.map(messagePreview) as text, index (index)}
      <p class="inset one-line" title={text}><span class="danger">Not sent:</span> {text}</p>
    {/each}
    {#if session.queued.length > 0}
      <p class="accent">
        {needsConfirmation ? "Not sent yet. Send it now?" : "Waiting for a free slot:"}
      </p>
    {/if}
    {#each session.queued as { text }, index (index)}
      <p class="inset one-line" title={text}>{messagePreview(text)}</p>
    {/each}
    <p class="row">
      {#if needsConfirmation}
        <button
          class="primary"
          onclick={() => store.runAction({ type: "confirm", id: session.id })}
        >
          Send
        </button>
      {/if}
      <button title="Cancel sending and return the text to the message box" onclick={withdraw}>
        Withdraw
      </button>
    </p>
  </div>
{/if}
