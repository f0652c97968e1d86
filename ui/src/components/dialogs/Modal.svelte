<!-- A modal dialog around a form, with a title and a Cancel button. -->
<script lang="ts">
  import type { Snippet } from "svelte";
  import { store } from "../../lib/store.svelte";

  interface Props {
    title: string;
    onsubmit: () => void;
    oncancel: () => void;
    children: Snippet;
    /** Why the form was refused. It appears beside the buttons, so that it does not move them. */
    refusal?: Snippet;
    /** The buttons that follow Cancel. */
    buttons: Snippet;
  }

  const { title, onsubmit, oncancel, children, refusal, buttons }: Props = $props();

  let element: HTMLDialogElement;

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    onsubmit();
  }

  /**
   * Ignores the second click of a double click, because after the first click the same button may
   * be asking the user to confirm a risk.
   */
  function ignoreDoubleClick(event: MouseEvent): void {
    if (event.detail > 1) event.preventDefault();
  }
</script>

<dialog
  aria-label={title}
  onclose={oncancel}
  bind:this={element}
  {@attach (dialog) => dialog.showModal()}
>
  <form onsubmit={submit}>
    <h2>{title}</h2>
    {@render children()}
    <div class="footer">
      <div class="grow stack">
        {@render refusal?.()}
        {#if store.connectionError}
          <!-- The dialog blocks the Reconnect button of the window's banner. -->
          <p><button type="button" onclick={() => store.connect()}>Reconnect</button></p>
        {/if}
      </div>
      <p class="row" onclickcapture={ignoreDoubleClick}>
        <button type="button" onclick={() => element.close()}>Cancel</button>
        {@render buttons()}
      </p>
    </div>
  </form>
</dialog>

<style>
  /* The dialog hangs from the top. If it were centred, a refusal would move all of its controls. */
  dialog {
    max-height: 88vh;
    margin-top: 9vh;
  }

  form {
    display: flex;
    flex-direction: column;
    gap: 14px;
  }

  h2 {
    font-size: 15px;
  }

  .footer {
    display: flex;
    align-items: flex-start;
    gap: 12px;
  }
</style>
