// Uses a release as a user would, and keeps the result. Start it with ./record.
//   home/          the user's home folder afterwards
//   symlinks.json  the symlinks in it
//   originals/     the client configs before `wrap`
//   printed.json   commands that read those files, each with what it printed
//   library/       the library's example

import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import test from 'node:test';
import { connect } from '../integration/support/clients.mjs';
import { serve } from '../integration/support/origins.mjs';
import { greeter } from '../integration/support/policy.mjs';
import { World, ok, repository } from '../integration/support/world.mjs';
import { clientConfigs, handWritten, programs } from './inputs.mjs';
import { FIXED, filesUnder, fillIn, replay, restore, runIsolated, withPlaceholders } from './support.mjs';

const output = process.argv[2];
const LOG = '~/.local/state/cordon/audit.jsonl';
const server = (world, name, catalog) => ['--name', name, 'node', world.path('~/server/server.cjs'), world.path(`~/server/${catalog}.json`)];

/** The ways in which a server gets its name. The command to run follows each. */
const namedServers = [
  ...['@corp/notes', 'a+b', 'a=b', 'a/b', 'a=+b/c'].map((name) => ['--name', name]),
  [`${FIXED}/my server.sh`],
  [`${FIXED}/npx`, '-y', '@corp/packaged@1.2'],
  [`${FIXED}/npx`, '-y', 'github:corp/tool'],
].map((words) => ['--profile', '../shared/variables.json', ...words]);

function writeByHand(world) {
  for (const [name, content] of Object.entries(handWritten)) world.write(name, content);
  for (const [name, text] of Object.entries(programs)) world.write(name, text, 0o755);
  for (const [name, text] of Object.entries(clientConfigs)) world.write(name, fillIn(world, text));
  world.write('~/server/server.cjs', fs.readFileSync(new URL('server.cjs', import.meta.url)));
  world.write('~/server/start', '#!/bin/sh\nexec node ~/server/server.cjs ~/server/first.json\n', 0o755);
}

/** Makes the release rotate its log, and then takes the padding out again. */
async function rotateLog(world) {
  const padding = `{"format":1,"event":"padding","text":"${'x'.repeat(8 << 20)}"}\n`;
  fs.appendFileSync(world.path(LOG), padding);
  ok(await world.cordon(['--name', 'learner', 'true']));
  world.write(`${LOG}.1`, world.read(`${LOG}.1`).replace(padding, ''));
}

async function causeViolations(world) {
  await greeter(world, world.path('~/tool.sock'));
  const script = `echo > ~/notes/a; echo > ~/data/a/f; echo > ~/data/b/f; echo > ~/data/c/f; echo > ~/"it's [é]*"; echo > .bashrc
    cat ~/private/docs/{a,b,c} keys/*.pem ~/.ssh/key; curl -s https://api.example.test; curl -s --unix-socket ~/tool.sock http://a.test; unshare --user true`;
  const run = (name, command, flag = '--profile') => world.cordon(['--name', name, flag, world.path('~/shared/hiding.json'), '-c', command]);
  await run('learner', script);
  await run('learned', script);
  ok(await world.cordon(['learn', 'learned', '--yes']));
  await rotateLog(world);
  await run('learner', 'echo > ~/notes/a; echo > ~/notes/a; echo > ~/notes/a; echo > ~/later');
  await run('with-settings', 'echo > ~/notes/a; cat keys/a.pem', '--settings');
  // No grant in its profile helps a server that runs with --settings, so `violations` must still show the remedy.
  ok(await world.cordon(['allow', 'with-settings', '--write', '~/notes']));
  ok(await world.cordon(['allow', '@corp/allowed', '--host', 'api.example.test:443', '--read', '~/.ssh/key', '--write', 'out', '--write', '~/notes',
    '--socket', '~/tool.sock', '--env', 'NOTES_TOKEN']));
}

async function superviseCalls(t, world) {
  const decisions = ['deny', 'once', 'run', 'always', 'deny', 'once', 'run'];
  const answer = () => ({ action: 'accept', content: { decision: decisions.shift() } });
  const client = await connect(world, 'v1', server(world, 'supervised', 'first'),
    { capabilities: { elicitation: { form: {} } }, handlers: { 'elicitation/create': answer } });
  const call = (...words) => client.call(...words).catch(() => {});
  for (const port of [8001, 8002, 8003, 8004]) {
    await serve(t, net.createServer(), '127.0.0.1', port);
    await call('dial', { host: '127.0.0.1', port });
  }
  for (const name of ['wipe', 'wipe', 'wipe', 'drop', 'hang']) await call(name);
  await call('write', { file: world.path('~/notes/a') });
  await call('result', { content: [], isError: true });
  await call('result', { task: { taskId: 'a', status: 'working' } });
  await call('hang', {}, { timeout: 300 });
  await call('crash');
  await call('steady');
  await client.close();
  assert.deepEqual(decisions, []);
}

async function pinAndChange(world) {
  for (const catalog of ['first', 'second']) {
    const client = await connect(world, 'v1', server(world, '@corp/pinned', catalog));
    await client.listTools();
    await client.call('changing');
    await client.close();
  }
}

async function storeServerData(world) {
  world.write('~/online');
  for (const [i, words] of namedServers.entries()) {
    const script = `mkdir -p "$TOOL_DOWNLOADS"; echo state ${i} > "$TOOL_STATE/kept"; echo cache ${i} > "$TOOL_CACHE/kept"; echo download ${i} > "$TOOL_DOWNLOADS/kept"`;
    ok(await runIsolated(world, [...words, 'sh', '-ec', script]));
  }
  fs.rmSync(world.path('~/online'));
}

async function usePrivateHomeAndProject(world) {
  ok(await world.cordon(['--name', 'guarded', '-c', 'echo own > ~/.config/kept'], { env: { NOTES_TOKEN: 'mine' } }));
  ok(await world.cordon(['allow', 'shared', '--project', '--write', '~/data/c']));
  ok(await world.cordon(['trust', '--yes']));
}

/** The commands for printed.json, by topic. `form` says how the suite compares their output. */
function readings() {
  const env = {
    TOOL_FILE: '{{HOME}}/data/a/f', TOOL_URL: 'postgres://db.example.test/main', NOTES_TOKEN: 'mine', OTHER_TOKEN: 'other', INTERNAL_NAME: 'x',
    npm_config_registry: 'https://npm.example.test/', npm_config_globalconfig: '/dev/null', PIP_CONFIG_FILE: '/dev/null', UV_NO_CONFIG: '1',
    PIP_INDEX_URL: 'https://python.example.test/simple', PATH: `${FIXED}:/usr/bin:/bin`,
  };
  const policy = (...words) => ({ form: 'policy', args: ['explain', '--json', ...words, 'cat', '../notes', '--url=https://argument.example.test'], env });
  const json = (...args) => ({ form: 'json', args: [...args, '--json'] });
  const prose = (...args) => ({ form: 'prose', args });
  const exact = (...args) => ({ form: 'exact', args, env });
  return {
    profiles: [
      ...['everything', '@corp/allowed', 'learned', 'supervised'].map((name) => policy('--name', name)),
      policy('--name', 'srt', '--settings', '{{HOME}}/shared/srt-settings.json'),
      exact('--name', 'everything', '-c', 'env | grep -E "^(TOOL|NOTES|OTHER|INTERNAL)_" | sort; ulimit -n; cat keys/a.pem || echo hidden'),
      exact('--name', '@corp/allowed', '-c', 'cat ~/.ssh/key; echo $NOTES_TOKEN $OTHER_TOKEN | tee ~/notes/b; echo > ~/other || echo read-only'),
      exact('--name', 'learned', '--profile', '../shared/hiding.json', '-c', 'cat ~/private/docs/a keys/a.pem; echo written | tee ~/data/b/f; echo > ~/other || echo read-only'),
      exact('--settings', '../shared/srt-settings.json', '-c', 'echo written | tee a; echo > .env || echo read-only; cat ~/private/docs/a || echo hidden'),
    ],
    'the audit log': [
      json('violations'), json('violations', 'learner'),
      ...['learner', 'learned', 'with-settings'].flatMap((name) => [prose('violations', name), json('learn', name), prose('learn', name)]),
      json('learn', 'with-settings', '--settings', '../shared/hiding.json'),
    ],
    pins: [json('pins', 'diff', '@corp/pinned'), json('pins', 'accept', '@corp/pinned'), json('pins', 'diff', 'supervised')],
    'server folders and the launcher cache': namedServers.map((words) =>
      ({ form: 'exact', args: [...words, 'sh', '-ec', 'cat "$TOOL_STATE/kept" "$TOOL_CACHE/kept" "$TOOL_DOWNLOADS/kept"'] })),
    'a private home and a trusted policy': [
      policy('--name', 'guarded'), policy('--name', 'shared'),
      exact('--name', 'guarded', '-c', 'cat ~/.config/kept ~/notes/a; test "$NOTES_TOKEN" != mine && echo masked; cat ~/data/b/f || echo hidden'),
      exact('--name', 'shared', '-c', 'echo written | tee ~/data/c/f; echo > ~/data/b/f || echo read-only'),
    ],
    'client configs': [
      json('unwrap'), json('wrap'),
      ...Object.keys(clientConfigs).filter((name) => name.startsWith('~')).map((name) => json('unwrap', name.replace('~', '{{HOME}}'))),
    ],
  };
}

function keep(world, text, name, mode) {
  fs.mkdirSync(path.dirname(path.join(output, name)), { recursive: true });
  fs.writeFileSync(path.join(output, name), withPlaceholders(world, text), { mode });
}

test('record', async (t) => {
  const world = new World(t);
  writeByHand(world);
  await causeViolations(world);
  await superviseCalls(t, world);
  await pinAndChange(world);
  await storeServerData(world);
  await usePrivateHomeAndProject(world);
  for (const name of Object.keys(clientConfigs)) {
    keep(world, world.read(name), `originals/${path.relative(world.home, world.path(name))}`);
    ok(await world.cordon(['wrap', world.path(name)]));
  }
  for (const name of filesUnder(world.home)) keep(world, world.read(`~/${name}`), `home/${name}`, fs.statSync(world.path(`~/${name}`)).mode | 0o644);
  const symlinks = fs.readdirSync(world.home, { recursive: true }).filter((name) => fs.lstatSync(world.path(`~/${name}`)).isSymbolicLink());
  keep(world, `${JSON.stringify(Object.fromEntries(symlinks.map((name) => [name, fs.readlinkSync(world.path(`~/${name}`))])), null, 1)}\n`, 'symlinks.json');
  fs.cpSync(path.join(repository, 'examples/library'), path.join(output, 'library'), { recursive: true });

  const printed = readings();
  for (const reading of Object.values(printed).flat()) {
    const copy = restore(t, output);
    reading.output = JSON.parse(withPlaceholders(copy, JSON.stringify(await replay(copy, reading))));
  }
  keep(world, `${JSON.stringify(printed, null, 1)}\n`, 'printed.json');
});
