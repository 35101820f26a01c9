// What the kernel holds: namespaces, mounts and the filter.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World, assertHas, cordon, hasNamespaces, ok, probe, quiet, slowdown, testWithNamespaces } from './support/world.mjs';

test('reads: denyRead hides, allowRead reopens, and the order never matters', async (t) => {
  const world = new World(t);
  const files = ['~/open', '~/a/x', '~/a/b/x', '~/a/b/c/x', '~/a/one', '~/file', 'relative/x'].map((name) => world.write(name, `${name}\n`));
  const script = `cat ${files.join(' ')}; ls ~/a; true`;
  assert.equal(ok(await world.bare(script)).split('\n').length, files.length + 4);
  const denyRead = ['~/a', world.path('~/a/b/c/'), '~/file', './relative'];
  const allowRead = ['~/a/b', '~/a/one'];
  for (const filesystem of [{ denyRead, allowRead }, { allowRead: [...allowRead].reverse(), denyRead: [...denyRead].reverse() }]) {
    const result = await world.confined({ filesystem }, script);
    assert.equal(result.stdout, '~/open\n~/a/b/x\n~/a/one\n');
    assert.deepEqual(result.violations.map((entry) => entry.target), ['~/a/x', '~/a/b/c/x', '~/file', 'relative/x', '~/a'].map((name) => world.path(name)));
    assertHas(result.violations[0], { kind: 'file.read', operation: 'openat', rule: 'filesystem.denyRead: ~/a' });
  }
});

test('a hidden file stays hidden by any route', async (t) => {
  const world = new World(t);
  world.write('~/secret/key', 'the key');
  world.link('shortcut', '../secret');
  const routes = ['cat shortcut/key', 'cd ~/secret && cat key', 'cat /proc/self/root$HOME/secret/key', 'cat /proc/self/cwd/../secret/key',
    'ln ~/secret/key hard && cat hard', 'mv ~/secret ~/moved && cat ~/moved/key'];
  for (const route of routes) {
    const result = await world.confined({ filesystem: { denyRead: ['~/secret'], allowWrite: ['~'] } }, route);
    assertHas(result, { status: 1, stdout: '', stderr: /^(cat|ln|mv): /m });
    assertHas(result.violations[0], { target: /\/secret(\/key)?$/, rule: /filesystem.denyRead: ~\/secret/ });
    assert.equal(ok(await world.bare(route)), 'the key', route);
  }
});

// WSL2 shows the whole system again under /mnt/wslg/distro, and Toolbx under /run/host.
test('a rule holds where its folder is mounted a second time', async (t) => {
  const world = new World(t);
  for (const name of ['~/secret/key', '~/open', '~/a.pem', 'locked']) world.write(name, `${name}\n`);
  const again = world.mkdir(`${world.root}/the same`);
  const mounted = ['unshare', '--map-root-user', '--mount', 'sh', '-ec', 'mount --bind ~ "$0"; exec "$@"', again];
  const script = ['sh', '-c', 'cd "$0"; cat secret/key a.pem open; echo > project/locked && echo written; true', again];
  const filesystem = { denyRead: ['~/secret', '~/*.pem'], allowWrite: [again], denyWrite: ['locked'] };
  assert.equal(ok(await world.exec([...mounted, cordon, ...world.settings({ filesystem }), ...script])), '~/open\n');
  assertHas(world.violations()[0], { target: `${again}/secret/key`, rule: 'filesystem.denyRead: ~/secret' });
  assert.equal(ok(await world.exec([...mounted, ...script])), '~/secret/key\n~/a.pem\n~/open\nwritten\n');
  const secondViewHidden = world.settings({ filesystem: { denyRead: [again] } });
  assert.equal(ok(await world.exec([...mounted, cordon, ...secondViewHidden, 'cat', world.path('~/open')])), '~/open\n');
});

test('with the root hidden, what is listed still runs', async (t) => {
  const world = new World(t);
  world.write('~/other');
  world.write('a', 'mine');
  const script = 'cat a ~/other > $TMPDIR/x; cat $TMPDIR/x';
  const result = await world.confined({ filesystem: { denyRead: ['/'], allowRead: ['/usr', '/etc', '.'] } }, script);
  assert.equal(result.stdout, 'mine');
  assertHas(result.violations.at(-1), { target: world.path('~/other'), rule: 'filesystem.denyRead: /' });
  assert.equal(ok(await world.bare(script, { env: { TMPDIR: world.home } })), 'mineoriginal');
});

test('a missing file is no violation', async (t) => {
  const world = new World(t);
  world.mkdir('~/hidden');
  const result = await world.confined({ filesystem: { denyRead: ['~/hidden', '~/absent'] } },
    'cat nothing ~/hidden/nothing ~/absent/x; rm nothing; chmod 600 nothing; touch no/such; mkdir -p ~/project; mv a b');
  assert.deepEqual(result.violations, []);
  assert.equal(result.stderr.match(/No such file/g).length, 7);
  const present = await world.confined({ filesystem: { denyRead: ['~/hidden'] } }, ['cat', world.write('~/hidden/nothing')]);
  assertHas(present.violations[0], { target: world.path('~/hidden/nothing') });
});

test('writes: only under allowWrite, denyWrite wins, and nothing lands elsewhere', async (t) => {
  const world = new World(t);
  const filesystem = { allowWrite: ['locked/inner', '.', '~/out'], denyWrite: ['locked', 'not-yet'], denyRead: ['hidden'] };
  for (const folder of ['locked/inner', 'hidden', '~/out', '~/other']) world.mkdir(folder);
  quiet(await world.confined({ filesystem }, 'echo a > a && mkdir -p d/e && echo b > ~/out/b'));
  assert.equal(world.read('a') + world.read('~/out/b'), 'a\nb\n');
  const cases = [['locked/x', /denyWrite: locked/], ['locked/inner/x', /denyWrite: locked/], ['not-yet', /denyWrite: not-yet/],
    ['hidden/x', /denyRead: hidden/], ['~/other/x', /not in filesystem.allowWrite/], ['~/outside', /not in/]];
  for (const [name, rule] of cases) {
    const result = await world.confined({ filesystem }, `echo x > ${name}`);
    assert.equal(result.status, 1, name);
    assertHas(result.violations[0], { kind: 'file.write', target: world.path(name), rule });
    assert.equal(world.exists(name), false);
    ok(await world.bare(`echo x > ${name}`));
  }
});

testWithNamespaces('the mounts alone hold the rules', async (t) => {
  const world = new World(t);
  world.write('.git/config');
  world.write('sub/.vscode/tasks.json');
  world.write('a/b/c/.bashrc');
  world.write('.ignore', '*');
  const env = { RIPGREP_CONFIG_PATH: world.write('~/rg.conf', '--glob=!*') };
  const mounts = async (extra) => quiet(await world.confined({ filesystem: { allowWrite: ['.'] }, ...extra }, ['cat', '/proc/self/mountinfo'], { env }))
    .trim().split('\n').map((line) => line.split(' ')).map((fields) => `${fields[5].slice(0, 2)} ${fields[4].replace(world.project, '.')}`);
  const shallow = await mounts({});
  assert.deepEqual(shallow.filter((line) => line.startsWith('rw') && line !== 'rw /proc').sort(), ['rw .', 'rw /dev/pts', 'rw /dev/shm', 'rw /dev/tmp']);
  assert.deepEqual(shallow.filter((line) => line.startsWith('ro .')), ['ro ./.git/config', 'ro ./sub/.vscode']);
  assert.ok((await mounts({ mandatoryDenySearchDepth: 4 })).includes('ro ./a/b/c/.bashrc'));

  // Without Landlock there is no broker either, so nothing but a mount can refuse a write.
  const files = [world.write('plain'), '.git/config', 'sub/.vscode/tasks.json', 'a/b/c/.bashrc', world.write('~/outside')];
  const script = `for file in ${files.join(' ')}; do ${probe} file append $file; echo; done`;
  const settings = world.settings({ filesystem: { allowWrite: ['.'] }, mandatoryDenySearchDepth: 4 });
  assertHas(await world.exec([probe, 'without', 'landlock', cordon, ...settings, '-c', script], { env }),
    { stdout: `ok\n${'EROFS\n'.repeat(4)}`, stderr: /running without the broker/ });
  assert.equal(ok(await world.bare(script)), 'ok\n'.repeat(5));
});

test('own processes, a minimal /dev, no capabilities, no descriptors, and a private TMPDIR', async (t) => {
  const world = new World(t);
  const run = async (script) => quiet(await world.confined({}, script));
  const { pid } = world.spawn(['sleep', '100']);
  const seesHost = `kill -0 ${pid} 2> /dev/null && echo signal; grep -qs sleep /proc/${pid}/comm && echo listed; true`;
  assert.equal(ok(await world.bare(seesHost)), 'signal\nlisted\n');
  assert.equal(await run(seesHost), '');
  assert.equal(await run('echo /dev/*'), `${`fd full null ptmx pts random shm stderr stdin stdout${hasNamespaces ? ' tmp' : ''} tty urandom zero`.replace(/\w+/g, '/dev/$&')}\n`);
  // Without namespaces, only root can empty the bounding set.
  const bounding = hasNamespaces || process.getuid() === 0 ? '0+' : '\\w+';
  assert.match(await run('cat /proc/self/status'), new RegExp(`(Cap\\w+:\\s+0+\n){3}CapBnd:\\s+${bounding}\nCapAmb:\\s+0+\nNoNewPrivs:\\s+1\nSeccomp:\\s+2`));
  assert.match(ok(await world.bare('ls /proc/self/fd 9< /')), /^9$/m);
  assert.equal(ok(await world.bare('cordon ls /proc/self/fd 9< /')), '0\n1\n2\n3\n');
  assert.equal(await run('ls -A $TMPDIR; cp /bin/true $TMPDIR/t && $TMPDIR/t && echo ran'), 'ran\n');
  assert.equal(await run('ls -A $TMPDIR'), '');
  assert.equal(await run('id -u'), `${process.getuid()}\n`);
});

test('init is out of reach', async (t) => {
  const world = new World(t);
  assert.equal(ok(await world.bare(`sleep 1 > /dev/null 2>&1 & exec ${probe} syscall trace $!`)), 'ok');
  const result = await world.confined({ filesystem: { allowWrite: ['.'] } }, `init=$(awk '/^PPid/ { print $2 }' /proc/$PPID/status)
    ${probe} syscall trace $init; kill -9 $init; cat /proc/$init/environ /proc/$init/mem
    for task in $init $(seq $((PPID + 1)) $((PPID + 9))); do test -e /proc/$init/task/$task || continue
      ${probe} file chmod /proc/$task/exe; ${probe} file write /proc/$init/task/$task/root$PWD/x; head -c 9 /proc/$task/maps; done; true`);
  // On a slow machine the broker's thread counts as stuck, and is replaced.
  assertHas(result, { status: 0, stdout: slowdown > 1 ? /^EPERMEACCESEACCES(EACCES|ENOENT)*$/ : `EPERM${'EACCES'.repeat(4)}` });
});

test('a stream does not open the file or folder behind it', async (t) => {
  const world = new World(t);
  world.write('input');
  for (const operation of ['append', 'chmod']) {
    assert.equal(ok(await world.bare(`cordon ${probe} file ${operation} /dev/stdin < input`)), 'EROFS');
    assert.equal(ok(await world.bare(`${probe} file ${operation} /dev/stdin < input`)), 'ok');
  }
  ok(await world.bare(`cordon -c 'test ! -d /dev/stdin' < ${world.home}`));
  ok(await world.bare(`test -d /dev/stdin < ${world.home}`));
});

test('kernel settings cannot be written', async (t) => {
  const world = new World(t);
  const script = 'test -w /proc/sys/kernel/core_pattern && echo writable; true';
  assert.equal(ok(await world.bare(script)), process.getuid() === 0 ? 'writable\n' : '');
  assert.equal(ok(await world.confined({ filesystem: { allowWrite: ['/proc'] } }, script)), '');

  // Any user may change the settings of a network of their own, so this control needs no root. Nothing is written.
  const ownNetwork = ['unshare', '--map-root-user', '--net'];
  const open = ['python3', '-c', `import errno, os
try: os.open('/proc/sys/net/ipv4/ip_default_ttl', os.O_WRONLY); print('opened')
except OSError as error: print(errno.errorcode[error.errno], bool(os.statvfs('/proc/sys').f_flag & os.ST_RDONLY))`];
  assert.equal(ok(await world.exec([...ownNetwork, ...open])), 'opened\n');
  // The machine's root passes the check of permissions, and meets the read-only mount.
  assert.equal(ok(await world.exec([...ownNetwork, cordon, ...world.settings({ filesystem: { allowWrite: ['/proc'] } }), ...open])),
    hasNamespaces ? `${process.getuid() === 0 ? 'EROFS' : 'EACCES'} True\n` : 'EROFS False\n');
});

const refused = { unshare: /user namespaces/, clone: /user namespaces/, mount: /mounts/, fsopen: /mounts/, keyctl: /keyrings/, add_key: /keyrings/,
  bpf: /in the kernel/, vsock: /socket families/, datagram: /datagram/, 'datagram-high-bits': /socket/, chattr: /ioctl/, 'f2fs-replace': /ioctl/,
  'fscrypt-lock': /keyrings/,
  ...(process.arch === 'x64' && { i386: /another ABI/, x32: /another ABI/ }) };
for (const [name, rule] of Object.entries(refused)) {
  // For the landlock back end, the suite's own filter refuses this one first.
  (name === 'clone' ? testWithNamespaces : test)(`the filter refuses and reports ${name}`, async (t) => {
    const world = new World(t);
    const command = [probe, 'syscall', name, world.write('file')];
    // A datagram socket is reported only after a failure.
    const result = await world.confined({ filesystem: { allowWrite: ['.'] } }, name === 'datagram' ? `${command.join(' ')}; false` : command);
    assert.equal(result.stdout, 'EPERM');
    assertHas(result.violations[0], { kind: /vsock|datagram/.test(name) ? 'socket' : 'syscall', rule, remedy: undefined });
    // Any other answer shows that the call reached the kernel.
    assert.notEqual(ok(await world.bare(['unshare', '--map-root-user', '--mount', ...command])), 'EPERM');
  });
}

test('io_uring and clone3 fail quietly, and nested namespaces can be allowed', async (t) => {
  const world = new World(t);
  for (const [name, error] of [['io_uring_setup', 'EPERM'], ['clone3', 'ENOSYS']]) {
    assert.equal(quiet(await world.confined({}, [probe, 'syscall', name])), error);
    assert.equal(ok(await world.bare([probe, 'syscall', name])), 'ok');
  }
  assertHas(await world.confined({ allowNestedUserNamespaces: true }, [probe, 'syscall', 'unshare']), { stdout: 'ok', stderr: /allowNestedUserNamespaces is on/ });
});
