<!--
  A modal form that sends one request. If the request is refused, the dialog stays open and shows
  the reason with its remedies.
-->
<script lang="ts">
  import type { Snippet } from "svelte";
  import type { ApiError } from "../../bindings/ApiError";
  import type { Remedy } from "../../bindings/Remedy";
  import type { Session } from "../../bindings/Session";
  import { call, type SessionAction } from "../../lib/api";
  import type { RestoreFlag } from "../../lib/moves";
  import { followRestore } from "../../lib/route.svelte";
  import { store } from "../../lib/store.svelte";
  import RemedyButtons from "../problems/RemedyButtons.svelte";
  import Modal from "./Modal.svelte";

  interface Props {
    title: string;
    /** The label of the submit button, such as "Restore". */
    verb: string;
    /**
     * Builds the request. `confirmed` holds the remedies that the user has agreed to for the
     * current folder.
     */
    request: (confirmed: Remedy[]) => SessionAction;
    /** The agent that the request starts, if it starts one. */
    agent?: string;
    /** A check that runs before the request. If the check resolves with false, nothing is sent. */
    isReady?: () => Promise<boolean>;
    ondone: (session: Session, action: SessionAction) => void;
    oncancel: () => void;
    /** Adds a remedy to the request, which the dialog then sends again. */
    onremedy?: (remedy: RestoreFlag) => void;
    /** Shows a folder field, after a refusal because the session's folder is missing. */
    onfolder?: () => void;
    children: Snippet;
  }

  const {
    title,
    verb,
    request,
    agent,
    isReady,
    ondone,
    oncancel,
    onremedy,
    onfolder,
    children,
  }: Props = $props();

  let isBusy = $state(false);
  let refused = $state.raw<{ scope: string; error: ApiError; confirmed: Remedy[] } | null>(null);

  /** The submit button's label while it asks the user to confirm a remedy. */
  const CONFIRMATIONS: Partial<Record<Remedy, string>> = $derived({
    trust_folder: `Trust and ${verb.toLowerCase()}`,
    with_ignored: `${verb} with ignored files`,
    skip_checks: `${verb} without checks`,
    as_text: "Send as text",
  });

  // A confirmation applies to one folder, agent and mode, so it lapses when any of them changes.
  const currentRefusal = $derived(refused?.scope === scopeOf(request([])) ? refused : null);
  const error = $derived(currentRefusal?.error ?? null);
  const toConfirm = $derived(error?.remedies.find((remedy) => remedy in CONFIRMATIONS));
  const confirmation = $derived(toConfirm && CONFIRMATIONS[toConfirm]);

  function scopeOf(action: SessionAction): string {
    const choices = action.type === "new" ? [action.agent, action.permission_mode] : [];
    return JSON.stringify(["cwd" in action ? action.cwd : null, ...choices]);
  }

  async function submit(newlyConfirmed = toConfirm): Promise<void> {
    if (isBusy) return;
    const confirmed = [
      ...(currentRefusal?.confirmed ?? []),
      ...(newlyConfirmed ? [newlyConfirmed] : []),
    ];
    const action = request(confirmed);
    isBusy = true;
    const outcome = (await isReady?.()) === false ? null : await call(action);
    isBusy = false;
    if (outcome === null) return;
    if ("id" in action) store.clearError(action.id);
    if ("error" in outcome) {
      refused = { scope: scopeOf(action), error: outcome.error, confirmed };
      return;
    }
    if (action.type === "restore") followRestore(action.id, outcome.ok.id);
    ondone(outcome.ok, action);
  }

  function applyRemedy(remedy: RestoreFlag): void {
    onremedy?.(remedy);
    void submit(remedy);
  }
</script>

<Modal {title} onsubmit={() => submit()} {oncancel}>
  {@render children()}
  {#snippet refusal()}
    {#if error}
      <p
        class={confirmation ? "accent" : "danger"}
        role="alert"
        data-reason={error.code}
        {@attach (reason) => reason.scrollIntoView({ block: "nearest" })}
      >
        {error.message}
      </p>
      {#if agent && !confirmation}
        <RemedyButtons
          remedies={error.remedies}
          onremedy={applyRemedy}
          {onfolder}
          payer={{ agent, onchosen: () => submit() }}
        />
      {/if}
    {/if}
  {/snippet}
  {#snippet buttons()}
    <button class="primary" disabled={isBusy}>{confirmation ?? verb}</button>
  {/snippet}
</Modal>
