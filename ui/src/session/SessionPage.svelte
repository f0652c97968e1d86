<!--
  One session's page: its conversation and message box or its terminal, and its details. The component
  is recreated for each session, so its session id never changes.
-->
<script lang="ts">
  import { tick, untrack } from "svelte";
  import type { EntryPosition } from "../bindings/EntryPosition";
  import type { Session } from "../bindings/Session";
  import MessageQueue from "../components/MessageQueue.svelte";
  import SessionProblems from "../components/problems/SessionProblems.svelte";
  import { draftOf } from "../lib/draft.svelte";
  import { openInEditor } from "../lib/editor";
  import { isField, isUnclaimed, shortcutName } from "../lib/keyEvents";
  import { activatePane, closePane, followRestore, route } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import AgentNotices from "./AgentNotices.svelte";
  import Composer from "./Composer.svelte";
  import Conversation from "./conversation/Conversation.svelte";
  import { LoadedConversation } from "./conversation/loadedConversation.svelte";
  import DetailsPanel from "./details/DetailsPanel.svelte";
  import { OverviewLoader } from "./overviewLoader.svelte";
  import SessionHeader from "./SessionHeader.svelte";
  import { isDetailsDockOpen, SidePanel } from "./sidePanel.svelte";
  import { chooseTab, chosenTab, onTabChosen, type Tab } from "./tabs";
  import { hasTerminal } from "./terminal/actions";
  import InterfaceNotes from "./terminal/InterfaceNotes.svelte";
  import { isTabShortcut } from "./terminal/keys";
  import TerminalOffer from "./terminal/TerminalOffer.svelte";
  import TerminalView from "./terminal/TerminalView.svelte";
  import TurnStatus from "./TurnStatus.svelte";
  import { WatchedTasks } from "./watchedTasks.svelte";

  interface Props {
    session: Session;
    /** Whether another session is beside this one. */
    isSplit: boolean;
    hasRoomForDetails: boolean;
    list: SidePanel;
    hasListButton: boolean;
  }

  const { session, isSplit, hasRoomForDetails, list, hasListButton }: Props = $props();

  const id = untrack(() => session.id);
  const loaded = new LoadedConversation(id);
  const overview = new OverviewLoader(id);
  const tasks = new WatchedTasks();
  const details = new SidePanel(isDetailsDockOpen, () => hasRoomForDetails);
  let page: HTMLElement;
  let composer = $state<Composer>();
  let conversation = $state<Conversation>();
  let terminal = $state<TerminalView>();
  /** The session that continues this one, as after /clear. */
  let successorId = $state<string | null>(null);
  // The tab stays when the session's interface changes elsewhere, because the user may be typing.
  let tab = $state(untrack(openingTab));
  let visibilityState = $state(document.visibilityState);
  let hasFocus = $state(document.hasFocus());

  const isActive = $derived(route.sessionId === id);
  const showsTerminal = $derived(tab === "terminal" && hasTerminal(session));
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
  const hasAnswerKeys = $derived(cursor.promptOf(id) !== null);
  const isCovered = $derived([list, details].some((panel) => panel.isOpen && panel.isDrawer));

  $effect(() => (store.connectionError ? undefined : loaded.follow(onmoved)));

  // The successor's page must be ready to replace this one at once, or keys would be lost. The news
  // of the move can overtake the board's update, so a resumed session may not have its terminal yet.
  $effect(() => (successorId === null ? undefined : store.load(successorId)));
  $effect(() => {
    const successor = successorId === null ? undefined : store.sessions.get(successorId);
    if (successor && (hasTerminal(successor) || !showsTerminal))
      untrack(() => followSuccessor(successor.id));
  });

  $effect(() => onTabChosen(id, (chosen) => void showTab(chosen)));

  // Ctrl+J leads to the tab on which the prompt is answered, and a search hit to the conversation.
  $effect(() => {
    if (cursor.reveal && hasAnswerKeys) untrack(() => void showTab(tabOfPrompt()));
  });
  $effect(() => {
    if (isActive && route.hit) untrack(() => void showTab("chat"));
  });

  // The button that switches to the terminal, or that reconnects, disappears and drops the focus.
  $effect(() => {
    if (showsTerminal && !store.connectionError) untrack(takeDroppedFocus);
  });

  $effect(() =>
    store.connectionError || visibilityState !== "visible" ? undefined : tasks.watch(id),
  );

  $effect(() => {
    if (isActive) untrack(takeFocus);
  });

  $effect(() => {
    void [cost_usd, in_turn, column, verdictMessage];
    if (isLoaded && !store.connectionError) untrack(() => overview.refresh());
  });

  $effect(() => {
    if (shouldAcknowledge) void store.runAction({ type: "acknowledge", id });
  });

  // No key may allow a prompt that a drawer covers, so whichever of the two came first gives way.
  $effect(() => {
    if (hasAnswerKeys) untrack(closeDrawers);
  });
  $effect(() => {
    if (isCovered && untrack(() => hasAnswerKeys)) cursor.disarm();
  });

  function closeDrawers(): void {
    list.closeDrawer();
    details.closeDrawer();
  }

  function openingTab(): Tab {
    if (!hasTerminal(session) || (route.sessionId === id && route.hit)) return "chat";
    const [prompt] = session.prompts;
    if (prompt?.kind === "terminal" || prompt?.id === cursor.promptOf(id)) return tabOfPrompt();
    return chosenTab(id) ?? (session.state === "closed" ? "chat" : "terminal");
  }

  function tabOfPrompt(): Tab {
    return session.prompts[0]?.kind === "terminal" ? "terminal" : "chat";
  }

  /** Shows a tab, and resolves once the tab is drawn and has the focus. */
  async function showTab(next: Tab): Promise<void> {
    if (next === tab) return;
    tab = next;
    await tick();
    void conversation?.showEnd();
    if (isActive) focusTab();
  }

  function onUserTab(next: Tab): void {
    cursor.clear();
    if (next === tab) focusTab();
    chooseTab(id, next);
  }

  async function startFinding(): Promise<void> {
    await showTab("chat");
    await conversation?.startFinding();
  }

  async function showEntry(place: EntryPosition): Promise<void> {
    await showTab("chat");
    conversation?.show(place);
  }

  function onmoved(successor: string): void {
    successorId = successor;
  }

  /** Opens the session that continues this one, and takes the draft and the tab along. */
  function followSuccessor(successor: string): void {
    draftOf(id).moveTo(draftOf(successor));
    chooseTab(successor, tab);
    followRestore(id, successor);
  }

  /** Moves the focus into this pane, so that nothing is typed into the other one by mistake. */
  function takeFocus(): void {
    if (!page.contains(document.activeElement)) focusTab();
  }

  function takeDroppedFocus(): void {
    if (isActive && document.activeElement === document.body) focusTab();
  }

  function focusTab(): void {
    // A prompt that the answer keys are aimed at takes the focus itself.
    if (hasAnswerKeys && document.activeElement?.closest("[data-prompt]")) return;
    page.focus();
    if (!hasAnswerKeys) composer?.focus();
    // While the user goes through the waiting sessions by key, no key may reach a terminal.
    if (cursor.id === id) terminal?.focusStatusLine();
    else terminal?.focus();
  }

  /**
   * Activates this pane, and closes the side panels that lie over the conversation, unless the
   * pointer is on one or on its button.
   */
  function onpointerdown({ target }: PointerEvent): void {
    activatePane(id);
    if (target instanceof Element && target.closest("aside, [data-panel-button]")) return;
    closeDrawers();
  }

  function onkeydown(event: KeyboardEvent): void {
    if (!isActive || !isUnclaimed(event)) return;
    const name = shortcutName(event);
    if (name === "Ctrl+F") void startFinding();
    else if (isTabShortcut(event) && store.status?.hosts_terminals)
      onUserTab(tab === "chat" ? "terminal" : "chat");
    else if (name === "Ctrl+I") details.toggle();
    else if (name === "Ctrl+E") void openInEditor(id);
    else if (name === "Escape" && !event.repeat) onEscape(event.target);
    else return;
    event.preventDefault();
  }

  /** Closes whatever is open. With nothing open, Esc in the message box stops the turn. */
  function onEscape(target: EventTarget | null): void {
    if (list.closeDrawer() || details.closeDrawer() || conversation?.stopFinding()) {
      takeFocus();
    } else if (composer?.hasFocus()) {
      if (session.in_turn) void store.runAction({ type: "interrupt", id });
    } else if (isSplit && !isField(target)) {
      closePane(id);
    }
  }
</script>

<svelte:window onfocus={() => (hasFocus = true)} onblur={() => (hasFocus = false)} {onkeydown} />

<svelte:document bind:visibilityState />

<section
  class={["panel grow", { split: isSplit, active: isActive }]}
  aria-label={session.title}
  tabindex="-1"
  data-page={id}
  bind:this={page}
  {onpointerdown}
  onfocusin={() => activatePane(id)}
>
  <SessionHeader
    {session}
    {isSplit}
    list={hasListButton ? list : null}
    {details}
    {tab}
    ontab={onUserTab}
    onfind={startFinding}
  />
  <div class="body">
    <div class={["tab grow", { "with-terminal": showsTerminal }]}>
      {#if tab === "chat"}
        <Conversation
          bind:this={conversation}
          {session}
          {loaded}
          costs={overview.value?.turns ?? []}
        >
          <TurnStatus {session} />
        </Conversation>
      {:else if showsTerminal}
        <TerminalView bind:this={terminal} {session} {isActive} {onmoved} />
      {:else}
        <TerminalOffer {session} />
      {/if}
      <footer class="stack">
        <InterfaceNotes {session} {tab} />
        {#if tab === "chat"}<AgentNotices {session} />{/if}
        <SessionProblems {session} expanded hidesError={isErrorInConversation} />
        <MessageQueue {session} />
        {#if tab === "chat"}
          <Composer
            bind:this={composer}
            {isActive}
            {session}
            history={overview.value?.prompts ?? []}
            onsend={() => conversation?.showEnd()}
          />
        {/if}
      </footer>
    </div>
    {#if details.isOpen}
      <DetailsPanel
        {session}
        overview={overview.value}
        context={loaded.context}
        tasks={tasks.newestFirst}
        isDrawer={details.isDrawer}
        onshow={showEntry}
        onchange={() => overview.refresh()}
      />
    {/if}
  </div>
</section>

<style>
  section {
    container-type: inline-size;
    outline: 0;
  }

  .split {
    --gutter: 16px;
  }

  .split.active {
    outline: 1px solid var(--dim);
    outline-offset: 0;
  }

  .body {
    position: relative;
    display: flex;
    flex: 1;
    min-height: 0;
  }

  .tab {
    display: flex;
    flex-direction: column;
  }

  .with-terminal {
    --gutter: 12px;
  }

  footer:has(:global(*)) {
    padding: 8px var(--gutter) 14px;
  }
</style>
