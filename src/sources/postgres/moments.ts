/** PostgreSQL counts days and microseconds from the start of 2000, and its infinities are the ends of their range. */
const DAY = 86_400_000_000n;
const DAYS_FROM_1970 = 10_957n;
const [FIRST_OF_YEAR_1, FIRST_OF_YEAR_10000] = [-730_119n, 2_921_940n];

/** A count of PostgreSQL's as DuckDB's SQL. */
interface Moment {
  /** In ISO 8601, or such as `infinity` and `BC 0044-03-15`. */
  readonly text: string;
  /** A timestamp past DuckDB's last is infinite, since NULL would pass for a missing value. */
  readonly native: string;
}

const dateAt = (days: string): string => `(DATE '2000-01-01' + ${days})`;

/** `far` is the text of one past the year 9999. */
function momentOf(count: string, bits: bigint, perDay: bigint, value: string, far: string, zone: string): Moment {
  const [first, end, infinity] = [FIRST_OF_YEAR_1 * perDay, FIRST_OF_YEAR_10000 * perDay, 2n ** (bits - 1n) - 1n];
  const printed = (part: string, by: string): string => `replace(${value}::VARCHAR, '${part}', '${by}')${zone}`;
  return {
    text: `CASE WHEN ${count} BETWEEN ${first} AND ${end - 1n} THEN ${printed(' ', 'T')}
      WHEN ${count} = ${infinity} THEN 'infinity' WHEN ${count} < -${infinity} THEN '-infinity'
      WHEN ${count} > 0 THEN ${far}${zone} ELSE 'BC ' || ${printed(' (BC)', '')} END`,
    native: `CASE WHEN ${count} >= ${infinity - DAYS_FROM_1970 * perDay} THEN 'infinity' WHEN ${count} < -${infinity} THEN '-infinity' ELSE ${value} END`,
  };
}

export const dateOf = (days: string): Moment => momentOf(days, 32n, 1n, dateAt(days), `${dateAt(days)}::VARCHAR`, '');

export function timestampOf(microseconds: string, inUtc: boolean): Moment {
  // DuckDB's timestamps end 30 years before PostgreSQL's, but its dates do not.
  const far = `concat(${dateAt(`(${microseconds} // ${DAY})::INTEGER`)}, 'T', TIME '00:00' + to_microseconds(${microseconds} % ${DAY}))`;
  const value = `make_timestamp(${microseconds} + ${DAYS_FROM_1970 * DAY})`;
  return momentOf(microseconds, 64n, DAY, value, far, inUtc ? " || '+00:00'" : '');
}
