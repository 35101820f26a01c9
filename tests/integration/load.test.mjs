// Many calls, floods, readers that stop, and sudden death.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadClient, sized } from './support/load.mjs';
import { World, cordon, eventually, hasNamespaces, processesWith } from './support/world.mjs';

const IN_FLIGHT = 1000;
const smallMessages = { limits: { messageBytes: 1 << 20 } };
const flood = { size: 65536, pieces: sized(256, 16384) };

/** Returns when Cordon has read nothing for a while. Returning too early weakens a test, and cannot fail it. */
async function untilStalled(child) {
  const bytesRead = () => fs.readFileSync(`/proc/${child.pid}/io`, 'utf8').split('\n')[0];
  for (let before; before !== (before = bytesRead());) await sleep(200);
}

test('calls, 1,000 in flight, are answered once each and in the order of the server', async (t) => {
  const world = new World(t);
  const client = await loadClient(t, world);
  for (let first = 0; first < sized(3000, 1_000_000); first += IN_FLIGHT) {
    for (let id = first; id < first + IN_FLIGHT; id++) client.call(id, 'hold', { count: IN_FLIGHT, text: `call ${id}` });
    for (let id = first + IN_FLIGHT - 1; id >= first; id--) {
      assert.deepEqual(await client.next(), { jsonrpc: '2.0', id, result: { content: [{ type: 'text', text: `call ${id}` }] } });
    }
  }
  await client.assertBackAtStart();
  await client.assertEnds();
  const state = world.path('~/.local/state/cordon');
  for (const name of fs.readdirSync(state)) assert.ok(fs.statSync(`${state}/${name}`).size < 9 << 20, name);
});

test('calls that are cancelled leave nothing, and their late replies stay off stdout', async (t) => {
  const client = await loadClient(t, new World(t));
  for (let round = 0; round < sized(1, 100); round++) {
    const ids = Array.from({ length: IN_FLIGHT - 1 }, (_, i) => `${round}-${i}`);
    for (const id of ids) client.call(id, 'hold', { count: IN_FLIGHT });
    for (const requestId of ids.reverse()) client.post({ method: 'notifications/cancelled', params: { requestId } });
    assert.equal((await client.ask(round, 'hold', { count: IN_FLIGHT })).id, round);
  }
  await client.assertBackAtStart();
  await client.assertEnds();
});

for (const [kind, flags, paths, count] of [['writes', 'w', '~/file-#', sized(200, 10_000)], ['reads', 'r', '~/hidden/key', sized(50, 10_000)]]) {
  test(`in a flood of refused ${kind}, each reply counts its own and the audit log all`, async (t) => {
    const world = new World(t);
    world.write('~/hidden/key');
    const client = await loadClient(t, world, { filesystem: { denyRead: ['~/hidden'] } });
    for (let id = 0; id < 10; id++) {
      const reply = await client.ask(id, 'violate', { paths: world.path(paths), flags, count });
      const [own, added] = reply.result.content.map(({ text }) => text);
      const listed = reply.result._meta['cordon/violations'].reduce((total, record) => total + record.count, 0);
      assert.deepEqual([reply.id, Number(own), listed + Number(added.match(/and (\d+) more/)?.[1] ?? 0)], [id, count, count]);
    }
    await client.assertBackAtStart();
    await client.assertEnds();
    assert.equal(world.violations().reduce((total, record) => total + record.count, 0), 10 * count);
    fs.closeSync(fs.openSync(world.path(paths), flags));
  });
}

test('a flood of notifications waits for a client that has stopped reading, and arrives whole', async (t) => {
  const client = await loadClient(t, new World(t));
  client.stdout.pause();
  client.call(1, 'flood', { kind: 'notifications', ...flood });
  await untilStalled(client);
  client.stdout.resume();
  for (let i = 0; i < flood.pieces; i++) assert.equal((await client.next()).params.progress, i);
  assert.equal((await client.next()).id, 1);
  client.assertPeakBelow(8);
  await client.assertBackAtStart();
  await client.assertEnds();
});

test('a client that writes and does not read is made to wait', async (t) => {
  const client = await loadClient(t, new World(t), smallMessages);
  client.stdout.pause();
  // Cordon answers these itself, and repeats the id.
  const idOf = (i) => String(i).padEnd(flood.size, 'x');
  const count = Math.min(flood.pieces, 2048);
  for (let i = 0; i < count; i++) client.post({ id: idOf(i) });
  await untilStalled(client);
  client.stdout.resume();
  for (let i = 0; i < count; i++) assert.ok((await client.next()).id === idOf(i));
  client.assertPeakBelow(12);
  await client.assertBackAtStart();
  await client.assertEnds();
});

for (const kind of ['stderr', 'stray lines', 'one endless line']) {
  test(`a flood of ${kind} stops nothing while nobody reads stderr`, async (t) => {
    const client = await loadClient(t, new World(t), smallMessages);
    client.stderr.pause();
    assert.equal((await client.ask(1, 'flood', { kind, ...flood })).result.content[0].text, 'flooded');
    client.assertPeakBelow(10);
    client.stderr.resume();
    await client.assertBackAtStart();
    await client.assertEnds();
  });
}

test('SIGKILL at any moment of the start leaves no process, file or mount', async (t) => {
  const world = new World(t);
  await world.bare('git init -q');
  world.write('~/.ssh/key');
  const env = { TMPDIR: world.mkdir('~/tmp') };
  const launch = () => world.spawn([cordon, '--name', 'killed', '--raw', '--allow-write', '.', 'sh', '-c', 'echo up; sleep 600; :', world.root], { env });
  const traces = () => [fs.readdirSync(world.root, { recursive: true }).sort(), fs.readFileSync('/proc/self/mountinfo', 'utf8').includes(world.root)];
  // Init has no arguments, so it is found by its mounts.
  const running = () => new Set([...processesWith(world.root), ...processesWith(world.root, 'mountinfo')]).size;
  const timeWholeStart = async () => {
    const begun = performance.now();
    const child = launch();
    const output = await Promise.race([new Promise((resolve) => child.stdout.once('data', resolve)), child.done]);
    const taken = performance.now() - begun;
    assert.equal(String(output.stderr ?? output), 'up\n');
    assert.ok(running() >= (hasNamespaces ? 3 : 2));
    assert.equal(hasNamespaces, processesWith(world.root, 'mountinfo').some((pid) => processesWith('cordon-init').includes(pid)));
    await eventually(() => world.exists('~/.local/state/cordon/audit.jsonl'));
    child.kill('SIGKILL');
    await child.done;
    return taken;
  };
  const whole = Math.min(await timeWholeStart(), await timeWholeStart());
  const before = traces();
  const kills = sized(20, 200);
  let early = 0;
  for (let i = 0, seed = 1; i < kills; i++) {
    seed = (seed * 48271) % 2147483647;
    const child = launch();
    // Timers are too coarse.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, (whole * seed) / 2147483647);
    child.kill('SIGKILL');
    await eventually(() => running() === 0);
    // The streams close only when all that held them have gone.
    early += (await child.done).stdout === '' ? 1 : 0;
  }
  t.diagnostic(`${early} of ${kills} were killed before the command spoke`);
  assert.deepEqual(traces(), before);
  await timeWholeStart();
});
