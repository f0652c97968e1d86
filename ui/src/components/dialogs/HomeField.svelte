<script lang="ts">
  import { pickFolder } from "../../lib/api";
  import type { Session } from "../../bindings/Session";
  import { store } from "../../lib/store.svelte";

  let { session, value = $bindable() }: { session: Session; value: string } = $props();

  async function browse(): Promise<void> {
    value = (await pickFolder()) ?? value;
  }
</script>

<div class="stack">
  <label class="dim" for="home">{store.agentName(session)}'s home</label>
  <p class="row">
    <input id="home" name="home" placeholder="~/.{session.agent}" spellcheck="false" required bind:value />
    <button type="button" onclick={browse}>Browse…</button>
  </p>
</div>
