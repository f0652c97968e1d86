<script lang="ts">
  import { onMount, type Component } from "svelte";
  import Board from "./board/Board.svelte";
  import { onCommandKey, palette } from "./lib/commands.svelte";
  import { asking } from "./lib/dialogs.svelte";
  import BudgetDialog from "./components/dialogs/BudgetDialog.svelte";
  import ChooseFolderDialog from "./components/dialogs/ChooseFolderDialog.svelte";
  import ChooseHomeDialog from "./components/dialogs/ChooseHomeDialog.svelte";
  import CloseDialog from "./components/dialogs/CloseDialog.svelte";
  import ForgetDialog from "./components/dialogs/ForgetDialog.svelte";
  import NoChecksDialog from "./components/dialogs/NoChecksDialog.svelte";
  import QuitDialog from "./components/dialogs/QuitDialog.svelte";
  import TerminalDialog from "./components/dialogs/TerminalDialog.svelte";
  import RemoveWorktreeDialog from "./components/dialogs/RemoveWorktreeDialog.svelte";
  import RenameDialog from "./components/dialogs/RenameDialog.svelte";
  import Header from "./components/Header.svelte";
  import Banners from "./components/Banners.svelte";
  import { DIAGNOSTICS, NEW_SESSION, QUIT, route, SEARCH, SETTINGS, SHORTCUTS, SPEND } from "./lib/route.svelte";
  import { shell } from "./lib/installation.svelte";
  import { store } from "./lib/store.svelte";

  const DIALOGS = {
    budget: BudgetDialog,
    folder: ChooseFolderDialog,
    home: ChooseHomeDialog,
    close: CloseDialog,
    forget: ForgetDialog,
    no_checks: NoChecksDialog,
    rename: RenameDialog,
    terminal: TerminalDialog,
    worktree: RemoveWorktreeDialog,
  };

  // Only the board is loaded at the start, which keeps that quick and light.
  const PAGES: Record<string, () => Promise<{ default: Component }>> = {
    [DIAGNOSTICS]: () => import("./diagnostics/DiagnosticsPage.svelte"),
    [SEARCH]: () => import("./search/SearchPage.svelte"),
    [SETTINGS]: () => import("./settings/SettingsPage.svelte"),
    [SHORTCUTS]: () => import("./shortcuts/ShortcutsPage.svelte"),
    [SPEND]: () => import("./spend/SpendPage.svelte"),
  };

  const loadPage = $derived(PAGES[route.page]);
  const open = $derived(route.sessionId === null ? undefined : store.sessions.get(route.sessionId));

  onMount(() => void Promise.all([store.connect(), shell.load()]));
</script>

<svelte:window onkeydown={onCommandKey} />

<Header />
<Banners />
{#if open}
  {#await import("./session/SessionScreen.svelte") then { default: SessionScreen }}<SessionScreen session={open} />{/await}
{:else if store.status && loadPage}
  {#await loadPage() then { default: Page }}<Page />{/await}
{:else if store.status}
  <Board status={store.status} />
{:else if !store.outage}
  <main><p class="dim">Starting…</p></main>
{/if}

{#if route.is(NEW_SESSION) && store.status}
  {#await import("./new-session/NewSessionDialog.svelte") then { default: NewSessionDialog }}<NewSessionDialog
      agents={store.status.agents}
    />{/await}
{:else if route.is(QUIT)}
  <QuitDialog />
{:else if asking.about}
  {#key asking.about}
    {const Asking = $derived(DIALOGS[asking.about.kind])}
    <Asking session={asking.about.session} onclose={() => (asking.about = null)} />
  {/key}
{:else if palette.isOpen}
  {#await import("./components/CommandPalette.svelte") then { default: CommandPalette }}<CommandPalette />{/await}
{/if}
