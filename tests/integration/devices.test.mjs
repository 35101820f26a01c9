// filesystem.allowDevices, on a machine whose /dev has a few more devices.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { machineFor } from './support/machine.mjs';
import { World, assertHas, cordon, hasNamespaces, ok, probe } from './support/world.mjs';

/** Each extra device is /dev/zero under another name. */
async function machineWithDevices(world) {
  const machine = await machineFor(world);
  await machine.admin(`mount -t tmpfs -o mode=755 dev ${world.mkdir('~/dev')}; cd ~/dev; mkdir dri serial shm pts
    for name in null zero full random urandom tty; do touch $name; mount --bind /dev/$name $name; done
    for name in dri/card0 ttyUSB0 ttyUSB1 video0; do touch $name; mount --bind /dev/zero $name; done
    ln -s ../ttyUSB0 serial/by-id; ln -s /proc/self/fd fd; echo host > shm/file; mount --rbind . /dev`);
  return (settings, script, prefix = []) => world.exec([...machine.asUser, ...prefix, cordon, ...world.settings(settings), '-c', script]);
}

const names = ['dri/card0', 'ttyUSB0', 'ttyUSB1', 'serial/by-id', 'video0'];
const usable = `for name in ${names.join(' ')}; do test -c /dev/$name && head -c 1 /dev/$name > /dev/null && echo > /dev/$name && echo $name; done | xargs`;

test('a device, a folder of them, a glob and a symlink are granted, and no other device', async (t) => {
  const world = new World(t);
  const run = await machineWithDevices(world);
  for (const [allowDevices, expected] of [[[], ''], [['/dev/dri'], 'dri/card0'], [['/dev/ttyUSB*'], 'ttyUSB0 ttyUSB1'],
    [['/dev/serial/by-id', '/dev/video0'], 'ttyUSB0 serial/by-id video0']]) {
    assert.equal(ok(await run({ filesystem: { allowDevices } }, usable)), `${expected}\n`);
  }
  const settings = { filesystem: { allowDevices: ['/dev/dri'], privateHome: true } };
  assert.equal(ok(await run(settings, usable)), 'dri/card0\n');
  if (hasNamespaces) assert.equal(ok(await run(settings, usable, [probe, 'without', 'listener'])), 'dri/card0\n');
  assert.equal(ok(await run(settings, 'touch /dev/dri/new || chmod 0 /dev/dri/card0 || echo unchanged')), 'unchanged\n');
});

test('what is no device, or is denied, is named and not granted', async (t) => {
  const world = new World(t);
  const run = await machineWithDevices(world);
  assertHas(await run({ filesystem: { allowDevices: ['/dev/shm', '/dev/absent'] } }, 'ls /dev/shm'),
    { stdout: '', stderr: /\/dev\/shm is not applied[^]*\/dev\/absent is not applied/ });
  assertHas(await run({ filesystem: { allowDevices: ['/dev/ttyUSB1'], denyRead: ['/dev/ttyUSB1'] } }, usable),
    { stdout: '\n', stderr: /ttyUSB1 stays closed/ });
  assertHas(await run({ filesystem: { allowDevices: ['/dev/dri'], denyWrite: ['/dev/dri/card0'] } }, usable), { stdout: '\n', stderr: /dri stays closed/ });
  assertHas(await run({ filesystem: { allowWrite: ['/dev/dri'] } }, usable), { stdout: '\n', stderr: /filesystem\.allowDevices/ });
  for (const entry of ['/dev', '/dev/../etc', '~/dev', '/dev/**']) {
    assertHas(await run({ filesystem: { allowDevices: [entry] } }, 'echo ran'), { status: 125, stdout: '', stderr: /allowDevices.*under \/dev/ });
  }
});
