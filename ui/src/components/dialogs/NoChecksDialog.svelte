<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { store } from "../../lib/store.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  const mode = $derived(store.agentOf(session)?.permission_modes.find(({ skips_checks }) => skips_checks));
</script>

{#if mode}
  <RequestDialog
    title="Turn off all checks?"
    verb="Turn them off"
    request={() => ({
      type: "set",
      id: session.id,
      model: null,
      effort: null,
      permission_mode: mode.id,
      skip_checks: true,
    })}
    ondone={onclose}
    oncancel={onclose}
  >
    <p>
      In the mode “{mode.label}”, {store.agentName(session)} can run any command and change any file without asking you.
    </p>
    {#if mode.needs_restart && session.pid !== null}
      <p class="dim">The session is parked for this change. Your next message wakes it.</p>
    {/if}
  </RequestDialog>
{/if}
