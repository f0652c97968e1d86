<!-- The window's header: navigation, search, and the totals for processes and spend. -->
<script lang="ts">
  import Bell from "@lucide/svelte/icons/bell";
  import CirclePause from "@lucide/svelte/icons/circle-pause";
  import Plus from "@lucide/svelte/icons/plus";
  import icon from "../../../icons/icon.svg";
  import { memorySize, money, plural } from "../lib/format";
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
  /**
   * Whether the board is on screen. Its own toolbar then counts the sessions that need the user.
   */
  const isOnBoard = $derived(isOnSessions && route.sessionId === null);
</script>

<header class="row">
  <span class="name row">
    <img src={icon} alt="" width="22" height="22" /><span class="caption">Smoor</span>
  </span>
  <nav class="row" aria-label="Pages">
    <a href={BOARD} aria-current={isOnSessions ? "page" : undefined}>Sessions</a>
    <a href={SPEND} aria-current={route.is(SPEND) ? "page" : undefined}>Spend</a>
    <a href={SETTINGS} aria-current={route.is(SETTINGS) ? "page" : undefined}>Settings</a>
  </nav>
  <div class="search grow"><SearchField /></div>
  {#if store.status}
    {const { used, cap, waiting: queued, memory_bytes } = $derived(store.status.pool)}
    {const budget = $derived(store.status.day_budget)}
    {const memory = $derived(memory_bytes > 0 ? `, ${memorySize(memory_bytes)}` : "")}
    {#if store.status.keep_warm.paused}
      <a class="figure accent" href={SPEND} title="Keep-warm is paused">
        <CirclePause /> <span class="caption detail">Keep-warm is paused</span>
      </a>
    {/if}
    {#if waiting > 0 && !isOnBoard}
      <a class="figure accent" href={BOARD} title="Sessions that need you">
        <Bell /> <b>{waiting}</b>
        <span class="caption">{waiting === 1 ? "needs you" : "need you"}</span>
      </a>
    {/if}
    <p class="figure" title="{used} of {cap} agents running{memory}">
      <b>{used}</b>
      <span class="dim">
        of {cap} <span class="caption">running<span class="caption detail">{memory}</span></span>
      </span>
    </p>
    {#if queued > 0}
      <p class="figure" title="{plural(queued, 'message')} waiting for a free slot">
        <b>+{queued}</b> <span class="dim caption">queued</span>
      </p>
    {/if}
    <p class="figure" title="Today's spend, at API prices">
      <b class={{ accent: budget !== null && budget.level !== "within" }}>
        {money(store.status.today_usd, store.status.today_lower_bound)}
      </b>
      <span class="dim caption">{budget ? `of ${money(budget.usd, false)} today` : "today"}</span>
    </p>
    <button class="primary" title="New session (Ctrl+N)" onclick={() => go(NEW_SESSION)}>
      <Plus /><span class="caption">New session</span>
    </button>
  {/if}
</header>

<style>
  header {
    flex: none;
    gap: 4px 16px;
    min-height: 50px;
    padding: 6px 16px;
    border-bottom: 1px solid var(--line);
  }

  .name {
    font-size: 15px;
    font-weight: 700;
  }

  nav {
    gap: 2px;
  }

  nav a {
    padding: 5px 10px;
    border-radius: 7px;
    color: var(--dim);
  }

  nav a:hover {
    color: inherit;
  }

  nav [aria-current] {
    background: var(--card);
    color: inherit;
  }

  .search {
    min-width: 72px;
    container-type: inline-size;
  }

  .search :global(input) {
    padding-block: 5px;
  }

  .figure {
    flex: none;
    font-variant-numeric: tabular-nums;
    white-space: nowrap;
  }

  button {
    min-height: 30px;
  }

  /* A caption that has no room is hidden from sight, but screen readers still read it. */
  @media (max-width: 1200px) {
    .detail {
      position: fixed;
      clip-path: inset(50%);
    }
  }

  @media (max-width: 1000px) {
    header {
      flex-wrap: wrap;
      column-gap: 10px;
    }

    nav a {
      padding-inline: 7px;
    }

    .caption {
      position: fixed;
      clip-path: inset(50%);
    }

    button {
      padding-inline: 7px;
    }
  }
</style>
