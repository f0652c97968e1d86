<script lang="ts">
  import { call } from "../api";
  import type { Session } from "../bindings/Session";
  import MessageField from "../parts/MessageField.svelte";
  import { store } from "../store.svelte";
  import { drafts } from "./drafts.svelte";

  const { session }: { session: Session } = $props();

  let isSending = $state(false);
  let error = $state<string | null>(null);

  const isOff = $derived(session.state === "closed" || session.external);
  const placeholder = $derived.by(() => {
    if (session.external) return `This session is open in process ${session.pid}. Write to it there`;
    if (isOff) return "Restore this session to send a message";
    return `Message ${store.agentName(session)}${session.state === "parked" ? ", and wake it" : ""}`;
  });

  /** The text stays until the agent or the queue has it. */
  async function send(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const { id } = session;
    const text = drafts[id];
    if (!text?.trim() || isSending) return;
    [isSending, error] = [true, null];
    const outcome = await call({ type: "send", id, text, wait: false });
    isSending = false;
    if ("error" in outcome) error = outcome.error.message;
    else if (drafts[id]?.startsWith(text)) drafts[id] = drafts[id].slice(text.length);
  }
</script>

<form class="stack" onsubmit={send}>
  {#if error && error !== session.refusal?.message}<p class="bad" role="alert">{error}</p>{/if}
  <MessageField
    {placeholder}
    disabled={isOff}
    bind:value={() => drafts[session.id] ?? "", (text) => (drafts[session.id] = text)}
  />
  <p class="row">
    <span class="grow dim">Enter sends. Shift+Enter starts a new line.</span>
    {#if session.in_turn && !session.external}
      <button type="button" onclick={() => store.act({ type: "interrupt", id: session.id })}>Interrupt</button>
    {/if}
    <button disabled={isOff || isSending}>Send</button>
  </p>
</form>
