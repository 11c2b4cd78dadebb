import pg from 'pg';
import { UsageError } from '../../errors.js';
import { NameIndex } from '../../sql/name-index.js';
import { type ColumnType, printType } from '../../sql/types.js';
import type { Field, Since } from '../piece.js';
import { spoolColumn } from '../spool/piece.js';

/** No two clocks on Earth are further apart. */
const WIDEST_OFFSET = "interval '26 hours'";

/** Types of one family put values in the same order. A source's only undeclared type is `numeric`. */
function familyOf(type: ColumnType | undefined): string {
  if (!type || type.kind === 'NUMBER' || type.kind === 'FLOAT') return 'number';
  return type.kind === 'DATE' || type.kind.startsWith('TIMESTAMP') ? 'moment' : type.kind;
}

const isZoned = (type: ColumnType | undefined): boolean => /_L?TZ$/.test(type?.kind ?? '');

/** PostgreSQL's condition for the rows at or past the target's greatest value. It may let more in, but never fewer. */
export function conditionSince(fields: readonly Field[], { column, type, value }: Since): string {
  const [found] = new NameIndex(fields.map((field, at) => ({ ...field, at }))).find(column).items;
  if (!found) throw new UsageError(`--incremental needs a source with a column ${column}.`);
  const family = familyOf(found.declared);
  if (family !== familyOf(type) || !['number', 'moment', 'TIME', 'VARCHAR'].includes(family)) {
    throw new UsageError(
      `--incremental needs a number, a time or a text on both sides, but ${column} is ${printType(type)} in the target ` +
        `and ${found.declared ? printType(found.declared) : 'a number'} in the source.`,
    );
  }
  const [own, literal] = [spoolColumn(found.at), pg.escapeLiteral(value)];
  // Snowflake found the greatest text by its bytes.
  if (family === 'VARCHAR') return `${own}::text COLLATE "C" >= ${literal}`;
  if (family === 'moment' && isZoned(found.declared) !== isZoned(type)) {
    return `${own} >= ${literal}::timestamp - ${WIDEST_OFFSET}`;
  }
  // A bare number may be wider than the column's type, and still lets an index serve.
  const isBare = family === 'number' && found.declared?.kind !== 'FLOAT' && /^-?\d+(\.\d+)?$/.test(value);
  return `${own} >= ${isBare ? value : literal}`;
}
