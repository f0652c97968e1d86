<script lang="ts">
  import type { Session } from "../bindings/Session";
  import type { State } from "../bindings/State";
  import { perform } from "../lib/dialogs.svelte";
  import { moveTo } from "../lib/moves";

  const { session, to }: { session: Session; to: State } = $props();
  const move = $derived(moveTo(session, to));
</script>

{#if move}
  <button
    disabled={session.phase !== null && (move.verb !== "Close" || session.phase === "stopping")}
    onclick={() => perform(session, move)}
  >
    {move.verb}
  </button>
{/if}
