<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { clock } from "../../lib/clock.svelte";
  import { countdown, money, timeOfDay } from "../../lib/format";
  import DetailRow from "../../components/DetailRow.svelte";
  import Menu, { type Item } from "../../components/Menu.svelte";
  import { store } from "../../lib/store.svelte";
  import CacheBar from "../../components/CacheBar.svelte";
  import { modeName, modesWith } from "../../lib/keepWarm";

  const { session }: { session: Session } = $props();

  const { warm, id } = $derived(session);
  const left = $derived(warm.expires_at === null ? 0 : clock.until(warm.expires_at));
  const usual = $derived(modeName(store.status?.keep_warm.mode ?? "off"));
  const items = $derived([
    item("default", `As in the settings (${usual})`, !warm.is_own_mode),
    ...modesWith(warm.mode).map((mode) => item(mode, modeName(mode), warm.is_own_mode && warm.mode === mode)),
  ]);

  function item(mode: string, label: string, isChosen: boolean): Item {
    return { label, isChosen, onselect: () => store.act({ type: "warm", id, mode }) };
  }
</script>

{#if session.hosted || left > 0}
  <section class="stack" data-facts="cache">
    <h2>Cache</h2>
    {#if warm.expires_at}
      <CacheBar {warm} />
      <DetailRow name="Ends in" value={left > 0 ? countdown(left) : "It has ended"} />
      <DetailRow name="Rebuild" value={money(warm.rebuild_usd, false)} />
    {/if}
    {#if session.hosted}
      <div class="row">
        <span class="grow dim">Keep warm</span>
        <Menu name="Keep warm" label={modeName(warm.mode)} {items} />
      </div>
      <DetailRow name="Next ping in" value={warm.next_ping_at && countdown(clock.until(warm.next_ping_at))} />
      <DetailRow name="Warm until" value={warm.until && timeOfDay(warm.until, clock.now)} />
      {#if warm.last_end_reason}<p class="dim">It last stopped as {warm.last_end_reason}.</p>{/if}
      {#if warm.mode !== "off" && session.payer === "subscription"}
        <p class="dim">No benefit is known on a subscription, and pings count against its limits.</p>
      {/if}
    {/if}
  </section>
{/if}
