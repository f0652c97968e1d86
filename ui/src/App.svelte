<script lang="ts">
  import { onMount } from "svelte";
  import Board from "./board/Board.svelte";
  import { asking } from "./dialogs/asking.svelte";
  import Budget from "./dialogs/Budget.svelte";
  import ChooseFolder from "./dialogs/ChooseFolder.svelte";
  import ConfirmClose from "./dialogs/ConfirmClose.svelte";
  import ConfirmForget from "./dialogs/ConfirmForget.svelte";
  import ConfirmQuit from "./dialogs/ConfirmQuit.svelte";
  import InTerminal from "./dialogs/InTerminal.svelte";
  import NewSession from "./dialogs/NewSession.svelte";
  import RemoveWorktree from "./dialogs/RemoveWorktree.svelte";
  import Rename from "./dialogs/Rename.svelte";
  import Header from "./parts/Header.svelte";
  import Notices from "./parts/Notices.svelte";
  import { NEW_SESSION, QUIT, route, SEARCH, SPEND } from "./route.svelte";
  import SearchPage from "./search/SearchPage.svelte";
  import SessionList from "./session/SessionList.svelte";
  import SessionPage from "./session/SessionPage.svelte";
  import SpendPage from "./spend/SpendPage.svelte";
  import { store } from "./store.svelte";

  const DIALOGS = {
    budget: Budget,
    folder: ChooseFolder,
    close: ConfirmClose,
    forget: ConfirmForget,
    rename: Rename,
    terminal: InTerminal,
    worktree: RemoveWorktree,
  };

  const open = $derived(route.sessionId === null ? undefined : store.sessions.get(route.sessionId));

  onMount(() => void store.connect());
</script>

<Header />
<Notices />
{#if open}
  <main>
    <SessionList current={open.id} />
    {#key open.id}<SessionPage session={open} />{/key}
  </main>
{:else if store.status && route.is(SPEND)}
  <SpendPage />
{:else if store.status && route.is(SEARCH)}
  <SearchPage />
{:else if store.status}
  <Board status={store.status} />
{/if}

{#if route.is(NEW_SESSION) && store.status}
  <NewSession agents={store.status.agents} />
{:else if route.is(QUIT)}
  <ConfirmQuit />
{:else if asking.about}
  {const Asking = $derived(DIALOGS[asking.about.kind])}
  <Asking session={asking.about.session} onclose={() => (asking.about = null)} />
{/if}
