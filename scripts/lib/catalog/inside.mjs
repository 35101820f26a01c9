// One trial, inside `isolate`: node inside.mjs MODE NAME home|project [variant]. Prints what it did, or exits with 1.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { folderName } from './install.mjs';
import { startMock, startNameServer } from './mock.mjs';
import { trials } from './servers.mjs';
import { answer, home, project, store, token } from './trial.mjs';
import { withoutCatalog } from './without-catalog.mjs';

assert.deepEqual(Object.keys(os.networkInterfaces()), ['lo'], 'a trial needs a network of its own');

const [mode, name, startsIn, variant] = process.argv.slice(2);
const usesCatalog = mode.startsWith('catalog');
const listed = (usesCatalog ? trials : withoutCatalog)[name];
const trial = variant ? { ...listed, ...listed.variant } : listed;
const certificate = `${home}/certificates/mock.pem`;
let stderr = '';

function writeFiles() {
  const files = {
    'package.json': { name: 'project', version: '1.0.0', private: true },
    // Without a profile that keeps it quiet, a refused read of this file is rightly reported.
    ...(usesCatalog && { '.env': 'DATABASE_PASSWORD=private\n' }),
    '.gitignore': '.env\n',
    '~/.gitconfig': '[user]\n\tname = User\n\temail = user@example.test\n',
    '~/.npmrc': '//npm.example.test/:_authToken=private\n',
    '~/Documents/letter.txt': 'private\n',
    ...trial.files,
  };
  for (const [written, content] of Object.entries(files)) {
    const file = path.resolve(project, written.replace(/^~/, home));
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  }
  execFileSync('git', ['init', '--quiet', project]);
}

function launch() {
  const server = trial.command ?? (trial.npm ? ['npx', '-y', trial.npm] : [`${store}/conda/mcp-server-fetch/bin/python3`, '-m', String(trial.python)]);
  const flags = [...(usesCatalog ? [] : ['--profile', 'default']), ...(mode.endsWith('own-home') ? ['--private-home'] : [])];
  const tools = (trial.tools ?? []).map((spec) => `${store}/tools/${folderName(spec)}/node_modules/.bin`);
  return {
    args: [...flags, ...(trial.flags ?? []), ...server, ...(trial.args ?? [])],
    cwd: startsIn === 'home' ? home : project,
    env: {
      HOME: home,
      PATH: [process.env.PATH, ...tools].join(':'),
      // conda's OpenSSL would otherwise look where the store lies outside.
      OPENSSL_CONF: '/dev/null',
      SSL_CERT_FILE: certificate,
      SSL_CERT_DIR: '/etc/ssl/certs',
      NODE_EXTRA_CA_CERTS: certificate,
      npm_config_offline: 'true',
      ...(trial.python && { PYTHONPATH: `${store}/python` }),
      ...trial.env,
    },
  };
}

function runProgram() {
  const { args, ...options } = launch();
  const result = spawnSync('cordon', args, { ...options, encoding: 'utf8' });
  stderr += result.stderr;
  assert.equal(result.status, 0);
  return result.stdout.trim();
}

/** If the profile masks its token, only Cordon's own first process may have it. @param {number | null} gateway */
function checkMasking(gateway) {
  if (!usesCatalog || !execFileSync('cordon', ['profiles', name], { encoding: 'utf8', env: { ...process.env, HOME: home } }).includes('"secrets"')) return '';
  const holders = fs.readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && ['environ', 'cmdline'].some((file) => fs.readFileSync(`/proc/${pid}/${file}`, 'utf8').includes(token));
    } catch {
      return false;
    }
  });
  assert.deepEqual(holders, [String(gateway)]);
  return ' with a placeholder';
}

async function callServer() {
  let masking;
  const transport = new StdioClientTransport({ command: 'cordon', ...launch(), stderr: 'pipe' });
  transport.stderr?.on('data', (chunk) => (stderr += chunk));
  const client = new Client({ name: 'cordon-catalog', version: '1.0.0' });
  // The audit log is complete only once Cordon has ended.
  const ended = new Promise((resolve) => (client.onclose = () => resolve(undefined)));
  const patience = { timeout: 480_000 };
  try {
    await client.connect(transport, patience);
    const tools = (await client.listTools({}, patience)).tools.map((tool) => tool.name);
    for (const [tool, input, expected = new RegExp(answer)] of trial.calls ?? []) {
      assert.ok(tools.includes(tool), `${tool} is not among ${tools.join(' ')}`);
      const result = await client.callTool({ name: tool, arguments: input }, undefined, patience);
      assert.ok(!result.isError, JSON.stringify(result));
      assert.match(JSON.stringify(result), expected);
    }
    masking = checkMasking(transport.pid);
  } finally {
    await client.close();
    await ended;
  }
  return `called ${trial.calls?.map(([tool]) => tool).join(', ')}${masking}`;
}

/** @returns {string[]} */
function violations() {
  const log = `${home}/.local/state/cordon/audit.jsonl`;
  const entries = fs.existsSync(log) ? fs.readFileSync(log, 'utf8').split('\n').filter(Boolean).map((line) => JSON.parse(line)) : [];
  return entries.filter((entry) => entry.event === 'violation').map((entry) => `${entry.kind} ${entry.target.replace(home, '~')}`);
}

/** The files of the real home, but for Cordon's own and the project's. */
const usersFiles = () =>
  execFileSync('find', [home, '-xdev', '(', '-name', 'cordon', '-o', '-path', project, ')', '-prune', '-o', '-type', 'f', '-print'], { encoding: 'utf8' });

async function withCatalog() {
  const done = await callServer();
  assert.deepEqual(violations(), []);
  mock.check(trial.sends ?? (trial.api && JSON.stringify([trial.env, trial.args, trial.files]).includes(token) ? token : undefined));
  trial.check?.();
  return done + (trial.api ? ` against ${mock.hosts.join(', ')}` : '');
}

// Without its profile, a server's telemetry is refused and reported, so only files count.
async function withOwnHome() {
  const before = usersFiles();
  const done = trial.command ? `printed ${JSON.stringify([runProgram(), runProgram()])}` : await callServer();
  // Each program counts its runs in its config folder and in its cache folder.
  if (trial.command) assert.equal(done, 'printed ["1 1","2 2"]');
  assert.deepEqual(violations().filter((violation) => violation.startsWith('file.')), []);
  assert.equal(usersFiles(), before);
  return `${done}, with no file refused`;
}

async function control() {
  const worked = await Promise.resolve().then(trial.command ? runProgram : callServer).then(() => true, () => false);
  const refused = violations().find((violation) => violation.startsWith('file.write ~/.'));
  assert.ok(refused, 'it writes no dotfile, so it shows nothing');
  return `without the flag, ${refused} is refused${worked ? '' : ', and it fails'}`;
}

writeFiles();
await startNameServer();
const mock = await startMock(trial.api ?? {}, certificate);
try {
  await trial.start?.();
  console.log(await (usesCatalog ? withCatalog() : mode === 'control' ? control() : withOwnHome()));
  process.exit(0);
} catch (error) {
  console.log([error instanceof Error ? error.message : error, ...mock.log(), stderr.slice(-4000)].join('\n'));
  process.exit(1);
}
