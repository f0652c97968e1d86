<!--
  The processes that the agent started and that have detached from it. They outlive the session's
  own process.
-->
<script lang="ts">
  import type { DetachedProcess } from "../../bindings/DetachedProcess";
  import type { Session } from "../../bindings/Session";
  import { call } from "../../lib/api";
  import { plural } from "../../lib/format";
  import { LatestReply } from "../../lib/latestReply.svelte";
  import { store } from "../../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const processes = new LatestReply<DetachedProcess[]>();
  /** The pid whose Stop button asks for confirmation. */
  let confirming = $state<number | null>(null);

  const { id, in_turn, background, cost_usd, state: column } = $derived(session);

  $effect(() => {
    void [in_turn, background, cost_usd, column];
    refresh();
  });

  function refresh(): void {
    if (store.connectionError) return;
    const sessionId = id;
    void processes.load(() => call({ type: "detached", id: sessionId }));
  }

  /**
   * Stops a process. A process with descendants needs a second click, because what runs under a
   * tmux server or an editor may be the user's own work.
   */
  function stop({ pid, descendants }: DetachedProcess): void {
    const needsConfirmation = descendants > 0 && confirming !== pid;
    confirming = needsConfirmation ? pid : null;
    if (needsConfirmation) refresh();
    else void processes.load(() => call({ type: "stop_detached", id, pid }));
  }
</script>

<svelte:window onfocus={refresh} />

{#if processes.value?.length || processes.error}
  <section class="stack" data-facts="detached">
    <h2>Detached processes</h2>
    <p class="dim">These processes keep running when the session is parked or closed.</p>
    {#each processes.value ?? [] as process (process.pid)}
      <div class="stack" data-detached={process.pid}>
        <p class="row">
          <code class="grow one-line" title="Process {process.pid}: {process.command}">
            {process.command}
          </code>
          {#if confirming !== process.pid}<button onclick={() => stop(process)}>Stop</button>{/if}
        </p>
        {#if confirming === process.pid}
          <p class="accent" role="alert">
            This also stops {plural(process.descendants, "program")} running under it.
          </p>
          <p class="row">
            <button onclick={() => stop(process)}>Stop all</button>
            <button onclick={() => (confirming = null)}>Cancel</button>
          </p>
        {/if}
      </div>
    {/each}
    {#if processes.error}<p class="danger" role="alert">{processes.error}</p>{/if}
  </section>
{/if}
