<script lang="ts">
  import { tick, untrack } from "svelte";
  import type { Session } from "../bindings/Session";
  import Composer from "./Composer.svelte";
  import { draftOf } from "../lib/draft.svelte";
  import Conversation from "./conversation/Conversation.svelte";
  import FindBar from "./conversation/FindBar.svelte";
  import { Reading } from "./conversation/loadedConversation.svelte";
  import NoChecksTag from "../components/NoChecksTag.svelte";
  import MessageQueue from "../components/MessageQueue.svelte";
  import SessionProblems from "../components/problems/SessionProblems.svelte";
  import { go, route, sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import SessionActions from "./SessionActions.svelte";
  import AgentNotices from "./AgentNotices.svelte";
  import DetailsPanel from "./details/DetailsPanel.svelte";
  import { Overviews } from "./overviewLoader.svelte";
  import TurnStatus from "./TurnStatus.svelte";

  /** It is made anew for each session. */
  const { session }: { session: Session } = $props();

  const id = untrack(() => session.id);
  const reading = new Reading(id);
  const overviews = new Overviews(id);
  let conversation: Conversation;
  let findBar = $state<FindBar>();
  let sought = $derived(route.hit?.words ?? null);
  let remark = $state<string | null>(null);
  let hasFocus = $state(document.hasFocus());

  const isOpen = $derived(reading.epoch > 0);
  // An acknowledgement would clear these too.
  const isUnread = $derived(session.error !== null || session.refusal !== null);
  const isStopped = $derived(session.last_turn === "budget");
  const isSeenFinishing = $derived(
    isOpen &&
      hasFocus &&
      !isUnread &&
      (session.attention === "finished" || (session.attention === "budget" && !isStopped)),
  );
  const { cost_usd, in_turn, state: column } = $derived(session);
  const verdictMessage = $derived(session.verdict?.message);

  $effect(() => (store.outage ? undefined : reading.follow(moveOn)));

  $effect(() => {
    void [cost_usd, in_turn, column, verdictMessage];
    if (isOpen) untrack(() => overviews.refresh());
  });

  $effect(() => {
    if (isSeenFinishing) void store.act({ type: "acknowledge", id });
  });

  function moveOn(heir: string): void {
    draftOf(id).moveTo(draftOf(heir));
    go(sessionPage(heir));
  }

  async function startFinding(): Promise<void> {
    sought ??= "";
    await tick();
    findBar?.focus();
  }

  function onkeydown(event: KeyboardEvent): void {
    const isElsewhere = document.querySelector("dialog[open], [role=menu]") !== null;
    if (event.defaultPrevented || event.isComposing || isElsewhere) return;
    if (event.key.toLowerCase() === "f" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      void startFinding();
    } else if (event.key === "Escape" && session.in_turn && !session.external && route.sessionId === id) {
      void store.act({ type: "interrupt", id });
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
      worktree={overviews.value?.worktree ?? null}
      onfind={startFinding}
      onremark={(text) => (remark = text)}
    />
  </header>
  {#if sought !== null && isOpen}
    <FindBar
      bind:this={findBar}
      {id}
      bind:text={sought}
      near={route.hit?.near ?? null}
      onfound={(place) => conversation.show(place)}
      onclose={() => (sought = null)}
    />
  {/if}
  <Conversation bind:this={conversation} {session} {reading} costs={overviews.value?.turns ?? []} sought={sought ?? ""}>
    <TurnStatus {session} isSpeaking={reading.draft !== ""} />
  </Conversation>
  <footer class="stack">
    <AgentNotices {session} />
    <SessionProblems {session} roomy />
    <MessageQueue {session} />
    {#if remark}<p class="ember" role="status">{remark}</p>{/if}
    <Composer {session} history={overviews.value?.prompts ?? []} onsend={() => conversation.showEnd()} />
  </footer>
</section>
<DetailsPanel
  {session}
  overview={overviews.value}
  context={reading.context}
  onshow={(place) => conversation.show(place)}
  onchange={() => overviews.refresh()}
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
