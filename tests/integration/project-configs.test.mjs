// A project's client configs are hidden only while they may hold a secret, so that git can read the others.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { report } from './support/policy.mjs';
import { shellIn } from './support/shell.mjs';
import { World, assertHas, cordon, eventually, hasNamespaces, ok, probe, quiet, repository } from './support/world.mjs';

const configs = JSON.parse(fs.readFileSync(path.join(repository, 'profiles/clients.json'), 'utf8'))
  .flatMap((client) => client.hiddenPaths ?? []).filter((name) => name.startsWith('./')).map((name) => name.slice(2));
const config = (token, name = '') =>
  (name.endsWith('.toml') ? `[mcp_servers.a]\nenv.TOKEN = "${token}"\n` : JSON.stringify({ mcpServers: { a: { command: 'a', env: { TOKEN: token } } } }));
const [harmless, secret] = [config('${TOKEN}'), config('hunter2')];
const grant = ['--allow-write', '.'];

async function tracked(world, token) {
  for (const name of configs) world.write(name, config(token, name), name === 'crush.json' ? 0o755 : 0o644);
  ok(await world.bare('git init -q && git add -Af && git commit -qm configs'));
}

for (const flags of [grant, [...grant, '--private-home']]) {
  test(`git works with every client's config tracked, and none can be changed: ${flags.join(' ')}`, async (t) => {
    const world = new World(t);
    await tracked(world, '${TOKEN}');
    const work = 'git status -s; touch new; git add -A; git status -s; git stash -q; git stash pop -q; git commit -qam new; git show --format= --name-only';
    assert.equal(quiet(await world.cordon([...flags, 'sh', '-ec', work])), 'A  new\nnew\n');
    const change = 'for file; do echo >> $file || rm -f $file || mv $file moved || echo kept; done';
    assert.equal(ok(await world.cordon([...flags, 'sh', '-c', change, 'sh', ...configs])), 'kept\n'.repeat(configs.length));
    assert.equal(ok(await world.bare('git status -s')), '');
  });
}

test('one with a secret stays hidden, and git stages nothing false in its place', async (t) => {
  const world = new World(t);
  await tracked(world, 'hunter2');
  // git opens a file only if its time or size is not the one in the index, or if it is very new.
  for (const name of configs) fs.utimesSync(world.path(name), 1000, 1000);
  assert.equal((await world.cordon(['cat', ...configs])).stdout, '');
  assert.equal(ok(await world.bare(['cat', ...configs])).match(/hunter2/g).length, configs.length);
  const refused = await world.cordon([...grant, 'git', 'add', '-A']);
  assertHas(refused, { status: 128 });
  assertHas(refused.violations[0], { kind: 'file.read', rule: /denyRead/ });
  assert.equal(ok(await world.bare('git status -s')), '');
  ok(await world.bare(['git', 'update-index', '--skip-worktree', ...configs]));
  assert.equal(quiet(await world.cordon([...grant, '-c', 'touch new; git add -A; git status -s'])), 'A  new\n');
});

test('it is judged again whenever it appears, changes or is replaced', async (t) => {
  const world = new World(t);
  world.write('.mcp.json', harmless);
  world.mkdir('.git');
  const shell = shellIn(world, [cordon, ...grant, '--raw']);
  await shell('exec 3< .mcp.json');
  const replace = (name, text) => fs.renameSync(world.write(`${name}.new`, text), world.path(name));
  for (const name of ['.mcp.json', '.cursor/mcp.json']) {
    for (const save of [(...args) => world.write(...args), replace]) {
      for (const text of [secret, harmless, `${harmless}\n`, secret]) {
        save(name, text);
        const shown = text === secret ? '' : text;
        // git goes by the size before it opens a file.
        if (hasNamespaces) await eventually(async () => await shell(`stat -c %s ${name}`) === `${shown.length}\n`);
        assert.equal(await shell(`cat ${name}`), shown);
      }
    }
  }
  assert.equal(await shell('cat <&3'), harmless);
  assertHas(world.violations()[0], { kind: 'file.read', target: world.path('.mcp.json') });
});

test('any other rule still hides it, and a symlink opens nothing', async (t) => {
  const world = new World(t);
  const file = world.write('.mcp.json', harmless);
  const read = async (flags, name = file, options = {}) => (await world.cordon([...flags, 'cat', name], options)).stdout;
  assert.deepEqual([await read([]), await read(['--private-home'])], ['', harmless], 'outside a repository');
  world.mkdir('.git');
  assert.equal(await read([]), harmless);
  for (const rule of ['./.mcp.json', '.mcp.json', '**/*.json', '.'])
    assert.equal(await read(world.settings({ extends: 'default', filesystem: { denyRead: [rule] } })), '', rule);
  assert.equal(await read(['--profile', 'api']), '');
  assert.equal(await read([], file, { env: { KUBECONFIG: file } }), '');
  assert.equal(await read([], world.write('~/.mcp.json', harmless), { cwd: world.home }), '');
  world.link('opencode.json', world.write('~/.docker/config.json', '{}'));
  assert.equal(await read([], 'opencode.json'), '');
  world.link('.cursor/mcp.json', world.write('shared/mcp.json', harmless));
  assert.deepEqual([await read([], '.cursor/mcp.json'), await read([], 'shared/mcp.json')], [harmless, harmless]);
});

test('explain and reduced mode agree', async (t) => {
  const world = new World(t);
  world.mkdir('.git');
  for (const text of [harmless, secret]) {
    world.write('.mcp.json', text);
    const { answers } = await report(world, ['explain', '--path', '.mcp.json', ...grant, 'true']);
    assert.deepEqual(answers.map(({ allowed }) => allowed), [text === harmless, false]);
    if (!hasNamespaces) continue;
    assertHas(await world.exec([probe, 'without', 'landlock', cordon, 'cat', '.mcp.json']),
      { stdout: text === harmless ? text : '', stderr: /without the broker/ });
  }
});
