/** WebKit ends a composition before the Enter that confirms it, and marks that key only so. */
const IME_KEY = 229;

export function endsComposition(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === IME_KEY;
}
