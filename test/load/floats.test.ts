import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { runJob } from '../../src/job/run.js';
import { readerForTests } from '../support/input-reader.js';
import { loading } from '../support/loading.js';

const { snowflake, connection, sql, table, load, path, file } = await loading();
const reader = await readerForTests();

// Printers of floats go wrong at powers of two, where the gap to the next value changes.
const POWERS = Array.from({ length: 2000 }, (_, at) => (at % 2 ? -1 : 1) * 2 ** (at - 977));
const csv = `id,v\n${POWERS.map((power, at) => `${at},${power}\n`).join('')}`;
const stored = async () => (await sql('select V::float from T order by ID')).flat().map(Number);

it.each(['parquet', 'csv'])('each power of two reaches a FLOAT, staged as %s', async (stagingFormat) => {
  await table('ID int, V float');
  await load(csv, { stagingFormat });
  expect(await stored()).toEqual(POWERS);
});

it('a created column of them is a FLOAT', async () => {
  await sql('drop table if exists T');
  await load(csv, { create: true });
  expect([(await sql('describe table T'))[1][1], await stored()]).toEqual(['FLOAT', POWERS]);
});

it.each(['varchar', 'variant'])('each goes from Parquet to a %s', async (type) => {
  const parquet = path('in.parquet');
  await reader.duckdb.query(`COPY (FROM read_csv('${file(csv)}', types = ['INT', 'DOUBLE'])) TO '${parquet}'`);
  await table(`ID int, V ${type}`);
  await snowflake.load(parquet, { table: 'T' });
  expect(await stored()).toEqual(POWERS);
});

it.each(['none', 'source'])('each goes from a table to a file, with pushdown %s', async (pushdown) => {
  await table('ID int, V float');
  await load(csv);
  const out = path('out.csv');
  const source = { query: 'select * from T order by ID' };
  await runJob({ connection, source, columns: { COPIED: 'V' }, pushdown, target: { file: out } });
  const lines = readFileSync(out, 'utf8').trim().split('\n').slice(1);
  const written = lines.map((line) => line.split(',').map(Number)).sort(([a], [b]) => a - b);
  expect(written).toEqual(POWERS.map((power, at) => [at, power, power]));
});
