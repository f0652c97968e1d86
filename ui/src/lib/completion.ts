// Completion of slash commands and @file mentions in a message.

import type { SlashCommand } from "../bindings/SlashCommand";

export interface Suggestion {
  insert: string;
  label: string;
  hint: string;
}

/** A word that can be completed. `start` is the index of its "/" or "@", and `text` is the rest. */
export interface Token {
  kind: "/" | "@";
  start: number;
  text: string;
}

/**
 * Returns the word before the caret, if that word can be completed. A command can be completed only
 * at the start of the message.
 */
export function tokenAt(text: string, caret: number): Token | null {
  const start = Math.max(text.lastIndexOf(" ", caret - 1), text.lastIndexOf("\n", caret - 1)) + 1;
  const kind = start < caret ? text.charAt(start) : "";
  return kind === "@" || (kind === "/" && start === 0)
    ? { kind, start, text: text.slice(start + 1, caret) }
    : null;
}

/** Returns the commands that contain `text`. Commands that begin with `text` come first. */
export function matchingCommands(text: string, commands: SlashCommand[]): Suggestion[] {
  const matchIndex = ({ name, aliases }: SlashCommand): number =>
    Math.min(
      ...[name, ...aliases]
        .map((alias) => alias.slice(1).indexOf(text))
        .map((index) => (index < 0 ? Infinity : index)),
    );
  return commands
    .filter((command) => matchIndex(command) < Infinity)
    .toSorted((a, b) => Math.sign(matchIndex(a)) - Math.sign(matchIndex(b)))
    .map(({ name, description }) => ({ insert: `${name} `, label: name, hint: description }));
}

/**
 * Builds the completion for a path. A folder gets no trailing space, so that completion continues.
 */
export function fileSuggestion(path: string): Suggestion {
  const isOpenFolder = path.endsWith("/") && !path.includes(" ");
  return {
    insert: `@${path.includes(" ") ? `"${path}"` : path}${isOpenFolder ? "" : " "}`,
    label: path,
    hint: "",
  };
}

/**
 * Returns the slash command that begins a message, if any. A path such as /usr/bin is not a
 * command.
 */
export function commandIn(text: string): string | null {
  return /^\/[\w:.-]+(?=\s|$)/.exec(text.trimStart())?.[0] ?? null;
}

export function isKnownCommand(command: string, commands: SlashCommand[]): boolean {
  return commands.some(({ name, aliases }) => name === command || aliases.includes(command));
}
