// What users stored with each release still means the same. tests/release/record made the folders.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { filesUnder, fillIn, releases, replay, restore } from '../release/support.mjs';
import { connect, reportsIn, textOf } from './support/clients.mjs';
import { report } from './support/policy.mjs';
import { assertHas, cordon, ok } from './support/world.mjs';

/** The JSON members that are sentences for people. */
const PROSE = new Set(['leftOut', 'notes', 'reason']);

const pathsAndFlagsIn = (text) => text.match(/(?<![\w.])\/[\w./@-]*\w|--\w+/g) ?? [];
const remediesIn = (text) => (text.match(/\bcordon allow .*/g) ?? []).sort();

/** Prose may be reworded, as long as it names the same paths and flags, and offers the same remedies. */
const saysTheSame = (actual, recorded) =>
  pathsAndFlagsIn(recorded).every((word) => actual.includes(word)) && String(remediesIn(actual)) === String(remediesIn(recorded));

/** The first way in which `actual` has lost something of `recorded`, if any. Objects may gain members, and lists may be reordered. */
function loss(actual, recorded, isProse = false) {
  const differs = `${JSON.stringify(actual)} in place of ${JSON.stringify(recorded)}`;
  if (Array.isArray(recorded)) {
    if (!Array.isArray(actual)) return differs;
    const unmatched = [...actual];
    for (const item of recorded) {
      const at = unmatched.findIndex((candidate) => !loss(candidate, item, isProse));
      if (at < 0) return `${JSON.stringify(item)} is missing from ${JSON.stringify(unmatched)}`;
      unmatched.splice(at, 1);
    }
    return unmatched.length > 0 && !isProse ? `${JSON.stringify(unmatched)} is new` : undefined;
  }
  if (recorded instanceof Object) {
    return Object.entries(recorded).map(([key, value]) => loss(actual?.[key], value, PROSE.has(key))).find(Boolean);
  }
  return (isProse && typeof actual === 'string' ? saysTheSame(actual, recorded) : actual === recorded) ? undefined : differs;
}

/** The stdio entries of a client config, wherever they are. JavaScript and Python's tomllib do the parsing. */
function entriesIn(name, text) {
  const readToml = 'import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))';
  const search = (value) => value?.command ? [value] : value instanceof Object ? Object.values(value).flatMap(search) : [];
  return search(name.endsWith('.toml') ? JSON.parse(execFileSync('python3', ['-c', readToml], { input: text })) : new Function(`return (${text})`)());
}

const toolNames = async (client) => (await client.listTools()).tools.map(({ name }) => name);
const pinnedServer = (world, catalog) =>
  connect(world, 'v1', ['--name', '@corp/pinned', 'node', world.path('~/server/server.cjs'), world.path(`~/server/${catalog}.json`)]);

assert.notEqual(releases.length, 0);
for (const release of releases) describe(`release ${path.basename(release)}`, () => {
  const recorded = (name) => fs.readFileSync(path.join(release, name), 'utf8');

  for (const [topic, readings] of Object.entries(JSON.parse(recorded('printed.json')))) {
    for (const reading of readings) {
      test(`${topic}: cordon ${reading.args.join(' ').slice(0, 90)}`, async (t) => {
        const world = restore(t, release);
        const expected = JSON.parse(fillIn(world, JSON.stringify(reading.output)));
        assert.ifError(loss(await replay(world, reading), expected, reading.form === 'prose'));
      });
    }
  }

  test('the pinned definitions pass, and a change is withheld until it is accepted', async (t) => {
    const world = restore(t, release);
    const before = world.violations().length;
    const unchanged = await pinnedServer(world, 'first');
    assert.deepEqual([unchanged.getInstructions(), await toolNames(unchanged)], ['Be kind.', ['steady', 'changing']]);
    assert.deepEqual(world.violations().slice(before), []);

    // In a world of its own, so that only the stored pins can say what came first.
    const other = restore(t, release);
    const changed = await pinnedServer(other, 'second');
    assert.deepEqual([changed.getInstructions(), await toolNames(changed)], [undefined, ['steady']]);
    assertHas(reportsIn(await changed.call('changing'))[0], { kind: 'tool', target: 'changing' });
  });

  test('the stored remedy accepts the pending change', async (t) => {
    const world = restore(t, release);
    ok(await world.bare(world.violations().findLast(({ server }) => server === '@corp/pinned').remedy));
    const client = await pinnedServer(world, 'second');
    assert.deepEqual([client.getInstructions(), await toolNames(client)], ['Be quick.', ['steady', 'changing', 'added']]);
  });

  test('a new violation is counted with the stored ones', async (t) => {
    const world = restore(t, release);
    const count = async () => (await report(world, ['violations', 'learner'])).find(({ target }) => target === world.path('~/notes/a')).count;
    const before = await count();
    await world.cordon(['--name', 'learner', '-c', 'echo > ~/notes/a']);
    assert.equal(await count(), before + 1);
    assertHas(await world.cordon(['violations']), { status: 0, stderr: '' });
  });

  test('a new grant leaves the rest of a stored profile as it is', async (t) => {
    const world = restore(t, release);
    const file = '~/.config/cordon/profiles/everything.json';
    const before = world.read(file);
    ok(await world.cordon(['allow', 'everything', '--env', 'ADDED']));
    assert.equal(world.read(file), before.replace('"NOTES_TOKEN"', '$&, "ADDED"'));
  });

  for (const name of filesUnder(path.join(release, 'originals'))) {
    test(`the entries of ~/${name} launch confined, and unwrap gives the original`, async (t) => {
      const world = restore(t, release);
      const entries = entriesIn(name, world.read(`~/${name}`));
      assert.notEqual(entries.length, 0);
      for (const { command, args, env } of entries) {
        const client = await connect(world, 'v1', args, { command, env: { ...env, OTHER_TOKEN: 'other' } });
        const variable = async (variableName) => textOf(await client.call('variable', { name: variableName }));
        assert.deepEqual([await variable('NOTES_TOKEN'), await variable('OTHER_TOKEN')], ['mine', 'unset']);
        await assert.rejects(client.call('write', { file: world.path('~/outside') }), /\[cordon\]/);
      }
      ok(await world.exec([cordon, 'unwrap', world.path(`~/${name}`)]));
      assert.equal(world.read(`~/${name}`), fillIn(world, recorded(`originals/${name}`)));
    });
  }
});
