<!--
  What follows the conversation's last entry: open prompts, the turn's status, and the messages that
  the agent has not read yet.
-->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import PromptBox from "../components/prompts/PromptBox.svelte";
  import { messagePreview } from "../lib/format";
  import { store } from "../lib/store.svelte";

  const { session, isStreaming }: { session: Session; isStreaming: boolean } = $props();

  const retry = $derived(session.notices.find(({ kind }) => kind === "retry"));
</script>

{#each session.prompts as prompt (prompt.id)}
  <PromptBox {session} {prompt} />
{:else}
  {#if retry}
    <p class="accent" role="status" data-retry>{retry.text}</p>
  {:else if session.in_turn && !isStreaming}
    <p class="dim">{session.stalled ? "No output for several minutes" : "Working…"}</p>
  {/if}
{/each}
{#each session.held.map(messagePreview) as text, index (index)}
  <div class="held" data-held>
    <p class="bubble">{text}</p>
    <p class="dim">
      {store.agentOf(session)?.steers
        ? "Will steer the turn after the current step"
        : "Queued until the current step ends"}
    </p>
  </div>
{/each}

<style>
  .held {
    display: flex;
    flex-direction: column;
    align-items: flex-end;
    gap: 3px;
  }

  .bubble {
    outline: 1px dashed var(--dim);
  }

  .dim {
    overflow-wrap: anywhere;
  }
</style>
