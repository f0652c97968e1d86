<!-- Confirms switching a session to the permission mode that has no checks. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import { store } from "../../lib/store.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();

  const mode = $derived(
    store.agentOf(session)?.permission_modes.find(({ skips_checks }) => skips_checks),
  );
</script>

{#if mode}
  <RequestDialog
    title="Turn off all permission checks?"
    verb="Turn off checks"
    request={() => ({
      type: "set",
      id: session.id,

      permission_mode: mode.id,
      skip_checks: true,
    })}
    ondone={onclose}
    oncancel={onclose}
  >
    <p>
      In “{mode.label}” mode, {store.agentName(session)} can run any command and change any file without
      asking you.
    </p>
    {#if mode.needs_restart && session.pid !== null}
      <p class="dim">
        The session will be parked to apply this change. Your next message wakes it.
      </p>
    {/if}
  </RequestDialog>
{/if}
