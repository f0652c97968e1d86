<!-- The details panel's section about the prompt cache and keep-warm. -->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import CacheBar from "../../components/CacheBar.svelte";
  import DetailRow from "../../components/DetailRow.svelte";
  import Menu, { type Item } from "../../components/Menu.svelte";
  import { clock } from "../../lib/clock.svelte";
  import { countdown, money, timeOfDay } from "../../lib/format";
  import { modeName, modesWith } from "../../lib/keepWarm";
  import { store } from "../../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const { warm, id } = $derived(session);
  const msLeft = $derived(warm.expires_at === null ? 0 : clock.until(warm.expires_at));
  const defaultMode = $derived(modeName(store.status?.keep_warm.mode ?? "off"));
  const items = $derived([
    item("default", `Default (${defaultMode})`, !warm.is_own_mode),
    ...modesWith(warm.mode).map((mode) =>
      item(mode, modeName(mode), warm.is_own_mode && warm.mode === mode),
    ),
  ]);

  function item(mode: string, label: string, isChosen: boolean): Item {
    return { label, isChosen, onselect: () => store.runAction({ type: "warm", id, mode }) };
  }
</script>

{#if session.hosted || msLeft > 0}
  <section class="stack" data-facts="cache">
    <h2>Cache</h2>
    {#if warm.expires_at}
      <CacheBar {warm} />
      {#if msLeft > 0}<DetailRow name="Expires in" value={countdown(msLeft)} />{:else}<p
          class="dim"
        >
          Cache expired
        </p>{/if}
      <DetailRow name="Rebuild cost" value={money(warm.rebuild_usd, false)} />
    {/if}
    {#if session.hosted}
      <div class="row">
        <span class="grow dim">Keep warm</span>
        <Menu name="Keep warm" label={modeName(warm.mode)} {items} />
      </div>
      <DetailRow
        name="Next ping in"
        value={warm.next_ping_at && countdown(clock.until(warm.next_ping_at))}
      />
      <DetailRow name="Warm until" value={warm.until && timeOfDay(warm.until, clock.now)} />
      {#if warm.last_end_reason}<p class="dim">
          Pings last stopped because {warm.last_end_reason}.
        </p>{/if}
      {#if warm.mode !== "off" && session.payer === "subscription"}
        <p class="dim">
          Keep-warm has no known benefit on a subscription, and pings count toward your usage
          limits.
        </p>
      {/if}
    {/if}
  </section>
{/if}
