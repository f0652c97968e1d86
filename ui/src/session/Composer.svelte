<!-- The form that sends a message to a session. -->
<script lang="ts">
  import { onMount } from "svelte";
  import type { Session } from "../bindings/Session";
  import MessageField from "../components/message-field/MessageField.svelte";
  import { AgentCatalog } from "../lib/agentCatalog.svelte";
  import { call } from "../lib/api";
  import { draftOf } from "../lib/draft.svelte";
  import { store } from "../lib/store.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import ModelMenus from "./ModelMenus.svelte";

  const { session, history, onsend }: { session: Session; history: string[]; onsend: () => void } =
    $props();

  /** The refusals that `SessionProblems` already shows for as long as they apply. */
  const BUDGET_REFUSALS = ["over_budget", "budget_unknown", "unpriced_model"];

  const { id, agent, cwd } = $derived(session);
  const draft = $derived(draftOf(id));
  const catalog = $derived(new AgentCatalog(agent, cwd));
  let field: MessageField;
  let error = $state<string | null>(null);

  const isDisabled = $derived(session.state === "closed" || session.external);
  const placeholder = $derived.by(() => {
    if (session.external) return "This session is running outside Smoor. Send messages from there.";
    if (isDisabled) return "Restore this session to send a message";
    const effect = session.state === "parked" ? " to wake this session" : "";
    return `Message ${store.agentName(session)}${effect}. Type / for commands or @ for files.`;
  });
  const [verb, tooltip] = $derived.by(() => {
    if (isDisabled || !session.in_turn)
      return ["Send", "Press Enter to send, or Shift+Enter for a new line"];
    return store.agentOf(session)?.steers
      ? ["Steer", "Add this message to the current turn"]
      : ["Queue", "Send this message when the current step ends"];
  });

  onMount(() => void (cursor.promptOf(id) === null && field.focus()));

  /** Sends the draft. The text stays in the field until the agent or the queue has accepted it. */
  async function send(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const sending = draft;
    const { text, images } = sending;
    if (sending.isEmpty || sending.isSending) return;
    sending.isSending = true;
    error = null;
    if (await catalog.checkCommand(text)) {
      onsend();
      const outcome = await call({ type: "send", id: sending.key, text, images, wait: false });
      if ("error" in outcome)
        error = BUDGET_REFUSALS.includes(outcome.error.code) ? null : outcome.error.message;
      else sending.removeSent({ text, images });
    }
    sending.isSending = false;
  }
</script>

<form class="stack" onsubmit={send}>
  {#if error && error !== session.refusal?.message}<p class="danger" role="alert">{error}</p>{/if}
  <MessageField bind:this={field} {draft} {catalog} {placeholder} {history} disabled={isDisabled}>
    <p class="row wrap">
      {#if !session.external}<ModelMenus {session} {catalog} />{/if}
      <span class="grow"></span>
      <button title={tooltip} disabled={isDisabled || draft.isSending}>{verb}</button>
    </p>
  </MessageField>
</form>
