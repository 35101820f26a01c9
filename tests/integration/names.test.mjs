// Where a server's profile and data are found: its name, a name of release 0.1, and moved folders.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { connect, textOf } from './support/clients.mjs';
import { policyOf, report } from './support/policy.mjs';
import { tool } from './support/supervised.mjs';
import { World, assertHas, cordon, fixture, installed, ok } from './support/world.mjs';

const nameOf = async (world, words, cwd) => (await policyOf(world, words, { cwd })).server;

test("two projects' code never shares a name, and a package keeps its own", async (t) => {
  const world = new World(t);
  const projects = ['~/one/app', '~/two/app'].map((folder) => world.mkdir(folder));
  for (const file of ['server.ts', 'server.py', 'package.json', 'app.dll']) projects.forEach((project) => world.write(`${project}/${file}`, '{}'));
  const noRules = world.settings({});
  const inBoth = (words) => Promise.all(projects.map((project) => nameOf(world, [...noRules, ...words], project)));
  for (const line of ['npx tsx server.ts', 'npx -y tsx@4 watch server.ts', 'npm run dev', 'npm start', 'pnpm dev', 'yarn mcp', 'bun run dev', 'deno task start', 'node .', 'python3 -m server',
    'uv run -m server', 'uvx fastmcp run server.py', 'mcp run server.py', 'poetry run serve', 'cargo run --release', 'make serve', 'dotnet run', 'dotnet app.dll', 'env A=1 npm run dev']) {
    assert.equal(new Set(await inBoth(line.split(' '))).size, 2, line);
  }
  for (const words of [['bash', '-c', 'cd . && node server.ts'], ['-c', 'export A=1; npm run dev']]) assert.equal(new Set(await inBoth(words)).size, 2, String(words));
  for (const [line, name] of [['npx -y pkg server.ts', 'pkg'], ['npx -y @scope/mcp --file server.ts', '@scope/mcp'],
    ['python3 -m mcp_server_time', 'mcp-server-time']]) assert.deepEqual(await inBoth(line.split(' ')), [name, name]);
  const urls = ['https://a.test/mcp', 'https://a.test/mcp?team=2', 'https://b.test/mcp', 'https://me:secret@b.test/mcp'];
  const bridges = await Promise.all(urls.map(async (url) => (await inBoth(['npx', 'mcp-remote', url]))[0]));
  assert.deepEqual(bridges.map((name) => bridges.indexOf(name)), [0, 1, 2, 2]);
});

describe('what release 0.1 stored under a shared name', () => {
  test('a profile still applies, and data keeps the name, with a notice', async (t) => {
    const world = new World(t);
    const words = ['npx', 'tsx', world.write('server.ts')];
    world.write('~/.config/cordon/profiles/tsx.json', { network: { allowedDomains: ['kept.test'] } });
    const policy = await policyOf(world, words);
    assert.match(policy.server, /^server.ts-/);
    assert.deepEqual(policy.of('network.allowedDomains'), ['kept.test']);
    world.write('~/.local/state/cordon/servers/tsx/data');
    assertHas(await policyOf(world, words), { server: 'tsx', notices: new RegExp(`still named tsx.*--name ${policy.server}`) });
    world.write(`~/.config/cordon/profiles/${policy.server}.json`, {});
    assertHas(await policyOf(world, words), { server: policy.server, notices: /To use its data in .* add --name tsx/ });
  });

  for (const [pin, alarms] of [['warn', ['a']], ['enforce', ['a', 'new']]]) test(`its pins still catch a change under ${pin}`, async (t) => {
    const world = new World(t);
    world.write('~/.config/cordon/profiles/default.json', { tools: { pin } });
    const catalog = world.write('catalog.json', { pages: [[tool('a'), tool('same')]] });
    const words = ['bash', '-c', `node ${fixture('supervised-server.mjs')} ${catalog}`];
    const released = await nameOf(world, ['bash', '-c', 'true']);
    await (await connect(world, 'v1', ['--name', released, ...words])).listTools();
    world.write(catalog, { pages: [[tool('a', 'changed'), tool('same'), tool('new')]] });
    await (await connect(world, 'v1', words)).listTools();
    assert.deepEqual(world.violations().map(({ target }) => target), alarms);
    assert.match(world.violations()[0].server, /^supervised-server.mjs-/);
  });
});

test('the memory server keeps the graph that it had before Cordon, and a planted symlink brings nothing', async (t) => {
  const world = new World(t);
  const words = ['node', installed('@modelcontextprotocol/server-memory/dist/index.js')];
  const entity = (name) => JSON.stringify({ type: 'entity', name, entityType: 'thing', observations: [] });
  const graph = world.write('~/.npm/_npx/0123/node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl', entity('earlier'));
  world.link('node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl', world.write('~/Documents/letter', entity('private')));
  const first = await connect(world, 'v1', words);
  assert.match(textOf(await first.call('read_graph')), /earlier/);
  assert.match(first.stderr, /copied the server's data from .*_npx/);
  await first.call('delete_entities', { entityNames: ['earlier'] });
  assert.doesNotMatch(textOf(await (await connect(world, 'v1', words)).call('read_graph')), /earlier|private/);
  assert.equal(world.read(graph), entity('earlier'));
});

describe('a client that drops the XDG variables', () => {
  const moved = (world) => ({ XDG_CONFIG_HOME: world.path('~/xdg/config'), XDG_STATE_HOME: world.path('~/xdg/state') });
  const touch = ['--name', 's', 'touch', 'f'];

  test('gets the profile that allow has written, and cannot write it', async (t) => {
    const world = new World(t);
    const env = moved(world);
    assert.doesNotMatch((await world.exec([cordon, 'allow', 's', '--write', '~'], { env })).stderr, /does not pass on/);
    ok(await world.exec([cordon, ...touch]));
    const profile = `${env.XDG_CONFIG_HOME}/cordon/profiles/s.json`;
    assertHas(await world.exec([cordon, '--name', 's', 'sh', '-c', `echo >> ${profile} || ln -sfn /tmp ~/.config/cordon/moved-to-1`]), { status: 1 });
    assert.ok((await report(world, ['violations'], { env })).length > 0);
    assert.equal(world.exists('~/.local/state/cordon/audit.jsonl'), false);

    const usual = { env: { XDG_CONFIG_HOME: world.path('~/.config') } };
    assertHas(await world.exec([cordon, '--allow-write', '~', 'sh', '-c', `echo >> ${profile}`], usual), { status: 2 });
    ok(await world.exec([cordon, 'revoke', 's', '--write', '~'], usual));
    assertHas(await world.exec([cordon, ...touch]), { status: 1 });
    fs.rmSync(world.path('~/.config/cordon/profiles'), { recursive: true });
    fs.rmSync(env.XDG_CONFIG_HOME, { recursive: true });
    assertHas(await world.exec([cordon, ...touch]), { status: 1 });
  });

  test("follows its parent's variable to a profile that was written by hand", async (t) => {
    const world = new World(t);
    const env = moved(world);
    world.write(`${env.XDG_CONFIG_HOME}/cordon/profiles/s.json`, { filesystem: { allowWrite: ['.'] } });
    ok(await world.bare(`env -u XDG_CONFIG_HOME -u XDG_STATE_HOME cordon ${touch.join(' ')}; exit`, { env }));
    assertHas(await world.bare(`env -u XDG_CONFIG_HOME HOME=${world.mkdir('~/other')} cordon ${touch.join(' ')}; exit`, { env }), { status: 1 });
  });

  test('keeps what it has stored in the usual folders, and the subcommands find it or say so', async (t) => {
    const world = new World(t);
    const env = moved(world);
    await world.exec([cordon, ...touch]);
    assert.equal((await report(world, ['violations'], { env })).length, 1);
    world.write('~/.config/cordon/profiles/other.json', {});
    assertHas(await world.exec([cordon, 'allow', 's', '--write', '.'], { env }), { status: 0, stderr: /does not pass on XDG_CONFIG_HOME uses .*Move them to/ });
  });
});
