<!-- A bar that shows how much of the prompt cache's lifetime is left. -->
<script lang="ts">
  import type { Warm } from "../bindings/Warm";
  import { clock } from "../lib/clock.svelte";

  const { warm }: { warm: Warm } = $props();

  const msLeft = $derived(warm.expires_at === null ? 0 : Date.parse(warm.expires_at) - clock.now);
</script>

<progress
  aria-label="Time until the cache expires"
  value={Math.max(0, msLeft / 1_000)}
  max={warm.lifetime_seconds}
></progress>
