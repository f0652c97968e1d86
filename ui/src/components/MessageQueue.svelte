<!-- The messages that a session has yet to send, or never sent. -->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { draftOf } from "../lib/draft.svelte";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const texts = $derived([...session.unsent, ...session.queued.map((message) => message.text)]);
  const isFromBefore = $derived(session.queued.some((message) => message.waits_for === "confirmation"));

  /** The text goes back to where it was typed. */
  async function withdraw(): Promise<void> {
    const [draft, withdrawn] = [draftOf(session.is_new ? "new" : session.id), texts];
    if (await store.act({ type: "withdraw", id: session.id })) draft.takeBack(withdrawn);
  }
</script>

{#if texts.length > 0}
  <div class="stack" data-queue>
    {#each session.unsent as text, index (index)}
      <p class="sunken one-line" title={text}><span class="bad">Not sent:</span> {text}</p>
    {/each}
    {#if session.queued.length > 0}
      <p class="ember">{isFromBefore ? "This was never sent:" : "This waits for a slot:"}</p>
    {/if}
    {#each session.queued as { text }, index (index)}<p class="sunken one-line" title={text}>{text}</p>{/each}
    <p class="row">
      {#if isFromBefore}
        <button class="primary" onclick={() => store.act({ type: "confirm", id: session.id })}>Send</button>
      {/if}
      <button title="Its text goes back to where you typed it" onclick={withdraw}>Withdraw</button>
    </p>
  </div>
{/if}
