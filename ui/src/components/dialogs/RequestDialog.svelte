<!-- A modal form that makes one request, and stays open with the reason if that is refused. -->
<script lang="ts">
  import type { Snippet } from "svelte";
  import { call, type Action } from "../../lib/api";
  import type { ApiError } from "../../bindings/ApiError";
  import type { Remedy } from "../../bindings/Remedy";
  import type { Session } from "../../bindings/Session";
  import type { Consent } from "../../lib/moves";
  import RemedyButtons from "../problems/RemedyButtons.svelte";
  import { followRestore } from "../../lib/route.svelte";
  import Modal from "./Modal.svelte";

  interface Props {
    title: string;
    verb: string;
    /** `confirmed` has the remedies that the user has been asked about for this folder, and has agreed to. */
    request: (confirmed: Remedy[]) => Action;
    /** The agent that the request starts, if it starts one. */
    agent?: string;
    /** The request is not made unless this says so. */
    isReady?: () => Promise<boolean>;
    ondone: (session: Session, action: Action) => void;
    oncancel: () => void;
    /** Takes a remedy into the request, which is then made again. */
    onconsent?: (remedy: Consent) => void;
    /** Lets the user choose a folder, after a refusal for want of one. */
    onfolder?: () => void;
    children: Snippet;
  }

  const { title, verb, request, agent, isReady, ondone, oncancel, onconsent, onfolder, children }: Props = $props();

  let isBusy = $state(false);
  let refused = $state.raw<{ subject: string; error: ApiError; confirmed: Remedy[] } | null>(null);

  const CONFIRMATIONS: Partial<Record<Remedy, string>> = $derived({
    trust_folder: `Trust and ${verb.toLowerCase()}`,
    with_ignored: `${verb} those too`,
    skip_checks: `${verb} without checks`,
  });

  // A question was about one folder, agent and mode, so it lapses when another is chosen.
  const standing = $derived(refused?.subject === subjectOf(request([])) ? refused : null);
  const error = $derived(standing?.error ?? null);
  const toConfirm = $derived(error?.remedies.find((remedy) => remedy in CONFIRMATIONS));
  const confirmation = $derived(toConfirm && CONFIRMATIONS[toConfirm]);

  function subjectOf(action: Action): string {
    const choices = action.type === "new" ? [action.agent, action.permission_mode] : [];
    return JSON.stringify(["cwd" in action ? action.cwd : null, ...choices]);
  }

  async function submit(agreed = toConfirm): Promise<void> {
    if (isBusy) return;
    const confirmed = [...(standing?.confirmed ?? []), ...(agreed ? [agreed] : [])];
    const action = request(confirmed);
    isBusy = true;
    const outcome = (await isReady?.()) === false ? null : await call(action);
    isBusy = false;
    if (outcome === null) return;
    if ("ok" in outcome && action.type === "restore") followRestore(action.id, outcome.ok.id);
    if ("ok" in outcome) ondone(outcome.ok, action);
    else refused = { subject: subjectOf(action), error: outcome.error, confirmed };
  }

  function consent(remedy: Consent): void {
    onconsent?.(remedy);
    void submit(remedy);
  }
</script>

<Modal {title} onsubmit={() => submit()} {oncancel}>
  {@render children()}
  {#if error}
    <p class={confirmation ? "ember" : "bad"} role="alert" data-reason={error.code}>{error.message}</p>
    {#if agent && !confirmation}
      <RemedyButtons remedies={error.remedies} onconsent={consent} {onfolder} payer={{ agent, onchosen: () => submit() }} />
    {/if}
  {/if}
  {#snippet buttons()}
    <button class="primary" disabled={isBusy}>{confirmation ?? verb}</button>
  {/snippet}
</Modal>
