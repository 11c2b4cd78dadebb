import type { Duplex } from 'node:stream';
import { wordsOf } from '../ascii.js';

/** A message starts with its type, and a length that counts itself. */
const HEADER_BYTES = 5;
const TYPE_BYTES = 1;
const COPY_DATA = 0x64;
/** Between a row's fields. */
export const DELIMITER = '\t';
/** In place of the length. */
const FILLER = Buffer.from(`ddd${DELIMITER}`).readUInt32BE();

/** Gets a COPY's rows in runs of bytes, which may start and end within a row. `pending` bytes are yet to be added. */
export interface RowSink {
  start(length: number, pending: number): void;
  add(bytes: Buffer, start: number, end: number): void;
  /** Asked after a row: whether it wants a `rest` here. */
  isFull(pending: number): boolean;
  /** All that was added is whole rows. */
  rest(): void;
  /** After an error of its own, it gets nothing more. */
  fail(error: unknown): void;
}

/**
 * Takes the rows off an idle connection's socket from now on, and leaves all other messages to `pg`, whose parser would
 * make two objects and an event for each row. Cutting the headers out would take a copy for each row, so a header
 * becomes its row's first CSV field.
 */
export function divertRows(socket: Duplex, sink: RowSink): void {
  const parsers = socket.listeners('data');
  let partOfHeader: Buffer | undefined;
  let [left, isRow] = [0, false];

  function handOn(chunk: Buffer, start: number, end: number): number {
    if (isRow) sink.add(chunk, start, end);
    else if (end > start) for (const parse of parsers) parse(chunk.subarray(start, end));
    return end;
  }

  function take(chunk: Buffer): void {
    const words = wordsOf(chunk);
    let [from, at] = [0, 0];
    while (at + (left > 0 ? 1 : HEADER_BYTES) <= chunk.length) {
      if (left === 0) {
        if (isRow !== (chunk[at] === COPY_DATA)) [from, isRow] = [handOn(chunk, from, at), !isRow];
        left = TYPE_BYTES + words.getUint32(at + TYPE_BYTES);
        if (isRow) {
          words.setUint32(at + TYPE_BYTES, FILLER);
          sink.start(left - HEADER_BYTES, at - from);
        }
      }
      const taken = Math.min(left, chunk.length - at);
      at += taken;
      left -= taken;
      // The sink can change files only at a rest, so each chunk gives it one.
      const isFirstOfChunk = from === 0;
      if (isRow && left === 0 && (isFirstOfChunk || sink.isFull(at - from))) {
        from = handOn(chunk, from, at);
        sink.rest();
      }
    }
    handOn(chunk, from, at);
    partOfHeader = at < chunk.length ? chunk.subarray(at) : undefined;
  }

  socket.removeAllListeners('data').on('data', (chunk: Buffer) => {
    try {
      take(partOfHeader ? Buffer.concat([partOfHeader, chunk]) : chunk);
    } catch (error) {
      socket.removeAllListeners('data');
      sink.fail(error);
    }
  });
}
