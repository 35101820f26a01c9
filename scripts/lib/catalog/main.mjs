// Installs what the trials need, and then runs each through `isolate`. Exits with 1 if one fails.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { Unavailable, fillLauncherCache, install } from './install.mjs';
import { runIsolated } from './isolated.mjs';
import { onlyRead, trials } from './servers.mjs';
import { withoutCatalog } from './without-catalog.mjs';

const { values: options, positionals } = parseArgs({
  options: { 'no-catalog': { type: 'boolean' }, 'private-home': { type: 'boolean' }, 'from-home': { type: 'boolean' } },
  allowPositionals: true,
});
const store = path.resolve(String(process.env.CORDON_CATALOG));
const bin = path.resolve(String(process.env.CORDON_BIN));
const table = options['no-catalog'] ? withoutCatalog : trials;
const unrun = options['no-catalog'] ? {} : onlyRead;

/** @param {string} verdict @param {string} name @param {string} text */
function print(verdict, name, text) {
  console.log(`${verdict.padEnd(10)} ${name.padEnd(20)} ${text}`);
  if (verdict === 'FAILED') process.exitCode = 1;
}

/** Runs inside.mjs with a fresh home folder, and gives what it says. @param {string} mode @param {string} name */
function runTrial(mode, name, variant = '') {
  const { npm, withoutScripts } = table[name];
  let version = '';
  const { status, stdout, stderr } = runIsolated(store, bin, ['catalog/inside.mjs', mode, name, options['from-home'] ? 'home' : 'project', variant], (home) => {
    if (npm) version = `${fillLauncherCache(store, npm, home, !withoutScripts)}: `;
  });
  assert.ok(status === 0, `${version}${stdout}${stderr}`);
  return version + stdout.trim();
}

/** @param {string} name @param {() => void} step @returns {boolean} whether it went well */
function attempt(name, step) {
  try {
    step();
    return true;
  } catch (error) {
    print(error instanceof Unavailable ? 'only read' : 'FAILED', name, error instanceof Error ? error.message : String(error));
    return false;
  }
}

fs.mkdirSync(store, { recursive: true });
const names = positionals.length > 0 ? positionals : Object.keys({ ...table, ...unrun });
const installed = names.filter((name) => attempt(name, () => {
  if (name in unrun) throw new Unavailable(onlyRead[name]);
  assert.ok(name in table, 'there is no such trial');
  install(store, table[name]);
}));
for (const name of installed) {
  const modes = options['no-catalog']
    ? ['own-home', ...(table[name].writesNoDotfile ? [] : ['control'])]
    : [options['private-home'] ? 'catalog-own-home' : 'catalog'];
  attempt(name, () => print('ok', name, modes.map((mode) => runTrial(mode, name)).join(`\n${' '.repeat(32)}`)));
  if (table[name].variant && !options['no-catalog']) attempt(name, () => print('ok', name, `also ${runTrial(modes[0], name, 'variant')}`));
}
