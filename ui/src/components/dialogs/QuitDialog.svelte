<!-- Asks whether the sessions that are still at work stop with the app, or finish without it. -->
<script lang="ts">
  import { closeDialog } from "../../lib/route.svelte";
  import { quit } from "../../lib/shell";
  import { store } from "../../lib/store.svelte";
  import { holdLine } from "../../session/terminal/labels";
  import Modal from "./Modal.svelte";

  const atWork = $derived(
    store.open.filter(
      ({ hosted, state, holds }) => hosted && (state === "live" || holds.length > 0),
    ),
  );
  const isAnyWaiting = $derived(atWork.some(({ prompts }) => prompts.length > 0));
  const hasUnsentText = $derived(atWork.some(({ holds }) => holds.includes("unsent_draft")));
  const terminals = $derived(store.status?.attached_terminals ?? 0);
</script>

<Modal title="Quit Smoor?" onsubmit={() => quit("let_finish")} oncancel={closeDialog}>
  {#if atWork.length > 0}
    <p>These sessions are still at work:</p>
    <div class="stack">
      {#each atWork as session (session.id)}
        {const hold = $derived(holdLine(session))}
        <b class="one-line" dir="auto">{session.title}</b>
        {#if hold}<span class="dim">{hold}</span>{/if}
      {/each}
    </div>
  {:else}
    <p>All sessions have finished their work.</p>
  {/if}
  <p>
    If you let them finish, they go on in the background, within their budgets, and are parked as
    they finish.
    {#if isAnyWaiting}A session that needs an answer waits until you come back.{/if}
  </p>
  <p>
    If you stop them, their current turns and commands end, and all sessions are parked now.
    {#if hasUnsentText}The unsent text is lost.{/if}
    {#if terminals > 0}
      That also disconnects {terminals === 1 ? "the terminal" : `the ${terminals} terminals`} in which
      you have a session open.
    {/if}
  </p>
  {#snippet buttons()}
    <button type="button" onclick={() => quit("stop")}>Stop them</button>
    <button class="primary">Let them finish</button>
  {/snippet}
</Modal>
