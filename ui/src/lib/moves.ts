import type { Remedy } from "../bindings/Remedy";
import type { Request } from "../bindings/Request";
import type { RestoreRequest } from "../bindings/RestoreRequest";
import type { Session } from "../bindings/Session";
import type { State } from "../bindings/State";

/** The remedies that are a flag of the same name. */
export type Consent = Extract<Remedy, keyof RestoreRequest>;

const AS_IT_IS = { accept: false, from_vault: false, repair: false };

/** What a card's button does, and so what dragging the card does. Whether it may is the engine's to say. */
export interface Move {
  verb: "Restore" | "Wake" | "Park" | "Close";
  request: Extract<Request, { type: "restore" | "park" | "close" }>;
}

export function moveTo({ id, state, external }: Session, target: State): Move | null {
  if (target === state || external) return null;
  if (target === "closed") return { verb: "Close", request: { type: "close", id } };
  if (state === "closed") return { verb: "Restore", request: restore(id, { parked: target === "parked" }) };
  if (target === "parked") return { verb: "Park", request: { type: "park", id } };
  return state === "parked" ? { verb: "Wake", request: restore(id) } : null;
}

export function restore(id: string, options: Partial<RestoreRequest> = {}): Extract<Request, { type: "restore" }> {
  const defaults = { cwd: null, home: null, trust: false, parked: false, ...AS_IT_IS };
  return { ...defaults, start_work: false, ignore_invalid_settings: false, ...options, type: "restore", id };
}

/** A restore can meet one refusal after another, so what was chosen before stays. Only one of the ways with a transcript holds. */
export function withRemedy<T extends RestoreRequest>(request: T, remedy: Consent): T {
  return { ...request, ...(remedy in AS_IT_IS ? AS_IT_IS : {}), [remedy]: true };
}
