import { duckdbString } from '../../sql/names.js';
import { type ColumnType, MAX_PRECISION, MAX_SCALE, parseType, type TypeOfKind } from '../../sql/types.js';
import type { Field, ValueKind } from '../piece.js';
import { spoolColumn } from '../spool/piece.js';

/** A result's column. A domain has given way to its base type. */
export interface PostgresColumn {
  readonly name: string;
  /** The name of a built-in type; else `array`, `record` or `other`. */
  readonly type: string;
  /** Its length, or its precision and scale, as PostgreSQL packs them; -1 for none. */
  readonly modifier: number;
}

/** How a column travels. */
export interface Carrier {
  readonly field: Field;
  /** PostgreSQL's SQL for the value to send. */
  readonly sent: string;
  /** DuckDB's type for the column on disk, if not VARCHAR. */
  readonly readAs: string | undefined;
}

type Own = Partial<Pick<Field, 'text' | 'native' | 'kind' | 'places'> & Pick<Carrier, 'sent' | 'readAs'>>;

/** PostgreSQL adds this to the modifiers of texts and numerics. */
const HEADER = 4;
const MICROSECONDS = 6;

/** A column's name both in PostgreSQL and on disk, where a row's header comes first. */
export const columnAt = (index: number): string => spoolColumn(index + 1);

/** Undefined where no NUMBER holds all that the column may. */
function numericType(modifier: number): TypeOfKind<'NUMBER'> | undefined {
  if (modifier < HEADER) return undefined;
  const digits = (modifier - HEADER) >> 16;
  // The scale has 11 bits, and may be negative or greater than the precision.
  const given = (((modifier - HEADER) & 0x7ff) ^ 0x400) - 0x400;
  const scale = Math.max(given, 0);
  const precision = Math.max(digits - given, 0) + scale;
  return precision <= MAX_PRECISION && scale <= MAX_SCALE ? { kind: 'NUMBER', precision, scale } : undefined;
}

/** What Snowflake has no value for, such as `infinity` or a year BC, stays text, which a typed column's checks turn away. */
export function carrierOf({ name, type, modifier }: PostgresColumn, value: string, checksYears: boolean): Carrier {
  const carry = (
    kind: ValueKind,
    as: ColumnType | string | undefined,
    { sent = value, readAs, ...own }: Own = {},
  ): Carrier => {
    const declared = typeof as === 'string' ? parseType(as) : as;
    return {
      sent,
      readAs,
      field: { name, text: value, kind: duckdbString(kind), ...(declared && { declared }), ...own },
    };
  };
  const scale = modifier < 0 ? MICROSECONDS : modifier;
  // DuckDB's casts may pass over a final BC, and give the year AD.
  const isBC = `ends_with(${value}, ' BC')`;
  const iso = `if(${isBC}, 'BC ' || left(${value}, -3), replace(${value}, ' ', 'T'))`;
  // What is no ordinary date becomes one that the check of its year turns away. NULL would pass for a missing value.
  const moment = (as: string): Own => {
    const cast = `CASE WHEN NOT ${isBC} THEN TRY_CAST(${value} AS ${as}) END`;
    const native = `coalesce(${cast}, CASE WHEN ${value} IS NOT NULL THEN 'infinity'::${as} END)`;
    return { text: iso, ...(checksYears && { native }) };
  };
  switch (type) {
    case 'int2':
    case 'int4':
    case 'int8':
    case 'oid':
      return carry('number', 'INTEGER', { readAs: 'BIGINT', native: value, text: `${value}::VARCHAR` });
    case 'numeric': {
      const declared = numericType(modifier);
      return carry('number', declared, declared && { places: declared.scale });
    }
    case 'money':
      return carry('number', undefined, { sent: `${value}::numeric` });
    case 'float4':
    case 'float8':
      return carry('number', 'FLOAT', { native: `${value}::DOUBLE` });
    case 'bool':
      return carry('boolean', 'BOOLEAN', { readAs: 'BOOLEAN', native: value, text: `${value}::VARCHAR` });
    case 'bytea':
      return carry('binary', 'BINARY', { text: `upper(substr(${value}, 3))` });
    case 'date':
      return carry('string', 'DATE', moment('DATE'));
    case 'time':
      return carry('string', { kind: 'TIME', scale });
    case 'timestamp':
      return carry('string', { kind: 'TIMESTAMP_NTZ', scale }, moment('TIMESTAMP'));
    case 'timestamptz':
      return carry('string', { kind: 'TIMESTAMP_LTZ', scale }, { text: `replace(${iso}, '+00', '+00:00')` });
    case 'uuid':
      return carry('string', 'VARCHAR(36)');
    case 'varchar':
    case 'bpchar':
      return carry('string', modifier > HEADER ? { kind: 'VARCHAR', length: modifier - HEADER } : 'VARCHAR');
    case 'json':
    case 'jsonb':
      return carry('text', 'VARIANT');
    case 'record':
      return carry('object', 'OBJECT', { sent: `to_json(${value})` });
    case 'array': {
      // JSON would renumber an array that does not start at 1. It goes as `[0:1]={7,8}`, which is no JSON.
      const isShifted = `replace(array_dims(${value}), '[1:', '') LIKE '%[%'`;
      const sent = `CASE WHEN ${isShifted} THEN ${value}::text ELSE to_json(${value})::text END`;
      return carry('array', 'ARRAY', { sent, kind: `if(ends_with(${value}, '}'), 'string', 'array')` });
    }
    default:
      return carry('string', 'VARCHAR');
  }
}
