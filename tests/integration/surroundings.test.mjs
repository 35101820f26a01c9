// What a program sees of its own process, user and machine looks as it does outside.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { describe, test } from 'node:test';
import { machineFor } from './support/machine.mjs';
import { World, assertHas, cordon, ok, quiet } from './support/world.mjs';

describe('process ids', () => {
  test('the parent is an ordinary live process, and the group can be signalled by its id', async (t) => {
    const world = new World(t);
    const script = `
import os, signal
assert os.getppid() > 1 and os.getpgrp() > 1 and os.getsid(0) > 1
assert 'PPid:\\t%d\\n' % os.getppid() in open('/proc/self/status').read()
os.kill(os.getppid(), 0)
signal.signal(signal.SIGTERM, lambda *_: print('signalled'))
os.killpg(os.getpgrp(), signal.SIGTERM)`;
    assert.equal(quiet(await world.cordon(['python3', '-c', script])), 'signalled\n');
    assert.equal(ok(await world.bare(['setsid', '--wait', 'sh', '-c', 'trap : TERM; python3 -c "$0"; exit $?', script])), 'signalled\n');
  });

  test('they differ from run to run, so a stale PID file does not name the next server', async (t) => {
    const world = new World(t);
    const ids = [];
    for (let run = 0; run < 4; ++run) ids.push(ok(await world.cordon(['-c', 'echo $$'])));
    assert.ok(new Set(ids).size > 1, ids.join());
  });

  test('the exit status arrives, whatever the command does to its parent', async (t) => {
    const world = new World(t);
    for (const act of ['kill -KILL $PPID', 'kill -STOP $PPID', 'kill -TERM $PPID', 'kill -KILL -1']) {
      assertHas(await world.cordon(['-c', `${act}; echo on; exit 42`]), { status: 42, stdout: 'on\n' });
      assertHas(await world.cordon(['-c', `${act}; kill -SEGV $$`]), { status: 139 });
    }
  });

  test('a command that asks its parent to trace it does not stay stopped', async (t) => {
    const script = 'import ctypes, os, signal; print(ctypes.CDLL(None).ptrace(0, 0, 0, 0), flush=True); os.kill(os.getpid(), signal.SIGUSR1)';
    assertHas(await new World(t).cordon(['python3', '-c', script]), { status: 138, stdout: '0\n' });
  });
});

test("the broker asks for a short time slice, and the command keeps the user's scheduling", async (t) => {
  const world = new World(t);
  // sched_getattr gives the nice value and the slice, which is 0 before Linux 6.12.
  const script = `
import ctypes, platform, struct, sys
for pid in sys.argv[1:]:
    out = ctypes.create_string_buffer(48)
    assert ctypes.CDLL(None).syscall({'x86_64': 315, 'aarch64': 275}[platform.machine()], int(pid), out, 48, 0) == 0
    print(*struct.unpack_from('i4xQ', out, 16))`;
  const own = ok(await world.bare(['nice', 'python3', '-c', script, '0']));
  const withInit = `python3 -c "$0" 0 $(awk '/^PPid/ { print $2 }' /proc/$PPID/status)`;
  assert.equal(ok(await world.bare(['nice', cordon, 'sh', '-c', withInit, script])), own + own.replace(/ [1-9]\d*/, ' 100000'));
});

const ID = 4321;

/** Runs things as the user ID, on a machine whose /etc and /run the test can change through `admin`. */
async function otherMachine(world) {
  const machine = await machineFor(world);
  await machine.admin('mount -t tmpfs -o mode=755 run /run');
  const asOther = [...machine.asUser, 'unshare', `--map-user=${ID}`, `--map-group=${ID}`];
  return {
    ...machine,
    replace: (path, text) => machine.admin(`mount --bind ${world.write(`${world.root}/etc/${path}`, text)} ${path}`),
    run: (argv) => world.exec([...asOther, ...argv]),
  };
}

/** Answers as systemd-homed does, in the Varlink protocol. */
async function serveUserDatabase(world, machine) {
  const folder = world.mkdir(`${world.root}/userdb`);
  const user = { userName: 'roamer', uid: ID, gid: ID, homeDirectory: '/home/roamer', realName: 'A Roamer', disposition: 'regular' };
  const server = net.createServer((socket) => socket.on('error', () => {}).on('data', (bytes) => {
    const { parameters: { uid, gid, userName } } = JSON.parse(String(bytes).slice(0, -1));
    const record = uid === ID || userName === user.userName ? user : gid === ID ? { groupName: 'roamers', gid: ID } : undefined;
    socket.write(`${JSON.stringify(record ? { parameters: { record: { ...record, service: 'io.example.Test' } } } : { error: 'io.systemd.UserDatabase.NoRecordFound', parameters: {} })}\0`);
  }));
  await new Promise((resolve) => server.listen(`${folder}/io.example.Test`, resolve));
  world.cleanups.push(() => void server.close());
  await machine.admin(`mkdir -p /run/systemd/userdb; mount --bind ${folder} /run/systemd/userdb`);
}

describe('users and groups', () => {
  test('one that only a daemon knows has its name', async (t) => {
    const world = new World(t);
    const machine = await otherMachine(world);
    await serveUserDatabase(world, machine);
    await machine.replace('/etc/nsswitch.conf', 'passwd: systemd [NOTFOUND=return] files\ngroup: files [SUCCESS=merge] systemd\n');
    const argv = ['sh', '-ec', 'id -un; id -gn; getent passwd roamer; node -p "os.userInfo().username"; ssh -T -G host | grep "^user "'];
    const expected = ok(await machine.run(argv));
    assert.match(expected, /^roamer\nroamers\nroamer:x:4321:4321:A Roamer:\/home\/roamer:.*\nroamer\nuser roamer\n$/);
    assertHas(await machine.run([cordon, ...argv]), { status: 0, stdout: expected, stderr: '' });
    assert.deepEqual(world.violations(), []);
  });

  test('a change to another id fails with EPERM, as for any user', async (t) => {
    const script = `
import errno, os
for kind, own in ('u', os.getuid()), ('g', os.getgid()):
    for form, count in ('', 1), ('re', 2), ('res', 3):
        call = getattr(os, f'set{form}{kind}id')
        call(*[own] * count)
        for place in range(count):
            try: call(*[own + 1 if at == place else -1 for at in range(count)])
            except OSError as error: print(errno.errorcode[error.errno])`;
    assert.equal(quiet(await new World(t).cordon(['python3', '-c', script])), 'EPERM\n'.repeat(12));
  });

  test('no daemon is asked, unless a socket is allowed', async (t) => {
    const world = new World(t);
    const machine = await otherMachine(world);
    await machine.replace('/etc/nsswitch.conf', 'passwd:\tsss [ NOTFOUND=return ] files altfiles # why\ngroup: files [SUCCESS=merge] ldap\nservices: db files\n');
    const seen = async (settings) => ok(await machine.run([cordon, ...world.settings(settings), 'grep', '-v', '^hosts', '/etc/nsswitch.conf']));
    assert.equal(await seen({}), 'passwd: files altfiles\ngroup: files [SUCCESS=merge]\nservices: db files\n');
    assert.equal(await seen({ network: { allowUnixSockets: ['/run/nslcd/socket'] } }),
      'passwd: files sss [ NOTFOUND=return ] altfiles\ngroup: files [SUCCESS=merge] ldap\nservices: db files\n');
  });

  test("the user's entry has the private home, and otherwise stays as it is", async (t) => {
    const world = new World(t);
    const machine = await otherMachine(world);
    const passwd = (home) => `# old:x:${ID}:1::/old:\nother:x:1:${ID}::/other:/bin/sh\nme:x:${ID}:${ID}::${home}:/bin/sh\nnobody:x:65534:65534::/:\n`;
    await machine.replace('/etc/passwd', passwd('/elsewhere'));
    assert.equal(ok(await machine.run([cordon, 'cat', '/etc/passwd'])), passwd('/elsewhere'));
    const [home, ...lines] = ok(await machine.run([cordon, '--private-home', '-c', 'echo $HOME; cat /etc/passwd'])).split('\n');
    assert.equal(lines.join('\n'), passwd(home));
  });
});

// Only root can make a file that is root's and not the user's.
if (process.getuid() === 0) {
  test("ssh accepts root's included files, and follows them", async (t) => {
    const world = new World(t);
    const machine = await machineFor(world);
    world.write(`${world.root}/ssh/ssh_config`, 'Include /etc/ssh/ssh_config.d/*.conf # more\n');
    world.write(`${world.root}/ssh/ssh_config.d/a.conf`, `Port 2201\nMatch final all\n  include="${world.root}/crypto policy" relative\n`);
    world.write(`${world.root}/crypto policy`, 'Compression yes\n');
    world.write(`${world.root}/ssh/relative`, 'ConnectTimeout 7\n');
    world.link(`${world.root}/ssh/ssh_config.d/b.conf`, world.write(`${world.root}/vendor.conf`, 'User vendor\n'));
    fs.copyFileSync(cordon, `${world.root}/cordon`);
    await machine.admin(`mount --bind ${world.root}/ssh /etc/ssh; chmod -R a+rX ${world.root}; chown -R ${ID} ${world.home}`);
    await machine.admin(`mount --bind ${world.write(`${world.root}/passwd`, `me:x:${ID}:${ID}::${world.home}:\n`)} /etc/passwd`);
    const run = (...argv) => world.exec([...machine.asUser, 'setpriv', `--reuid=${ID}`, `--regid=${ID}`, '--clear-groups', ...argv]);
    const expected = ok(await run('ssh', '-G', 'host'));
    for (const line of ['port 2201', 'compression yes', 'connecttimeout 7', 'user vendor']) assert.ok(expected.includes(`${line}\n`), line);
    assert.equal(ok(await run(`${world.root}/cordon`, 'ssh', '-G', 'host')), expected);
  });
}

test('a single-file .NET program has a place to unpack itself and run from', async (t) => {
  const world = new World(t);
  const unpack = 'mkdir -p "$DOTNET_BUNDLE_EXTRACT_BASE_DIR/app" && cp /bin/echo "$_" && "$_/echo" ran';
  assert.equal(quiet(await world.cordon(['-c', unpack])), 'ran\n');
  assert.equal(quiet(await world.confined({}, unpack)), 'ran\n');
  assert.equal(ok(await world.cordon(['printenv', 'DOTNET_BUNDLE_EXTRACT_BASE_DIR'], { env: { DOTNET_BUNDLE_EXTRACT_BASE_DIR: '/mine' } })), '/mine\n');
});
