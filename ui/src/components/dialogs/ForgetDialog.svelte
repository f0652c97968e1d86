<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { BOARD, go } from "../../lib/route.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  function forgotten(): void {
    onclose();
    go(BOARD);
  }
</script>

<RequestDialog
  title="Forget this session?"
  verb="Forget"
  request={() => ({ type: "forget", id: session.id })}
  ondone={forgotten}
  oncancel={onclose}
>
  <p>“{session.title}” loses its card, its search entries and its copy in the vault. That cannot be undone.</p>
  <p class="dim">Its spend stays. So does the agent's own file, until the agent deletes it.</p>
</RequestDialog>
