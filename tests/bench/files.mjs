// The measurements of work with many files. Each is timed from spawn to exit.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { installed } from '../integration/support/world.mjs';
import { allowedHost, driver, env, figure, home, memoryFolder, present, project, wrappers } from './rig.mjs';
import { compare, each, inTurn, show } from './table.mjs';

const shell = (script, cwd = home) => execFileSync('sh', ['-ec', script], { cwd, env });
const timed = (name, command, cwd) => figure([driver, 'time', ...wrappers[name](), ...command], cwd);

/** `time` takes a wrapper's name. `before` runs unconfined, and is not timed. */
async function againstUnwrapped(title, most, rounds, time, before = () => {}) {
  const names = present('Cordon', 'earlier Cordon', 'Cordon, landlock', 'floor, files', 'floor, opens', 'unwrapped');
  const samples = await inTurn(rounds, each(names, (name) => () => (before(), time(name))));
  show(title, 'ms', samples);
  for (const name of names.slice(0, -1)) compare(samples, 'unwrapped', name === 'Cordon' && { most }, name);
}

/** Serves one package, which bundles what most servers depend on. */
async function startRegistry() {
  const manifest = { name: 'server', version: '1.0.0', bin: 'main.js' };
  const folder = path.join(home, 'package');
  for (const name of ['@modelcontextprotocol/sdk', 'zod', 'ajv', 'hono']) fs.cpSync(installed(name), path.join(folder, 'lib', name), { recursive: true });
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify(manifest));
  fs.writeFileSync(path.join(folder, 'main.js'), '#!/usr/bin/env node\n');
  const files = Number(shell('find package -type f | wc -l; tar czf package.tgz package'));
  const server = http.createServer((request, response) => response.end(request.url.endsWith('.tgz')
    ? fs.readFileSync(`${folder}.tgz`)
    : JSON.stringify({ name: 'server', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist: { tarball: `${env.npm_config_registry}server.tgz` } } } })));
  await once(server.listen(0, allowedHost), 'listening');
  Object.assign(env, { npm_config_registry: `http://${allowedHost}:${server.address().port}/`, npm_config_audit: 'false', npm_config_update_notifier: 'false' });
  return files;
}

export const fileMeasures = {
  async reads() {
    const cwd = project(20_000);
    await againstUnwrapped('git status, 20,000 files', 1.5, 9, (name) => timed(name, ['git', 'status', '--short'], cwd));
    await againstUnwrapped('A read of 20,000 files', 1.5, 9, (name) => timed(name, ['sh', '-c', 'git ls-files -z | xargs -0 cat'], cwd));
  },

  async writes() {
    const cwd = memoryFolder;
    shell(`tar cf ${cwd}/files.tar --exclude .git --transform 's,^,tree/,' *`, project(50_000, { commit: false, empty: false }));
    await againstUnwrapped('tar x of 50,000 files, on tmpfs', 4, 3, (name) => timed(name, ['tar', 'xf', 'files.tar'], cwd), () => shell('rm -rf tree', cwd));
    await againstUnwrapped('rm -rf of them', 2.5, 3, (name) => timed(name, ['rm', '-rf', 'tree'], cwd), () => shell('tar xf files.tar', cwd));
    shell(`git clone -q ${project(20_000)} clone`, cwd);
    await againstUnwrapped('git checkout of 20,000 files, on tmpfs', 2, 3, (name) => timed(name, ['git', 'checkout', '-q', '.'], `${cwd}/clone`),
      () => shell('rm -rf clone/d*', cwd));
  },

  async install() {
    await againstUnwrapped(`A cold npx install of ${await startRegistry()} files`, 1.2, 5, (name) => timed(name, ['npx', '-y', 'server'], project(200)),
      () => shell('rm -rf .npm .cache .local/state/cordon/homes-1; sync'));
  },

  async 'many-servers'() {
    const folders = Array.from({ length: 30 }, (_, i) => fs.mkdtempSync(path.join(home, `server-${i}-`)));
    const saveAll = async (name) => {
      const begun = performance.now();
      await Promise.all(folders.map((cwd) => timed(name, [driver, 'save', '300'], cwd)));
      return performance.now() - begun;
    };
    await againstUnwrapped('30 servers that each save 300 files by rename', 2, 5, saveAll, () => shell('rm -f server-*/*; sync'));
  },
};
