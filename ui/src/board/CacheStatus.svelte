<!--
  The prompt cache on a card: when it expires and what a rebuild costs, or how it is kept warm.
-->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import CacheBar from "../components/CacheBar.svelte";
  import { clock } from "../lib/clock.svelte";
  import { countdown, money, timeOfDay } from "../lib/format";
  import { modeName } from "../lib/keepWarm";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const { warm, id } = $derived(session);
  const msLeft = $derived(warm.expires_at === null ? 0 : clock.until(warm.expires_at));
  const isRunning = $derived(session.hosted && session.pid !== null);
  const isStopped = $derived(
    session.hosted && warm.mode !== "off" && !warm.active && warm.last_end !== "turn",
  );
  const rebuild = $derived(`rebuild ${money(warm.rebuild_usd, false).toLowerCase()}`);
  const isWorking = $derived(session.in_turn && session.prompts.length === 0);
  const hasCacheInfo = $derived(msLeft > 0 || isStopped || (warm.expires_at && session.pid));
</script>

{#if hasCacheInfo && !isWorking}
  <div class="stack" data-cache>
    {#if msLeft > 0}<CacheBar {warm} />{/if}
    {#if warm.next_ping_at && warm.until}
      <p class="dim">
        Kept warm ({modeName(warm.mode).toLowerCase()}) until {timeOfDay(warm.until, clock.now)} · next
        ping in
        {countdown(clock.until(warm.next_ping_at))} · {rebuild}
        {#if warm.saved_usd > 0}· saved {money(warm.saved_usd, false)}{/if}
      </p>
    {:else if warm.expires_at}
      <div class="row wrap">
        <p class="countdown dim">
          {msLeft > 0 ? `Cache expires in ${countdown(msLeft)}` : "Cache expired"} · {rebuild}
        </p>
        {#if isRunning && msLeft > 0 && warm.mode === "off"}
          <button class="chip" onclick={() => store.runAction({ type: "warm", id, mode: "auto" })}>
            Keep warm
          </button>
        {/if}
      </div>
    {/if}
    {#if isStopped && warm.last_end_reason}<p class="dim">
        Pings stopped because {warm.last_end_reason}.
      </p>{/if}
  </div>
{/if}

<style>
  .countdown {
    flex: 1 1 140px;
  }
</style>
