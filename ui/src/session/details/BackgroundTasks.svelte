<!--
  A session's background tasks. The `view` subscription that delivers them also tells the engine
  that the session is on screen, which keeps the session from being parked for inactivity.
-->
<script lang="ts">
  import { SvelteMap } from "svelte/reactivity";
  import type { Task } from "../../bindings/Task";
  import { subscribe } from "../../lib/api";
  import { store } from "../../lib/store.svelte";

  const { id }: { id: string } = $props();

  const tasks = new SvelteMap<string, Task>();
  let visibilityState = $state(document.visibilityState);

  $effect(() => {
    if (store.connectionError || visibilityState !== "visible") return undefined;
    return subscribe({ type: "view", id }, (outcome) => {
      if ("ok" in outcome) for (const task of outcome.ok) tasks.set(task.id, task);
    });
  });
</script>

<svelte:document bind:visibilityState />

{#if tasks.size > 0}
  <section class="stack">
    <h2>Background tasks</h2>
    {#each [...tasks.values()].reverse() as task (task.id)}
      <div class="stack" data-task={task.id}>
        <p class="row">
          <code class="grow one-line" title={task.command}>{task.command}</code>
          {#if task.status === "running" && task.is_timer}
            <span class="dim">scheduled</span>
          {:else if task.status === "running"}
            <button onclick={() => store.runAction({ type: "stop_task", id, task: task.id })}>
              Stop
            </button>
          {:else}
            <span class="dim">{task.status}</span>
          {/if}
        </p>
        {#if task.output.trim()}<div class="output dim"><pre>{task.output.trim()}</pre></div>{/if}
      </div>
    {/each}
  </section>
{/if}

<style>
  /* The reversed direction keeps the box scrolled to the end of the output. */
  .output {
    display: flex;
    flex-direction: column-reverse;
    max-height: 8em;
    padding: 6px 8px;
    overflow: auto;
    border-radius: 6px;
    background: var(--page);
  }

  pre {
    font-size: 11px;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
</style>
