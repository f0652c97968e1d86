<!-- The window's header: navigation, search, and the totals for processes and spend. -->
<script lang="ts">
  import icon from "../../../icons/icon.svg";
  import { memorySize, money } from "../lib/format";
  import {
    BOARD,
    DIAGNOSTICS,
    go,
    NEW_SESSION,
    route,
    SEARCH,
    SETTINGS,
    SHORTCUTS,
    SPEND,
  } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import SearchField from "../search/SearchField.svelte";

  const waiting = $derived(store.waiting.length);
  const isOnSessions = $derived(
    ![SPEND, SEARCH, SETTINGS, SHORTCUTS, DIAGNOSTICS].includes(route.page),
  );
</script>

{#snippet figure(value: string, label: string, urgent = false)}
  <p class="figure">
    <b class={{ accent: urgent }}>{value}</b><span class="dim one-line" title={label}>{label}</span>
  </p>
{/snippet}

<header class="row">
  <span class="name row"><img src={icon} alt="" width="26" height="26" /><span>Smoor</span></span>
  <nav class="row" aria-label="Pages">
    <a href={BOARD} aria-current={isOnSessions ? "page" : undefined}>Sessions</a>
    <a href={SPEND} aria-current={route.is(SPEND) ? "page" : undefined}>Spend</a>
    <a href={SETTINGS} aria-current={route.is(SETTINGS) ? "page" : undefined}>Settings</a>
  </nav>
  <div class="grow"><SearchField /></div>
  {#if store.status}
    {@render figure(`${waiting}`, waiting === 1 ? "needs you" : "need you", waiting > 0)}
    {const { used, cap, waiting: queued, memory_bytes } = $derived(store.status.pool)}
    {const budget = $derived(store.status.day_budget)}
    {#if store.status.keep_warm.paused}<a class="tag accent" href={SPEND}>
        Keep-warm is paused
      </a>{/if}
    {#if queued > 0}{@render figure(
        `${queued}`,
        queued === 1 ? "message queued" : "messages queued",
      )}{/if}
    {@render figure(
      `${used} of ${cap}`,
      memory_bytes > 0 ? `processes, ${memorySize(memory_bytes)}` : "processes",
    )}
    {@render figure(
      money(store.status.today_usd, store.status.today_lower_bound),
      budget ? `of ${money(budget.usd, false)} today` : "today, API-equivalent",
      budget !== null && budget.level !== "within",
    )}
    <button class="primary" onclick={() => go(NEW_SESSION)}>New session</button>
  {/if}
</header>

<style>
  header {
    flex: none;
    gap: 20px;
    height: 56px;
    padding: 0 20px;
    border-bottom: 1px solid var(--line);
  }

  .name {
    font-size: 16px;
    font-weight: 700;
  }

  nav {
    gap: 2px;
  }

  nav a {
    padding: 7px 12px;
    border-radius: 7px;
    color: var(--dim);
  }

  nav [aria-current] {
    background: var(--card);
    color: inherit;
  }

  .figure {
    flex: none;
    line-height: 1.25;
  }

  .figure > * {
    display: block;
  }

  b {
    font-size: 14px;
    font-variant-numeric: tabular-nums;
  }

  @media (max-width: 1120px) {
    header {
      gap: 12px;
    }

    .name span {
      display: none;
    }

    nav a {
      padding-inline: 8px;
    }

    .figure {
      flex: 0 1 auto;
      min-width: 48px;
      max-width: 112px;
    }
  }
</style>
