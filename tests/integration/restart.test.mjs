import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { puppet, rawClient, textOf } from './support/clients.mjs';
import { webOrigin } from './support/origins.mjs';
import { logged, sdks, supervised } from './support/supervised.mjs';
import { World, assertHas, eventually, fixture } from './support/world.mjs';

for (const sdk of sdks) describe(sdk, { concurrency: 2 }, () => {
  test('a crashed server comes back as often as allowed, and no call is repeated', async (t) => {
    const world = new World(t);
    const client = await supervised(world, sdk, { restart: { max: 2 } });
    const identities = new Set([await client.text('identity')]);
    for (let crashes = 1; crashes <= 2; crashes++) {
      await Promise.all(['hang', 'crash'].map((name) => assert.rejects(client.call(name), /status 3[^]*last words[^]*not repeated/)));
      identities.add(await client.text('identity'));
      assert.equal((await client.serverGot()).match(/"name":"hang"/g).length, crashes);
    }
    assert.equal(identities.size, 3);
    assert.deepEqual(client.stderr.match(/restarting it in \d+ ms/g), ['restarting it in 100 ms', 'restarting it in 200 ms']);
    assert.deepEqual(client.errors, []);

    const closed = new Promise((resolve) => (client.onclose = resolve));
    await assert.rejects(client.call('crash'), /status 3/);
    await closed;
    assert.deepEqual(logged(world, 'launch').map(({ restarts }) => restarts).slice(-3), [0, 1, 2]);
  });

  test('the log level and the subscriptions outlive the server', async (t) => {
    const updates = [];
    const handlers = { 'notifications/resources/updated': ({ params }) => updates.push(params.uri) };
    const client = await supervised(new World(t), sdk, { restart: { max: 1 } }, { handlers });
    const stateless = sdk === 'v2-modern';
    if (stateless) {
      await client.listen({ resourceSubscriptions: ['test://kept'] });
    } else {
      await client.setLoggingLevel('error');
      for (const uri of ['test://kept', 'test://dropped']) await client.subscribeResource({ uri });
      await client.unsubscribeResource({ uri: 'test://dropped' });
    }
    await assert.rejects(client.call('crash'));
    for (const level of ['info', 'error']) await client.call('log', { level }, { _meta: stateless ? { 'io.modelcontextprotocol/logLevel': 'error' } : undefined });
    await client.call('touch', { uri: 'test://kept' });
    await eventually(() => updates.length > 0);
    assert.deepEqual(client.logs.map(({ data }) => data), ['error']);
    const successorGot = (await client.serverGot()).split('last words').at(-1);
    assert.match(successorGot, stateless ? /subscriptions\/listen/ : /"initialize"[^]*notifications\/initialized[^]*resources\/subscribe.*kept/);
    assert.doesNotMatch(successorGot, /dropped/);
    assert.deepEqual(client.errors, []);
  });
});

test('the successor has a fresh sandbox, and the limit on files that the first had', async (t) => {
  const world = new World(t);
  const script = 'ls $TMPDIR >&2; touch $TMPDIR/left; echo "limit $(ulimit -n)" >&2; read -r; echo \'{"jsonrpc":"2.0","id":1,"result":{}}\'; exit 1';
  const child = world.spawn(['bash', '-c', 'ulimit -Sn 500; exec cordon "$@"', '-', ...world.settings({ restart: { max: 1 } }), '--mcp', 'bash', '-c', script]);
  child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  await eventually(() => child.output('stderr').match(/limit/g)?.length === 2);
  assert.deepEqual(child.output('stderr').match(/^(limit.*|left)$/gm), ['limit 500', 'limit 500']);
});

test('a server that leaves cleanly, whose client has left, or that is told to stop is not restarted', async (t) => {
  const world = new World(t);
  const endings = [
    [0, async (client) => (await client.initialize(), client.act(1, { exit: 0 }))],
    [4, async (client) => (await client.initialize(), client.act(1, { sleep: 200, exit: 4 }), client.stdin.end())],
    [143, async (client) => (await client.initialize(), client.kill('SIGTERM'))],
  ];
  for (const [status, end] of endings) {
    const client = puppet(world, { restart: { max: 5 } });
    await end(client);
    assertHas(await client.done, { status });
  }
  assert.equal(logged(world, 'launch').length, endings.length);
});

test('a call that waits for the successor is answered, also after the end of input or a signal', async (t) => {
  for (const stop of [(client) => client.stdin.end(), (client) => client.kill('SIGTERM')]) {
    const client = puppet(new World(t), { restart: { max: 1 } });
    await client.initialize();
    client.act(1, { exit: 1 });
    assertHas(await client.next(), { id: 1 });
    await new Promise((resolve) => client.stdin.write('{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"next","arguments":{}}}\n', resolve));
    stop(client);
    assertHas(await client.next(), { id: 2 });
    await client.done;
  }
});

const _meta = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} };

test('without a handshake, the start-up hosts serve the launcher and are closed to the first call', async (t) => {
  const world = new World(t);
  const { port, seen } = await webOrigin(t, '127.0.0.1');
  const url = `http://localhost:${port}/`;
  const settings = { network: { startupDomains: [`localhost:${port}`] }, restart: { max: 1 } };
  const client = rawClient(world, [...world.settings(settings), '-c', `curl -sf ${url} >&2 && exec node ${fixture('supervised-server.mjs')}`]);
  const call = (name) => client.request({ id: 1, method: 'tools/call', params: { name, arguments: { urls: [url] }, _meta } });
  for (const launches of [1, 2]) {
    assert.match(textOf((await call('fetch')).result), /^failed\n/);
    assert.equal(seen.length, launches);
    assertHas((await call('crash')).error, { message: /status 3/ });
  }
});

test('a server that ignores the probe still gets its call', async (t) => {
  const world = new World(t);
  const script = `read; read; echo '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}'`;
  const client = rawClient(world, [...world.settings({ network: { startupDomains: ['registry.test'] } }), '-c', script]);
  assertHas(await client.request({ id: 1, method: 'tools/call', params: { name: 'a', _meta } }), { id: 1, result: { content: [] } });
});

test('a call that times out or is cancelled before the successor is ready is never run', async (t) => {
  const world = new World(t);
  const ready = world.write('ready');
  const script = `until [ -s ready ]; do sleep 0.02; done; exec node ${fixture('puppet.mjs')}`;
  const client = rawClient(world, [...world.settings({ restart: { max: 1 }, limits: { callSeconds: 1 } }), '-c', script]);
  const call = (id, actions) => client.post({ id, method: 'tools/call', params: { name: 'a', arguments: actions } });
  await client.initialize();
  world.write(ready, '');
  call(1, { exit: 1 });
  await client.says('restarting', 'stderr');
  call(2, { stderr: 'ran late\n' });
  call(3, { stderr: 'ran cancelled\n' });
  client.post({ method: 'notifications/cancelled', params: { requestId: 3 } });
  await client.says('"id":2');
  world.write(ready);
  await client.says('notifications/initialized', 'stderr');
  call(4, { stderr: 'ran in time\n' });
  await client.says('ran in time', 'stderr');
  assert.deepEqual(client.output('stderr').match(/^ran .*/gm), ['ran in time']);
});

for (const sdk of sdks) {
  test(`${sdk}: a weakening reaches the client once, and is no violation`, async (t) => {
    const world = new World(t);
    const structured = { name: 'structured', inputSchema: { type: 'object' }, outputSchema: { type: 'object', properties: { n: { type: 'number' } }, additionalProperties: false } };
    const client = await supervised(world, sdk, { network: { allowAllUnixSockets: true }, restart: { max: 1 } }, { catalog: { pages: [[structured]] } });
    await client.toolNames();
    const call = () => client.call('structured', {}, { _meta: sdk === 'v2-modern' ? { 'io.modelcontextprotocol/logLevel': 'info' } : undefined });
    const first = await call();
    assertHas(first, { isError: undefined, structuredContent: { n: 1 } });
    assert.match(textOf(first), /^structured\n\[cordon\] A note for the user.*\n- network.allowAllUnixSockets is on/);
    await assert.rejects(client.call('crash'));
    assert.equal(textOf(await call()), 'structured');
    assert.equal(client.reports().length, 1);
    assertHas(client.reports()[0], { kind: 'weakening', rule: /allowAllUnixSockets/, refused: false });
    assert.deepEqual([world.violations(), client.errors], [[], []]);
  });
}
