<!-- It also tells the engine that the session is on the screen. -->
<script lang="ts">
  import { SvelteMap } from "svelte/reactivity";
  import { view } from "../../lib/api";
  import type { Task } from "../../bindings/Task";
  import { store } from "../../lib/store.svelte";

  const { id }: { id: string } = $props();

  const tasks = new SvelteMap<string, Task>();
  let visibilityState = $state(document.visibilityState);

  $effect(() => {
    if (store.outage || visibilityState !== "visible") return undefined;
    return view(id, (outcome) => {
      if ("ok" in outcome) for (const task of outcome.ok) tasks.set(task.id, task);
    });
  });
</script>

<svelte:document bind:visibilityState />

{#if tasks.size > 0}
  <section class="stack">
    <h2>In the background</h2>
    {#each [...tasks.values()].reverse() as task (task.id)}
      <div class="stack" data-task={task.id}>
        <p class="row">
          <code class="grow one-line" title={task.command}>{task.command}</code>
          {#if task.status === "running" && task.is_timer}
            <span class="dim">scheduled</span>
          {:else if task.status === "running"}
            <button onclick={() => store.act({ type: "stop_task", id, task: task.id })}>Stop</button>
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
  /* Reversed, so that it rests at its end. */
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
