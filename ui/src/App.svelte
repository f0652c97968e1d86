<!--
  The root component. It connects to the engine, and shows the screen and the dialog that the route
  and the dialog queue select.
-->
<script lang="ts">
  import { onMount, type Component } from "svelte";
  import Board from "./board/Board.svelte";
  import Banners from "./components/Banners.svelte";
  import BudgetDialog from "./components/dialogs/BudgetDialog.svelte";
  import ChooseFolderDialog from "./components/dialogs/ChooseFolderDialog.svelte";
  import ChooseHomeDialog from "./components/dialogs/ChooseHomeDialog.svelte";
  import CloseDialog from "./components/dialogs/CloseDialog.svelte";
  import ForgetDialog from "./components/dialogs/ForgetDialog.svelte";
  import NoChecksDialog from "./components/dialogs/NoChecksDialog.svelte";
  import QuitDialog from "./components/dialogs/QuitDialog.svelte";
  import RemoveWorktreeDialog from "./components/dialogs/RemoveWorktreeDialog.svelte";
  import RenameDialog from "./components/dialogs/RenameDialog.svelte";
  import TerminalDialog from "./components/dialogs/TerminalDialog.svelte";
  import Header from "./components/Header.svelte";
  import Toast from "./components/Toast.svelte";
  import { onCommandKey, palette } from "./lib/commands.svelte";
  import { contextMenu } from "./lib/contextMenu.svelte";
  import { dialogs } from "./lib/dialogs.svelte";
  import { engineLink } from "./lib/engineLink.svelte";
  import { installation } from "./lib/installation.svelte";
  import {
    DIAGNOSTICS,
    NEW_SESSION,
    QUIT,
    route,
    SEARCH,
    SETTINGS,
    SHORTCUTS,
    SPEND,
  } from "./lib/route.svelte";
  import { store } from "./lib/store.svelte";
  import { theme } from "./lib/theme.svelte";
  import { onZoomKey } from "./lib/zoom";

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

  // Only the board is loaded at the start. The other screens load on demand, which keeps the start
  // quick and the memory use low.
  const PAGES: Record<string, () => Promise<{ default: Component }>> = {
    [DIAGNOSTICS]: () => import("./diagnostics/DiagnosticsPage.svelte"),
    [SEARCH]: () => import("./search/SearchPage.svelte"),
    [SETTINGS]: () => import("./settings/SettingsPage.svelte"),
    [SHORTCUTS]: () => import("./shortcuts/ShortcutsPage.svelte"),
    [SPEND]: () => import("./spend/SpendPage.svelte"),
  };

  const loadPage = $derived(PAGES[route.page]);
  const [leftId, rightId] = $derived(route.sessionIds);
  const showsSession = $derived(store.shown.length > 0);

  $effect(() => (leftId === undefined ? undefined : store.load(leftId)));
  $effect(() => (rightId === undefined ? undefined : store.load(rightId)));

  $effect(() => {
    for (const id of route.sessionIds)
      if (!store.sessions.has(id) && !store.isLoading(id)) void store.findUnlisted(id);
  });

  $effect.pre(() => {
    if (store.status) theme.apply(store.status.theme);
  });

  /** Stops a key that is pressed in a dialog or a menu from triggering the screen's shortcuts. */
  function keepKeysInPopup(event: KeyboardEvent): void {
    const { target } = event;
    if (target instanceof Element && target.closest("dialog, [role=menu]")) event.stopPropagation();
  }

  onMount(() => void Promise.all([store.connect(), installation.load(), engineLink.watch()]));
</script>

<svelte:document onkeydown={keepKeysInPopup} />
<svelte:window
  onkeydowncapture={onZoomKey}
  onkeydown={onCommandKey}
  oncontextmenu={(event) => contextMenu.open(event, [])}
/>

<Header />
<Banners />
<Toast />
{#if showsSession}
  {#await import("./session/SessionScreen.svelte") then { default: SessionScreen }}
    <SessionScreen />
  {/await}
{:else if store.status && route.sessionId !== null && store.isLoading(route.sessionId)}
  <main aria-busy="true">
    {#if store.connectionError}<p class="dim">Reconnect to open this session.</p>{/if}
  </main>
{:else if store.status && loadPage}
  {#await loadPage() then { default: Page }}
    <Page />
  {/await}
{:else if store.status}
  <Board status={store.status} />
{:else if !store.connectionError}
  <main><p class="dim">Starting…</p></main>
{/if}

{#if dialogs.current}
  {#key dialogs.current}
    {const Dialog = $derived(DIALOGS[dialogs.current.kind])}
    <Dialog session={dialogs.current.session} onclose={() => dialogs.closeCurrent()} />
  {/key}
{:else if palette.isOpen}
  {#await import("./components/CommandPalette.svelte") then { default: CommandPalette }}
    <CommandPalette />
  {/await}
{/if}

<!-- The tray can open these over another dialog, which then keeps what was typed into it. -->
{#if route.dialog === NEW_SESSION && store.status}
  {#await import("./new-session/NewSessionDialog.svelte") then { default: NewSessionDialog }}
    <NewSessionDialog agents={store.status.agents} />
  {/await}
{:else if route.dialog === QUIT}
  <QuitDialog />
{/if}

{#if contextMenu.current}
  {#await import("./components/ContextMenuPopup.svelte") then { default: ContextMenuPopup }}
    <ContextMenuPopup />
  {/await}
{/if}
