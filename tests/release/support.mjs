// What record.mjs and the release suite share: placeholders, a recorded home folder, and running a recorded command.

import fs from 'node:fs';
import path from 'node:path';
import { World, cordon, ok, repository } from '../integration/support/world.mjs';

/** The folder of each recorded release. */
export const releases = fs.readdirSync(path.join(repository, 'tests/release'), { withFileTypes: true })
  .filter((entry) => entry.isDirectory()).map(({ name }) => path.join(repository, 'tests/release', name));

/** A script's server name and a launcher's cache entry hold a hash of a path, so ~/fixed is mounted at this one. */
export const FIXED = '/usr/local/src';

/** The relative paths of the files under a folder. */
export const filesUnder = (folder) =>
  fs.readdirSync(folder, { recursive: true }).filter((name) => fs.lstatSync(path.join(folder, name)).isFile()).sort();

/** Each placeholder with its value in this world. The launcher cache identifies a program by inode and change time. */
function placeholders(world) {
  const stamps = ['npm', 'node'].filter((name) => world.exists(`~/fixed/${name}`)).map((name) => {
    const { ino, ctimeNs } = fs.statSync(world.path(`~/fixed/${name}`), { bigint: true });
    return [`{{STAMP ${name}}}`, `${ino}:${ctimeNs / 1_000_000_000n}.${ctimeNs % 1_000_000_000n}`];
  });
  return [['{{HOME}}', world.home], ['{{CORDON}}', fs.realpathSync(cordon)], ...stamps];
}

export const fillIn = (world, text) => placeholders(world).reduce((result, [name, value]) => result.replaceAll(name, () => value), text);
export const withPlaceholders = (world, text) => placeholders(world).reduce((result, [name, value]) => result.replaceAll(value, name), text);

/** Runs Cordon with ~/fixed at FIXED, and in a network of its own, where the ports in a profile are free. */
export function runIsolated(world, args, env) {
  const script = `PATH=$PATH:/usr/sbin:/sbin ip link set lo up; mount --bind ~/fixed ${FIXED}; exec "$@"`;
  return world.exec(['unshare', '--map-root-user', '--mount', '--net', 'sh', '-ec', script, '-', cordon, ...args], { env });
}

/** A world whose home folder is the one recorded in the folder `release`. */
export function restore(t, release) {
  const world = new World(t);
  const home = path.join(release, 'home');
  // The programs come first, because the launcher cache holds their stamps.
  const isProgram = (name) => name.startsWith('fixed/');
  for (const name of filesUnder(home).sort((a, b) => isProgram(b) - isProgram(a))) {
    const file = path.join(home, name);
    world.write(`~/${name}`, fillIn(world, fs.readFileSync(file, 'utf8')), fs.statSync(file).mode & 0o700);
  }
  const symlinks = path.join(release, 'symlinks.json');
  for (const [name, target] of Object.entries(fs.existsSync(symlinks) ? JSON.parse(fillIn(world, fs.readFileSync(symlinks, 'utf8'))) : {})) {
    world.mkdir(`~/${path.dirname(name)}`);
    fs.symlinkSync(target, world.path(`~/${name}`));
  }
  return world;
}

/** Runs a command of printed.json, and gives the part of its output that its `form` stands for. */
export async function replay(world, reading) {
  const { form, args, env } = JSON.parse(fillIn(world, JSON.stringify(reading)));
  const result = await runIsolated(world, args, env);
  const stdout = ok(result);
  if (form === 'exact') return stdout;
  if (form === 'prose') return stdout + result.stderr;
  if (form === 'json') return JSON.parse(stdout);
  // Of a policy, only what comes from the user's files. The rest may change with the release and the machine.
  const { server, profileFile, withheld, rules } = JSON.parse(stdout);
  return { server, profileFile, withheld, rules: rules.filter(({ layer }) => layer.startsWith(world.home)) };
}
