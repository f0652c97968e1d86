// The words for what a terminal session reports about itself.

import type { Hold } from "../../bindings/Hold";
import type { MissingFeature } from "../../bindings/MissingFeature";
import type { Session } from "../../bindings/Session";
import { labelFor, type Labels } from "../../lib/labels";

/** The label for each thing that parking would lose. It completes "Stays running: ". */
const HOLDS: Labels<Hold> = {
  unsent_draft: "unsent text",
  usage_limit_wait: "waiting for a usage limit to reset",
};

/** The label for the end of each hold. It completes "Switches to chat". */
const HOLD_ENDS: Labels<Hold> = {
  unsent_draft: "once you send or clear the text in the terminal",
  usage_limit_wait: "once the agent stops waiting for its usage limit",
};

/** The label for each feature that a terminal session can lack. */
const FEATURES: Labels<MissingFeature> = {
  messages: "sending messages from Smoor",
  keep_warm: "keep-warm",
  drafts: "saving unsent text",
  background_work: "seeing scheduled work",
  switching: "following /clear and /resume",
};

const LIST = new Intl.ListFormat("en-GB");

/** Says why Smoor will not park a session by itself, or returns null if nothing holds it. */
export function holdLine({ holds }: Pick<Session, "holds">): string | null {
  const reasons = holds.map((hold) => labelFor(HOLDS, hold));
  return reasons.length > 0 ? `Stays running: ${LIST.format(reasons)}` : null;
}

/** Says what a switch of interface is waiting for, or returns null if no switch is pending. */
export function pendingSwitchLine(session: Session): string | null {
  const { next_interface: target, phase, in_turn, background, holds } = session;
  if (target === null) return null;
  if (phase === null) {
    if (in_turn) return `Switches to ${target} when this turn ends.`;
    if (background > 0) return `Switches to ${target} when its background work ends.`;
    if (holds[0]) return `Switches to ${target} ${labelFor(HOLD_ENDS, holds[0])}.`;
  }
  return `Switching to ${target}…`;
}

/** Says which features a session lacks and why, or returns null if it lacks none. */
export function featuresOffLine(features: MissingFeature[], agentName: string): string | null {
  if (features.length === 0) return null;
  const names = LIST.format(features.map((feature) => labelFor(FEATURES, feature)));
  const cause = `${agentName}'s settings keep it from loading Smoor's plugin`;
  const mayLoseWork = features.includes("drafts") || features.includes("background_work");
  const parking = mayLoseWork ? " Smoor will not park this session by itself." : "";
  return `${cause}, so these features are off: ${names}.${parking}`;
}
