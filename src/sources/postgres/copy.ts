import { Readable } from 'node:stream';
import { ConnectionError } from '../../errors.js';
import { errorAt, MAX_RECORD_BYTES, TOO_LONG } from '../limits.js';
import type { Origin, Piece, SourceContext } from '../piece.js';
import { PieceWriter } from '../spool/writer.js';
import type { Carrier } from './columns.js';
import type { Snapshot } from './connection.js';
import { DELIMITER, divertRows } from './copy-data.js';

/** A server sends rows little faster than a link takes them, so the link would stand idle while a much larger piece fills. */
const GROWTH = 1.2;
/** The link has the last piece still to carry when all else is done, so none takes more than this of the rows to come. */
const SHARE_OF_REST = 1 / 10;
/** Commas and double quotes fill JSON and prose, and a value that needs quoting costs both sides more. */
const QUOTE = '\x01';

interface Rows {
  readonly origin: Origin;
  readonly carriers: readonly Carrier[];
  readonly likelyRows: number | undefined;
}

/**
 * Streams a query's rows into pieces. PostgreSQL's CSV is the spool's own, and each row comes as one message, so its
 * bytes go to disk unread. The socket waits while a finished piece does.
 */
export function copyPieces(
  snapshot: Snapshot,
  query: string,
  { origin, carriers, likelyRows = 0 }: Rows,
  context: SourceContext,
): AsyncIterable<Piece> {
  const { connection } = snapshot;
  const fields = carriers.map(({ field }) => field);
  const types = [undefined, ...carriers.map(({ readAs }) => readAs)];
  const shape = { delimiter: DELIMITER, quote: QUOTE, width: types.length, ragged: false, types };
  const writer = new PieceWriter(context, GROWTH);
  const pieces = new Readable({ objectMode: true, highWaterMark: 1, read: () => connection.stream.resume() });
  const leastBytes = context.firstPieceBytes ?? Number.POSITIVE_INFINITY;
  let [rows, inputBytes] = [0, 0];
  const lastRowOfPiece = (): number =>
    rows < likelyRows ? rows + (likelyRows - rows) * SHARE_OF_REST : Number.POSITIVE_INFINITY;
  let lastRow = lastRowOfPiece();

  const closePiece = (): boolean => {
    const piece = { ...writer.close(origin, fields, shape), inputBytes };
    [inputBytes, lastRow] = [0, lastRowOfPiece()];
    return pieces.push(piece);
  };
  const fail = (error: unknown): void => void pieces.destroy(error as Error);

  divertRows(connection.stream, {
    start(length, pending) {
      // The caller may have removed the folder by now.
      if (pieces.destroyed) throw new Error('No more rows are wanted.');
      if (length > MAX_RECORD_BYTES) throw errorAt(origin.name, rows + 1, TOO_LONG);
      writer.startRow(++rows, pending);
      inputBytes += length;
      if (rows >= lastRow && inputBytes >= leastBytes) writer.endsEarly = true;
    },
    add: (bytes, start, end) => writer.out.addBytes(bytes, start, end),
    isFull: (pending) => writer.isFull(pending),
    rest() {
      if (writer.isFull() && !closePiece()) connection.stream.pause();
    },
    fail,
  });
  snapshot
    .query(`COPY (${query}) TO STDOUT (FORMAT csv, DELIMITER '${DELIMITER}', QUOTE '${QUOTE}')`)
    .then(({ rowCount }) => {
      if (pieces.destroyed) return;
      if (rowCount !== rows) throw new ConnectionError(`PostgreSQL sent ${rows} rows, but counted ${rowCount}.`);
      if (writer.owesPiece) closePiece();
      pieces.push(null);
    })
    .catch(fail);
  return pieces;
}
