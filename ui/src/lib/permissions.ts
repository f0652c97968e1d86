// Works out which permission mode to show for a session.

import type { AgentInfo } from "../bindings/AgentInfo";
import type { Session } from "../bindings/Session";

/** The label of a choice that is left to the agent's own settings. */
export const AGENT_DEFAULT = "Agent default";

export interface PermissionsInForce {
  /** The permission mode's id, or null while no process runs and the user has chosen no mode. */
  modeId: string | null;
  label: string;
  sandbox: string | null;
  skipsChecks: boolean;
}

/**
 * Returns the permissions that the session's process reports. If no process runs, returns the
 * permissions that the next process will be given.
 */
export function permissionsOf(
  {
    permissions,
    permission_mode,
    ran_unchecked,
  }: Pick<Session, "permissions" | "permission_mode" | "ran_unchecked">,
  agent: Pick<AgentInfo, "permission_modes"> | undefined,
): PermissionsInForce {
  const modeId = permissions?.mode ?? permission_mode;
  const mode = agent?.permission_modes.find(({ id }) => id === modeId);
  return {
    modeId,
    label: mode?.label ?? modeId ?? AGENT_DEFAULT,
    sandbox: permissions?.sandbox ?? null,
    skipsChecks: permissions?.skips_checks ?? (ran_unchecked || mode?.skips_checks === true),
  };
}
