<!-- A modal dialog around a form, with a title and a Cancel button. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  interface Props {
    title: string;
    onsubmit: () => void;
    oncancel: () => void;
    children: Snippet;
    /** The buttons that follow Cancel. */
    buttons: Snippet;
  }

  const { title, onsubmit, oncancel, children, buttons }: Props = $props();

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    onsubmit();
  }
</script>

<dialog aria-label={title} onclose={oncancel} {@attach (dialog) => dialog.showModal()}>
  <form onsubmit={submit}>
    <h2>{title}</h2>
    {@render children()}
    <p class="row">
      <button type="button" onclick={oncancel}>Cancel</button>
      {@render buttons()}
    </p>
  </form>
</dialog>

<style>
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
