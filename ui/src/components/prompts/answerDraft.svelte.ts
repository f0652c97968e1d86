// The answers that the user has begun and not sent. They are kept outside the components, so that
// they survive a change of screen, a refusal and a lost connection.

import { untrack } from "svelte";
import type { Answer } from "../../bindings/Answer";
import type { Prompt } from "../../bindings/Prompt";
import { call, errorMessage } from "../../lib/api";
import { draftOf } from "../../lib/draft.svelte";
import { store } from "../../lib/store.svelte";
import { toast } from "../../lib/toast.svelte";
import { cursor } from "../../triage/cursor.svelte";
import { choose, replyTo, type Entry } from "./replies";

/** The unsent answer to one prompt. */
export class AnswerDraft {
  /** The input for each of the prompt's questions. */
  readonly entries: Entry[];
  /** The reason for a denial, or the changes that a plan needs. */
  feedback = $state("");
  isFeedbackOpen = $state(false);
  /** The reason why the answer that was last sent was refused. */
  error = $state<string | null>(null);
  #status = $state<"open" | "sending" | "sent">("open");
  readonly #sessionId: string;
  readonly #prompt: Prompt;

  /** Starts an empty answer. `onend` is called once the prompt is no longer open. */
  constructor(sessionId: string, prompt: Prompt, onend: () => void) {
    this.#sessionId = sessionId;
    this.#prompt = prompt;
    this.entries = $state(prompt.questions.map(() => ({ chosen: [], typed: "" })));
    const stop = $effect.root(() => {
      $effect(() => {
        const isOpen = store.sessions.get(sessionId)?.prompts.some(({ id }) => id === prompt.id);
        if (isOpen || this.#status === "sending") return;
        untrack(() => this.#end());
        onend();
        stop();
      });
    });
  }

  get replies(): string[] {
    return this.#prompt.questions.map((question, index) => {
      const entry = this.entries[index];
      return entry ? replyTo(question, entry) : "";
    });
  }

  get isComplete(): boolean {
    const { replies } = this;
    return this.#prompt.questions.every(
      ({ is_optional }, index) => is_optional || replies[index]?.trim(),
    );
  }

  /** Picks the option at `position` for the question at `index`. */
  choose(index: number, position: number): void {
    const [question, entry] = [this.#prompt.questions[index], this.entries[index]];
    if (question && entry) entry.chosen = choose(question, entry.chosen, position);
  }

  /** Sends an answer, unless one is on its way. After a refusal the draft stays as it is. */
  async send(answer: Answer): Promise<void> {
    if (this.#status !== "open") return;
    this.#status = "sending";
    const [id, prompt] = [this.#sessionId, this.#prompt.id];
    this.error = errorMessage(await call({ type: "answer", id, prompt, answer, wait: false }));
    this.#status = this.error === null ? "sent" : "open";
    if (this.error !== null && cursor.id === id) cursor.showDetails();
  }

  /** Sends the replies to the questions, if every question that needs a reply has one. */
  submit(): void {
    if (this.isComplete) void this.send({ replies: this.replies });
  }

  /**
   * Runs when the prompt is no longer open. It collapses the card that showed the prompt, and moves
   * text that was never sent to the message box.
   */
  #end(): void {
    const aimedAt = cursor.promptOf(this.#sessionId) ?? this.#prompt.id;
    if (cursor.id === this.#sessionId && aimedAt === this.#prompt.id) cursor.close();
    const typed = this.entries
      .filter((_, index) => !this.#prompt.questions[index]?.is_secret)
      .map((entry) => entry.typed);
    const texts = [...typed, this.feedback].filter((text) => text.trim() !== "");
    if (this.#status === "sent" || texts.length === 0) return;
    const message = draftOf(this.#sessionId);
    message.text = [message.text, ...texts].filter(Boolean).join("\n\n");
    toast.show("The request ended before you answered. Your text is in the session's message box.");
  }
}

const drafts: Record<string, AnswerDraft | undefined> = {};

/** Returns the draft of the answer to an open prompt. */
export function answerDraftOf(sessionId: string, prompt: Prompt): AnswerDraft {
  const key = `${sessionId}/${prompt.id}`;
  return (drafts[key] ??= new AnswerDraft(sessionId, prompt, () =>
    Reflect.deleteProperty(drafts, key),
  ));
}
