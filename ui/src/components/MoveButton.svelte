<!--
  The button that moves a session to another column. Nothing is drawn if there is no such move.
-->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import type { State } from "../bindings/State";
  import { performMove } from "../lib/dialogs.svelte";
  import { moveTo } from "../lib/moves";

  const { session, to, isCompact }: { session: Session; to: State; isCompact?: boolean } = $props();
  const move = $derived(moveTo(session, to));
</script>

{#if move}
  <button
    class={{ compact: isCompact }}
    disabled={session.phase !== null && (move.verb !== "Close" || session.phase === "stopping")}
    onclick={() => performMove(session, move)}
  >
    {move.verb}
  </button>
{/if}
