// Turns what the user has chosen and typed for a question into the reply that is sent.

import type { Question } from "../../bindings/Question";

/**
 * The user's input for one question. Chosen options are stored by position, since one option's
 * label can contain another's.
 */
export interface Entry {
  chosen: number[];
  typed: string;
}

/** Returns the chosen positions after the user has picked the option at `position`. */
export function choose({ takes_several }: Question, chosen: number[], position: number): number[] {
  if (!takes_several) return [position];
  return chosen.includes(position)
    ? chosen.filter((other) => other !== position)
    : [...chosen, position];
}

/**
 * Returns the reply to one question. If the question takes several options, typed text is added to
 * the chosen ones. If it takes one, a chosen option wins over typed text.
 */
export function replyTo({ options, takes_several }: Question, { chosen, typed }: Entry): string {
  const picked = options.filter((_, position) => chosen.includes(position));
  if (!takes_several) return picked[0] ?? typed;
  return [...picked, ...(typed.trim() ? [typed] : [])].join(", ");
}
