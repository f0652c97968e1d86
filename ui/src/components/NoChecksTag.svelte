<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { permissionsOf } from "../lib/permissions";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();
</script>

{#if session.state !== "closed" && permissionsOf(session, store.agentOf(session)).skipsChecks}
  <span class="tag" title="This agent neither asks nor is sandboxed" data-no-checks>No checks</span>
{/if}

<style>
  span {
    border-color: var(--bad);
    background: var(--bad);
    color: var(--page);
    font-weight: 600;
  }
</style>
