// Finds the web addresses in a terminal's text.

import type { IBuffer, IBufferCellPosition, IBufferRange } from "@xterm/xterm";

/** Matches an address, without the punctuation that follows it in a sentence. */
const ADDRESS = /https?:\/\/[^\s"'`<>│]*[^\s"'`<>│.,:;!?)\]}]/g;
/** How many rows above and below the pointer an address that wraps may continue. */
const MAX_WRAPPED_ROWS = 16;

/** A web address, and the cells that show it. */
export interface Address {
  text: string;
  range: IBufferRange;
}

/** Returns the addresses in the line that contains a row. Rows and columns count from 1. */
export function addressesAt(buffer: IBuffer, row: number): Address[] {
  const continuesPrevious = (y: number): boolean =>
    Math.abs(y - row) < MAX_WRAPPED_ROWS && buffer.getLine(y - 1)?.isWrapped === true;
  let [first, last] = [row, row];
  while (continuesPrevious(first)) first -= 1;
  while (continuesPrevious(last + 1)) last += 1;

  let text = "";
  // A cell can hold several code units, and a wide character fills two cells.
  const positions: IBufferCellPosition[] = [];
  for (let y = first; y <= last; y++) {
    const line = buffer.getLine(y - 1);
    for (let x = 1; x <= (line?.length ?? 0); x++) {
      const cell = line?.getCell(x - 1);
      if (cell && cell.getWidth() > 0) text += cell.getChars() || " ";
      while (positions.length < text.length) positions.push({ x, y });
    }
  }
  return [...text.matchAll(ADDRESS)].flatMap(({ 0: address, index }) => {
    const [start, end] = [positions[index], positions[index + address.length - 1]];
    return start && end ? { text: address, range: { start, end } } : [];
  });
}
