// A fresh home folder and project for one test, and the ways to run things in them.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const repository = fileURLToPath(new URL('../../..', import.meta.url));
export const cordon = path.join(process.env.CORDON_BIN, 'cordon');
export const probe = path.join(process.env.CORDON_BIN, 'cordon-probe');
/** How many times slower than a real one this machine is. scripts/test-kernel sets it. */
export const slowdown = Number(process.env.CORDON_TEST_SLOWDOWN ?? 1);
/** False when the suite runs on the landlock back end; see tests/integration/run. */
export const hasNamespaces = process.env.CORDON_TEST_BACKEND !== 'landlock';
/** For a test of mounts, of reduced mode, or of something else that only that back end has. */
export const testWithNamespaces = hasNamespaces ? test : () => {};
const backEndNotice = /\[cordon\] the landlock back end is in use.*\r?\n/g;
export const fixture = (name) => path.join(repository, 'tests/integration/fixtures', name);
export const installed = (name) => path.join(repository, 'node_modules', name);
export const referenceServer = (name) => installed(`@modelcontextprotocol/server-${name}/dist/index.js`);

/** Polls until `check` gives something. The limit only keeps a broken build from hanging. */
export async function eventually(check, what = String(check)) {
  for (const start = Date.now(); Date.now() - start < Number(process.env.CORDON_TEST_SECONDS ?? 240) * 250; await sleep(10)) {
    const value = await check();
    if (value) return value;
  }
  assert.fail(`never happened: ${what}`);
}

/** A child process whose output is collected. `done` gives its status, stdout and stderr. */
export function watchChild(child) {
  const chunks = { stdout: [], stderr: [] };
  for (const name of ['stdout', 'stderr']) child[name]?.on('data', (chunk) => chunks[name].push(chunk));
  child.stdin?.on('error', () => {});
  child.output = (name = 'stdout') => Buffer.concat(chunks[name]).toString().replace(hasNamespaces ? '' : backEndNotice, '');
  child.says = (text, name) => eventually(() => child.output(name).includes(text), `the output ${text}`);
  child.done = new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status, signal) =>
      resolve({ status, signal, bytes: Buffer.concat(chunks.stdout), stdout: child.output(), stderr: child.output('stderr') }));
  });
  return child;
}

export class World {
  #children = [];
  #settings = 0;

  /** By default not under /tmp, which a private /tmp would hide. */
  constructor(t, { under = '/var/tmp', project = 'project' } = {}) {
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(under, 'cordon-test-')));
    this.home = path.join(this.root, 'home');
    this.project = path.join(this.home, project);
    fs.mkdirSync(this.project, { recursive: true });
    this.env = {
      HOME: this.home,
      PATH: [process.env.CORDON_BIN, '/usr/local/bin', '/usr/bin', '/bin', path.dirname(process.execPath)].join(':'),
      LANG: 'C.UTF-8',
      ...(!hasNamespaces && { CORDON_TEST_BACKEND: 'landlock' }),
      GIT_AUTHOR_NAME: 'test', GIT_AUTHOR_EMAIL: 'test@example.test',
      GIT_COMMITTER_NAME: 'test', GIT_COMMITTER_EMAIL: 'test@example.test',
    };
    this.cleanups = [];
    t.after(async () => {
      for (const cleanup of this.cleanups.reverse()) await cleanup();
      for (const child of this.#children) child.kill('SIGKILL');
      await this.bare(`chmod -R u+rwX '${this.root}'; rm -rf '${this.root}'`, { cwd: '/' });
    });
  }

  /** `~/x` is in the home folder, and a relative path in the project. */
  path(name) {
    return name.startsWith('~') ? this.home + name.slice(1) : path.resolve(this.project, name);
  }

  write(name, text = 'original', mode = undefined) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), typeof text === 'string' || Buffer.isBuffer(text) ? text : JSON.stringify(text), { mode });
    return this.path(name);
  }

  mkdir(name) {
    fs.mkdirSync(this.path(name), { recursive: true });
    return this.path(name);
  }

  link(name, target) {
    this.mkdir(path.dirname(this.path(name)));
    fs.symlinkSync(target, this.path(name));
  }

  read = (name) => fs.readFileSync(this.path(name), 'utf8');
  exists = (name) => fs.lstatSync(this.path(name), { throwIfNoEntry: false }) !== undefined;

  /** The flags that run Cordon under just these settings. */
  settings(settings) {
    return ['--settings', this.write(path.join(this.root, `settings-${this.#settings++}.json`), settings)];
  }

  spawn([program, ...args], { env, cwd = this.project, ...options } = {}) {
    const child = watchChild(spawn(program, args, { cwd, env: { ...this.env, ...env }, ...options }));
    this.#children.push(child);
    return child;
  }

  /** Runs to the end. Without `input`, stdin is /dev/null. */
  exec(argv, { input, ...options } = {}) {
    const child = this.spawn(argv, { stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'], ...options });
    child.stdin?.end(input);
    const watchdog = setTimeout(() => child.kill('SIGKILL'), Number(process.env.CORDON_TEST_SECONDS ?? 240) * 1000);
    return child.done.finally(() => clearTimeout(watchdog));
  }

  /** Runs Cordon. The result also has the violations that this run logged. */
  async cordon(args, options) {
    const before = this.violations().length;
    const result = await this.exec([cordon, ...args], options);
    return { ...result, violations: this.violations().slice(before) };
  }

  /** `command` is a shell script or an argument list. */
  confined(settings, command, options) {
    return this.cordon([...this.settings(settings), ...(Array.isArray(command) ? command : ['-c', command])], options);
  }

  bare(command, options) {
    return this.exec(Array.isArray(command) ? command : ['bash', '--norc', '-c', command], options);
  }

  audit() {
    const log = '~/.local/state/cordon/audit.jsonl';
    return this.exists(log) ? this.read(log).split('\n').slice(0, -1).map((line) => JSON.parse(line)) : [];
  }

  violations() {
    return this.audit().filter((entry) => entry.event === 'violation');
  }
}

/** Asserts success, and gives stdout. */
export function ok(result) {
  assert.equal(result.status, 0, `status ${result.status}\n${result.stdout}\n${result.stderr}`);
  return result.stdout;
}

/** Asserts success without a violation, and gives stdout. */
export function quiet(result) {
  assert.deepEqual(result.violations, []);
  return ok(result);
}

/** Asserts that `actual` has the members of `expected`. A regular expression matches, and undefined means absent. */
export function assertHas(actual, expected) {
  assert.ok(actual, `nothing in place of ${JSON.stringify(expected)}`);
  for (const [key, value] of Object.entries(expected)) {
    if (value instanceof RegExp) assert.match(String(actual[key]), value, `${key} in ${JSON.stringify(actual)}`);
    else assert.deepEqual(actual[key], value, `${key} in ${JSON.stringify(actual)}`);
  }
}

/** The ids of the processes whose command line, or other `file` in /proc, holds `marker`. */
export function processesWith(marker, file = 'cmdline') {
  return fs.readdirSync('/proc').filter((name) => {
    try {
      return /^\d+$/.test(name) && fs.readFileSync(`/proc/${name}/${file}`, 'utf8').includes(marker);
    } catch {
      return false;
    }
  });
}
