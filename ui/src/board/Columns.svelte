<!-- The board's four columns, side by side, or two by two in a narrow window. -->
<script lang="ts">
  import type { State } from "../bindings/State";
  import type { Status } from "../bindings/Status";
  import { labelFor, type Labels } from "../lib/labels";
  import { columnOf, STATES } from "../lib/order";
  import { store } from "../lib/store.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import { sessionView } from "../triage/view.svelte";
  import Column from "./Column.svelte";
  import { drag } from "./drag.svelte";
  import { filter } from "./filter.svelte";

  const { status }: { status: Status } = $props();

  /**
   * The length in characters above which a command that awaits approval is easier to read in a wide
   * column.
   */
  const LONG_COMMAND = 240;

  const agents = $derived(status.agents.map((agent) => agent.name).join(" and "));
  const emptyTexts: Labels<State> = $derived({
    live: "Sessions that are working or waiting for your answer appear here.",
    idle: "Sessions that are ready for your next message appear here.",
    parked: "Parked sessions use no memory. Send a message to wake one.",
    closed: status.scanning
      ? "Reading your history…"
      : `No closed sessions yet. Sessions that you close and your past ${agents} sessions appear here. Choose New session to get started.`,
  });
  const open = $derived(filter.apply(store.open));
  const columns = $derived(
    STATES.map((state) =>
      state === "closed" ? store.closed : open.filter((session) => columnOf(session) === state),
    ),
  );
  /** The session whose card shows a prompt. Its column gets more room. */
  const asking = $derived(open.find(({ id, prompts }) => cursor.isOpen(id) && prompts.length > 0));
  const needsWidth = $derived.by(() => {
    const prompt = asking?.prompts[0];
    return (
      prompt && (prompt.is_plan || prompt.changes.length > 0 || prompt.text.length > LONG_COMMAND)
    );
  });
</script>

<div
  class={{ dragging: drag.id, asking }}
  data-wide={needsWidth && asking ? columnOf(asking) : null}
  {@attach sessionView(() => columns)}
>
  {#each STATES as state, index (state)}
    <Column
      column={state}
      sessions={columns[index] ?? []}
      emptyText={labelFor(emptyTexts, state)}
    />
  {/each}
</div>

{#if drag.current}
  <p
    class="ghost one-line"
    dir="auto"
    style:left="{drag.current.x}px"
    style:top="{drag.current.y}px"
  >
    {drag.current.session.title}
  </p>
{/if}

<style>
  div {
    display: grid;
    flex: 1;
    grid-template: minmax(0, 1fr) / var(--first, 1.25fr) var(--second, 1fr) 1fr 1fr;
    gap: 10px;
    min-height: 0;
    -webkit-user-select: none;
    user-select: none;
  }

  [data-wide="live"] {
    --first: 2.6fr;
  }

  [data-wide="idle"] {
    --second: 2.6fr;
  }

  @media (max-width: 960px) {
    div {
      grid-template: minmax(0, 3fr) minmax(0, 2fr) / var(--first, 1.1fr) var(--second, 1fr);
      gap: 8px;
    }

    .asking {
      grid-template-rows: minmax(0, 1fr) 36px;
    }
  }

  .dragging,
  .dragging :global(*) {
    cursor: grabbing;
  }

  .ghost {
    position: fixed;
    z-index: 1;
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
