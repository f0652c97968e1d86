<!--
  The field for an agent's home, the folder where the agent keeps its settings and transcripts.
-->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { store } from "../../lib/store.svelte";
  import FolderInput from "./FolderInput.svelte";

  let { session, value = $bindable() }: { session: Session; value: string } = $props();
</script>

<div class="stack">
  <FolderInput
    name="home"
    label="{store.agentName(session)} home"
    placeholder="~/.{session.agent}"
    bind:value
  />
</div>
