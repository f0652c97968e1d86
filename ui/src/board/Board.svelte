<!-- The board screen: a column of cards for each session state. -->
<script lang="ts">
  import { onDestroy } from "svelte";
  import type { State } from "../bindings/State";
  import type { Status } from "../bindings/Status";
  import { installation } from "../lib/installation.svelte";
  import { labelFor, type Labels } from "../lib/labels";
  import { STATES } from "../lib/order";
  import Column from "./Column.svelte";
  import { drag } from "./drag.svelte";
  import { cursor, onBoardKey, onFocusMoved } from "./keyboard.svelte";
  import Toolbar from "./Toolbar.svelte";
  import Welcome from "./Welcome.svelte";

  const { status }: { status: Status } = $props();

  const agents = $derived(status.agents.map((agent) => agent.name).join(" and "));
  const emptyTexts: Labels<State> = $derived({
    live: "Sessions that are working or waiting for your answer appear here.",
    idle: "Sessions that are ready for your next message appear here.",
    parked: "Parked sessions use no memory. Send a message to wake one.",
    closed: status.scanning
      ? "Reading your history…"
      : `No closed sessions yet. Sessions that you close and your past ${agents} sessions appear here. Choose New session to get started.`,
  });

  onDestroy(() => (cursor.id = null));
</script>

<svelte:window onkeydown={onBoardKey} onfocusin={onFocusMoved} onpointerdown={onFocusMoved} />

<main>
  {#if installation.info?.is_first_run}<Welcome />{/if}
  <Toolbar />
  <div class={["columns", { dragging: drag.current }]}>
    {#each STATES as state (state)}
      <Column column={state} emptyText={labelFor(emptyTexts, state)} />
    {/each}
  </div>
</main>

{#if drag.current}
  <p class="ghost one-line" style:left="{drag.current.x}px" style:top="{drag.current.y}px">
    {drag.current.session.title}
  </p>
{/if}

<style>
  main {
    flex-direction: column;
    gap: 10px;
    padding-top: 10px;
  }

  .columns {
    display: flex;
    flex: 1;
    gap: 12px;
    min-height: 0;
    -webkit-user-select: none;
    user-select: none;
  }

  .dragging,
  .dragging :global(*) {
    cursor: grabbing;
  }

  .ghost {
    position: fixed;
    width: 240px;
    padding: 10px 12px;
    border: 1px solid var(--accent);
    border-radius: 10px;
    background: var(--card);
    box-shadow: 0 8px 24px #0005;
    font-weight: 600;
    pointer-events: none;
    transform: translate(-50%, -50%) rotate(-2deg);
  }
</style>
