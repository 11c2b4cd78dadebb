import { statSync } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { ORDERED_BYTES } from '../../src/sandbox/copy/copy-rows.js';
import { DuckDb } from '../../src/sql/duckdb.js';
import { startS3Mock } from '../support/s3-mock.js';
import { useSandbox } from './support.js';

const box = useSandbox();
const QUOTED = `FILE_FORMAT = (FIELD_OPTIONALLY_ENCLOSED_BY = '"')`;
const PARQUET = 'FILE_FORMAT = (TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE NULL_IF = ())';
const rows = (): Promise<unknown> => box.sql('SELECT * FROM t ORDER BY 1');

beforeEach(async () => {
  await box.sql('CREATE OR REPLACE STAGE s; CREATE OR REPLACE TABLE t (id INT NOT NULL, v VARCHAR(5))');
});

/** Stages what DuckDB writes for the query, in the format that the name's ending asks for. */
async function stageQuery(name: string, query: string): Promise<void> {
  const duckdb = await DuckDb.open({ threads: 1, spillDirectory: box.dir });
  await duckdb.query(`COPY (${query}) TO '${path.join(box.dir, name)}'`);
  await duckdb.close();
  await box.session.put(path.join(box.dir, name), '@s/');
}

describe('CSV', () => {
  it.each([
    ['1,\\N\n2,\n3,"q"\r\n4,a\\,b', '', [null, null, '"q"', 'a,b']],
    ['1,"\\N"\n2,""\n3,"a""\n,"\n4,5" x', QUOTED, [null, '', 'a"\n,', '5" x']],
    ['1,\\N\n2,a\\\n', 'FILE_FORMAT = (ESCAPE_UNENCLOSED_FIELD = NONE NULL_IF = ())', ['\\N', 'a\\']],
    ['1,\n', 'FILE_FORMAT = (EMPTY_FIELD_AS_NULL = FALSE)', ['']],
    [
      '\ufeffid||v\n\n1|| a \n',
      "FILE_FORMAT = (SKIP_HEADER = 1 FIELD_DELIMITER = '||' TRIM_SPACE = TRUE SKIP_BLANK_LINES = TRUE)",
      ['a'],
    ],
    ['1¢a¢more\n', "FILE_FORMAT = (FIELD_DELIMITER = '\\xC2\\xA2' ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE)", ['a']],
    ['1,abcdefg\n', 'TRUNCATECOLUMNS = TRUE', ['abcde']],
    ['V,other,ID\na,b,1\n', 'FILE_FORMAT = (PARSE_HEADER = TRUE) MATCH_BY_COLUMN_NAME = CASE_SENSITIVE', ['a']],
  ])('reads %j with %s', async (content, options, values) => {
    await box.stage('@s/', 'a.csv', content);
    expect((await box.sql(`COPY INTO t FROM @s ${options}; SELECT v FROM t ORDER BY id`)).flat()).toEqual(values);
  });

  it.each([
    ['1,a\\\n2,b\n', /^100080 /],
    ['1,a\n\n', /^100068 /],
    ['1,a\n2,b,c\n', /^100016 /],
    ['1,"a"b\n', /^100065 /],
    ['1,"a\n', /^100064 /],
    ['"",a\n', /^100038 /],
    [',a\n', /^100088 /],
    ['1,a\n2,abcdef\n', /^100074 .*line 2, character 3.*Row 2, column "T"\["V":2\]/s],
    [Buffer.from('1,\xe9\n', 'latin1'), /Invalid UTF8/],
    [gzipSync('1,a\n').subarray(0, 15), /^100076 /],
  ])('loads nothing from %j', async (content, message) => {
    await box.stage('@s/', 'a.csv', content);
    expect(await box.failure(`COPY INTO t FROM @s ${QUOTED}`)).toMatch(message);
    expect(await rows()).toEqual([]);
  });

  it('detects gzip and zstd', async () => {
    await box.stage('@s/', 'a.csv.gz', gzipSync('id,v\n1,a\n'));
    await stageQuery('b.csv.zst', "SELECT 2, 'b'");
    await box.sql('COPY INTO t FROM @s FILE_FORMAT = (SKIP_HEADER = 1)');
    expect(await rows()).toEqual([
      ['1', 'a'],
      ['2', 'b'],
    ]);
  });
});

describe('bad rows', () => {
  beforeEach(() => box.stage('@s/', 'a.csv', '1,"a\nb"\nx,too long\n3,c\n4\n'));

  it.each([
    ['CONTINUE', 'PARTIALLY_LOADED', '2'],
    ['SKIP_FILE', 'LOAD_FAILED', '0'],
    ['SKIP_FILE_2', 'LOAD_FAILED', '0'],
    ["'SKIP_FILE_50%'", 'PARTIALLY_LOADED', '2'],
  ])('ON_ERROR = %s', async (onError, status, loaded) => {
    const [report] = await box.sql(`COPY INTO t FROM @s ${QUOTED} ON_ERROR = ${onError}`);
    expect([report?.slice(0, 4), report?.[5], await box.row('SELECT COUNT(*) FROM t')]).toEqual([
      ['s/a.csv', status, '4', loaded],
      '2',
      [loaded],
    ]);
  });

  it('VALIDATE gives each error while the file is staged', async () => {
    const { queryId } = await box.session.execute(`COPY INTO t FROM @s ${QUOTED} ON_ERROR = CONTINUE`);
    const validate = `SELECT code, line, row_number, rejected_record FROM TABLE(VALIDATE(t, JOB_ID => '${queryId}'))`;
    expect(await box.sql(validate)).toEqual([
      ['100038', '3', '2', 'x,too long\n'],
      ['100074', '3', '2', 'x,too long\n'],
      ['100068', '5', '4', '4\n'],
    ]);
    expect(await box.failure(`REMOVE @s; ${validate}`)).toMatch(/was not found/);
  });

  it('VALIDATION_MODE loads nothing', async () => {
    const copy = `COPY INTO t FROM @s ${QUOTED} VALIDATION_MODE =`;
    expect(await box.sql(`${copy} RETURN_ERRORS`)).toHaveLength(3);
    expect(await box.sql(`${copy} RETURN_1_ROWS`)).toEqual([['1', 'a\nb']]);
    expect(await box.failure(`${copy} RETURN_2_ROWS`)).toMatch(/^100038 /);
    expect(await rows()).toEqual([]);
  });
});

describe('Parquet and JSON', () => {
  it('casts columns whose type differs by file, or that a file lacks', async () => {
    await stageQuery('a.parquet', `SELECT 1::BIGINT c0, TIMESTAMP '2024-01-01 01:02:03.456' c1, '{"a":0.10}' c2`);
    await stageQuery('b[1].parquet', `SELECT '${'9'.repeat(38)}' c0, '9999-12-31 23:59:59.999999999' c1`);
    await box.sql(`CREATE OR REPLACE TABLE t (n INT, ts TIMESTAMP, o OBJECT);
      COPY INTO t FROM (SELECT $1:c0::NUMBER, $1:c1::TIMESTAMP_NTZ, PARSE_JSON($1:c2::VARCHAR)::OBJECT FROM '@s/') ${PARQUET}`);
    expect(await rows()).toEqual([
      ['1', '2024-01-01T01:02:03.456', '{"a":0.1}'],
      ['9'.repeat(38), '9999-12-31T23:59:59.999999999', null],
    ]);
  });

  describe('several files of one layout', () => {
    const copy = (options = '', value = '$1:"A"') =>
      `COPY INTO t FROM (SELECT $1:file_index::INT, ${value}::VARCHAR FROM @s) ${PARQUET} ${options}`;
    beforeEach(async () => {
      const files = { a: "('1', 'a'), ('2', 'b')", b: "('3', 'c'), ('x', 'd')", d: "('x', 'e'), ('6', 'f')" };
      for (const [name, values] of Object.entries(files))
        await stageQuery(`${name}.parquet`, `FROM (VALUES ${values}) t(file_index, A)`);
      await stageQuery('c.parquet', `SELECT '' AS file_index, '' AS A LIMIT 0`);
    });

    it.each([
      ['CONTINUE', [2, 1, 0, 1], ['a', 'b', 'c', 'f']],
      ['SKIP_FILE', [2, 0, 0, 0], ['a', 'b']],
    ])('each get their own report under %s', async (onError, loaded, values) => {
      await box.stage('@s/', 'e.parquet', 'no Parquet');
      const reports = await box.sql(copy(`ON_ERROR = ${onError}`));
      expect(reports.map((report) => [report[2], report[3], report[7]].map(Number))).toEqual([
        [2, loaded[0], 0],
        [2, loaded[1], 2],
        [0, loaded[2], 0],
        [2, loaded[3], 1],
        [0, 0, 0],
      ]);
      expect((await box.sql('SELECT v FROM t')).flat()).toEqual(values);
    });

    it('name the one that aborts the statement', async () => {
      expect(await box.failure(copy("FILES = ('a.parquet', 'c.parquet', 'd.parquet')"))).toMatch(/d\.parquet/);
    });

    it('treat one that is damaged within a page as a bad file', async () => {
      await stageQuery('aa.parquet', `SELECT range::VARCHAR AS file_index, 'z' AS A FROM range(500)`);
      const local = path.join(box.dir, 'aa.parquet');
      await fs.writeFile(local, (await fs.readFile(local)).fill(0xff, 4, 300));
      await box.sql('REMOVE @s/aa.parquet');
      await box.session.put(local, '@s/');
      expect(await box.failure(copy("FILES = ('a.parquet', 'aa.parquet')"))).toMatch(
        /Error parsing the parquet file.*aa\.parquet/s,
      );
      const reports = await box.sql(copy('ON_ERROR = CONTINUE'));
      expect(reports.map((report) => Number(report[3]))).toEqual([2, 0, 1, 0, 1]);
      expect((await box.sql('SELECT v FROM t')).flat()).toEqual(['a', 'b', 'c', 'f']);
    });

    it('may have a column named as the reader numbers rows', async () => {
      await stageQuery('z.parquet', 'SELECT 7 AS file_index, 9 AS file_row_number');
      await box.sql(copy("FILES = ('z.parquet')", '$1:file_row_number'));
      expect(await box.sql('SELECT v FROM t')).toEqual([['9']]);
    });

    it('load each good row once, however large they are', async () => {
      const names = ['x.parquet', 'y.parquet'];
      for (const [at, name] of names.entries()) {
        const v = `if(range = ${at} * 1234 + 1, 'too long', 'ok')`;
        await stageQuery(name, `SELECT range AS id, ${v} AS v, sha256(range::VARCHAR) AS padding FROM range(150000)`);
      }
      expect(names.reduce((sum, name) => sum + statSync(path.join(box.dir, name)).size, 0)).toBeGreaterThan(
        ORDERED_BYTES,
      );
      const files = `FILES = ('${names.join("', '")}')`;
      const reports = await box.sql(
        `COPY INTO t FROM (SELECT $1:id, $1:v FROM @s) ${files} ${PARQUET} ON_ERROR = CONTINUE`,
      );
      expect(reports.map((report) => [report[2], report[3], report[7]].map(Number))).toEqual([
        [150000, 149999, 2],
        [150000, 149999, 1236],
      ]);
      expect(await box.sql('SELECT id FROM t GROUP BY id HAVING COUNT(*) <> 2 ORDER BY id')).toEqual([['1'], ['1235']]);
    });

    it('each give their own name', async () => {
      await box.sql(copy('ON_ERROR = CONTINUE', 'SUBSTR(METADATA$FILENAME, 1, 1)'));
      expect((await box.sql('SELECT v FROM t')).flat()).toEqual(['a', 'a', 'b', 'd']);
    });
  });

  it("gives JSON's null for NULL, and a string for JSON text, unless they are cast", async () => {
    await stageQuery('a.parquet', `SELECT NULL::INT a, '[1]' b`);
    await box.sql(
      `CREATE OR REPLACE TABLE t (a VARIANT, b VARIANT); COPY INTO t FROM (SELECT $1:a, $1:b FROM @s) ${PARQUET}`,
    );
    expect(await box.row('SELECT TYPEOF(a), TYPEOF(b) FROM t')).toEqual(['NULL_VALUE', 'VARCHAR']);
  });

  it.each([
    ['(SELECT $1:id::INT, COALESCE($1:v, 1) FROM @s)', /^002300 .*COALESCE/],
    ['(SELECT $1:id, $1:v FROM @s WHERE TRUE)', /^002098 /],
    ['(SELECT $1:v::INT, NULL FROM @s)', /^100071 /],
    ['@s', /^002019 /],
  ])('refuses COPY FROM %s', async (source, message) => {
    await stageQuery('a.parquet', "SELECT 1 id, 'a' v");
    expect(await box.failure(`COPY INTO t FROM ${source} ${PARQUET}`)).toMatch(message);
  });

  it('matches Parquet by column name, where NULL_IF applies', async () => {
    await stageQuery('a.parquet', "SELECT 'a' v, 1 id, 0 other UNION ALL SELECT '\\N', 2, 0");
    await box.sql('COPY INTO t FROM @s FILE_FORMAT = (TYPE = PARQUET) MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE');
    expect(await rows()).toEqual([
      ['1', 'a'],
      ['2', null],
    ]);
  });

  it('matches JSON by column name', async () => {
    await box.stage('@s/', 'a.json', '{"id":1,"v":"a"}\n{"Id":2,"v":null}\n');
    await box.sql('COPY INTO t FROM @s FILE_FORMAT = (TYPE = JSON) MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE');
    expect(await rows()).toEqual([
      ['1', 'a'],
      ['2', null],
    ]);
  });
});

describe('stages', () => {
  it('loads a file once, until TRUNCATE or FORCE', async () => {
    await box.stage('@s/run/', 'a.csv', '1,a\n');
    expect(
      await box.row('BEGIN; COPY INTO t FROM @s; ROLLBACK; COPY INTO t FROM @s; DELETE FROM t; COPY INTO t FROM @s'),
    ).toEqual(['Copy executed with 0 files processed.']);
    await box.sql(
      "TRUNCATE t; COPY INTO t FROM @s/run FILES = ('a.csv'); COPY INTO t FROM @s FORCE = TRUE PURGE = TRUE",
    );
    expect([await box.row('SELECT COUNT(*) FROM t'), await box.sql('LIST @s')]).toEqual([['2'], []]);
    expect(await box.failure("COPY INTO t FROM @s FILES = ('a.csv')")).toMatch(/^100112 /);
  });

  it('takes a path as a prefix, and never leaves the stage', async () => {
    for (const folder of ['run1', 'run10', 'run2']) await box.stage(`@~/${folder}/`, 'a.csv', '');
    expect((await box.sql('REMOVE @~/run1; LIST @~')).map(([name]) => name)).toEqual(['run2/a.csv']);
    expect(await box.failure('LIST @s/../../')).toMatch(/does not support a stage path/);
  });

  it('compresses by default, keeps a staged file without OVERWRITE, and gives it back', async () => {
    await box.stage('@s/', 'a.csv', '1,a\n');
    await fs.writeFile(path.join(box.dir, 'a.csv'), '2,b\n');
    const put = `PUT 'file://${box.dir}/a.csv' @s`;
    await box.sql(
      `${put} AUTO_COMPRESS = FALSE; ${put}; COPY INTO t FROM @s PATTERN = '.*gz'; GET @s 'file://${box.dir}' PATTERN = '.*csv'`,
    );
    expect([await rows(), await fs.readFile(path.join(box.dir, 'a.csv'), 'utf8')]).toEqual([[['2', 'b']], '1,a\n']);
  });

  it('reads S3 only at an endpoint that the AWS settings name, and where the integration allows', async () => {
    const s3 = await startS3Mock();
    s3.objects.set('bucket/in/a.csv', Buffer.from('1,a\n'));
    await box.sql(`CREATE STORAGE INTEGRATION i TYPE = EXTERNAL_STAGE STORAGE_PROVIDER = 'S3' STORAGE_AWS_ROLE_ARN = 'arn'
      ENABLED = TRUE STORAGE_ALLOWED_LOCATIONS = ('s3://bucket/in/'); CREATE STAGE x URL = 's3://bucket/in/' STORAGE_INTEGRATION = i`);
    try {
      for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
      expect(await box.row('COPY INTO t FROM @x')).toEqual(expect.arrayContaining(['s3://bucket/in/a.csv', 'LOADED']));
      expect(await box.failure("COPY INTO t FROM 's3://bucket/' STORAGE_INTEGRATION = i")).toMatch(
        /not allowed by integration/,
      );
      expect(
        await box.failure("COPY INTO t FROM 's3://bucket/' CREDENTIALS = (AWS_KEY_ID = 'wrong' AWS_SECRET_KEY = 'x')"),
      ).toMatch(/^091003 /);
    } finally {
      vi.unstubAllEnvs();
      await s3.close();
    }
  });

  it('does not contact AWS', async () => {
    for (const name of ['AWS_ENDPOINT_URL', 'AWS_ENDPOINT_URL_S3']) vi.stubEnv(name, '');
    // Without keys it would go no further in any case.
    expect(await box.failure("COPY INTO t FROM 's3://bucket/'").finally(vi.unstubAllEnvs)).toMatch(
      /does not contact AWS/,
    );
  });
});
