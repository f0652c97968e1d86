<script lang="ts">
  import { focus } from "../api";
  import type { Session } from "../bindings/Session";
  import { asking } from "../dialogs/asking.svelte";
  import MoveButton from "../parts/MoveButton.svelte";
  import Queue from "../parts/Queue.svelte";
  import Trouble from "../parts/Trouble.svelte";
  import { store } from "../store.svelte";
  import Composer from "./Composer.svelte";
  import Conversation from "./Conversation.svelte";
  import Facts from "./Facts.svelte";
  import SessionList from "./SessionList.svelte";

  const { session }: { session: Session } = $props();

  let hasFocus = $state(document.hasFocus());
  let whereabouts = $state<{ id: string; text: string } | null>(null);
  const id = $derived(session.id);
  const isSeenFinishing = $derived(hasFocus && session.attention === "finished");

  async function goThere(): Promise<void> {
    const outcome = await focus(id);
    whereabouts = { id, text: "ok" in outcome ? outcome.ok.message : outcome.error.message };
  }

  $effect(() => {
    if (isSeenFinishing) void store.act({ type: "acknowledge", id });
  });
</script>

<svelte:window onfocus={() => (hasFocus = true)} onblur={() => (hasFocus = false)} />

<main>
  <SessionList current={id} />
  <section class="panel grow" data-page={id}>
    <header class="row">
      <h1 class="grow one-line">{session.title}</h1>
      {#if session.error}
        <button onclick={() => store.act({ type: "acknowledge", id })}>Dismiss error</button>
      {/if}
      <button onclick={() => (asking.about = { kind: "rename", session })}>Rename…</button>
      {#if session.external}<button onclick={goThere}>Go to it</button>{/if}
      <MoveButton {session} to="idle" />
      {#if session.state === "idle"}<MoveButton {session} to="parked" />{/if}
      {#if !session.external && session.state !== "live"}
        <button onclick={() => (asking.about = { kind: "terminal", session })}>In a terminal…</button>
      {/if}
      <MoveButton {session} to="closed" />
      {#if session.state === "closed"}
        <button onclick={() => (asking.about = { kind: "forget", session })}>Forget…</button>
      {/if}
    </header>
    {#key id}
      <Conversation {session} />
      <footer class="stack">
        <Trouble {session} roomy />
        <Queue {session} />
        {#if session.external && whereabouts?.id === id}<p class="ember" role="status">{whereabouts.text}</p>{/if}
        <Composer {session} />
      </footer>
    {/key}
  </section>
  <Facts {session} />
</main>

<style>
  header {
    padding: 12px 18px;
    border-bottom: 1px solid var(--line);
  }

  h1 {
    font-size: 14px;
  }

  footer {
    padding: 8px clamp(18px, 3vw, 40px) 18px;
  }
</style>
