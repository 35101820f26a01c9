// Limits, and what the audit log keeps.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { connect, puppet, reportsIn, textOf } from './support/clients.mjs';
import { logged, sdks, supervised } from './support/supervised.mjs';
import { World, assertHas, eventually, fixture, hasNamespaces, ok, quiet } from './support/world.mjs';

const unconfined = (world, sdk) => connect(world, sdk, [fixture('supervised-server.mjs')], { command: process.execPath });

for (const sdk of sdks) describe(sdk, { concurrency: 2 }, () => {
  test('callSeconds answers a stuck call and cancels it', async (t) => {
    const world = new World(t);
    const client = await supervised(world, sdk, { limits: { callSeconds: 2 } });
    const result = await client.call('hang');
    assert.equal(result.isError, true);
    assertHas(reportsIn(result)[0], { kind: 'limit', target: 'hang', rule: 'limits.callSeconds: 2' });
    await eventually(() => client.stderr.includes('was cancelled'));
    assert.equal(textOf(await client.call('next')), 'ran next');
    await eventually(() => logged(world, 'call').length > 0);
    assertHas(logged(world, 'call')[0], { tool: 'hang', outcome: 'timed out' });
    assert.deepEqual(client.errors, []);
    // Unconfined, nothing answers before the client itself gives up.
    await assert.rejects((await unconfined(world, sdk)).call('hang', {}, { timeout: 3000 }), /Request timed out/);
  });

  test('Node runs under memoryMiB until it takes more', async (t) => {
    const world = new World(t);
    const client = await supervised(world, sdk, { limits: { memoryMiB: 200 }, restart: { max: 1 } });
    assert.equal(textOf(await client.call('allocate', { mebibytes: 32 })), 'allocated');
    await assert.rejects(client.call('allocate', { mebibytes: 2048 }), /SIGKILL[^]*limits.memoryMiB: 200/);
    assertHas(world.violations()[0], { kind: 'limit', tool: 'allocate' });
    assert.equal(await client.text('next'), 'ran next');
    // Twice the limit is enough here, and fits a small machine.
    assert.equal(textOf(await (await unconfined(world, sdk)).call('allocate', { mebibytes: 400 })), 'allocated');
  });
});

test('memoryMiB counts all processes together, and private files', async (t) => {
  const world = new World(t);
  const hold = `python3 -c 'import time; kept = b"x" * (60 << 20); print("held", flush=True); time.sleep(60)'`;
  const fill = 'head -c 120M /dev/zero > $TMPDIR/big; exec sleep 60';
  // Without mounts, the private folders are on a disk.
  if (!hasNamespaces) assert.doesNotMatch(ok(await world.confined({ limits: { memoryMiB: 100 } }, 'stat -f -c %T $TMPDIR')), /tmpfs/);
  for (const script of [`${hold} & ${hold} & wait -n`, ...(hasNamespaces ? [fill] : [])]) {
    const result = await world.confined({ limits: { memoryMiB: 100 } }, ['bash', '-c', script]);
    assert.equal(result.status, 137);
    assertHas(result.violations[0], { kind: 'limit', rule: 'limits.memoryMiB: 100' });
    const brief = script.replaceAll('sleep(60)', 'sleep(1)').replace('sleep 60', 'sleep 1');
    ok(await world.bare(brief, { env: { TMPDIR: world.home } }));
  }
  assert.equal(quiet(await world.confined({ limits: { memoryMiB: 100 } }, hold.replace('sleep(60)', 'sleep(0.5)'))), 'held\n');
});

test('processes bounds the processes, and not the threads', async (t) => {
  const world = new World(t);
  const command = ['python3', '-c', `
import os, signal, threading
for _ in range(20): threading.Thread(target=signal.pause, daemon=True).start()
children = []
try:
    while len(children) < 20:
        children.append(os.posix_spawnp('sleep', ['sleep', '60'], {}))
except BlockingIOError:
    pass
print(len(children))
for child in children: os.kill(child, 9)`];
  const result = await world.confined({ limits: { processes: 5 } }, command);
  assert.equal(ok(result), '4\n');
  assertHas(result.violations[0], { kind: 'limit', rule: 'limits.processes: 5' });
  assert.equal(ok(await world.bare(command)), '20\n');
});

test('openFiles holds for Node, which raises its own limit', async (t) => {
  const world = new World(t);
  const command = ['node', '-e', `let last; try { for (let i = 0; i < 200; i++) last = fs.openSync('/etc/passwd') } catch (e) { console.log(e.code) } console.log(last > 63)`];
  const result = await world.confined({ limits: { openFiles: 64 } }, command);
  assert.equal(ok(result), 'EMFILE\nfalse\n');
  assertHas(result.violations[0], { kind: 'limit', rule: 'limits.openFiles: 64' });
  assert.equal(ok(await world.bare(command)), 'true\n');
});

test('the audit log has launches and calls, and no argument, result or secret', async (t) => {
  const world = new World(t);
  const client = puppet(world, {}, { flags: ['--name', 'audited', '--env', 'API_TOKEN'], env: { API_TOKEN: 'confidential' } });
  await client.initialize();
  for (const [id, actions] of [{ echo: 'confidential', sleep: 50 }, { error: 'confidential' }, { result: { content: [], isError: true } }].entries()) {
    client.act(id, actions);
    await client.next();
  }
  client.stdin.end();
  await client.done;
  ok(await world.confined({}, ['true', 'confidential']));
  assertHas(logged(world, 'launch')[0], { format: 1, server: 'audited', program: 'node', time: /Z$/ });
  assert.deepEqual(logged(world, 'call').map(({ tool, outcome }) => `${tool} ${outcome}`), ['tool-0 ok', 'tool-1 error', 'tool-2 tool error']);
  assert.ok(logged(world, 'call')[0].milliseconds >= 45);
  assert.doesNotMatch(JSON.stringify(world.audit()), /confidential/);
});

test('a full disk does not stop the relay', async (t) => {
  const world = new World(t);
  const disk = world.mkdir('~/disk');
  const script = `mount -t tmpfs -o size=4k none ${disk}; head -c 4096 /dev/zero > ${disk}/filler; exec cordon "$@"`;
  const child = world.spawn(['unshare', '--map-root-user', '--mount', 'bash', '-ec', script, '-', ...world.settings({}), 'node', fixture('puppet.mjs')], { env: { XDG_STATE_HOME: disk } });
  const requests = [{ method: 'initialize', params: {} }, { method: 'tools/call', params: { name: 'a', arguments: { write: 'x' } } }];
  child.stdin.end(requests.map((request, id) => `${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`).join(''));
  const result = await child.done;
  assertHas(reportsIn(JSON.parse(ok(result).trim().split('\n').at(-1)).result)[0], { kind: 'file.write' });
  assert.equal(result.stderr.match(/the audit log is incomplete.*No space/g).length, 1);
});

for (const [name, result] of Object.entries({ 'with no call in flight': undefined, 'during a call that became a task': { task: { taskId: 't', status: 'working' } } })) {
  test(`a violation ${name} comes with the next failed result`, async (t) => {
    const world = new World(t);
    const client = puppet(world);
    await client.initialize();
    await client.request({ id: 'quiet', method: 'logging/setLevel', params: { level: 'error' } });
    // A ping is no call, but the puppet acts on it all the same.
    await client.request({ id: 1, method: result ? 'tools/call' : 'ping', params: { name: 'start', arguments: { write: 'late', result: result ?? {} } } });
    await eventually(() => world.violations().length > 0);
    const reply = async (id, isError) => (client.act(id, { result: { content: [], isError } }), (await client.next()).result);
    assert.deepEqual(reportsIn(await reply(2, false)), []);
    assertHas(reportsIn(await reply(3, true))[0], { target: world.path('late') });
    assert.deepEqual(reportsIn(await reply(4, true)), []);
  });
}
