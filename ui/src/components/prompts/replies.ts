// Turns what the user has chosen and typed for a question into the reply that is sent.

import type { Question } from "../../bindings/Question";

/** The user's input for one question. Options are held by position, since one can contain another. */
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

/** Returns the reply. Typed text is added to several options, and gives way to a single option. */
export function replyTo({ options, takes_several }: Question, { chosen, typed }: Entry): string {
  const picked = options.filter((_, position) => chosen.includes(position));
  if (!takes_several) return picked[0] ?? typed;
  return [...picked, ...(typed.trim() ? [typed] : [])].join(", ");
}
