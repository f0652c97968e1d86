<!-- The two answers to the question whether a subscription or an API key pays. The answer is saved in the settings. -->
<script lang="ts">
  import { configure } from "../../lib/api";

  const { agent, onchosen }: { agent: string; onchosen: () => void } = $props();

  let error = $state<string | null>(null);

  async function choose(pay_with: "subscription" | "api_key"): Promise<void> {
    const outcome = await configure({ agents: { [agent]: { pay_with } } });
    error = "error" in outcome ? outcome.error.message : null;
    if (error === null) onchosen();
  }
</script>

<p class="row wrap">
  <button type="button" onclick={() => choose("subscription")}>Use the subscription</button>
  <button type="button" onclick={() => choose("api_key")}>Bill the API key</button>
</p>
<p class="dim">Smoor asks only once. You can change this under Settings.</p>
{#if error}<p class="bad" role="alert">{error}</p>{/if}
