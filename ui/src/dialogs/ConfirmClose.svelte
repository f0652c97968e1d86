<script lang="ts">
  import type { Session } from "../bindings/Session";
  import Dialog from "./Dialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();
</script>

<Dialog
  title="Close a live session?"
  verb="Close"
  request={() => ({ type: "close", id: session.id })}
  ondone={onclose}
  oncancel={onclose}
>
  <p>“{session.title}” is at work. Closing it stops its turn and its commands. You can restore it later.</p>
</Dialog>
