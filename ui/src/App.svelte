<script lang="ts">
  import { onMount, type Component } from "svelte";
  import Board from "./board/Board.svelte";
  import { onCommandKey, palette } from "./commands/commands.svelte";
  import { asking } from "./dialogs/asking.svelte";
  import Budget from "./dialogs/Budget.svelte";
  import ChooseFolder from "./dialogs/ChooseFolder.svelte";
  import ChooseHome from "./dialogs/ChooseHome.svelte";
  import ConfirmClose from "./dialogs/ConfirmClose.svelte";
  import ConfirmForget from "./dialogs/ConfirmForget.svelte";
  import ConfirmNoChecks from "./dialogs/ConfirmNoChecks.svelte";
  import ConfirmQuit from "./dialogs/ConfirmQuit.svelte";
  import InTerminal from "./dialogs/InTerminal.svelte";
  import RemoveWorktree from "./dialogs/RemoveWorktree.svelte";
  import Rename from "./dialogs/Rename.svelte";
  import Header from "./parts/Header.svelte";
  import Notices from "./parts/Notices.svelte";
  import { DIAGNOSTICS, NEW_SESSION, QUIT, route, SEARCH, SETTINGS, SHORTCUTS, SPEND } from "./route.svelte";
  import { shell } from "./shell.svelte";
  import { store } from "./store.svelte";

  const DIALOGS = {
    budget: Budget,
    folder: ChooseFolder,
    home: ChooseHome,
    close: ConfirmClose,
    forget: ConfirmForget,
    no_checks: ConfirmNoChecks,
    rename: Rename,
    terminal: InTerminal,
    worktree: RemoveWorktree,
  };

  // Only the board is loaded at the start, which keeps that quick and light.
  const PAGES: Record<string, () => Promise<{ default: Component }>> = {
    [DIAGNOSTICS]: () => import("./settings/DiagnosticsPage.svelte"),
    [SEARCH]: () => import("./search/SearchPage.svelte"),
    [SETTINGS]: () => import("./settings/SettingsPage.svelte"),
    [SHORTCUTS]: () => import("./commands/ShortcutsPage.svelte"),
    [SPEND]: () => import("./spend/SpendPage.svelte"),
  };

  const loadPage = $derived(PAGES[route.page]);
  const open = $derived(route.sessionId === null ? undefined : store.sessions.get(route.sessionId));

  onMount(() => void Promise.all([store.connect(), shell.load()]));
</script>

<svelte:window onkeydown={onCommandKey} />

<Header />
<Notices />
{#if open}
  {#await import("./session/SessionView.svelte") then { default: SessionView }}<SessionView session={open} />{/await}
{:else if store.status && loadPage}
  {#await loadPage() then { default: Page }}<Page />{/await}
{:else if store.status}
  <Board status={store.status} />
{:else if !store.outage}
  <main><p class="dim">Starting…</p></main>
{/if}

{#if route.is(NEW_SESSION) && store.status}
  {#await import("./dialogs/NewSession.svelte") then { default: NewSession }}<NewSession
      agents={store.status.agents}
    />{/await}
{:else if route.is(QUIT)}
  <ConfirmQuit />
{:else if asking.about}
  {#key asking.about}
    {const Asking = $derived(DIALOGS[asking.about.kind])}
    <Asking session={asking.about.session} onclose={() => (asking.about = null)} />
  {/key}
{:else if palette.isOpen}
  {#await import("./commands/Palette.svelte") then { default: Palette }}<Palette />{/await}
{/if}
