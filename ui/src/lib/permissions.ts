import type { AgentInfo } from "../bindings/AgentInfo";
import type { Session } from "../bindings/Session";

export const FROM_SETTINGS = "As in its settings";

export interface PermissionsInForce {
  /** Null while no process runs and the user has chosen no mode. */
  modeId: string | null;
  label: string;
  sandbox: string | null;
  skipsChecks: boolean;
}

/** What the session's process reports, or else what its next process will be given. */
export function permissionsOf(
  { permissions, permission_mode, ran_unchecked }: Pick<Session, "permissions" | "permission_mode" | "ran_unchecked">,
  agent: Pick<AgentInfo, "permission_modes"> | undefined,
): PermissionsInForce {
  const modeId = permissions?.mode ?? permission_mode;
  const mode = agent?.permission_modes.find(({ id }) => id === modeId);
  return {
    modeId,
    label: mode?.label ?? modeId ?? FROM_SETTINGS,
    sandbox: permissions?.sandbox ?? null,
    skipsChecks: permissions?.skips_checks ?? (ran_unchecked || mode?.skips_checks === true),
  };
}
