// The layout of the session screen, which shows one session or two side by side, and the part of
// the route that describes it.

export interface Panes {
  /**
   * Of the sessions on screen, the one that receives key presses, and that a link to another
   * session replaces.
   */
  active: string;
  /** The second session, and the side of the screen that it is on. */
  other: { id: string; side: "left" | "right" } | null;
}

/** Reads a path of the form `ACTIVE`, `ACTIVE/left/OTHER` or `ACTIVE/right/OTHER`. */
export function parsePanes(path: string): Panes {
  const [active = "", side, id] = path.split("/").map(decodeURIComponent);
  const isSplit = id && id !== active && (side === "left" || side === "right");
  return { active, other: isSplit ? { id, side } : null };
}

export function formatPanes({ active, other }: Panes): string {
  return [active, ...(other ? [other.side, other.id] : [])].map(encodeURIComponent).join("/");
}

/** Returns the ids of the sessions from left to right. */
export function paneIds({ active, other }: Panes): string[] {
  if (!other) return [active];
  return other.side === "left" ? [other.id, active] : [active, other.id];
}

/** Makes session `id` the active one. Unless it already has a pane, it takes the active pane. */
export function withActive({ active, other }: Panes, id: string): Panes {
  if (other?.id !== id) return { active: id, other };
  return { active: id, other: { id: active, side: other.side === "left" ? "right" : "left" } };
}

/** Shows session `id` next to the active session, and makes `id` the active one. */
export function withBeside(panes: Panes, id: string): Panes {
  if (id === panes.active) return panes;
  return withActive({ ...panes, other: { id, side: panes.other?.side ?? "right" } }, id);
}

/** Puts session `successor` in the pane of session `id`, without changing which pane is active. */
export function withReplaced({ active, other }: Panes, id: string, successor: string): Panes {
  return {
    active: active === id ? successor : active,
    other: other?.id === id ? { ...other, id: successor } : other,
  };
}
