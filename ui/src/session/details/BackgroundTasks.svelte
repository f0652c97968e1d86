<!-- A session's background tasks, with their latest output. -->
<script lang="ts">
  import type { Task } from "../../bindings/Task";
  import { store } from "../../lib/store.svelte";

  const { id, tasks }: { id: string; tasks: Task[] } = $props();
</script>

{#if tasks.length > 0}
  <section class="stack">
    <h2>Background tasks</h2>
    {#each tasks as task (task.id)}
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
    overflow: var(--scrolling);
    border-radius: 6px;
    background: var(--page);
  }

  pre {
    font-size: 11px;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
</style>
