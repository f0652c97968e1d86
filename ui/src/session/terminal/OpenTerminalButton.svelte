<!-- The button that opens a session's terminal, and gives the terminal the keyboard. -->
<script lang="ts">
  import { cursor } from "../../triage/cursor.svelte";
  import { openTerminal } from "./actions";

  const { sessionId, isCompact }: { sessionId: string; isCompact: boolean } = $props();

  function onclick(): void {
    cursor.clear();
    openTerminal(sessionId);
  }
</script>

<button class={["primary", { compact: isCompact }]} {onclick}>Open terminal</button>
