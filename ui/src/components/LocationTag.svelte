<!-- A tag that says where an external session is running. -->
<script lang="ts">
  import type { Location } from "../bindings/Location";
  import type { Session } from "../bindings/Session";
  import { labelFor, type Labels } from "../lib/labels";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const LABELS: Labels<Location["type"]> = {
    local: "External",
    daemon: "Background daemon",
    container: "In a container",
    remote: "Open elsewhere",
  };

  const type = $derived(session.location?.type);
  const explanations: Labels<Location["type"]> = $derived({
    local: session.tmux_pane
      ? `Running in tmux, ${session.tmux_pane}`
      : `Running in a terminal or editor (process ${session.pid})`,
    daemon: `Running in ${store.agentName(session)}'s background daemon`,
    container: `Running in a container (process ${session.pid})`,
    remote: "Running on another computer, or in a container that Smoor cannot inspect",
  });
</script>

{#if type}
  <span class="tag" title={labelFor(explanations, type)} data-location={type}>
    {labelFor(LABELS, type)}{session.adopts_on_exit ? ", moving in" : ""}
  </span>
{/if}
