// The host mounts and unmounts things while a server runs.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { machineFor } from './support/machine.mjs';
import { liveShell } from './support/shell.mjs';
import { World, cordon, eventually, hasNamespaces, ok, probe, testWithNamespaces } from './support/world.mjs';

const vaultAt = (name) => `mkdir -p ${name}; mount -t tmpfs vault ${name}; mkdir ${name}/notes; echo secret | tee ${name}/{file,.env,notes/a} > /dev/null`;
const settings = { filesystem: { allowWrite: ['.'], denyRead: ['~/private', '**/.env'] } };

for (const propagation of ['shared', 'private']) {
  describe(`with ${propagation} mounts`, () => {
    async function start(t, before, rules = settings) {
      const world = new World(t);
      const machine = await machineFor(world, propagation);
      await machine.admin(before);
      const shell = liveShell(world, rules, machine.asUser);
      await shell('true');
      return { world, machine, shell };
    }

    test('a write reaches a new mount, and the folder again after the unmount', async (t) => {
      const { world, machine, shell } = await start(t, 'mkdir usb');
      for (const round of ['first', 'second']) {
        await machine.admin('mount -t tmpfs usb usb');
        assert.equal(await shell(`echo ${round} > usb/report; ls usb; echo > usb/.bashrc && echo planted`), 'report\n');
        assert.equal(await machine.admin('cat usb/report; umount usb; ls usb'), `${round}\n`);
      }
      await shell('echo under > usb/report');
      assert.equal(world.read('usb/report'), 'under\n');
      assert.doesNotMatch(shell.child.output('stderr'), /the host/);
    });

    test('a write waits for a gateway that has yet to see the mount', async (t) => {
      const { machine, shell } = await start(t, 'mkdir usb');
      shell.child.kill('SIGSTOP');
      await machine.admin('mount -t tmpfs usb usb');
      const written = shell('echo trying; echo late > usb/report');
      await shell.child.says('trying');
      shell.child.kill('SIGCONT');
      await written;
      assert.equal(await machine.admin('cat usb/report'), 'late\n');
    });

    test('a new mount outside the grants is read-only, and a granted mount point is writable', async (t) => {
      const { machine, shell } = await start(t, 'mkdir ~/disk ~/out', { filesystem: { allowWrite: ['~/out'] } });
      await machine.admin(`${vaultAt('~/disk')}; ${vaultAt('~/out')}`);
      assert.equal(await shell('cat ~/disk/file; for d in ~/disk ~/out; do test -w $d && touch $d/new && basename $d; done'), 'secret\nout\n');
      assert.equal(await machine.admin('ls ~/out/new > /dev/null; test -w ~/disk; umount ~/out; ls ~/out'), '');
      assert.equal(await shell('touch ~/out/later; ls ~/out'), 'later\n');
      assert.equal(await machine.admin('ls ~/out'), 'later\n');
    });

    test('the hidden files of a new mount are covered', async (t) => {
      const rules = { filesystem: { denyRead: ['~/disk/notes', '~/vault', '**/.env'] } };
      const { machine, shell } = await start(t, `mkdir ~/disk ~/vault usb; ${vaultAt('~/staged')}`, rules);
      await machine.admin(`${vaultAt('~/vault')}; mount -t tmpfs other ~/disk; mkdir ~/disk/notes; touch ~/disk/notes/a; mount --bind ~/staged usb`);
      // stat is not brokered, so what it shows is the mounts' doing.
      const script = 'stat -c %s usb/file usb/.env ~/vault/file ~/disk/notes/a';
      assert.equal(await shell('cat usb/file usb/.env ~/vault/file; ls ~/disk/notes'), 'secret\n');
      if (hasNamespaces) await eventually(async () => (await shell(script)) === '7\n0\n');
      assert.equal(await machine.admin(script), '7\n7\n7\n0\n');
    });

    test('a bind mount gives no second name to a hidden or protected path', async (t) => {
      const { machine, shell } = await start(t, 'mkdir -p ~/private/keys ~/data ~/.config/autostart ../../{a,b} c d; echo key | tee ~/private/keys/k ~/data/k');
      await machine.admin('mount --bind ~ ../../a; mount --bind ~/private/keys ../../b; mount --bind ~/.config c; mount --bind ~/data d');
      const script = 'cat ../../a/private/keys/k ../../b/k d/k; touch c/autostart/x && echo planted';
      assert.equal(await shell(script), 'key\n');
      assert.equal(await machine.admin(`${script}; umount c`), 'key\nkey\nkey\nplanted\n');
      assert.equal(await shell('touch c/x && ls c'), 'x\n');
    });

    test('nor does one that replaces another at once', async (t) => {
      const { machine, shell } = await start(t, 'mkdir ~/private ~/data ~/m; echo key > ~/private/k; mount --bind ~/data ~/m');
      shell.child.kill('SIGSTOP');
      await machine.admin('umount ~/m; mount --bind ~/private ~/m');
      shell.child.kill('SIGCONT');
      assert.equal(await shell('cat ~/m/k'), '');
      assert.equal(await machine.admin('cat ~/m/k'), 'key\n');
    });

    for (const [where, vault, rules] of [
      ['beside the grants', '~/vault', settings],
      ['in a grant, with a hidden file in it', 'vault', settings],
      ['that holds a grant', '~/vault', { filesystem: { allowWrite: ['~/vault/notes'] } }],
      ['that holds a grant, under a hidden folder', '~/vault', { filesystem: { denyRead: ['~'], allowRead: ['~/vault/notes'] } }],
    ]) {
      test(`an unmounted vault ${where} is gone inside too`, async (t) => {
        const { machine, shell } = await start(t, vaultAt(vault), rules);
        assert.equal(await shell(`cat ${vault}/notes/a`), 'secret\n');
        await machine.admin(`umount ${vault}`);
        assert.equal(await shell(`cat ${vault}/notes/a ${vault}/file`), '');
        if (propagation === 'shared' || !hasNamespaces) {
          assert.equal(await shell('grep -c "tmpfs vault" /proc/self/mountinfo'), '0\n');
        } else if (!where.includes('hidden folder')) {
          await shell.child.says('keeps that file system open', 'stderr');
        }
      });
    }
  });
}

testWithNamespaces('without the broker, mounts and unmounts arrive too', async (t) => {
  const world = new World(t);
  const machine = await machineFor(world);
  await machine.admin(`mkdir usb ~/disk; ${vaultAt('~/vault')}`);
  const shell = liveShell(world, settings, [...machine.asUser, probe, 'without', 'landlock']);
  assert.equal(await shell('cat ~/vault/file'), 'secret\n');
  await machine.admin(`${vaultAt('usb')}; ${vaultAt('~/disk')}; umount ~/vault`);
  await eventually(async () => (await shell('ls -d usb/file ~/disk/file ~/vault/file | wc -l; test -e ~/vault/file || echo gone')) === '2\ngone\n');
  assert.equal(await shell('for d in usb ~/disk; do touch $d/new && basename $d; done'), 'usb\n');
});

test('a bind mount whose source was deleted does not stop the launch', async (t) => {
  const world = new World(t);
  const machine = await machineFor(world);
  for (const name of ['~/conf/token', '~/conf/other', '~/conf/.env', '~/source', '~/source2']) world.write(name);
  world.link('~/conf/link', 'other');
  await machine.admin('mount --bind ~/source /etc/hosts; mount --bind ~/source2 ~/conf/token; rm ~/source ~/source2');
  const script = 'head -c 9 /etc/hosts; cat ~/conf/{token,.env,link}; ls /etc | wc -l; id -un 0';
  const run = async (prefix) => ok(await world.exec([...machine.asUser, ...prefix, 'bash', '-c', script]));
  const rest = `${fs.readdirSync('/etc').filter((name) => !name.startsWith('.')).length}\nroot\n`;
  assert.equal(await run([cordon, ...world.settings({ filesystem: { denyRead: ['~/conf/token', '~/conf/.env'] } })]), `127.0.0.1original${rest}`);
  assert.equal(await run([]), `${'original'.repeat(4)}${rest}`);
});
