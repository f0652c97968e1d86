<!-- A modal form that makes one request, and stays open with the reason if that is refused. -->
<script lang="ts">
  import type { Snippet } from "svelte";
  import { call, type Action } from "../api";
  import type { ApiError } from "../bindings/ApiError";
  import type { Session } from "../bindings/Session";

  interface Props {
    title: string;
    verb: string;
    /** `trust` is true once the user has been asked about the folder and goes on. */
    request: (trust: boolean) => Action;
    ondone: (session: Session) => void;
    oncancel: () => void;
    children: Snippet;
  }

  const { title, verb, request, ondone, oncancel, children }: Props = $props();

  let isBusy = $state(false);
  let refused = $state.raw<{ folder: string | null; error: ApiError } | null>(null);

  // The question was about one folder, so it lapses when another is typed.
  const error = $derived(refused?.folder === folderOf(request(false)) ? refused.error : null);
  const asksForTrust = $derived(error?.remedies.includes("trust_folder") ?? false);

  function folderOf(action: Action): string | null {
    return "cwd" in action ? action.cwd : null;
  }

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    const action = request(asksForTrust);
    isBusy = true;
    const outcome = await call(action);
    isBusy = false;
    if ("ok" in outcome) ondone(outcome.ok);
    else refused = { folder: folderOf(action), error: outcome.error };
  }
</script>

<dialog aria-label={title} onclose={oncancel} {@attach (dialog) => dialog.showModal()}>
  <form onsubmit={submit}>
    <h2>{title}</h2>
    {@render children()}
    {#if error}
      <p class={asksForTrust ? "ember" : "bad"} role="alert" data-reason={error.code}>{error.message}</p>
    {/if}
    <p class="row">
      <button type="button" onclick={oncancel}>Cancel</button>
      <button class="primary" disabled={isBusy}>{asksForTrust ? `Trust and ${verb.toLowerCase()}` : verb}</button>
    </p>
  </form>
</dialog>

<style>
  dialog {
    width: 540px;
    margin: auto;
    padding: 20px;
    border: 1px solid var(--line);
    border-radius: 12px;
    background: var(--panel);
    color: inherit;
    overflow-wrap: anywhere;
  }

  dialog::backdrop {
    background: #0008;
  }

  form {
    display: flex;
    flex-direction: column;
    gap: 14px;
  }

  h2 {
    font-size: 15px;
  }

  .row {
    justify-content: flex-end;
  }
</style>
