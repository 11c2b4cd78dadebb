import type { Piece, SourceContext } from '../piece.js';
import { spoolColumn } from '../spool/piece.js';
import { columnsOf, type Selection } from './catalog.js';
import { carrierOf } from './columns.js';
import type { Snapshot } from './connection.js';
import { copyPieces } from './copy.js';
import { conditionSince } from './since.js';

export { Snapshot } from './connection.js';

/** The selected rows, or those of them that an incremental load wants. */
export async function* readSelection(
  snapshot: Snapshot,
  selection: Selection,
  name: string,
  context: SourceContext,
): AsyncGenerator<Piece> {
  const columns = await columnsOf(snapshot, selection.query);
  const names = columns.map((_, at) => spoolColumn(at));
  const carriers = columns.map((column, at) => carrierOf(column, spoolColumn(at)));
  const fields = carriers.map(({ field }) => field);
  const where = context.since ? ` WHERE ${conditionSince(fields, context.since)}` : '';
  const rows = `SELECT ${carriers.map(({ sent }) => sent).join(', ')} FROM (\n${selection.query}\n) AS source (${names.join(', ')})${where}`;
  const origin = { name, openEnded: false, titleLines: [] };
  const likelyRows = where ? undefined : selection.likelyRows;
  yield* copyPieces(snapshot, rows, { origin, carriers, likelyRows }, context);
}
