<!--
  What follows the conversation's last entry: open prompts, the turn's status, and the messages that
  the agent has not read yet.
-->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import PromptBox from "../components/prompts/PromptBox.svelte";
  import Elapsed from "../components/session-summary/Elapsed.svelte";
  import NowLine from "../components/session-summary/NowLine.svelte";
  import { draftOf } from "../lib/draft.svelte";
  import { messagePreview } from "../lib/format";
  import { store } from "../lib/store.svelte";
  import TerminalPrompt from "./terminal/TerminalPrompt.svelte";

  const { session }: { session: Session } = $props();

  const id = $derived(session.id);
  const retry = $derived(session.notices.find(({ kind }) => kind === "retry"));
  const draft = $derived(draftOf(id));
</script>

{#snippet waitingMessage(text: string, reason: string)}
  <div class="held" data-held>
    <p class="bubble" dir="auto">{messagePreview(text)}</p>
    <p class="dim">{reason}</p>
  </div>
{/snippet}

{#each session.prompts as prompt (prompt.id)}
  {#if prompt.kind === "terminal"}
    <TerminalPrompt sessionId={id} {prompt} isCompact={false} />
  {:else}
    <PromptBox {session} {prompt} />
  {/if}
{:else}
  {#if retry}
    <p class="accent" role="status" data-retry>{retry.text}</p>
  {:else if session.in_turn}
    <p class="row dim" data-activity><NowLine {session} /><Elapsed {session} /></p>
  {/if}
{/each}
{#each session.held as text, index (index)}
  {@render waitingMessage(
    text,
    store.agentOf(session)?.steers
      ? "Will steer the turn after the current step"
      : "Queued until the current step ends",
  )}
{/each}
{#if draft.sending && (session.state === "parked" || session.phase !== null)}
  {@render waitingMessage(draft.sending.text, "Will be sent when the session has woken")}
{/if}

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
