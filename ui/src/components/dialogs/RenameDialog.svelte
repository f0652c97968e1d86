<!-- Gives a session a title of the user's own. -->
<script lang="ts">
  import type { SessionDialogProps } from "../../lib/dialogs.svelte";
  import RequestDialog from "./RequestDialog.svelte";

  const { session, onclose }: SessionDialogProps = $props();

  let title = $derived(session.title);
</script>

<RequestDialog
  title="Rename session"
  verb="Rename"
  request={() => ({ type: "rename", id: session.id, title })}
  ondone={onclose}
  oncancel={onclose}
>
  <label class="stack">
    <span class="dim">Title. Leave empty to use the agent's title.</span>
    <input
      name="title"
      dir="auto"
      bind:value={title}
      onfocus={(event) => event.currentTarget.select()}
    />
  </label>
</RequestDialog>
