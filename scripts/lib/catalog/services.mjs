// Real databases for the trials. Each listens on the address that all names lead to, and ends with the namespace.

import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import readline from 'node:readline';
import { remoteAddress } from './mock.mjs';
import { store } from './trial.mjs';

// Databases refuse to run as root.
const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534, cwd: '/' } : {};

/** @param {string} program @param {string[]} words @param {RegExp} ready a line of its log */
async function startService(program, words, ready) {
  const { stdout } = spawn('sh', ['-c', 'exec "$0" "$@" 2>&1', program, ...words], { ...user, stdio: ['ignore', 'pipe', 'inherit'] });
  const log = [];
  for await (const line of readline.createInterface(stdout)) {
    if (ready.test(line)) return void setImmediate(() => stdout.resume());
    log.push(line);
  }
  throw new Error(`${program} did not start:\n${log.join('\n')}`);
}

export function startPostgres() {
  const bin = `/usr/lib/postgresql/${fs.readdirSync('/usr/lib/postgresql').at(-1)}/bin`;
  execFileSync(`${bin}/initdb`, ['--no-sync', '--auth=trust', '--username=user', '/tmp/postgres'], user);
  fs.appendFileSync('/tmp/postgres/pg_hba.conf', 'host all all all trust\n');
  return startService(`${bin}/postgres`, ['-D', '/tmp/postgres', '-h', remoteAddress, '-k', '/tmp'], /ready to accept connections/);
}

export function startMongo() {
  execFileSync('mkdir', ['/tmp/mongo'], user);
  return startService(`${store}/conda/mongodb/bin/mongod`, ['--dbpath', '/tmp/mongo', '--bind_ip', remoteAddress], /Waiting for connections/);
}

export function startRedis() {
  return startService(`${store}/conda/redis-server/bin/redis-server`, ['--bind', remoteAddress, '--protected-mode', 'no', '--save', ''], /Ready to accept/);
}

export function startMariaDb() {
  execFileSync('mkdir', ['/tmp/mariadb'], user);
  return startService('/usr/sbin/mariadbd', ['--no-defaults', '--datadir=/tmp/mariadb', '--socket=/tmp/mariadb/socket',
    '--skip-grant-tables', '--skip-name-resolve', `--bind-address=${remoteAddress}`, '--port=3307'], /ready for connections/);
}
