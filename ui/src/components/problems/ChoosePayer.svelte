<!--
  The buttons that choose whether a subscription or an API key pays. The choice is saved in the
  settings.
-->
<script lang="ts">
  import { call, errorMessage } from "../../lib/api";

  const { agent, onchosen }: { agent: string; onchosen: () => void } = $props();

  let error = $state<string | null>(null);

  async function choose(pay_with: "subscription" | "api_key"): Promise<void> {
    const patch = { agents: { [agent]: { pay_with } } };
    error = errorMessage(await call({ type: "configure", patch }));
    if (error === null) onchosen();
  }
</script>

<p class="row wrap">
  <button type="button" onclick={() => choose("subscription")}>Use subscription</button>
  <button type="button" onclick={() => choose("api_key")}>Use API key</button>
</p>
<p class="dim">Smoor remembers your choice. You can change it in Settings.</p>
{#if error}<p class="danger" role="alert">{error}</p>{/if}
