<!-- Confirms deleting Smoor's data about a session. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import { BOARD, go } from "../../lib/route.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();

  function returnToBoard(): void {
    onclose();
    go(BOARD);
  }
</script>

<RequestDialog
  title="Forget this session?"
  verb="Forget"
  request={() => ({ type: "forget", id: session.id })}
  ondone={returnToBoard}
  oncancel={onclose}
>
  <p>
    This removes “{session.title}” from the board, from search and from the vault. You cannot undo
    this.
  </p>
  <p class="dim">
    The session's cost still counts toward your spend. The agent's own transcript stays on disk
    until the agent deletes it.
  </p>
</RequestDialog>
