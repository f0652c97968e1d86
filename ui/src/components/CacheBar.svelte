<script lang="ts">
  import type { Warm } from "../bindings/Warm";
  import { clock } from "../lib/clock.svelte";

  const { warm }: { warm: Warm } = $props();

  const left = $derived(warm.expires_at === null ? 0 : Date.parse(warm.expires_at) - clock.now);
</script>

<progress
  aria-label="What is left of the cache's lifetime"
  value={Math.max(0, left / 1_000)}
  max={warm.lifetime_seconds}
></progress>
