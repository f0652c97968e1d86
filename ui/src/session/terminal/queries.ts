// Keeps xterm.js from answering the queries in a terminal's output. The engine answers them, and
// the agent would read a second answer as key presses.

import type { IFunctionIdentifier, IParser } from "@xterm/xterm";

/** The queries for the device's attributes, its status and cursor, and the state of a mode. */
const CSI_QUERIES: IFunctionIdentifier[] = [
  { final: "c" },
  { prefix: ">", final: "c" },
  { final: "n" },
  { prefix: "?", final: "n" },
  { intermediates: "$", final: "p" },
  { prefix: "?", intermediates: "$", final: "p" },
];
const SETTING_QUERY: IFunctionIdentifier = { intermediates: "$", final: "q" };
/** The sequences that query or change the palette, and the text, background and cursor colours. */
const COLOUR_SEQUENCES = [4, 10, 11, 12];

export function ignoreQueries(parser: IParser): void {
  const markHandled = (): boolean => true;
  for (const query of CSI_QUERIES) parser.registerCsiHandler(query, markHandled);
  parser.registerDcsHandler(SETTING_QUERY, markHandled);
  for (const number of COLOUR_SEQUENCES) parser.registerOscHandler(number, markHandled);
}
