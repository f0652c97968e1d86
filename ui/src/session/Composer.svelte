<!-- The form that sends a message to a session. -->
<script lang="ts">
  import type { ApiError } from "../bindings/ApiError";
  import type { Message } from "../bindings/Message";
  import type { Session } from "../bindings/Session";
  import MessageField from "../components/message-field/MessageField.svelte";
  import { AgentCatalog } from "../lib/agentCatalog.svelte";
  import { call } from "../lib/api";
  import { draftOf } from "../lib/draft.svelte";
  import { store } from "../lib/store.svelte";
  import ModelMenus from "./ModelMenus.svelte";

  interface Props {
    session: Session;
    /** Whether this is the active pane's form, which receives the files dropped on the window. */
    isActive: boolean;
    history: string[];
    onsend: () => void;
  }

  const { session, isActive, history, onsend }: Props = $props();

  /** The refusals that `SessionProblems` already shows for as long as they apply. */
  const BUDGET_REFUSALS = ["over_budget", "budget_unknown", "unpriced_model"];

  const { id, agent, cwd } = $derived(session);
  const draft = $derived(draftOf(id));
  const catalog = $derived(new AgentCatalog(agent, cwd));
  let field: MessageField;
  let refused = $state.raw<{ message: Message; error: ApiError } | null>(null);

  /** Why the last message was refused, for as long as the draft still holds that message. */
  const error = $derived.by(() => {
    if (!refused) return null;
    const { text, images } = refused.message;
    const isInDraft =
      draft.text.startsWith(text) && images.every((image) => draft.images.includes(image));
    return isInDraft ? refused.error : null;
  });
  const needsConfirmation = $derived(error?.remedies.includes("as_text") === true);
  const isErrorShownElsewhere = $derived(
    error !== null &&
      (BUDGET_REFUSALS.includes(error.code) ||
        error.code === session.refusal?.code ||
        draft.imageError !== null),
  );
  const isConnected = $derived(store.connectionError === null);

  const isDisabled = $derived(session.state === "closed" || session.external);
  const placeholder = $derived.by(() => {
    if (session.external) return "This session is running outside Smoor. Send messages from there.";
    if (isDisabled) return "Restore this session to send a message";
    const effect = session.state === "parked" ? " to wake this session" : "";
    return `Message ${store.agentName(session)}${effect}. Type / for commands or @ for files.`;
  });
  const [verb, tooltip] = $derived.by(() => {
    if (needsConfirmation) return ["Send as text", "Send this text to the model"];
    if (isDisabled || !session.in_turn)
      return ["Send", "Press Enter to send, or Shift+Enter for a new line"];
    return store.agentOf(session)?.steers
      ? ["Steer", "Add this message to the current turn"]
      : ["Queue", "Send this message when the current step ends"];
  });

  // A refusal from before the engine was lost or found again says nothing about the present.
  $effect(() => {
    void isConnected;
    refused = null;
  });

  export function focus(): void {
    field.focus();
  }

  export function hasFocus(): boolean {
    return field.hasFocus();
  }

  function onsubmit(event: SubmitEvent): void {
    event.preventDefault();
    if (draft.isEmpty || draft.sending || draft.imageError) return;
    const { key } = draft;
    const as_text = needsConfirmation;
    refused = null;
    onsend();
    void draft.send(async (message) => {
      if (!(await catalog.checkCommand(message.text))) return false;
      const outcome = await call({ type: "send", id: key, ...message, as_text });
      if ("error" in outcome) refused = { message, error: outcome.error };
      return "ok" in outcome;
    });
  }
</script>

<form class="stack" {onsubmit}>
  {#if error && !isErrorShownElsewhere}
    <p class={needsConfirmation ? "accent" : "danger"} role="alert" data-reason={error.code}>
      {error.message}
    </p>
  {/if}
  <MessageField
    bind:this={field}
    {draft}
    {catalog}
    {placeholder}
    {history}
    disabled={isDisabled}
    acceptsDrops={isActive}
  >
    <p class="row">
      <span class="menus row grow">
        {#if !session.external}<ModelMenus {session} {catalog} />{/if}
      </span>
      <button title={tooltip} disabled={isDisabled || draft.sending !== null}>{verb}</button>
    </p>
  </MessageField>
</form>

<style>
  .menus > :global(button) {
    flex: 0 1 auto;
    min-width: 0;
  }
</style>
