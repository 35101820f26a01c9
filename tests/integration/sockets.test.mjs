// Unix sockets by path.

import assert from 'node:assert/strict';
import net from 'node:net';
import { test } from 'node:test';
import { World, assertHas, hasNamespaces, ok, probe, quiet } from './support/world.mjs';

async function listen(t, path) {
  const server = net.createServer((socket) => socket.destroy());
  await new Promise((resolve) => server.listen(path, resolve));
  t.after(() => server.close());
  return path;
}

const connect = (path) => [probe, 'file', 'connect', path];

test('a host socket is refused and reported, unless it is listed', async (t) => {
  const world = new World(t);
  const [listed, other] = [await listen(t, world.path('~/listed.sock')), await listen(t, world.path('other.sock'))];
  world.link('alias', listed);
  const settings = { filesystem: { allowWrite: ['.'], denyRead: ['~'] }, network: { allowUnixSockets: ['~/listed.sock'] } };
  for (const path of [listed, 'alias']) assert.equal(quiet(await world.confined(settings, connect(path))), 'ok');
  const refused = await world.confined(settings, connect(other));
  assert.equal(refused.stdout, 'EPERM');
  assertHas(refused.violations[0], { kind: 'socket', target: other, rule: 'not in network.allowUnixSockets', remedy: /--socket / });
  assert.equal(ok(await world.bare(connect(other))), 'ok');
  assert.equal(quiet(await world.confined({ network: { allowAllUnixSockets: true } }, connect(other))), 'ok');
  assert.equal(quiet(await world.confined({}, connect('missing.sock'))), 'ENOENT');
});

test('a connect to a descriptor that has no path is refused as it is outside', async (t) => {
  const world = new World(t);
  const command = ['python3', '-c', `
import errno, socket
other = socket.socket(socket.AF_UNIX)
print(errno.errorcode[socket.socket(socket.AF_UNIX).connect_ex(f'/proc/self/fd/{other.fileno()}')])`];
  assert.equal(quiet(await world.confined({ network: { allowUnixSockets: ['/'] } }, command)), 'ECONNREFUSED\n');
  assert.equal(ok(await world.bare(command)), 'ECONNREFUSED\n');
});

test('a host socket does not become allowed by another name', async (t) => {
  const world = new World(t);
  await listen(t, world.path('host.sock'));
  const settings = { filesystem: { allowWrite: ['.'] }, network: { allowUnixSockets: ['listed.sock'] } };
  const script = `ln host.sock listed.sock; ${connect('listed.sock').join(' ')}; ${probe} file bind own; ln -f host.sock own; ${connect('own').join(' ')}`;
  assert.equal(ok(await world.confined(settings, script)), 'ENOENTokEPERM');
  assert.equal(ok(await world.bare(`rm own; ${script}`)), 'okokok');
});

test("the server's own sockets work, wherever it may write", async (t) => {
  const world = new World(t);
  const script = `
import os, socket
for path in ['own.sock', os.getcwd() + '/absolute.sock', os.environ['TMPDIR'] + '/own.sock', '\\0abstract']:
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind(path); server.listen()
    client.connect(server.getsockname()); client.send(b'x')
    print(os.fsdecode(server.getsockname()) == path, server.accept()[0].recv(1))`;
  // Without namespaces, a file stands for an abstract name.
  assert.equal(quiet(await world.confined({ filesystem: { allowWrite: ['.'] } }, ['python3', '-c', script])), `${"True b'x'\n".repeat(3)}${hasNamespaces ? 'True' : 'False'} b'x'\n`);
});

test("the host's abstract and datagram sockets are out of reach", async (t) => {
  const world = new World(t);
  const name = `cordon-test-${process.pid}`;
  const host = world.spawn(['python3', '-uc', `
import socket
abstract, datagram = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
abstract.bind('\\0${name}'); abstract.listen(); datagram.bind('datagram.sock'); print('up')
while True: print(datagram.recv(99))`]);
  await host.says('up');
  const abstract = ['python3', '-c', `import socket; print(socket.socket(socket.AF_UNIX).connect_ex('\\0${name}'))`];
  assert.equal(ok(await world.confined({}, abstract)), '111\n');
  assert.equal(ok(await world.bare(abstract)), '0\n');

  // The pair itself works; only the address is lost on it.
  const pair = [probe, 'syscall', 'datagram-pair', 'datagram.sock'];
  assert.equal(quiet(await world.confined({}, pair)), 'ok');
  ok(await world.bare(['python3', '-c', "import socket; socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'marker', 'datagram.sock')"]));
  await host.says('marker');
  assert.doesNotMatch(host.output(), /escaped/);
  ok(await world.bare(pair));
  await host.says('escaped');
});
