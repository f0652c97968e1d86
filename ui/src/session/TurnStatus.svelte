<!-- What follows the last entry: the prompts that are open, and the messages that the agent has yet to read. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import Diff from "./conversation/Diff.svelte";
  import Markdown from "./conversation/Markdown.svelte";
  import PromptBox from "../components/prompts/PromptBox.svelte";
  import { store } from "../lib/store.svelte";

  const { session, isSpeaking }: { session: Session; isSpeaking: boolean } = $props();

  const retry = $derived(session.notices.find(({ kind }) => kind === "retry"));
</script>

{#each session.prompts as prompt (prompt.id)}
  <PromptBox {session} {prompt}>
    {#snippet subject()}
      {#if prompt.is_plan}
        <Markdown text={prompt.text} />
      {:else}
        {#each prompt.changes as change, index (index)}
          <div class="sunken"><Diff {change} folder={session.cwd} isNamed /></div>
        {:else}
          <pre class="sunken">{prompt.text}</pre>
        {/each}
      {/if}
    {/snippet}
  </PromptBox>
{:else}
  {#if retry}
    <p class="ember" role="status" data-retry>{retry.text}</p>
  {:else if session.in_turn && !isSpeaking}
    <p class="dim">{session.stalled ? "No output for minutes" : "Working…"}</p>
  {/if}
{/each}
{#each session.held as text, index (index)}
  <div class="held" data-held>
    <p class="bubble">{text}</p>
    <p class="dim">
      {store.agentOf(session)?.steers ? "Steers the turn once this step ends" : "Queued until this step ends"}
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
