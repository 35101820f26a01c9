// Machines that offer less than this one. Each is made with an outer filter, or in the test's own namespaces.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import { connect, textOf } from './support/clients.mjs';
import { webOrigin } from './support/origins.mjs';
import { World, assertHas, cordon, eventually, ok, probe, quiet, referenceServer } from './support/world.mjs';

const isRoot = process.getuid() === 0;
const without = (feature) => [probe, 'without', feature];
/** Runs `script` with all capabilities in new namespaces, and then the command as the test's own user. */
const after = (script) => ['unshare', ...(isRoot ? [] : ['--map-root-user']), '--mount', 'sh', '-ec',
  `${script}; exec ${isRoot ? '' : `unshare --map-user=${process.getuid()} --map-group=${process.getgid()}`} "$@"`, '-'];
const maskedProc = after('mount --bind /dev/null /proc/meminfo; mount --bind -o ro /proc/sys /proc/sys');
/** Makes a kernel setting appear to have a value. The machine's own stays as it is. */
const seeming = (setting, value) => after(`mount -t tmpfs none /proc/sys/kernel; echo ${value} > /proc/sys/kernel/${setting}`);

async function doctor(world, prefix, program = cordon) {
  const result = await world.exec([...prefix, program, 'doctor', '--json']);
  const { usable, checks, isolation } = JSON.parse(result.stdout);
  assert.equal(result.status, usable ? 0 : 1);
  // Whether openat2 works depends on the real kernel.
  const lacking = checks.filter((check) => !check.works && check.name !== 'openat2');
  return { usable, isolation, lacking: lacking.map((check) => check.name).join(), fixes: lacking.map((check) => check.fix).join('\n'), checks };
}

test('doctor finds nothing wrong here, and is right about openat2', async (t) => {
  const world = new World(t);
  const report = await doctor(world, []);
  assertHas(report, { usable: true, lacking: '', isolation: 'namespaces' });
  assert.match(ok(await world.cordon(['doctor'])), /^ok +the broker$/m);
  assert.equal(quiet(await world.confined({ isolation: 'namespaces' }, 'echo ran')), 'ran\n');
  const { works } = report.checks.find((check) => check.name === 'openat2');
  assert.equal(quiet(await world.confined({}, [probe, 'syscall', 'openat2', '/'])), works ? 'ok' : 'ENOSYS');
});

const reduced = {
  'no Landlock': { prefix: without('landlock'), why: /lacks Landlock ABI 2/, lacking: 'the broker,Landlock (ABI 0)' },
  'an outer seccomp listener': { prefix: without('listener'), why: /already listens to seccomp/ },
  'Landlock but an older seccomp': { prefix: without('wait-killable'), why: /WAIT_KILLABLE_RECV/ },
  'process_vm_readv refused': { prefix: without('process_vm_readv'), why: /--cap-add SYS_PTRACE/, briefly: true },
  'a masked /proc': { prefix: maskedProc, why: /a new \/proc cannot be mounted/, lacking: 'a /proc of its own,the broker',
    extra: { enableWeakerNestedSandbox: true } },
};
const forbidden = ['cat ~/secret/key', 'cat /proc/$HOST_PROCESS/root$HOME/secret/key', 'touch ~/outside', 'chmod 700 ~', 'echo >> .git/config',
  'echo >> conf/locked', 'rm conf/locked', 'mv conf aside', 'mv .git old', 'kill -0 $HOST_PROCESS', 'unshare --user true',
  `test $(${probe} file connect ~/host.sock) = ok`, 'curl -fs --noproxy "" http://$DENIED', 'curl -fs http://$DENIED'];

for (const [name, { prefix, why, lacking = 'the broker', extra = {}, briefly }] of Object.entries(reduced)) {
  const run = (world, settings, script, options) => world.exec([...prefix, cordon, ...world.settings({ ...settings, ...extra }), '-c', script], options);

  test(`with ${name}, Cordon and doctor say what is lost`, async (t) => {
    const world = new World(t);
    const result = await run(world, { filesystem: { allowWrite: ['.', '~/*.log'] } }, 'echo a > a && cat a');
    assertHas(result, { status: 0, stdout: 'a\n', stderr: why });
    assert.match(result.stderr, /^\[cordon\] running without the broker, because .*only for paths that exist now/m);
    assert.match(result.stderr, /allowWrite: ~\/\*\.log is not applied/);
    world.write('~/.config/cordon/profiles/default.json', extra);
    assertHas(await doctor(world, prefix), { usable: true, lacking, fixes: why, isolation: 'namespaces' });
    assertHas(await run(world, { isolation: 'namespaces' }, 'echo ran'), { status: 125, stdout: '', stderr: why });
  });
  if (briefly) continue;

  test(`with ${name}, file, socket and network rules hold`, async (t) => {
    const world = new World(t);
    for (const file of ['.git/config', 'conf/locked', '~/secret/key']) world.write(file, '');
    const server = net.createServer((socket) => socket.destroy());
    await new Promise((resolve) => server.listen(world.path('~/host.sock'), resolve));
    t.after(() => server.close());
    const [allowed, denied] = [await webOrigin(t, '127.0.0.1'), await webOrigin(t, '127.0.0.1')];
    const settings = { filesystem: { allowWrite: ['.'], denyWrite: ['conf/locked'], denyRead: ['~/secret'] },
      network: { allowedDomains: [`127.0.0.1:${allowed.port}`] } };
    const script = `HOST_PROCESS=${process.pid} DENIED=127.0.0.1:${denied.port}
      mkdir -p d && echo a > $TMPDIR/a && mv $TMPDIR/a d && mv d/a . && cat a; curl -fs --noproxy '' http://127.0.0.1:${allowed.port}
      ${forbidden.map((act, i) => `(${act}) > /dev/null && echo ${i}`).join('\n')}; true`;
    assert.equal(ok(await run(world, settings, script)), 'a\nhello 127.0.0.1\n');
    assert.deepEqual(denied.seen, []);
    assertHas(world.violations()[0], { kind: 'network', target: `localhost:${denied.port}` });
    assert.equal(ok(await world.bare(script, { env: { TMPDIR: world.mkdir('~/tmp') } })), `a\nhello 127.0.0.1\n${forbidden.map((_, i) => `${i}\n`).join('')}`);
  });
}

test('without the broker, the notice is true about how deep names are protected', async (t) => {
  const world = new World(t);
  const [found, deep] = ['org/repo/.git/config', 'a/b/c/.bashrc'].map((name) => world.write(name));
  const result = await world.exec([...without('landlock'), cordon, ...world.settings({ filesystem: { allowWrite: ['.'] } }), '-c',
    `${probe} file append ${found}; ${probe} file append ${deep}`]);
  assertHas(result, { stdout: 'EROFSok', stderr: /only down to 3 levels under a grant/ });
});

test('without the broker, a real server works', async (t) => {
  const world = new World(t);
  const settings = world.settings({ filesystem: { allowWrite: ['.'] } });
  const [command, ...args] = [...without('landlock'), cordon, ...settings, 'node', referenceServer('filesystem'), world.home];
  const client = await connect(world, 'v1', args, { command });
  await client.call('write_file', { path: world.path('a'), content: 'written' });
  assert.equal(world.read('a'), 'written');
  assert.match(textOf(await client.call('write_file', { path: world.path('~/a'), content: 'x' })), /EROFS/);
});

test('without the broker, a protected file that the user saves by rename is locked again', async (t) => {
  const world = new World(t);
  world.write('.git/config');
  const shell = world.spawn([...without('landlock'), cordon, ...world.settings({ filesystem: { allowWrite: ['.'] } }), '--debug', '--raw', 'sh']);
  shell.stdin.write('echo up\n');
  await shell.says('up');
  fs.renameSync(world.write('~/saving', 'saved'), world.path('.git/config'));
  await eventually(() => shell.output('stderr').includes(`mounted again: ${world.path('.git/config')}`));
  shell.stdin.end(`${probe} file append .git/config\n`);
  assert.equal(ok(await shell.done), 'up\nEROFS');
});

test('a hidden file that is replaced while the command starts is covered again', async (t) => {
  const world = new World(t);
  world.write('secret');
  // Setting a watch on each of these keeps Cordon busy while the command already runs.
  const denyRead = [...Array.from({ length: 300 }, (_, i) => world.write(`~/a/${i}/x`)), 'secret'];
  const shell = world.spawn([...without('landlock'), cordon, ...world.settings({ filesystem: { denyRead } }), '--debug', '--raw', 'sh', '-c',
    `echo up; read go; ${probe} file read secret`]);
  shell.stdout.once('data', () => fs.renameSync(world.path('~/saving'), world.path('secret')));
  world.write('~/saving');
  await shell.says(`mounted again: ${world.path('secret')}`, 'stderr');
  shell.stdin.end('go\n');
  assert.equal(ok(await shell.done), 'up\nEACCES');
});

test('without the broker, Cordon names the ways to write that no mount closes', async (t) => {
  const world = new World(t);
  world.write('input');
  const stderr = async (feature, input) => (await world.bare(`${input} ${without(feature).join(' ')} cordon --raw true 2>&1 | cat`)).stdout;
  assert.match(await stderr('landlock', 'true |'), /FIFOs/);
  assert.doesNotMatch(await stderr('listener', 'true |'), /FIFOs|standard stream/);
  assert.match(await stderr('listener', '< input'), /a file that is a standard stream/);
});

/** Init, the command's parent and the command. */
const ownProcesses = /^\/proc\/1( \/proc\/\d+){2}\n$/;

test('a masked /proc stops a launch with namespaces, and the error names the option', async (t) => {
  const world = new World(t);
  const run = (settings) => world.exec([...maskedProc, cordon, ...world.settings(settings), 'echo', 'ran']);
  assertHas(await run({ isolation: 'namespaces' }), { status: 125, stdout: '', stderr: /set "enableWeakerNestedSandbox": true/ });
  assertHas(await run({ enableWeakerNestedSandbox: true, limits: { processes: 9 } }), { status: 125, stdout: '', stderr: /limits.processes need/ });
  // Where /proc can be mounted, the option weakens nothing.
  assertHas(await world.confined({ enableWeakerNestedSandbox: true }, 'echo /proc/[0-9]*'), { stdout: ownProcesses, stderr: '' });
});

// Only the machine's root can change these flags, or be given another id.
if (isRoot) {
  for (const flags of ['noatime', 'strictatime', 'relatime,nodiratime']) {
    test(`a /proc that is mounted with ${flags} is no masked one`, async (t) => {
      const prefix = after(`mount -o remount,bind,${flags} /proc`);
      assertHas(await new World(t).exec([...prefix, cordon, '-c', 'echo /proc/[0-9]*']), { stdout: ownProcesses, stderr: '' });
    });
  }

  test('root under another id cannot write kernel settings either', async (t) => {
    const world = new World(t);
    const [prefix, act] = [['unshare', '--map-user=1000', '--map-group=1000'], ['test', '-w', '/proc/sys/kernel/core_pattern']];
    assertHas(await world.exec([...prefix, cordon, ...act]), { status: 1, stderr: '' });
    ok(await world.exec([...prefix, ...act]));
  });
}

const restricted = seeming('apparmor_restrict_unprivileged_userns', 1);
const profileFor = (path) => `'abi <abi/4.0>, profile cordon "${path}" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/cordon && sudo apparmor_parser -r`;
const appArmor = profileFor(fs.realpathSync(cordon));
const withoutNamespaces = {
  'user namespaces limited to none': [['unshare', '--map-root-user', 'sh', '-ec', 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"', '-'],
    'sudo sysctl user.max_user_namespaces='],
  "Debian's switch for user namespaces off": [[...seeming('unprivileged_userns_clone', 0), ...without('user-namespaces')],
    'sudo sysctl kernel.unprivileged_userns_clone=1'],
  'a container that refuses user namespaces': [without('user-namespaces'), '--security-opt seccomp=unconfined'],
  // Ubuntu 24.04 lets the namespace be made and denies each capability in it, so any of these may fail first.
  'AppArmor refusing user namespaces': [[...restricted, ...without('user-namespaces')], appArmor],
  'AppArmor refusing the id map': [[...restricted, ...without('id-maps')], appArmor],
  'AppArmor refusing the loopback': [[...restricted, ...without('CAP_NET_ADMIN')], appArmor],
  'AppArmor refusing mounts': [[...restricted, ...without('CAP_SYS_ADMIN')], appArmor],
};
for (const [name, prefix] of [...Object.entries(withoutNamespaces).map(([name, [prefix]]) => [name, prefix]), ['a masked /proc', maskedProc]]) {
  test(`with ${name}, the landlock back end is used, and stderr, doctor and status say so`, async (t) => {
    const world = new World(t);
    world.write('~/secret');
    const settings = world.settings({ filesystem: { allowWrite: ['.', '/dev/kmsg'], denyRead: ['~/secret'] } });
    const script = 'touch a && echo written; cat ~/secret; touch .bashrc && echo planted; grep CapEff /proc/self/status';
    const result = await world.exec([...prefix, cordon, ...settings, '-c', script]);
    assertHas(result, { stdout: 'written\nCapEff:\t0000000000000000\n', stderr: /^\[cordon\] the landlock back end is in use, because (user namespaces|a new .proc)/m });
    assert.equal(result.stderr.match(/kmsg is not applied/g).length, 1);
    assertHas(await world.exec([...prefix, cordon, '--isolation', 'namespaces', 'echo', 'ran']), { status: 125, stdout: '' });
    if (name.includes('loopback')) return; // No real machine refuses that alone, so only a launch finds out.
    assertHas(await doctor(world, prefix), { usable: true, lacking: '', isolation: 'landlock' });
    world.write('.mcp.json', { mcpServers: { a: { command: cordon, args: ['cat'] } } });
    assert.match(ok(await world.exec([...prefix, cordon, 'status'])), /a +confined by landlock/);
  });
}

test('the landlock back end can be asked for, and then starts in full or not at all', async (t) => {
  const world = new World(t);
  const asked = [cordon, '--isolation', 'landlock', 'readlink', '/proc/self/ns/user'];
  assertHas(await world.exec(asked), { stdout: `${fs.readlinkSync('/proc/self/ns/user')}\n`, stderr: /landlock back end is in use, because the settings ask/ });
  for (const feature of ['landlock', 'listener'])
    assertHas(await world.exec([...without(feature), ...asked]), { status: 125, stdout: '', stderr: /landlock back end cannot run here, because/ });
  assertHas(await world.cordon(['--isolation', 'none', 'true']), { status: 125, stderr: /--isolation: expected "auto", "namespaces" or "landlock"/ });
});

test('without process_vm_readv and process_vm_writev, as in Docker 20.10, the landlock back end runs', async (t) => {
  const world = new World(t);
  const prefix = ['user-namespaces', 'process_vm_readv', 'process_vm_writev'].flatMap((call) => without(call));
  const settings = world.settings({ filesystem: { allowWrite: ['.'], privateTmp: true } });
  const script = `${probe} file write .bashrc; echo four > /tmp/own; stat -c %s /tmp/own; python3 -c 'import ctypes; print(ctypes.CDLL(None).open(8, 0))'`;
  assert.equal(ok(await world.exec([...prefix, cordon, ...settings, '-c', script])), 'EPERM5\n-1\n');
});

test('without pidfd_getfd, the broker runs in namespaces', async (t) => {
  const world = new World(t);
  assertHas(await doctor(world, without('pidfd_getfd')), { usable: true, lacking: '', isolation: 'namespaces' });
  const { port } = await webOrigin(t, '127.0.0.1');
  const settings = world.settings({ filesystem: { allowWrite: ['.'] }, network: { allowedDomains: [`localhost:${port}`], proxyVariables: false } });
  const script = `${probe} file write .bashrc; ${probe} file bind own.sock; getent hosts a.test | wc -l; curl -fs localhost:${port}`;
  assert.equal(ok(await world.exec([...without('pidfd_getfd'), cordon, ...settings, '-c', script])), 'EPERMok1\nhello localhost\n');
});

const unusable = {
  ...Object.fromEntries(Object.entries(withoutNamespaces).map(([name, [prefix, advice]]) => [`${name}, and no Landlock`, [[...prefix, ...without('landlock')], advice]])),
  'another Cordon around it': [[cordon], 'Inside another Cordon sandbox'],
  'a kernel before 5.12': [[...without('mount_setattr'), ...without('landlock')], 'Linux 5.12 or later'],
};
for (const [name, [prefix, advice]] of Object.entries(unusable)) {
  test(`with ${name}, the server never starts, and the client, stderr and doctor get the fix`, async (t) => {
    const world = new World(t);
    const settings = world.settings({ filesystem: { allowWrite: ['.'] }, enableWeakerNestedSandbox: name.includes('mounts') });
    const input = '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}\n';
    const result = await world.exec([...prefix, cordon, ...settings, '--mcp', 'sh', '-c', 'touch ran; echo it ran'], { input });
    assert.equal(result.status, 125);
    assert.equal(world.exists('ran'), false);
    assert.doesNotMatch(result.stderr, /it ran|enableWeakerNestedSandbox/);
    const report = await doctor(world, prefix);
    assert.equal(report.usable, false);
    for (const text of [result.stderr, JSON.parse(result.stdout).error.message, report.fixes]) assert.ok(text.includes(advice), text);
  });
}

test('the AppArmor profile names the real file, and no pattern', async (t) => {
  const world = new World(t);
  const copy = world.write("~/it's [my] *", fs.readFileSync(cordon), 0o755);
  world.link('~/link', copy);
  const { stderr } = await world.exec([...restricted, ...without('CAP_SYS_ADMIN'), world.path('~/link'), '--isolation', 'namespaces', 'true']);
  assert.ok(stderr.includes(profileFor(`${world.home}/it\\x27s \\x5bmy\\x5d \\x2a`)), stderr);
});
