// The words for what a terminal session reports about itself.

import type { Hold } from "../../bindings/Hold";
import type { MissingFeature } from "../../bindings/MissingFeature";
import type { Session } from "../../bindings/Session";
import { labelFor, type Labels } from "../../lib/labels";

/** The label for each thing that parking would lose. It completes "Stays running: ". */
const HOLDS: Labels<Hold> = {
  unsent_draft: "unsent text in its terminal",
  usage_limit_wait: "waiting for a usage limit to reset",
};

/** The label for each feature that a terminal session can lack. It completes "Off: ". */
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

/** Says which features a session lacks and why, or returns null if it lacks none. */
export function featuresOffLine(features: MissingFeature[], agentName: string): string | null {
  if (features.length === 0) return null;
  const names = LIST.format(features.map((feature) => labelFor(FEATURES, feature)));
  return `Off in this terminal: ${names}. ${agentName}'s settings keep it from loading Smoor's plugin.`;
}
