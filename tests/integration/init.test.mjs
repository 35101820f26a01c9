// What is left to an attacker who has taken over init or the broker. The probe plays that part through ptrace.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { greeter } from './support/policy.mjs';
import { World, assertHas, cordon, eventually, ok, probe, testWithNamespaces } from './support/world.mjs';

/** Prints its id, waits for its input to end, and holds an unconnected Unix socket as descriptor 3. */
const idle = ['python3', '-c', 'import os, socket, sys; s = socket.socket(socket.AF_UNIX); print(os.getpid(), "up", flush=True); sys.stdin.read()'];

async function start(world, argv, options) {
  const child = world.spawn(argv, options);
  await child.says('up');
  return child;
}

async function startConfined(world, flags, options, prefix = []) {
  const gateway = await start(world, [...prefix, cordon, ...flags, '--raw', ...idle], options);
  const init = fs.readFileSync(`/proc/${gateway.pid}/task/${gateway.pid}/children`, 'utf8').trim();
  assert.equal(fs.readFileSync(`/proc/${init}/comm`, 'utf8'), 'cordon-init\n');
  return { gateway, init };
}

/** Settings from a pipe cannot change, so Landlock leaves no room for later grants. */
const startWithFixed = (world, settings) =>
  startConfined(world, ['--settings', '/dev/fd/3'], {}, ['bash', '-c', 'exec "$@" 3<<< "$0"', JSON.stringify(settings)]);

/** With Yama, only root may trace a process that is not its descendant, unless it owns that one's user namespace. */
const startUnconfined = (world) => start(world, ['unshare', '--map-current-user', ...idle]);
const inject = async (world, pid, ...act) => ok(await world.exec([probe, 'inject', String(pid), ...act]));

testWithNamespaces('init has none of the secrets that the command is denied, and no arguments', async (t) => {
  const world = new World(t);
  const { gateway, init } = await startConfined(world, ['--name', 'a-name'], { env: { MY_TOKEN: 'withheld-value' } });
  assert.match(gateway.output('stderr'), /withheld MY_TOKEN/);
  assert.equal(ok(await world.exec([probe, 'memory', init, 'withheld-value'])), 'absent');
  assert.equal(fs.readFileSync(`/proc/${init}/cmdline`, 'utf8'), 'cordon-init\0');
  const control = await start(world, ['unshare', '--map-current-user', ...idle], { env: { MY_TOKEN: 'withheld-value' } });
  assert.equal(ok(await world.exec([probe, 'memory', String(control.pid), 'withheld-value'])), 'found');
});

testWithNamespaces('every thread of init is under its filter', async (t) => {
  const world = new World(t);
  const { init } = await startConfined(world, []);
  const filters = (task) => Number(/^Seccomp_filters:\s+(\d+)/m.exec(fs.readFileSync(`${task}/status`, 'utf8'))[1]);
  const threads = fs.readdirSync(`/proc/${init}/task`);
  assert.ok(threads.length >= 2);
  for (const thread of threads) assert.equal(filters(`/proc/${init}/task/${thread}`), filters('/proc/self') + 1);

  const control = await startUnconfined(world);
  for (const [act, unconfined] of [[['exec', world.path('missing')], 'ENOENT'], [['socket'], 'ok'], [['keyctl'], 'ok'], [['unshare'], 'ok']]) {
    assert.equal(await inject(world, init, ...act), 'ENOSYS', act[0]);
    assert.equal(await inject(world, control.pid, ...act), unconfined, act[0]);
  }
});

testWithNamespaces("the command's parent has a filter, no capabilities and no descriptors, and the command cannot read it", async (t) => {
  const world = new World(t);
  const { init } = await startConfined(world, []);
  const parent = fs.readFileSync(`/proc/${init}/task/${init}/children`, 'utf8').trim();
  assert.match(fs.readFileSync(`/proc/${parent}/status`, 'utf8'), /^Name:\tcordon-parent$[^]*^CapPrm:\t0+$[^]*^Seccomp:\t2$/m);
  if (process.getuid() === 0) await eventually(() => fs.readdirSync(`/proc/${parent}/fd`).length === 0);
  const control = await startUnconfined(world);
  for (const act of ['socket', 'keyctl']) assert.deepEqual([await inject(world, parent, act), await inject(world, control.pid, act)], ['ENOSYS', 'ok']);
  const read = 'true < /proc/$PPID/mem';
  assertHas(await world.cordon(['-c', read]), { status: 1, stderr: /Permission denied/ });
  ok(await world.cordon(['-c', 'true < /proc/$$/mem']));
});

testWithNamespaces('init can write only under the grants', async (t) => {
  const world = new World(t);
  const [granted, other, fifo] = [world.write('a'), world.write('~/a'), world.path('~/fifo')];
  ok(await world.bare(['mkfifo', fifo]));
  const withGrant = await startConfined(world, world.settings({ filesystem: { allowWrite: ['.'] } }));
  assert.equal(await inject(world, withGrant.init, 'open', granted), 'ok');
  assert.equal(await inject(world, withGrant.init, 'open', other), 'EROFS');
  // A read-only mount does not keep a FIFO from being written. Landlock does.
  const withOwnFolder = await startWithFixed(world, { filesystem: { allowWrite: ['${state}'] } });
  assert.equal(await inject(world, withOwnFolder.init, 'open', fifo), 'EACCES');
  const control = await startUnconfined(world);
  for (const path of [other, fifo]) assert.equal(await inject(world, control.pid, 'open', path), 'ok');
});

testWithNamespaces('a grant that is a top-level folder does not let init write the FIFOs of another', async (t) => {
  const world = new World(t);
  const fifo = world.path('~/fifo');
  ok(await world.bare(['mkfifo', fifo]));
  const { init } = await startWithFixed(world, { filesystem: { allowWrite: ['/tmp'] } });
  assert.equal(await inject(world, init, 'open', fifo), 'EACCES');
  assert.equal(await inject(world, (await startUnconfined(world)).pid, 'open', fifo), 'ok');
});

testWithNamespaces('a grant under a hidden top-level folder can be written through a stream, and after inotify has overflowed', async (t) => {
  const world = new World(t);
  const flags = world.settings({ filesystem: { denyRead: ['/var'], allowWrite: ['.'] } });
  const file = world.write('in', '');
  ok(await world.bare(`cordon ${flags.join(' ')} -c 'echo stream >> /dev/stdin' < in`));

  const gateway = await start(world, [cordon, ...flags, '--debug', '--raw', '-c', `echo up; read line; echo later >> ${file}`]);
  gateway.kill('SIGSTOP');
  const queued = Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  const names = [world.write('~/one'), world.path('~/two')];
  for (let count = 0; count <= queued; count++) fs.renameSync(names[count % 2], names[1 - (count % 2)]);
  gateway.kill('SIGCONT');
  await gateway.says('mounted again: /var\n', 'stderr');
  gateway.stdin.end('\n');
  ok(await gateway.done);
  assert.equal(world.read('in'), 'stream\nlater\n');
});

testWithNamespaces("init reaches the host's sockets only through the gateway, where the kernel can refuse them", async (t) => {
  const world = new World(t);
  const socket = await greeter(world, world.path('~/host.sock'));
  const abi = Number(/ABI (\d+)/.exec(ok(await world.cordon(['doctor'])))[1]);
  const { gateway, init } = await startConfined(world, world.settings({ network: { allowUnixSockets: [socket] } }));
  assert.equal(await inject(world, init, 'connect', socket, gateway.output().split(' ')[0], '3'), abi >= 9 ? 'EACCES' : 'ok');
  const control = await startUnconfined(world);
  assert.equal(await inject(world, control.pid, 'connect', socket, String(control.pid), '3'), 'ok');
});

testWithNamespaces('a malformed message from init ends the sandbox', async (t) => {
  const world = new World(t);
  const { gateway, init } = await startConfined(world, []);
  await world.exec([probe, 'inject', init, 'send', 'no message']);
  assertHas(await gateway.done, { status: 137, stderr: /sandbox was ended, because its init sent an invalid control message/ });
  assert.equal(fs.existsSync(`/proc/${init}`), false);
});

test('a stopped init does not keep the sandbox from being killed', async (t) => {
  const world = new World(t);
  const gateway = world.spawn([cordon, '--mcp', 'sh', '-c', 'echo up >&2; exec sleep 1000']);
  await gateway.says('up', 'stderr');
  const init = Number(fs.readFileSync(`/proc/${gateway.pid}/task/${gateway.pid}/children`, 'utf8'));
  process.kill(init, 'SIGSTOP');
  gateway.stdin.end();
  await eventually(() => gateway.exitCode !== null);
  assert.equal(gateway.exitCode, 137);
});

test('a connect to an allowed socket with a full queue waits, times out or is interrupted, as it would outside', async (t) => {
  const world = new World(t);
  const listener = ['python3', '-uc', `
import os, socket, sys
s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen(0)
first = socket.socket(socket.AF_UNIX); first.connect(sys.argv[1])
print('up'); sys.stdin.readline(); s.accept(); s.accept()`];
  const client = ['python3', '-uc', `
import errno, os, signal, socket, struct, sys
def attempt(prepare):
    s = socket.socket(socket.AF_UNIX); prepare(s)
    try: print(errno.errorcode.get(s.connect_ex(sys.argv[1]), 'ok'), os.get_blocking(s.fileno()))
    except KeyboardInterrupt: print('interrupted', os.get_blocking(s.fileno()))
signal.signal(signal.SIGALRM, signal.default_int_handler)
attempt(lambda s: s.setblocking(False))
attempt(lambda s: s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack('ll', 0, 50000)))
attempt(lambda s: signal.setitimer(signal.ITIMER_REAL, 0.3))
attempt(lambda s: print('waiting'))`];
  for (const prefix of [[], [cordon, ...world.settings({ network: { allowUnixSockets: ['*.sock'] } }), '--raw']]) {
    const path = world.path(`${prefix.length}.sock`);
    const server = await start(world, [...listener, path]);
    const child = world.spawn([...prefix, ...client, path]);
    await child.says('waiting');
    server.stdin.end('\n');
    assert.equal(ok(await child.done), 'EAGAIN False\nEAGAIN True\ninterrupted True\nwaiting\nok True\n');
  }
});

test('init starts where no memfd may be executed, and names a file size limit that is too low', async (t) => {
  const world = new World(t);
  assert.equal(ok(await world.exec([probe, 'without', 'executable-memfd', cordon, 'echo', 'ran'])), 'ran\n');
  assertHas(await world.bare('ulimit -f 64; cordon echo ran'), { status: 125, stdout: '', stderr: /file size limit \(ulimit -f\) of at least \d+ KiB/ });
});
