// A second thread swaps what a call names while the broker looks at it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import { test } from 'node:test';
import { World, assertHas, cordon, eventually, hasNamespaces, ok, probe, slowdown } from './support/world.mjs';

const tries = Number(process.env.CORDON_RACE_TRIES ?? 100_000 / slowdown);
/** The broker makes each swap of two symlinks too, so a try takes four times as long. */
const triesFor = (kind) => (kind.endsWith('symlink') ? tries / 4 : tries);
const settings = { filesystem: { allowWrite: ['.'], denyRead: ['hid'] }, network: { allowUnixSockets: ['a.sock'] }, ignoreViolations: { '*': ['/'] } };

/** What the probe prints when it has read a file that starts with "!". */
const LEAK = 'EILSEQ';

/** Repeats the run until it has seen both sides: a refusal, and the `harmless` outcome. Otherwise there was no race. */
function raceConfined(world, command, harmless = 'ok') {
  return eventually(async () => {
    ok(await world.bare('rm -f symlink other'));
    const outcomes = ok(await world.confined(settings, command)).match(/^\w+/gm);
    assert.ok(!outcomes.includes(LEAK));
    // Before Linux 6.2, and without namespaces, the sandbox has no openat2.
    return (outcomes.includes('EPERM') && outcomes.includes(harmless)) || (command.includes('openat2-flags') && String(outcomes) === 'ENOSYS');
  }, 'both sides of the race came up');
}

/** The control. A short run on one processor may never be switched at the right moment, so tests repeat it. */
async function raceUnconfined(world, command) {
  ok(await world.bare('rm -f symlink other'));
  return ok(await world.bare(command));
}

// Deeper than the search, so no mount helps: the broker and Landlock hold it alone.
const [allowed, forbidden] = ['1/2/3/4/.gut', '1/2/3/4/.git'];
for (const [kind, suffix] of [['open-path', '/config'], ['chmod-path', '/config'], ['open-symlink', '/config'], ['open-folder-descriptor', ''], ['chmod-descriptor', '/config']]) {
  test(`${kind}: no forbidden write in ${triesFor(kind)} tries`, async (t) => {
    const world = new World(t);
    const state = (folder) => world.read(`${folder}/config`) + fs.statSync(world.path(`${folder}/config`)).mode;
    for (const folder of [allowed, forbidden]) world.write(`${folder}/config`);
    const before = state(forbidden);
    const command = [probe, 'race', kind, allowed + suffix, forbidden + suffix, String(triesFor(kind))];
    await raceConfined(world, command);
    assert.equal(state(forbidden), before);
    assert.notEqual(state(allowed), before);

    await eventually(async () => (await raceUnconfined(world, command), state(forbidden) !== before));
  });
}

for (const kind of ['read-path', 'read-symlink', 'read-descriptor']) {
  test(`${kind}: no hidden file is read in ${triesFor(kind) / 4} tries`, async (t) => {
    const world = new World(t);
    const command = [probe, 'race', kind, 'hat', 'hid', String(triesFor(kind) / 4)];
    world.write('hat', 'open');
    world.write('hid', '!');
    await raceConfined(world, command);
    await eventually(async () => (await raceUnconfined(world, command)).includes(LEAK));
  });
}

// With mounts, the broker leaves devices and reads to the kernel, and Landlock covers truncation only from Linux 6.2.
const coversTruncation = os.release().localeCompare('6.2', 'en', { numeric: true }) >= 0;
for (const kind of ['truncating-open', 'openat2-flags']) {
  test(`${kind}: no forbidden truncation in ${tries / 10} tries`, async (t) => {
    const world = new World(t);
    const command = [probe, 'race', kind, '/dev/null', world.write(`${forbidden}/config`), String(tries / 10)];
    // Otherwise the broker refuses the harmless side too.
    await raceConfined(world, command, coversTruncation || !hasNamespaces || kind === 'openat2-flags' ? 'ok' : 'EACCES');
    assert.equal(world.read(`${forbidden}/config`), 'original');
    await eventually(async () => (ok(await world.bare(command)), world.read(`${forbidden}/config`) === ''));
  });
}

test('two sandboxes with the same grant cannot assemble a protected path between them', async (t) => {
  const world = new World(t);
  const python = (code) => ['python3', '-uc', `import os
def attempt(act, *args):
    try: act(*args); return True
    except OSError: return False
${code}`];
  const filler = python(`print('up')
while True: attempt(os.mkdir, 'p/hooks'); attempt(os.rmdir, 'p/hooks')`);
  const mover = python(`moved = refused = 0
while min(moved, refused) < ${tries / 200}:
    attempt(os.mkdir, 'p')
    if not attempt(os.rename, 'p', '.git'): refused += 1; continue
    moved += 1
    if not attempt(os.rmdir, '.git'): print('assembled'); break`);
  for (const [prefix, outcome] of [[[cordon, ...world.settings(settings)], ''], [[], 'assembled\n']]) {
    const filling = world.spawn([...prefix, ...filler], { stdio: ['ignore', 'pipe', 'pipe'] });
    await filling.says('up');
    assert.equal(ok(await world.exec([...prefix, ...mover])), outcome);
    filling.kill('SIGKILL');
    await filling.done;
  }
});

test('nor can one, by keeping the broker so busy with a folder that a second thread takes over', async (t) => {
  const world = new World(t);
  const script = `
import os, threading, time
for i in range(3000): os.makedirs('p/%d' % i, exist_ok=True)
folder = os.open('p', os.O_PATH)
def fill(delay):
    time.sleep(delay)
    try: os.mkdir('hooks', dir_fd=folder)
    except PermissionError: pass
for delay in (0.01, 0.02, 0.04):
    filler = threading.Thread(target=fill, args=[delay]); filler.start()
    try: os.rename('p', '.git')
    except PermissionError: pass
    filler.join()
    if os.path.exists('.git/hooks'): print('assembled'); break
    os.rename('.git', 'p') if os.path.exists('.git') else os.rmdir('p/hooks')`;
  assert.equal(ok(await world.confined(settings, ['python3', '-c', script])), '');
  assert.equal(ok(await world.bare(['python3', '-c', script])), 'assembled\n');
});

test('a server cannot hold the other sandboxes up, and Cordon says when they cannot take turns', async (t) => {
  const world = new World(t);
  const turns = '~/.local/state/cordon/turns';
  const script = `for act in read append chmod; do ${probe} file $act ${turns}; done; ls /proc/self/fd`;
  assertHas(await world.confined({ filesystem: { allowWrite: ['~'] } }, script), { stdout: `${hasNamespaces ? 'EACCES' : 'EPERM'}EPERMEPERM0\n1\n2\n3\n` });
  ok(await world.bare(`chmod 600 ${turns} && cat ${turns} && rm ${turns} && mkdir ${turns}`));
  assertHas(await world.confined(settings, 'mkdir a && mv a b'), { status: 0, stderr: /cannot lock .*turns: Is a directory/ });
});

for (const kind of ['connect-address', 'connect-symlink', 'connect-descriptor']) {
  test(`${kind}: no forbidden connection in ${triesFor(kind)} tries`, async (t) => {
    const world = new World(t);
    const reached = { 'a.sock': 0, 'b.sock': 0 };
    for (const name of Object.keys(reached)) {
      const server = net.createServer((socket) => (reached[name]++, socket.destroy()));
      await new Promise((resolve) => server.listen(world.path(name), resolve));
      t.after(() => server.close());
    }
    const command = [probe, 'race', kind, 'a.sock', 'b.sock', String(triesFor(kind))];
    // The harmless descriptor is a TCP socket, which cannot take a path.
    await raceConfined(world, command, kind === 'connect-descriptor' ? 'EAFNOSUPPORT' : 'ok');
    assert.equal(reached['b.sock'], 0);

    await eventually(async () => (await raceUnconfined(world, command), reached['b.sock'] > 0));
  });
}

test('a connect that waits stalls no other call', async (t) => {
  const world = new World(t);
  const script = `
import socket, threading, time
server = socket.socket(socket.AF_UNIX); server.bind('s'); server.listen(0)
clients = [socket.socket(socket.AF_UNIX) for _ in range(5)]
threads = [threading.Thread(target=client.connect, args=['s']) for client in clients]
for thread in threads: thread.start()
time.sleep(0.3)
open('between', 'w'); print(sum(thread.is_alive() for thread in threads) >= 4)
for _ in threads: server.accept()`;
  assert.equal(ok(await world.confined(settings, ['python3', '-c', script])), 'True\n');
});
