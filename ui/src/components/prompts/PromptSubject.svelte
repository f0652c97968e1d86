<!--
  The command, diff or plan that a permission prompt asks about, with the reasons for asking. The
  components for diffs and plans are large, so they are loaded when they are first needed.
-->
<script lang="ts">
  import TriangleAlert from "@lucide/svelte/icons/triangle-alert";
  import type { Snippet } from "svelte";
  import type { Prompt } from "../../bindings/Prompt";
  import ReadingPane from "./ReadingPane.svelte";

  interface Props {
    prompt: Prompt;
    sessionId: string;
    /** The folder that the paths of a diff are shown relative to. */
    folder: string | null;
    hasKeys: boolean;
  }

  const { prompt, sessionId, folder, hasKeys }: Props = $props();

  let pane = $state<ReadingPane>();
  const isPlan = $derived(prompt.is_plan);
  const hasChanges = $derived(prompt.changes.length > 0);

  export function isRead(): boolean {
    return pane?.isRead() === true;
  }

  export function showMore(): void {
    pane?.showMore();
  }
</script>

{#snippet inPane(subject: Snippet)}
  <ReadingPane bind:this={pane} {hasKeys}>
    {@render subject()}
    {#if prompt.reason && !prompt.is_consent}<p class="dim" dir="auto">{prompt.reason}</p>{/if}
    {#each prompt.warnings as warning, index (index)}
      <p class="words warning accent" data-warning><TriangleAlert />{warning}</p>
    {/each}
  </ReadingPane>
{/snippet}

{#snippet text()}
  {#if prompt.is_consent}
    <p class="words">{prompt.text}</p>
  {:else}
    <pre class="inset">{prompt.text}</pre>
  {/if}
{/snippet}

{#if isPlan}
  {#await import("../../session/conversation/Markdown.svelte") then { default: Markdown }}
    {#snippet plan()}<Markdown text={prompt.text} />{/snippet}
    {@render inPane(plan)}
  {/await}
{:else if hasChanges}
  {#await import("../../session/conversation/Diff.svelte") then { default: Diff }}
    {#snippet diffs()}
      {#each prompt.changes as change, index (index)}
        <div class="inset"><Diff {change} {folder} {sessionId} isNamed /></div>
      {/each}
    {/snippet}
    {@render inPane(diffs)}
  {/await}
{:else}
  {@render inPane(text)}
{/if}

<style>
  .words {
    white-space: pre-wrap;
  }

  .warning {
    font-size: 12px;
  }

  .warning :global(svg) {
    margin-right: 5px;
  }
</style>
