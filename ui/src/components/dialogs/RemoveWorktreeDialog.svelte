<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();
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
    Its branch stays, and so does the conversation. It is not removed if it has work that is not committed.
  </p>
</RequestDialog>
