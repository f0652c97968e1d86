<!-- Confirms closing a session that is still working. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();
</script>

<RequestDialog
  title="Close a live session?"
  verb="Close"
  request={() => ({ type: "close", id: session.id })}
  ondone={onclose}
  oncancel={onclose}
>
  <p>
    “{session.title}” is still working. Closing it stops the current turn and any running commands.
    You can restore it later.
  </p>
</RequestDialog>
