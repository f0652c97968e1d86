<!-- A modal form that makes one request, and stays open with the reason if that is refused. -->
<script lang="ts">
  import type { Snippet } from "svelte";
  import { call, type Action } from "../api";
  import type { ApiError } from "../bindings/ApiError";
  import type { Session } from "../bindings/Session";
  import type { Consent } from "../moves";
  import Remedies from "../parts/Remedies.svelte";
  import Modal from "./Modal.svelte";

  interface Props {
    title: string;
    verb: string;
    /** `isConfirmed` is true once the user has been asked about the folder and goes on. */
    request: (isConfirmed: boolean) => Action;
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

  const { title, verb, request, isReady, ondone, oncancel, onconsent, onfolder, children }: Props = $props();

  let isBusy = $state(false);
  let refused = $state.raw<{ folder: string | null; error: ApiError } | null>(null);

  // The question was about one folder, so it lapses when another is typed.
  const error = $derived(refused?.folder === folderOf(request(false)) ? refused.error : null);
  const confirmation = $derived.by(() => {
    if (error?.remedies.includes("trust_folder")) return `Trust and ${verb.toLowerCase()}`;
    return error?.remedies.includes("with_ignored") ? `${verb} those too` : null;
  });

  function folderOf(action: Action): string | null {
    return "cwd" in action ? action.cwd : null;
  }

  async function submit(): Promise<void> {
    if (isBusy) return;
    const action = request(confirmation !== null);
    isBusy = true;
    const outcome = (await isReady?.()) === false ? null : await call(action);
    isBusy = false;
    if (outcome === null) return;
    if ("ok" in outcome) ondone(outcome.ok, action);
    else refused = { folder: folderOf(action), error: outcome.error };
  }

  function consent(remedy: Consent): void {
    onconsent?.(remedy);
    void submit();
  }
</script>

<Modal {title} onsubmit={submit} {oncancel}>
  {@render children()}
  {#if error}
    <p class={confirmation ? "ember" : "bad"} role="alert" data-reason={error.code}>{error.message}</p>
    {#if onconsent}<Remedies remedies={error.remedies} onconsent={consent} {onfolder} />{/if}
  {/if}
  {#snippet buttons()}
    <button class="primary" disabled={isBusy}>{confirmation ?? verb}</button>
  {/snippet}
</Modal>
