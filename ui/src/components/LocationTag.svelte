<script lang="ts">
  import type { Location } from "../bindings/Location";
  import type { Session } from "../bindings/Session";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const LABELS: Record<Location["type"], string> = {
    local: "External",
    daemon: "Background daemon",
    container: "In a container",
    remote: "Open elsewhere",
  };

  const type = $derived(session.location?.type);
  const explanations: Record<Location["type"], string> = $derived({
    local: `Open in process ${session.pid}, in a terminal or an editor`,
    daemon: `Running in ${store.agentName(session)}'s background daemon`,
    container: `Open in a container, as process ${session.pid}`,
    remote: "Open on another machine, or in a container that Smoor cannot look into",
  });
</script>

{#if type}
  <span class="tag" title={explanations[type]} data-location={type}>{LABELS[type]}</span>
{/if}
