<script lang="ts">
  interface Props {
    value: string;
    placeholder: string;
    disabled?: boolean;
  }

  let { value = $bindable(), placeholder, disabled = false }: Props = $props();

  function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      event.currentTarget.form?.requestSubmit();
    }
  }
</script>

<textarea
  name="message"
  aria-label="Message"
  rows="3"
  required
  {placeholder}
  {disabled}
  bind:value
  onkeydown={submitOnEnter}></textarea>

<style>
  textarea {
    padding: 10px 12px;
    border-radius: 10px;
    background: var(--card);
    font-size: 14px;
  }
</style>
