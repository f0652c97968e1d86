<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: { session: Session; onclose: () => void } = $props();

  let title = $derived(session.title);
</script>

<RequestDialog
  title="Rename"
  verb="Rename"
  request={() => ({ type: "rename", id: session.id, title })}
  ondone={onclose}
  oncancel={onclose}
>
  <label class="stack">
    <span class="dim">Leave it empty for the agent's own title</span>
    <input bind:value={title} onfocus={(event) => event.currentTarget.select()} />
  </label>
</RequestDialog>
