// The keys that answer the prompt at which the cursor is aimed: Y allows or submits, N denies, the
// digits pick options, Space shows more, and the first Tab goes to Allow.

import type { Prompt } from "../../bindings/Prompt";
import { isPlainKey, keyName } from "../../lib/keyEvents";
import { cursor } from "../../triage/cursor.svelte";
import type { AnswerDraft } from "./answerDraft.svelte";
import type { Visibility } from "./visibility";

/** A prompt as `PromptBox` shows it at the moment of a key press. */
interface ShownPrompt {
  prompt: Prompt;
  draft: AnswerDraft;
  box: HTMLElement;
  visibility: Visibility;
  canAllow: boolean;
  allow: () => unknown;
  /** Picks an option by its number, if the prompt has questions. */
  pick: (number: number) => void;
  showMore: () => void;
}

/** Handles a key that is pressed while the cursor is aimed at a prompt. */
export function onAnswerKey(event: KeyboardEvent, shown: ShownPrompt): void {
  if (!isPlainKey(event)) return;
  const { box, draft, visibility, canAllow } = shown;
  const key = keyName(event);
  const action = actionOf(key, event.target, shown);
  const isAtStart = [box, box.closest("[data-session]")?.querySelector("a")].some(
    (element) => element === event.target,
  );
  if (key === "Tab" && !event.shiftKey && isAtStart && canAllow && !draft.isFeedbackOpen) {
    // The first Tab goes to Allow, past the controls of a diff or a plan.
    event.preventDefault();
    box.querySelector<HTMLElement>("[data-allow]")?.focus();
  } else if (action) {
    event.preventDefault();
    if (visibility === "hidden") box.scrollIntoView({ block: "nearest" });
    else if (!event.repeat) action();
  } else if (key.length === 1 && key !== " ") {
    // The user may believe that they are typing a message, whose next letter could be a Y.
    cursor.disarm();
  }
}

function actionOf(
  key: string,
  target: EventTarget | null,
  { prompt, draft, allow, pick, showMore }: ShownPrompt,
): (() => unknown) | undefined {
  const isQuestion = prompt.kind === "question";
  if (key === " ") return target instanceof HTMLButtonElement ? undefined : showMore;
  if (key === "n") return () => draft.send("deny");
  if (key === "y" && isQuestion) return () => (draft.isComplete ? draft.submit() : showMore());
  if (key === "y") return () => prompt.defaults_to_no || allow();
  if (/^[1-9]$/.test(key) && isQuestion) return () => pick(Number(key));
  return undefined;
}
