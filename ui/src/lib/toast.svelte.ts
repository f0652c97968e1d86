// The short message that reports the result of an action which leaves no other trace on the screen.
// `components/Toast.svelte` draws it.

const DISPLAY_MS = 6000;

let text = $state<string | null>(null);
let timer: ReturnType<typeof setTimeout> | undefined;

export const toast = {
  get text(): string | null {
    return text;
  },
  /** Shows `message` for a few seconds, in place of the previous message. */
  show(message: string): void {
    text = message;
    clearTimeout(timer);
    timer = setTimeout(() => (text = null), DISPLAY_MS);
  },
};
