<!--
  One session's conversation, message box and details. The component is recreated for each session,
  so its session id never changes.
-->
<script lang="ts">
  import { tick, untrack } from "svelte";
  import type { Session } from "../bindings/Session";
  import MessageQueue from "../components/MessageQueue.svelte";
  import NoChecksTag from "../components/NoChecksTag.svelte";
  import SessionProblems from "../components/problems/SessionProblems.svelte";
  import { draftOf } from "../lib/draft.svelte";
  import { go, route, sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import AgentNotices from "./AgentNotices.svelte";
  import Composer from "./Composer.svelte";
  import Conversation from "./conversation/Conversation.svelte";
  import FindBar from "./conversation/FindBar.svelte";
  import { LoadedConversation } from "./conversation/loadedConversation.svelte";
  import DetailsPanel from "./details/DetailsPanel.svelte";
  import { OverviewLoader } from "./overviewLoader.svelte";
  import SessionActions from "./SessionActions.svelte";
  import TurnStatus from "./TurnStatus.svelte";

  const { session }: { session: Session } = $props();

  const id = untrack(() => session.id);
  const loaded = new LoadedConversation(id);
  const overview = new OverviewLoader(id);
  let conversation: Conversation;
  let findBar = $state<FindBar>();
  /** The text in the find bar, or null while the bar is closed. */
  let findText = $derived(route.hit?.words ?? null);
  let statusText = $state<string | null>(null);
  let hasFocus = $state(document.hasFocus());

  const isLoaded = $derived(loaded.generation > 0);
  // Acknowledging a finished turn would also clear an error that the user may not have read.
  const hasUnreadError = $derived(session.error !== null || session.refusal !== null);
  const wasStoppedByBudget = $derived(session.last_turn === "budget");
  const shouldAcknowledge = $derived(
    isLoaded &&
      hasFocus &&
      !hasUnreadError &&
      (session.attention === "finished" || (session.attention === "budget" && !wasStoppedByBudget)),
  );
  /** Whether the conversation's last row is the agent's own report of the session's error. */
  const isErrorInConversation = $derived.by(() => {
    const last = loaded.rows.at(-1)?.entry;
    const notice = last?.role === "notice" ? last.text.trim() : "";
    return notice !== "" && session.error?.includes(notice) === true;
  });
  const { cost_usd, in_turn, state: column } = $derived(session);
  const verdictMessage = $derived(session.verdict?.message);

  $effect(() => (store.connectionError ? undefined : loaded.follow(followSuccessor)));

  $effect(() => {
    void [cost_usd, in_turn, column, verdictMessage];
    if (isLoaded) untrack(() => overview.refresh());
  });

  $effect(() => {
    if (shouldAcknowledge) void store.runAction({ type: "acknowledge", id });
  });

  /** Opens the session that continues this one after /clear, and takes the draft along. */
  function followSuccessor(successorId: string): void {
    draftOf(id).moveTo(draftOf(successorId));
    go(sessionPage(successorId));
  }

  async function startFinding(): Promise<void> {
    findText ??= "";
    await tick();
    findBar?.focus();
  }

  function onkeydown(event: KeyboardEvent): void {
    const isPopupOpen = document.querySelector("dialog[open], [role=menu]") !== null;
    if (event.defaultPrevented || event.isComposing || isPopupOpen) return;
    if (event.key.toLowerCase() === "f" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      void startFinding();
    } else if (
      event.key === "Escape" &&
      session.in_turn &&
      !session.external &&
      route.sessionId === id
    ) {
      void store.runAction({ type: "interrupt", id });
    }
  }
</script>

<svelte:window onfocus={() => (hasFocus = true)} onblur={() => (hasFocus = false)} {onkeydown} />

<section class="panel grow" data-page={id}>
  <header class="row">
    <h1 class="grow one-line">{session.title}</h1>
    <NoChecksTag {session} />
    <SessionActions
      {session}
      worktree={overview.value?.worktree ?? null}
      onfind={startFinding}
      onstatus={(text) => (statusText = text)}
    />
  </header>
  {#if findText !== null && isLoaded}
    <FindBar
      bind:this={findBar}
      {id}
      bind:text={findText}
      near={route.hit?.near ?? null}
      onfound={(place) => conversation.show(place)}
      onclose={() => (findText = null)}
    />
  {/if}
  <Conversation
    bind:this={conversation}
    {session}
    {loaded}
    costs={overview.value?.turns ?? []}
    findText={findText ?? ""}
  >
    <TurnStatus {session} isStreaming={loaded.partialReply !== ""} />
  </Conversation>
  <footer class="stack">
    <AgentNotices {session} />
    <SessionProblems {session} expanded hidesError={isErrorInConversation} />
    <MessageQueue {session} />
    {#if statusText}<p class="accent" role="status">{statusText}</p>{/if}
    <Composer
      {session}
      history={overview.value?.prompts ?? []}
      onsend={() => conversation.showEnd()}
    />
  </footer>
</section>
<DetailsPanel
  {session}
  overview={overview.value}
  context={loaded.context}
  onshow={(place) => conversation.show(place)}
  onchange={() => overview.refresh()}
/>

<style>
  header {
    padding: 12px 18px;
    border-bottom: 1px solid var(--line);
  }

  h1 {
    font-size: 14px;
  }

  footer {
    padding: 8px var(--gutter) 18px;
  }
</style>
