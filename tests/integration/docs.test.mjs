// The profiles and client configs that the manual shows load, and its tables are complete.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { policyOf, report, schema, schemaKeys } from './support/policy.mjs';
import { World, ok, repository } from './support/world.mjs';

const read = (name) => fs.readFileSync(path.join(repository, name), 'utf8');
const pages = ['README.md', ...fs.readdirSync(path.join(repository, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)];
const blocks = pages.flatMap((page) => [...read(page).matchAll(/^ *```(jsonc?|toml)\n([^]*?)^ *```/gm)].map((match) => ({
  place: `${page}:${read(page).slice(0, match.index).split('\n').length}`, language: match[1], text: match[2],
})));

/** Tells by its keys what a block is. JSON that does not parse fails here, whatever it is. */
function kindOf({ language, text }) {
  if (language === 'toml') return /^\s*\[?mcp_servers\b/m.test(text) ? 'config' : 'other';
  const keys = Object.keys(new Function(`return (${text}\n)`)());
  if (keys.some((key) => ['mcpServers', 'servers', 'mcp', 'mcp.servers'].includes(key))) return 'config';
  return keys.some((key) => key in schema.properties) ? 'profile' : 'other';
}

test('the manual shows profiles and client configs', () => {
  for (const kind of ['profile', 'config']) assert.ok(blocks.map(kindOf).includes(kind), kind);
});

for (const block of blocks) {
  if (kindOf(block) === 'profile') {
    test(`the profile at ${block.place} loads`, async (t) => {
      const world = new World(t);
      await policyOf(world, [...world.settings(block.text), 'true']);
    });
  } else if (kindOf(block) === 'config') {
    test(`the client config at ${block.place} loads`, async (t) => {
      const world = new World(t);
      const file = world.write(`config.${block.language}`, block.text);
      ok(await world.cordon(['wrap', file]));
      // It skips an entry whose options Cordon does not have.
      const { servers } = (await report(world, ['unwrap', file])).files[0];
      assert.deepEqual([...new Set(servers.map(({ status }) => status))], ['unwrapped']);
    });
  }
}

const missingIn = (page, words) => words.filter((word) => !new RegExp(`[\` []${word.replace(/[$.*{}]/g, '\\$&')}(?![\\w-])`).test(read(page)));

const isIdle = ([key, { description = '' }]) => /no effect|that Cordon lacks/i.test(description) || key.endsWith('default');

test('every key is in docs/profiles.md, or in docs/srt.md if it does nothing here', () => {
  const keys = schemaKeys().filter(([, member]) => !member.properties);
  assert.deepEqual(missingIn('docs/profiles.md', keys.filter((key) => !isIdle(key)).map(([key]) => key)), []);
  assert.deepEqual(missingIn('docs/srt.md', keys.filter(isIdle).map(([key]) => key)), []);
});

/** A key's schema in the words of the "Value" column. */
function valueText(member) {
  const range = ({ minimum, maximum }) => (minimum === maximum ? `${minimum}` : `${minimum} to ${maximum}`);
  const plural = (item) => {
    if (item.$ref) return { path: 'paths', requestGrant: 'request rules', requestRestriction: 'request rules' }[item.$ref.split('/').at(-1)] ?? 'objects';
    if (Array.isArray(item.type)) return 'ports';
    return { integer: range(item), string: 'strings', array: item.items && `lists of ${plural(item.items)}` }[item.type];
  };
  if (member.enum) return member.enum.map((word) => `\`${word}\``).join(', ');
  if (Array.isArray(member.type)) return `String or list of ${plural(member.items)}`;
  if (member.type === 'array') return `List of ${plural(member.items)}`;
  if (member.type === 'object') return `Object of ${plural(member.additionalProperties)}`;
  return { boolean: 'Boolean', string: 'String', integer: range(member) }[member.type];
}

// profiles.test.mjs checks the schema against the program's key table.
test('the key tables have the names, types, ranges and choices of the schema', () => {
  const section = /^## Keys\n[^]*?^## /m.exec(read('docs/profiles.md'))[0];
  const rows = [...section.matchAll(/^\| `([^`]+)` \| ([^|]+) \|/gm)].map(([, key, value]) => [key, value]);
  const keys = schemaKeys().filter((key) => !key[1].properties && !key[1].additionalProperties?.properties && !isIdle(key));
  assert.deepEqual(rows.sort(), keys.map(([key, member]) => [key, valueText(member)]).sort());
});

test('every variable is in docs/profiles.md', async (t) => {
  const { stderr } = await new World(t).confined({ env: { set: { A: '${unknown}' } } }, 'true');
  const variables = /there are (.*)/.exec(stderr)[1].split(/, | and /);
  assert.deepEqual(missingIn('docs/profiles.md', variables.map((name) => `\${${name}}`)), []);
});

test('every option and subcommand is in the manual', async (t) => {
  const world = new World(t);
  const helpOf = async (...words) => ok(await world.cordon([...words, '--help']));
  const subcommands = (await helpOf()).match(/(?<=^ {2})[a-z]+(?= {2})/gm);
  assert.deepEqual(missingIn('docs/command-line.md', subcommands), []);
  for (const words of [[], ...subcommands.map((name) => [name])]) {
    const options = (await helpOf(...words)).match(/(?<=^ {2}(-\w,)?)--[\w-]+/gm);
    assert.deepEqual(options.filter((option) => !(read('docs/command-line.md') + read('docs/clients.md')).includes(option)), []);
  }
});

test('every shipped server and launcher is on its page', () => {
  for (const kind of ['servers', 'launchers']) {
    const names = fs.readdirSync(path.join(repository, 'profiles/shipped', kind)).map((file) => path.basename(file, '.json'));
    assert.deepEqual(missingIn(`docs/${kind}.md`, names), []);
  }
});
