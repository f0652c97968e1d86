<!-- Confirms removing a closed session's git worktree. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();
</script>

<RequestDialog
  title="Remove this worktree?"
  verb="Remove"
  request={(confirmed) => ({
    type: "remove_worktree",
    id: session.id,
    with_ignored: confirmed.includes("with_ignored"),
  })}
  ondone={onclose}
  oncancel={onclose}
>
  <p>{session.cwd}</p>
  <p class="dim">
    The branch and the conversation are kept. A worktree with uncommitted changes cannot be removed.
  </p>
</RequestDialog>
