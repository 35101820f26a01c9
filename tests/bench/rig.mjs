// The folders, the wrappers and the running processes that the measurements use.

import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';

/** An address in the benchmark's own network; see tests/integration/support/private-network. */
export const allowedHost = '203.0.113.7';

export const token = 'ghp_0123456789abcdefghijABCDEFGHIJ012345';

// Users are not root.
if (process.getuid() === 0) {
  process.setgroups([]);
  process.setgid(65534);
  process.setuid(65534);
}

const root = fs.realpathSync(fs.mkdtempSync('/var/tmp/cordon-bench-'));
/** On a tmpfs. */
export const memoryFolder = fs.mkdtempSync('/dev/shm/cordon-bench-');
export const home = path.join(root, 'home');
export const env = { HOME: home, PATH: `/usr/local/bin:/usr/bin:/bin:${path.dirname(process.execPath)}`, LANG: 'C.UTF-8' };
const running = new Set();
fs.mkdirSync(path.join(home, '.ssh'), { recursive: true });
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
  execFileSync('rm', ['-rf', root, memoryFolder]);
});
// In the checkout it would count as that project's script, and bring all of the checkout into view.
export const driver = path.join(home, 'bin/cordon-bench');
fs.cpSync(path.join(process.env.CORDON_BIN, 'cordon-bench'), driver);
export const echoServer = [driver, 'server'];
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

/** A git repository with `count` small files, 20 to a folder, four levels down. */
export function project(count, { commit = true, empty = !commit } = {}) {
  const folder = path.join(home, `project-${count}`);
  if (fs.existsSync(folder)) return folder;
  for (let i = 0; i < count; i++) {
    const place = path.join(folder, ...[4000, 400, 20].map((size) => `d${Math.floor(i / size)}`));
    if (i % 20 === 0) fs.mkdirSync(place, { recursive: true });
    fs.writeFileSync(path.join(place, `f${i}.js`), empty ? '' : `// ${i % 100}\n`.repeat(200));
  }
  const git = (...args) => execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.test', ...args], { cwd: folder, env });
  git('init', '-q');
  if (commit) for (const args of [['add', '.'], ['commit', '-qm', 'Start']]) git(...args);
  return folder;
}

let settingsFiles = 0;
/** For srt, and for the rules that Cordon has no flag for. */
function settings(filesystem, more = {}) {
  const file = path.join(root, `settings-${settingsFiles++}.json`);
  fs.writeFileSync(file, JSON.stringify({
    filesystem: { allowWrite: ['.'], denyWrite: [], ...filesystem },
    network: { allowedDomains: [allowedHost], deniedDomains: [] },
    ...more,
  }));
  return ['--settings', file];
}

/** The default profile, with a private home, a writable working directory and an allowed host. */
const confine = (program, ...flags) => [program, '--private-home', '--allow-write', '.', '--allow-host', allowedHost, ...flags, '--'];
const cordon = process.env.CORDON ?? path.join(process.env.CORDON_BIN, 'cordon');

/** See floor/main.cpp. */
const floor = (...parts) => [path.join(process.env.CORDON_BIN, 'cordon-floor'), ...parts, '--'];

export const hasSrt = Boolean(process.env.SRT);
/** Those of the wrappers that this run has. */
export const present = (...names) => names.filter((name) => (!name.startsWith('srt') || hasSrt) && (name !== 'earlier Cordon' || process.env.CORDON_BEFORE));

/** Makes a key and a certificate for `allowedHost`, which all programs then trust. */
export function certificate() {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => path.join(root, name));
  if (!fs.existsSync(cert)) {
    execFileSync('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-subj', '/CN=bench',
      '-addext', `subjectAltName=IP:${allowedHost}`, '-keyout', key, '-out', cert], { stdio: 'pipe' });
  }
  Object.assign(env, { NODE_EXTRA_CA_CERTS: cert, CURL_CA_BUNDLE: cert });
  return [key, cert];
}

const srtMasking = {
  network: { allowedDomains: [allowedHost], deniedDomains: [], tlsTerminate: {} },
  credentials: { envVars: [{ name: 'TOKEN', mode: 'mask' }] },
};

/** What goes in front of a command. */
export const wrappers = {
  Cordon: (hidden) => confine(cordon, ...(hidden ? settings({ denyRead: hidden }, { extends: 'default' }) : [])),
  'Cordon, token given': () => confine(cordon, '--env', 'TOKEN'),
  'Cordon, landlock': () => confine(cordon, '--isolation', 'landlock'),
  'landlock, default': () => [cordon, '--isolation', 'landlock', '--allow-write', '.', '--'],
  'landlock, as srt': () => [cordon, '--isolation', 'landlock', ...settings({ denyRead: ['~/.ssh'] }), '--'],
  'Cordon, masking': () => confine(cordon, '--secret', `TOKEN=${allowedHost}`),
  srt: (more = {}) => [process.env.SRT_NODE ?? process.execPath, process.env.SRT, ...settings({ denyRead: ['~/.ssh'] }, more), '--'],
  'srt, masking': () => wrappers.srt(srtMasking),
  'earlier Cordon': () => confine(process.env.CORDON_BEFORE),
  floor: () => floor('namespaces', 'network', 'relay', 'files'),
  'floor, calls': () => [path.join(process.env.CORDON_BIN, 'cordon-floor-relay')],
  'floor, landlock': () => floor('relay', 'opens'),
  'floor, files': () => floor('namespaces', 'files'),
  'floor, opens': () => floor('opens'),
  bubblewrap: () => ['bwrap', '--unshare-all', '--die-with-parent', '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--'],
  'blind relay': () => ['sh', '-c', 'cat | "$@" | cat', 'sh'],
  unwrapped: () => [],
};

/** A process that answers in lines of numbers. */
export function start([program, ...args], cwd = home) {
  const child = spawn(program, args, { cwd, env });
  running.add(child);
  let complaints = '';
  child.stderr.on('data', (chunk) => (complaints += chunk));
  child.stdin.on('error', () => {});
  const ended = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject)).finally(() => running.delete(child));
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const fail = () => Promise.reject(new Error(`${[program, ...args].join(' ')} failed:\n${complaints}`));
  return {
    pid: child.pid,
    tell: (line) => child.stdin.write(`${line}\n`),
    numbers: () => lines.next().then(({ value }) => value?.split(' ').map(Number) ?? ended.then(fail)),
    finish: () => (child.stdin.end(), ended.then((status) => status === 0 || fail())),
    kill: () => (child.kill(), ended),
  };
}

/** A client of `command`. Gives the time to the first reply, and the wrapper's id. */
export async function connect(command, cwd, streams = 'pipes') {
  const client = start([driver, 'client', streams, ...command], cwd);
  const [firstReply, pid] = await client.numbers();
  return {
    firstReply, pid, finish: client.finish,
    async call({ text = 'plain', bytes, inFlight = 1, rounds = 1 }) {
      client.tell(`${text} ${bytes} ${inFlight} ${rounds}`);
      return (await client.numbers())[0];
    },
  };
}

/** The first number that a command prints. */
export async function figure(command, cwd) {
  const child = start(command, cwd);
  const [value] = await child.numbers();
  await child.finish();
  return value;
}
