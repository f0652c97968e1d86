<!-- The button that resumes an interrupted or failed turn. Nothing is drawn for other sessions. -->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { store } from "../../lib/store.svelte";

  const { session, isCompact = false }: { session: Session; isCompact?: boolean } = $props();

  let isSending = $state(false);

  async function resume(): Promise<void> {
    isSending = true;
    await store.runAction({ type: "continue", id: session.id });
    isSending = false;
  }
</script>

{#if session.can_continue}
  <button
    class={isCompact ? "compact" : "primary"}
    title="Ask the agent to continue where it stopped"
    disabled={isSending}
    onclick={resume}
  >
    Continue
  </button>
{/if}
