<script lang="ts">
  import { onMount } from "svelte";
  import { call } from "../lib/api";
  import type { Session } from "../bindings/Session";
  import { store } from "../lib/store.svelte";
  import ModelMenus from "./ModelMenus.svelte";
  import { draftOf } from "../lib/draft.svelte";
  import MessageField from "../components/message-field/MessageField.svelte";
  import { Offer } from "../lib/agentCatalog.svelte";

  const { session, history, onsend }: { session: Session; history: string[]; onsend: () => void } = $props();

  /** The page already shows these for as long as they hold. */
  const BUDGET_REFUSALS = ["over_budget", "budget_unknown", "unpriced_model"];

  const { id, agent, cwd } = $derived(session);
  const draft = $derived(draftOf(id));
  const offer = $derived(new Offer(agent, cwd));
  let field: MessageField;
  let error = $state<string | null>(null);

  const isOff = $derived(session.state === "closed" || session.external);
  const placeholder = $derived.by(() => {
    if (session.external) return "This session is open elsewhere. Write to it there";
    if (isOff) return "Restore this session to send a message";
    return `Message ${store.agentName(session)}${session.state === "parked" ? ", and wake it" : ""}. / for commands, @ for files`;
  });
  const [verb, promise] = $derived.by(() => {
    if (isOff || !session.in_turn) return ["Send", "Enter sends. Shift+Enter starts a new line"];
    return store.agentOf(session)?.steers
      ? ["Steer", "It breaks into the running turn"]
      : ["Queue", "It is read when the running step ends"];
  });

  onMount(() => field.focus());

  /** The message stays until the agent or the queue has it. */
  async function send(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const [own, { text, images }] = [draft, draft];
    if (own.isEmpty || own.isSending) return;
    [own.isSending, error] = [true, null];
    if (await offer.lets(text)) {
      onsend();
      const outcome = await call({ type: "send", id: own.key, text, images, wait: false });
      if ("error" in outcome) error = BUDGET_REFUSALS.includes(outcome.error.code) ? null : outcome.error.message;
      else own.drop({ text, images });
    }
    own.isSending = false;
  }
</script>

<form class="stack" onsubmit={send}>
  {#if error && error !== session.refusal?.message}<p class="bad" role="alert">{error}</p>{/if}
  <MessageField bind:this={field} {draft} {offer} {placeholder} {history} disabled={isOff}>
    <p class="row wrap">
      {#if !session.external}<ModelMenus {session} {offer} />{/if}
      <span class="grow"></span>
      <button title={promise} disabled={isOff || draft.isSending}>{verb}</button>
    </p>
  </MessageField>
</form>
