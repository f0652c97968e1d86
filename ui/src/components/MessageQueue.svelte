<!-- The messages that a session has not sent yet, or failed to send. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { messagePreview } from "../lib/format";
  import { store } from "../lib/store.svelte";
  import { withdrawMessages } from "../lib/withdraw";

  const { session }: { session: Session } = $props();

  const isEmpty = $derived(session.unsent.length === 0 && session.queued.length === 0);
  const needsConfirmation = $derived(
    session.queued.some((message) => message.waits_for === "confirmation"),
  );
  const heading = $derived.by(() => {
    if (needsConfirmation) return "Not sent yet. Send it now?";
    return session.phase === "starting"
      ? "Waiting for the agent to start:"
      : "Waiting for a free slot:";
  });
</script>

{#if !isEmpty}
  <div class="stack" data-queue>
    {#each session.unsent.map(messagePreview) as text, index (index)}
      <p class="inset one-line" title={text}><span class="danger">Not sent:</span> {text}</p>
    {/each}
    {#if session.queued.length > 0}
      <p class="accent">{heading}</p>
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
      <button
        title="Cancel sending and return the message to the message box"
        onclick={() => withdrawMessages(session)}
      >
        Withdraw
      </button>
    </p>
  </div>
{/if}
