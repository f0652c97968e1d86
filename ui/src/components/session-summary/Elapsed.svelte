<!-- How long a session has been doing what it does, has waited, or has been at rest. -->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { clock } from "../../lib/clock.svelte";
  import { elapsed } from "../../lib/format";
  import { elapsedSince } from "./summary";

  const { session }: { session: Session } = $props();

  const since = $derived(elapsedSince(session));
  // Only work in progress is counted in seconds, so that a quiet board is not repainted.
  const isWorking = $derived(session.state === "live" && session.attention === null);
  const text = $derived(elapsed(since, isWorking ? clock.nowAfter(since) : clock.now, isWorking));
</script>

<time datetime={since}>{text}</time>

<style>
  time {
    flex: none;
    font-variant-numeric: tabular-nums;
    white-space: nowrap;
  }
</style>
