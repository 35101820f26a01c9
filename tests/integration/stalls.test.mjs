// A party that is stopped, slow or dead delays only the calls that touch it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { machineFor } from './support/machine.mjs';
import { liveShell, shellIn } from './support/shell.mjs';
import { World, assertHas, cordon, eventually, hasNamespaces, ok, probe, processesWith, testWithNamespaces } from './support/world.mjs';

const project = { filesystem: { allowWrite: ['.'] } };

/** What the kernel says about each descriptor of a process, which may close some meanwhile. */
const descriptorsOf = async (world, pid) => (await world.bare(`cat /proc/${pid}/fdinfo/*`)).stdout;

function holdsRenameLock(world) {
  const lockFile = fs.statSync(world.path('~/.local/state/cordon/turns')).ino;
  return new RegExp(`OFDLCK .* WRITE .*:${lockFile} `).test(fs.readFileSync('/proc/locks', 'utf8'));
}

testWithNamespaces('a rename that is held up keeps only calls in the same folder waiting', async (t) => {
  const world = new World(t);
  world.write('moving/file');
  world.mkdir('~/other');
  const stopped = liveShell(world, { filesystem: { allowWrite: ['.', '~/other'] } });
  const second = liveShell(world, project);
  await Promise.all([stopped('true'), second('true')]);
  stopped.child.kill('SIGSTOP');
  // A rename between two grants needs the gateway, and keeps its locks meanwhile.
  await stopped(`${probe} file rename moving ~/other/moved > $TMPDIR/result &`);
  await eventually(() => holdsRenameLock(world));

  await second(`${probe} file symlink x moving/link > $TMPDIR/result &`);
  for (const shell of [second, stopped]) {
    assert.equal(await shell('mkdir -p a/b && mv a c && ln -s x c/l && mv c/l l && rm -r c l && echo free; cat $TMPDIR/result'), 'free\n');
  }
  stopped.child.kill('SIGCONT');
  assert.equal(await stopped('wait; cat $TMPDIR/result'), 'ok');
  assert.equal(await second('wait; cat $TMPDIR/result'), 'ENOENT');
});

testWithNamespaces('a rename that the gateway has yet to make keeps its locks after the server has ended', async (t) => {
  const world = new World(t);
  world.mkdir('moving');
  const stopped = liveShell(world, { filesystem: { allowWrite: ['.', world.mkdir('~/other')] } });
  await stopped('true');
  const init = fs.readFileSync(`/proc/${stopped.child.pid}/task/${stopped.child.pid}/children`, 'utf8').trim();
  stopped.child.kill('SIGSTOP');
  await stopped(`${probe} file rename moving ~/other/moved &`);
  // The request has descriptors with it, which show in the gateway's socket.
  await eventually(async () => /^scm_fds: [1-9]/m.test(await descriptorsOf(world, stopped.child.pid)));
  stopped.child.stdin.end('exit\n');
  await eventually(() => /^State:\s+Z/m.test(fs.readFileSync(`/proc/${init}/status`, 'utf8')) && fs.readdirSync(`/proc/${init}/task`).length === 1);
  assert.ok(holdsRenameLock(world));
  stopped.child.kill('SIGCONT');
  await stopped.child.done;
  assert.ok(!holdsRenameLock(world));
});

for (const requests of ['unread', 'swallowed']) {
  describe(`a dead mount, whose requests are ${requests}`, { concurrency: true }, () => {
    test('keeps only the thread waiting that touches it, and the server can still be ended', async (t) => {
      const world = new World(t);
      const machine = await machineFor(world);
      const shell = liveShell(world, { filesystem: { allowWrite: ['.'], denyRead: ['~/private'] } }, machine.asUser);
      await shell('true');
      const mount = await machine.mountFuse('dead', requests);
      const marker = `cordon-test-${process.pid}-${requests}`;
      await shell(`(exec -a ${marker} sleep 1000) & for i in 1 2 3; do cat dead/$i & touch dead/new$i & done`);
      if (requests === 'swallowed') await mount.says('swallowed\n'.repeat(6));
      world.write('~/private/key');
      assert.equal(await shell('mkdir a && echo free > a/f && mv a b && cat b/f ~/private/key; jobs -r | wc -l'), 'free\n7\n');
      await eventually(() => processesWith(marker).length === 1);
      shell.child.stdin.write('exit 3\n');
      await eventually(() => shell.child.exitCode === 3);
      await eventually(() => processesWith(marker).length === 0);
    });

    test('does not keep a launch from starting, inside a grant or hidden', async (t) => {
      const world = new World(t);
      const machine = await machineFor(world);
      world.write('a/.env');
      await machine.admin('mkdir -p dead/under && mount --bind ~ dead/under');
      await machine.mountFuse('dead', requests);
      world.spawn([...machine.asUser, 'stat', 'dead/stuck']);
      world.link('~/.vimrc', world.path('dead/vimrc'));
      const settings = world.settings({ filesystem: { allowWrite: ['.'], denyRead: ['**/.env', 'dead'] } });
      // If it hangs it cannot be killed, so this wait needs a limit of its own.
      const gateway = world.spawn([...machine.asUser, cordon, ...settings, '--raw', '-c', 'touch new; stat -c %s a/.env; cat a/.env; true']);
      await eventually(() => gateway.exitCode !== null);
      assertHas(await gateway.done, hasNamespaces ? { stdout: '0\n', stderr: /dead does not answer, so it gets no mount/ } : { stdout: '8\n' });
    });
  });
}

describe('a launch that needs a dead mount', { concurrency: true }, () => {
  async function launch(t, settings, env = {}) {
    const world = new World(t);
    const machine = await machineFor(world);
    await machine.mountFuse('~/dead', 'unread');
    const variables = Object.entries(env).map(([name, value]) => `${name}=${world.path('~/dead')}/${value}`);
    return world.exec([...machine.asUser, 'env', ...variables, cordon, ...world.settings(settings), 'echo', 'ran']);
  }
  const saysWhy = { status: 125, stdout: '', stderr: /the file system at .*\/dead does not answer/ };
  test('as a grant says why it fails', async (t) => assertHas(await launch(t, { filesystem: { allowWrite: ['~/dead'] } }), saysWhy));
  test('for its program says why it fails', async (t) => assertHas(await launch(t, {}, { PATH: 'bin:/usr/bin' }), saysWhy));
  test('for a credential store hides all of it', async (t) =>
    assertHas(await launch(t, { extends: 'default' }, { KUBECONFIG: 'config' }), { stdout: 'ran\n', stderr: /applies to all of .*\/dead/ }));
  test('for a denial hides all of it', async (t) =>
    assertHas(await launch(t, { filesystem: { denyRead: ['~/dead/keys'] } }), { stdout: 'ran\n', stderr: /applies to all of .*\/dead/ }));
});

test('a file can be written on a FUSE mount that has no statfs', async (t) => {
  const world = new World(t);
  const machine = await machineFor(world);
  await machine.mountFuse('small', 'minimal');
  const script = 'stat -f small 2> /dev/null || echo none; true >> small/file && echo opened';
  assert.equal(ok(await world.exec([...machine.asUser, cordon, '--allow-write', '.', '-c', script])), 'none\nopened\n');
});

testWithNamespaces('a launch that has ended gives its inotify instance back', async (t) => {
  const world = new World(t);
  const limited = shellIn(world, ['unshare', '--map-root-user']);
  await limited('echo 1 > /proc/sys/user/max_inotify_instances');
  const isShort = async () => /out of inotify instances/.test(await limited('cordon true < /dev/null 2>&1'));
  for (let launches = 0; launches < 3; launches++) await eventually(async () => !await isShort());
  await limited('echo 0 > /proc/sys/user/max_inotify_instances');
  assert.ok(await isShort());
});

testWithNamespaces('any number of servers leave most of the inotify watches', async (t) => {
  const world = new World(t);
  for (let i = 0; i < 300; i++) world.mkdir(`folders/${i}`);
  const flags = world.settings({ filesystem: { denyRead: ['**/.env'] } }).join(' ');
  const count = 18;
  const limited = world.spawn(['unshare', '--map-root-user', 'bash', '-ec', `echo 8192 > /proc/sys/user/max_inotify_watches
    for i in $(seq ${count}); do cordon ${flags} --raw -c 'echo up; read end' <&0 & echo "pid $!"; done; wait`]);
  await eventually(() => limited.output().match(/^up$/gm)?.length === count && limited.output('stderr').match(/out of inotify watches/g)?.length === count);
  // A set, because a gateway has two descriptors for its one inotify instance.
  const watches = await Promise.all(limited.output().match(/(?<=pid )\d+/g).map(async (pid) =>
    new Set((await descriptorsOf(world, pid)).match(/^inotify wd:\w+/gm)).size));
  assert.deepEqual(watches.sort((a, b) => a - b), [32, 32, ...Array(16).fill(128)]);
  limited.stdin.end();
  ok(await limited.done);
});
