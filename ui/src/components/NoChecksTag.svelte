<!-- A warning tag for a session that runs without permission checks. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { permissionsOf } from "../lib/permissions";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();
</script>

{#if session.state !== "closed" && permissionsOf(session, store.agentOf(session)).skipsChecks}
  <span class="tag" title="This agent runs without permission prompts or a sandbox" data-no-checks>
    No checks
  </span>
{/if}

<style>
  span {
    border-color: var(--danger);
    background: var(--danger);
    color: var(--page);
    font-weight: 600;
  }
</style>
