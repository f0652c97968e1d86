<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();
</script>

<RequestDialog
  title="Close a live session?"
  verb="Close"
  request={() => ({ type: "close", id: session.id })}
  ondone={onclose}
  oncancel={onclose}
>
  <p>“{session.title}” is at work. Closing it stops its turn and its commands. You can restore it later.</p>
</RequestDialog>
