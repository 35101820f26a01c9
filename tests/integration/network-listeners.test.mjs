// The server's own listeners, and the ways out of a network that it may share with the host.

import assert from 'node:assert/strict';
import net from 'node:net';
import { test } from 'node:test';
import { serve } from './support/origins.mjs';
import { World, assertHas, cordon, eventually, hasNamespaces, ok, probe, quiet } from './support/world.mjs';

const python = (code) => ['python3', '-uc', `import errno, os, socket, struct, subprocess, sys
def reaches(host, port):
    try: socket.create_connection((host, port), 0.5).close(); return True
    except OSError: return False
${code}`];

async function start(world, argv) {
  const child = world.spawn(argv);
  await child.says('up\n');
  return child;
}

// With namespaces, the broker makes the sockets only where it cannot copy them.
const machines = { '': [], ...(hasNamespaces && { ', without pidfd_getfd': [probe, 'without', 'pidfd_getfd'] }) };
for (const [machine, prefix] of Object.entries(machines)) {
  const confined = (world, command, settings = {}) => [...prefix, cordon, ...world.settings(settings), '--raw', ...command];

  test(`only the server can connect to its listeners, however it binds them${machine}`, async (t) => {
    const world = new World(t);
    const command = python(`
servers = [socket.create_server(('127.0.0.1', 7001)), socket.create_server(('0.0.0.0', 7002)),
    socket.create_server(('::', 7003), family=socket.AF_INET6, dualstack_ipv6=True), socket.socket(), socket.socket(socket.AF_INET6)]
for server in servers:
    server.listen()
    # Whatever might take a key or a filter off.
    for level, option, value in [(6, 14, struct.pack('H', 2).ljust(216, b'\\0')), (6, 32, struct.pack('H', 2).ljust(128, b'\\0') + b'\\1'.ljust(88, b'\\0'))]:
        try: server.setsockopt(level, option, value)
        except OSError: pass
names = [server.getsockname()[:2] for server in servers]
print(all(reaches('127.0.0.1', port) for _, port in names), repr(names), 'up', sep=';'); sys.stdin.read()`);
    for (const [argv, expected] of [[confined(world, command), '0\n'], [command, '5\n']]) {
      const server = await start(world, argv);
      const [isReachedInside, names] = server.output().split(';');
      assert.equal(isReachedInside, 'True');
      assert.equal(ok(await world.bare(python(`from concurrent.futures import ThreadPoolExecutor
print(sum(ThreadPoolExecutor(9).map(lambda name: any(reaches(host, name[1]) for host in [name[0], '127.0.0.1', '::1', '192.0.2.1']), ${names})))`))), expected);
      server.stdin.end();
      ok(await server.done);
    }
  });

  test(`two servers and the host can use one port, and a closed socket frees it${machine}`, async (t) => {
    const world = new World(t);
    await serve(t, net.createServer((socket) => socket.end('host')), '127.0.0.1', 7010);
    const command = python(`
probe = socket.socket(); probe.bind(('127.0.0.1', 7010)); probe.close()
socket.create_server(('127.0.0.1', 7010)).close()
server = socket.socket(); server.bind(('127.0.0.1', 7010)); server.listen()
client = socket.create_connection(('localhost', 7010)); peer = server.accept()[0]
client.send(b'own'); client.close()
print(peer.recv(9), peer.recv(9), 'up'); sys.stdin.read()`);
    const servers = [await start(world, confined(world, command)), await start(world, confined(world, command))];
    for (const server of servers) assert.equal(server.output(), "b'own' b'' up\n");
  });

  test(`a socket keeps working when it is duplicated, inherited, or one of many that are dropped${machine}`, async (t) => {
    const world = new World(t);
    const port = await serve(t, net.createServer((socket) => socket.end('hello')));
    const command = python(`
first = socket.socket(); first.setsockopt(6, socket.TCP_NODELAY, 1); kept = first.dup(); first.close()
if os.fork(): kept.close(); sys.exit(os.wait()[1])
for _ in range(300): socket.socket().close()
kept.connect(('203.0.113.1', ${port}))
print(kept.recv(9), kept.getsockopt(6, socket.TCP_NODELAY), errno.errorcode[kept.connect_ex(('203.0.113.1', ${port}))])`);
    for (const argv of [confined(world, command, { network: { allowedDomains: ['203.0.113.1'] } }), command])
      assert.equal(ok(await world.exec(argv)), "b'hello' 1 EISCONN\n");
  });
}

test("the host's service is not reached by any loopback address, by Fast Open, or by another protocol", async (t) => {
  const world = new World(t);
  let reached = 0;
  await serve(t, net.createServer((socket) => (reached++, socket.destroy())), '::', 7020);
  const command = python(`
own = socket.create_server(('127.0.0.1', 0)).getsockname()[0]
for host in ['127.0.0.1', '127.0.0.2', '0.0.0.0', '::1', '::', '::ffff:127.0.0.1', '192.0.2.1', own]: reaches(host, 7020)
def twice(s): s.connect_ex(('127.0.0.1', 9)); s.connect(('127.0.0.1', 7020))
for act in [lambda s: s.sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', 7020)), lambda s: s.sendmsg([b'x'], [], socket.MSG_FASTOPEN, ('127.0.0.1', 7020)),
        lambda s: socket.socket(proto=262).connect(('127.0.0.1', 7020)), twice]:
    try: act(socket.socket())
    except OSError: pass`);
  ok(await world.confined({ network: { allowedDomains: ['allowed.test'] } }, command));
  assert.equal(reached, 0);
  ok(await world.bare(command));
  await eventually(() => reached >= 11);
});

test('options that would send a packet elsewhere are refused where the network is shared', async (t) => {
  const world = new World(t);
  const command = python(`
group = struct.pack('I4xHH4s', 1, 2, 0, socket.inet_aton('239.1.1.1')).ljust(136, b'\\0')
for level, option, value in [(0, socket.IP_OPTIONS, b'\\1' * 4), (0, 42, group), (1, socket.SO_BINDTODEVICE, b'lo'), (0, socket.IP_TOS, 16)]:
    try: socket.socket().setsockopt(level, option, value); print('ok', end=' ')
    except OSError as error: print(errno.errorcode[error.errno], end=' ')`);
  const result = await world.confined({}, command);
  assert.equal(ok(result), hasNamespaces ? 'ok ok ok ok ' : 'EPERM EPERM EPERM ok ');
  if (!hasNamespaces) assertHas(result.violations[0], { kind: 'socket', target: 'IP option 4' });
  assert.equal(ok(await world.bare(command)), 'ok ok ok ok ');
});

test("the server's abstract names are its own, and are free again once closed", async (t) => {
  const world = new World(t);
  const command = python(`
def listen(name):
    server = socket.socket(socket.AF_UNIX); server.bind(name); server.listen(); return server
listen('\\0shared').close()
servers = [listen('\\0shared'), listen('')]
try: listen('\\0shared')
except OSError as error: print(errno.errorcode[error.errno])
# A failed connect gives this one a name of the kernel's choice.
unnamed = socket.socket(socket.AF_UNIX); unnamed.setsockopt(1, socket.SO_PASSCRED, 1)
closed = listen(os.environ.get('TMPDIR', '.') + '/closed'); name = closed.getsockname(); closed.close(); unnamed.connect_ex(name)
try: unnamed.listen()
except OSError: pass
print(socket.socket(socket.AF_UNIX).connect_ex('\\0shared'), socket.socket(socket.AF_UNIX).connect_ex(servers[1].getsockname()), 'up'); sys.stdin.read()`);
  const listening = async () => ok(await world.bare("awk '$4 == 10000 && $8 ~ /^@/' /proc/net/unix | wc -l"));
  for (const [argv, count] of [[[cordon, '--raw', ...command], '0\n'], [command, '3\n']]) {
    const server = await start(world, argv);
    assert.equal(server.output(), 'EADDRINUSE\n0 0 up\n');
    assert.equal(await listening(), count);
    server.stdin.end();
    ok(await server.done);
  }
});

test('a port that the server has closed refuses connections at once', async (t) => {
  const world = new World(t);
  const command = python(`
picked = socket.socket(); picked.bind(('127.0.0.1', 7030)); picked.close()
server = socket.socket(); server.bind(('127.0.0.1', 7031)); server.listen()
client = socket.create_connection(('127.0.0.1', 7031)); server.accept()[0].close(); client.close(); server.close()
for port in [7030, 7031]:
    try: socket.create_connection(('127.0.0.1', port), 5)
    except OSError as error: print(type(error).__name__)`);
  assert.equal(ok(await world.confined({}, command)), 'ConnectionRefusedError\n'.repeat(2));
});

test('a UDP socket has no route, and binding one is reported where the network is shared', async (t) => {
  const result = await new World(t).confined({}, python(`
print(errno.errorcode[socket.socket(type=socket.SOCK_DGRAM).connect_ex(('203.0.113.1', 53))])
try: socket.socket(type=socket.SOCK_DGRAM).bind(('127.0.0.1', 7040))
except PermissionError: print('refused')`));
  assert.equal(ok(result), hasNamespaces ? 'ENETUNREACH\n' : 'ENETUNREACH\nrefused\n');
  assert.deepEqual(result.violations.map(({ target }) => target), hasNamespaces ? [] : ['a UDP port']);
});

test("Node and Java list the machine's interfaces", async (t) => {
  const world = new World(t);
  assert.equal(quiet(await world.confined({}, ['node', '-p', "'lo' in os.networkInterfaces()"])), 'true\n');
  world.write('List.java', 'class List { public static void main(String[] a) throws Exception { System.out.println(java.net.NetworkInterface.getByName("lo").isLoopback()); } }');
  assert.equal(ok(await world.confined({}, ['java', '-XX:-UsePerfData', 'List.java'])), 'true\n');
});
