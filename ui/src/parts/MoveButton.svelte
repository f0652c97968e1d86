<script lang="ts">
  import type { Session } from "../bindings/Session";
  import type { State } from "../bindings/State";
  import { perform } from "../dialogs/asking.svelte";
  import { moveTo } from "../moves";
  import { store } from "../store.svelte";

  const { session, to }: { session: Session; to: State } = $props();
  const move = $derived(moveTo(session, to));
</script>

{#if move && store.agentOf(session)?.can_host}
  <button disabled={session.phase !== null} onclick={() => perform(session, move)}>{move.verb}</button>
{/if}
