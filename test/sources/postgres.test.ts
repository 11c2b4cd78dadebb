import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { divertRows } from '../../src/sources/postgres/copy-data.js';
import { postgresSource } from '../../src/sources/postgres/index.js';

const URL = 'postgres://127.0.0.1/db';

it.each([
  ['select * from t order\nby (a), b;', true],
  ['((select * from t order by a))', true],
  ["select 'a\\' from t order by a -- ')", true],
  ['(select 1) union (select 2) order by 1', true],
  ['(select 1 order by 1) union (select 2 order by 1)', false],
  ['select rank() over (order by a), array_agg(b order by (c)) from t', false],
  [`select E'\\' order by', $x$ order by $$ $x$ as "order by" /* order by */ -- order by`, false],
])('%j is ordered: %s', (query, ordered) => {
  expect(postgresSource(URL, { query }).unordered).toBe(!ordered);
});

it.each([{}, { table: 't', query: 'select 1' }])('refuses %j', (options) => {
  expect(() => postgresSource(URL, options)).toThrow('needs a table');
});

it('tells rows from other messages, wherever the socket cuts them', () => {
  const framed = ([type, body]) => Buffer.from([type.charCodeAt(0), 0, 0, 0, body.length + 4, ...body]);
  const messages = fc.array(fc.tuple(fc.constantFrom('d', 'N', 'c'), fc.uint8Array({ maxLength: 12 })));
  const property = fc.property(messages, fc.integer({ min: 1, max: 60 }), (sent, size) => {
    const [socket, added, starts, rests, others] = [new PassThrough(), [], [], [], []];
    socket.on('data', (bytes) => others.push(...bytes));
    divertRows(socket, {
      start: (length, pending) => starts.push([added.length + pending, length]),
      add: (bytes, start, end) => added.push(...bytes.subarray(start, end)),
      isFull: () => starts.length % 2 === 0,
      rest: () => rests.push(added.length),
      fail: (error) => added.push(error),
    });
    const bytes = Buffer.concat(sent.map(framed));
    for (let at = 0; at < bytes.length; at += size) socket.emit('data', bytes.subarray(at, at + size));
    const rows = sent.filter(([type]) => type === 'd').map(([, body]) => [...Buffer.from('dddd\t'), ...body]);
    const ends = rows.map((_, at) => rows.slice(0, at + 1).flat().length);
    expect(added).toEqual(rows.flat());
    expect(starts).toEqual(rows.map((row, at) => [ends[at] - row.length, row.length - 5]));
    expect(ends).toEqual(expect.arrayContaining(rests));
    expect(rests).toEqual(expect.arrayContaining(ends.filter((_, at) => at % 2 === 1)));
    expect(others).toEqual(sent.filter(([type]) => type !== 'd').flatMap((message) => [...framed(message)]));
  });
  fc.assert(property, { seed: 1 });
});
