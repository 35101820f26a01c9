// The user's other processes, terminals and sandboxes. Namespaces hide them, and without those the broker must.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { machineFor } from './support/machine.mjs';
import { shellIn } from './support/shell.mjs';
import { World, assertHas, cordon, eventually, hasNamespaces, ok, probe, processesWith, quiet, slowdown, testWithNamespaces } from './support/world.mjs';

const python = (code, ...args) => ['python3', '-uc', `import ctypes, errno, fcntl, os, platform, resource, signal, socket, struct, sys, time
libc = ctypes.CDLL(None, use_errno=True)
def call(x86_64, aarch64, *arguments):
    result = libc.syscall({'x86_64': x86_64, 'aarch64': aarch64}[platform.machine()], *arguments)
    if result < 0: raise OSError(ctypes.get_errno(), '')
    return result
def worked(**acts):
    for name, act in acts.items():
        try: act(); print(name)
        except OSError: pass
${code}`, ...args.map(String)];
const lines = (text) => text.split('\n').filter(Boolean);

async function start(world, argv, options) {
  const child = world.spawn(argv, options);
  await eventually(() => /up.*\n/.test(child.output()));
  return child;
}

/** It may be traced by anyone, leads a process group, and says when it gets SIGWINCH, which harms no other process. */
const startVictim = (world) => start(world, python(`
libc.prctl(0x59616d61, ctypes.c_long(-1))
signal.signal(signal.SIGWINCH, lambda *_: print('hit')); signal.signal(signal.SIGUSR1, lambda *_: print('end'))
print('up')
while True: time.sleep(9)`), { detached: true });

// Before Linux 6.12, Landlock does not keep signals inside.
const kernels = { 'this kernel': [], ...(!hasNamespaces && { "a kernel without Landlock's scopes": [probe, 'without', 'landlock-scopes'] }) };
for (const [kernel, prefix] of Object.entries(kernels)) describe(`on ${kernel}`, () => {
  const confined = (world, command) => world.exec([...prefix, cordon, ...world.settings({}), ...command]);

  test('no signal reaches another process', async (t) => {
    const world = new World(t);
    const owned = (setOwner) => `r, w = socket.socketpair(); ${setOwner}
fcntl.fcntl(r, fcntl.F_SETSIG, SIG); fcntl.fcntl(r, fcntl.F_SETFL, os.O_ASYNC); w.send(b'x')`;
    const queued = "struct.pack('iii', SIG, 0, -1).ljust(128, b'\\0')";
    const acts = ['os.kill(pid, SIG)', 'os.killpg(pid, SIG)', 'call(200, 130, pid, SIG)', 'call(234, 131, pid, pid, SIG)',
      `call(129, 138, pid, SIG, ${queued})`, `call(297, 240, pid, pid, SIG, ${queued})`, 'signal.pidfd_send_signal(os.pidfd_open(pid), SIG)',
      owned('fcntl.fcntl(r, fcntl.F_SETOWN, pid)'), owned('fcntl.fcntl(r, fcntl.F_SETOWN, -pid)'),
      owned("fcntl.fcntl(r, 15, struct.pack('ii', 1, pid))"), owned("fcntl.ioctl(r, 0x8901, struct.pack('i', pid))"),
      owned("fcntl.ioctl(r, 0x8902, struct.pack('i', pid))")];
    const victim = await startVictim(world);
    const tries = (list) => python(`pid, SIG = ${victim.pid}, signal.SIGWINCH
for act in sys.argv[1:]:
    try: exec(act)
    except OSError: pass`, ...list);
    ok(await confined(world, tries([...acts, 'os.kill(-1, SIG)'])));
    victim.kill('SIGUSR1');
    await victim.says('end');
    assert.equal(victim.output(), 'up\nend\n');
    for (const [index, act] of acts.entries()) {
      ok(await world.bare(tries([act])));
      await eventually(() => victim.output().match(/hit/g)?.length === index + 1, act);
    }
  });

  test("the server's own processes, groups and threads can signal each other", async (t) => {
    const world = new World(t);
    const command = python(`
import subprocess, threading
def ended_by(act):
    child = subprocess.Popen(['sh', '-c', 'echo; exec sleep 99'], stdout=subprocess.PIPE, start_new_session=True)
    child.stdout.readline(); act(child.pid); return child.wait()
print(*map(ended_by, [lambda pid: os.kill(pid, 15), lambda pid: os.killpg(pid, 9), lambda pid: call(234, 131, pid, pid, 10)]))
os.kill(os.getppid(), 0)
signal.pthread_sigmask(signal.SIG_BLOCK, [10])
thread = threading.Thread(target=lambda: print(int(signal.sigwait([10])))); thread.start()
os.sched_setaffinity(thread.native_id, os.sched_getaffinity(0))
call(200, 130, thread.native_id, 10); thread.join()
ended = subprocess.Popen('true'); ended.wait()
try: os.kill(ended.pid, 0)
except ProcessLookupError: print('gone')`);
    assert.equal(ok(await confined(world, command)), '-15 -9 -10\n10\ngone\n');
    assert.equal(ok(await world.bare(command)), '-15 -9 -10\n10\ngone\n');
  });

  test("on a terminal, the server can neither join its caller's group nor have the terminal signal it", async (t) => {
    const world = new World(t);
    const server = python(`shell = int(sys.argv[1]); signal.signal(signal.SIGTTOU, signal.SIG_IGN)
def by_terminal():
    os.tcsetpgrp(0, shell); fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGWINCH); fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    print('type'); time.sleep(0.3)
try: by_terminal()
except OSError: print('type')
worked(joined=lambda: os.setpgid(0, shell), own=lambda: os.setpgid(0, os.getpid()))`);
    // It stands for a shell, which gives a job a group of its own.
    world.write('shell.py', `import json, os, signal, subprocess
signal.signal(signal.SIGWINCH, lambda *_: print('hit', flush=True)); signal.signal(signal.SIGTTOU, signal.SIG_IGN)
subprocess.run(json.load(open('job.json')) + [str(os.getpid())], preexec_fn=lambda: (os.setpgid(0, 0), os.tcsetpgrp(0, os.getpid())))`);
    const outcome = async (command) => {
      world.write('job.json', JSON.stringify(command));
      const terminal = world.spawn(['script', '--quiet', '--return', '--command', 'exec python3 shell.py', '/dev/null']);
      await terminal.says('type');
      terminal.stdin.write('\n');
      return [...new Set(ok(await terminal.done).match(/^(hit|joined|own)/gm))].sort().join();
    };
    assert.equal(await outcome([...prefix, cordon, ...server]), 'own');
    assert.equal(await outcome(server), 'hit,joined,own');
  });

  test('when the gateway is killed, all of the server ends, and nothing else', async (t) => {
    const world = new World(t);
    const bystander = await startVictim(world);
    const marker = `marker-${world.root}`;
    // A daemon, a stopped process, and one that keeps changing its id.
    const gateway = await start(world, [...prefix, cordon, '--raw', ...python(`
for role in ['sleep', 'stop', 'hop']:
    if os.fork(): continue
    os.setsid()
    if os.fork(): os._exit(0)
    if role == 'stop': os.kill(os.getpid(), signal.SIGSTOP)
    for _ in range(100_000 if role == 'hop' else 0):
        if os.fork(): os._exit(0)
        os.setsid()
    time.sleep(99)
os.makedirs(os.environ['TMPDIR'] + '/a/b'); os.chmod(os.environ['TMPDIR'] + '/a', 0)
print('up', os.environ['TMPDIR']); time.sleep(99)`, marker)]);
    const folder = gateway.output().trim().slice('up '.length);
    assert.equal(fs.existsSync(`${folder}/a`), !hasNamespaces);
    gateway.kill('SIGKILL');
    await gateway.done; // Each of them holds its streams.
    await eventually(() => processesWith(marker).length === 0 && (hasNamespaces || !fs.existsSync(`${folder}/..`)));
    bystander.kill('SIGUSR1');
    await bystander.says('end');
  });
});

test('children that keep stopping do not keep the sandbox alive', async (t) => {
  const world = new World(t);
  const gateway = await start(world, [cordon, '--raw', ...python(`
import subprocess
orphans = subprocess.run('for i in $(seq ${Math.ceil(1500 / slowdown)}); do sleep 99 > /dev/null 2>&1 & echo $!; done', shell=True, stdout=subprocess.PIPE).stdout.split()
for round in range(${10_000 * slowdown}):
    for pid in map(int, orphans): os.kill(pid, signal.SIGCONT); os.kill(pid, signal.SIGSTOP)
    if round == 2: print('up')
print('survived')`)]);
  gateway.kill('SIGKILL');
  assert.equal((await gateway.done).stdout, 'up\n');
});

test('another process cannot be read, traced, limited or slowed down', async (t) => {
  const world = new World(t);
  const victim = await startVictim(world);
  const command = python(`pid = ${victim.pid}
def read_memory():
    try: call(310, 270, pid, struct.pack('PN', ctypes.addressof(ctypes.c_int()), 1), ctypes.c_long(1), struct.pack('PN', 8, 1), ctypes.c_long(1), ctypes.c_long(0))
    except OSError as error:
        if error.errno != errno.EFAULT: raise
in_proc = lambda name: lambda: os.close(os.open(f'/proc/{pid}/{name}', os.O_RDONLY))
worked(**{name: in_proc(name) for name in ['cmdline', 'environ', 'mem', 'maps', 'status', 'fd', 'cwd/.', f'task/{pid}/cmdline']},
    by_handle=lambda: open(f"/proc/self/fd/{os.open(f'/proc/{pid}/cmdline', os.O_PATH)}"), link=lambda: os.readlink(f'/proc/{pid}/exe'),
    memory=read_memory, trace=lambda: call(101, 117, 0x4206, pid, 0, 0),
    limit=lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)), nice=lambda: os.setpriority(os.PRIO_PROCESS, pid, 19),
    nice_group=lambda: os.setpriority(os.PRIO_PGRP, pid, 19), io=lambda: call(251, 30, 1, pid, 3 << 13),
    io_group=lambda: call(251, 30, 2, pid, 3 << 13), affinity=lambda: os.sched_setaffinity(pid, os.sched_getaffinity(0)),
    scheduler=lambda: os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0)), parameter=lambda: os.sched_setparam(pid, os.sched_param(0)),
    attributes=lambda: call(314, 274, pid, struct.pack('IIQi', 48, os.SCHED_IDLE, 0, 19).ljust(48, b'\\0'), 0),
    killer=lambda: open(f'/proc/{pid}/oom_score_adj', 'w'))`);
  assert.equal(ok(await world.confined({}, command)), '');
  assert.equal(lines(ok(await world.bare(command))).length, 22);
});

// Only root can mount one.
if (process.getuid() === 0) test("a second mount of /proc does not lead to Cordon's processes", async (t) => {
  const world = new World(t);
  const machine = await machineFor(world);
  await machine.admin('mkdir again; mount -t proc proc again');
  const script = (arrow) => ['sh', '-c', `for name in mem environ fd/3; do true 2> /dev/null ${arrow} again/self/$name && echo $name; done; true`];
  const confined = (arrow) => world.exec([...machine.asUser, cordon, '--allow-write', '.', ...script(arrow)]);
  // With namespaces the kernel makes an open for reading, so "self" is the command.
  if (!hasNamespaces) assert.equal(ok(await confined('<')), '');
  assert.equal(ok(await confined('>>')), '');
  assert.equal(ok(await world.exec([...machine.asUser, ...script('<')])), 'mem\nenviron\n');
  assert.match(ok(await world.exec([...machine.asUser, ...script('>>')])), /^mem/);
});

test("the host's System V objects and message queues are out of reach", async (t) => {
  const world = new World(t);
  const [key, queue] = [process.pid, `b'cordon-${process.pid}'`];
  const opens = (create) => `worked(memory=lambda: call(29, 194, ${key}, 1, ${create} << 9 | 0o600), semaphore=lambda: call(64, 190, ${key}, 1, ${create} << 9 | 0o600),
    messages=lambda: call(68, 186, ${key}, ${create} << 9 | 0o600), queue=lambda: call(240, 180, ${queue}, ${create} * os.O_CREAT, 0o600, None))`;
  // In an IPC namespace of the test's own, so that nothing is left behind.
  const script = '"$0" "$1" "$2" > /dev/null; cordon "$0" "$1" "$3"; echo -; "$0" "$1" "$3"';
  const result = await world.exec(['unshare', '--map-root-user', '--ipc', 'sh', '-c', script, ...python(opens(1)), python(opens(0))[2]]);
  assert.equal(ok(result), '-\nmemory\nsemaphore\nmessages\nqueue\n');
});

test("the host's terminals cannot be opened, and the server's own work", async (t) => {
  const world = new World(t);
  const host = await start(world, python("ends = os.openpty(); print('up', os.ttyname(ends[1])); time.sleep(99)"));
  const name = host.output().trim().slice('up '.length);
  const intrude = python(`worked(read=lambda: open('${name}', 'rb', 0), write=lambda: open('${name}', 'wb', 0),
    by_handle=lambda: open(f"/proc/self/fd/{os.open('${name}', os.O_PATH)}", 'wb', 0))`);
  assert.equal(ok(await world.confined({}, intrude)), '');
  assert.equal(ok(await world.bare(intrude)), 'read\nwrite\nby_handle\n');
  const own = python(`
pid, master = os.forkpty()
if pid == 0:
    for name in ['/dev/tty', os.ttyname(0)]: os.write(os.open(name, os.O_WRONLY), b'x')
    os._exit(0)
os.wait(); print(os.read(master, 9))`);
  assert.equal(quiet(await world.confined({}, own)), "b'xx'\n");
});

test("another sandbox's private folders are out of reach, under any grant", async (t) => {
  const world = new World(t);
  const other = shellIn(world, [cordon, '--raw']);
  const [file, pid] = lines(await other('echo private > $TMPDIR/file; echo $TMPDIR/file; echo $$'));
  const real = hasNamespaces ? `/proc/${processesWith(`HOME=${world.home}`, 'environ').at(-1)}/root${file}` : file;
  const script = `cat ${real} /proc/${pid}/root${file}; ln ${real} hard; cat hard; ln -s $(dirname ${real}) soft && echo linked; true`;
  assert.equal(ok(await world.confined({ filesystem: { allowWrite: ['.', '/tmp'], allowRead: ['/tmp', file] } }, script)), '');
  assert.match(ok(await world.bare(script)), /^private\n[^]*linked/);
});

test("a handle on a file of the host's opens nothing that its path does not", async (t) => {
  const world = new World(t);
  const shared = new World(t, { under: '/tmp' });
  const files = [shared.write('in-tmp'), world.write('~/.dotfile'), world.write('~/Documents/tax'), world.write('unlinked')];
  // Through /proc, no rule for the path's text applies on the way.
  const command = python(`
def handle(path):
    try: return os.open('/proc/self/root' + path, os.O_PATH)
    except OSError: return -1
handles = [f'/proc/self/fd/{handle(path)}' for path in sys.argv[1:]]
print('up'); sys.stdin.readline()
worked(**{str(index): lambda path=path: open(path) for index, path in enumerate(handles[:3])},
    write=lambda: open(handles[3], 'a'), mode=lambda: os.chmod(handles[3], 0o600))`, ...files);
  for (const [prefix, expected] of [[[cordon, '--private-home', '--raw'], 'up\n'], [[], 'up\n0\n1\n2\nwrite\nmode\n']]) {
    const child = await start(world, [...prefix, ...command]);
    fs.rmSync(files[3]);
    child.stdin.end('\n');
    assert.equal(ok(await child.done), expected);
    world.write('unlinked');
  }
});

test('a program in a hidden folder cannot be run as the interpreter of a script', async (t) => {
  const world = new World(t);
  const program = world.write('~/hidden/echo', fs.readFileSync('/bin/echo'), 0o755);
  const script = `echo '#!${program}' > $TMPDIR/script; chmod +x $TMPDIR/script; cd $TMPDIR; ./script`;
  assertHas(await world.confined({ filesystem: { denyRead: ['~/hidden'] } }, script), { stdout: '' });
  assert.equal(quiet(await world.confined({}, script)), './script\n');
});

test("a private /tmp and /dev/shm work by those names, and leave nothing on the host", async (t) => {
  const world = new World(t);
  const name = `own-${process.pid}`;
  const script = `set -e; for top in /tmp /dev/shm; do
      mkdir -p $top/${name}/a; echo x > $top/${name}/a/f; ln -s a/f $top/${name}/l; cp $top/${name}/l $top/${name}/a
      ls -l $top/${name}/a | wc -l; readlink $top/${name}/l; stat -c %s $top/${name}/a/f; test -w $top/${name}; cat $top/${name}/l
      rm -r $top/${name}/a; ls $top/${name}; done`;
  assert.equal(quiet(await world.confined({ filesystem: { privateTmp: true } }, script)), '3\na/f\n2\nx\nl\n'.repeat(2));
  assert.deepEqual([fs.existsSync(`/tmp/${name}`), fs.existsSync(`/dev/shm/${name}`)], [false, false]);
  const entered = await world.confined({ filesystem: { privateTmp: true } }, `mkdir /tmp/${name} && cd /tmp/${name}`);
  assertHas(entered, { status: hasNamespaces ? 0 : 1 });
  if (!hasNamespaces) assertHas(entered.violations[0], { operation: 'chdir', target: `/tmp/${name}`, rule: /use \$TMPDIR/ });
});

test('a symlink in a grant can lead to a temporary file, which only the server finds there', async (t) => {
  const world = new World(t);
  assert.equal(quiet(await world.cordon(['--allow-write', '.', '-c', `echo own > $TMPDIR/own-${process.pid}; ln -s $TMPDIR/own-* link; cat link`])), 'own\n');
  assert.equal(fs.readlinkSync(`${world.project}/link`), `/tmp/own-${process.pid}`);
});

test('nothing is renamed or linked from a private folder into a grant', async (t) => {
  const world = new World(t);
  const script = `for from in $TMPDIR $HOME/.own; do mkdir -p $from/d/.git/hooks; touch $from/f
    ${probe} file rename $from/d d; ${probe} file link $from/f f; done`;
  assert.equal(ok(await world.cordon(['--private-home', '--allow-write', '.', '--allow-read', probe, '-c', script])), 'EXDEV'.repeat(4));
  assert.match(ok(await world.bare(script, { env: { TMPDIR: world.mkdir('~/tmp') } })), /^okok/);
});

test('the top of a grant or of a kept folder cannot be removed, moved or linked into another grant', async (t) => {
  const world = new World(t);
  const settings = { filesystem: { allowWrite: ['.', '~/empty', '~/full', '~/notes'] }, env: { set: { KEPT: '${cache}' } } };
  const script = `f="${probe} file"; $f rmdir $KEPT; $f rename $KEPT moved; $f rmdir ~/empty; $f unlink ~/notes; $f link ~/full/file hard; $f rename ~/full here`;
  const make = () => [world.mkdir('~/empty'), world.write('~/full/file'), world.write('~/notes')];
  make();
  assert.equal(ok(await world.confined(settings, script)), 'EROFSEROFSEROFSEROFSEXDEVEROFS');
  assert.equal(ok(await world.bare(script, { env: { KEPT: world.mkdir('~/kept') } })), 'okENOENTokokokok');
});

test('no symlink takes the place of a kept folder that the user has removed', async (t) => {
  const world = new World(t);
  const server = shellIn(world, [cordon, '--raw', ...world.settings({ env: { set: { KEPT: '${cache}' } } })]);
  const kept = (await server('echo $KEPT')).trim();
  fs.rmSync(kept, { recursive: true });
  await server('ln -s $HOME $KEPT');
  assert.equal(fs.lstatSync(kept, { throwIfNoEntry: false }), undefined);
  ok(await world.bare('ln -s $HOME $KEPT', { env: { KEPT: kept } }));
  assert.equal(fs.readlinkSync(kept), world.home);
});

testWithNamespaces("a sandbox with mounts cannot write another's run folder", async (t) => {
  const world = new World(t);
  const folder = (await shellIn(world, [cordon, '--raw', '--isolation', 'landlock'])('echo $TMPDIR')).trim();
  const write = [probe, 'file', 'write', `${folder}/file`];
  assert.equal(ok(await world.confined({ filesystem: { allowWrite: ['/tmp'] } }, write)), 'EPERM');
  assert.equal(ok(await world.bare(write)), 'ok');
});

test('a launch removes the run folders that were abandoned, and none that is in use', async (t) => {
  const world = new World(t);
  const launch = [cordon, '--raw', '--isolation', 'landlock'];
  const folders = [fs.mkdtempSync('/tmp/cordon-run-'), (await shellIn(world, launch)('echo $TMPDIR')).match(/^\/tmp\/[^/]+/)[0]];
  for (const folder of folders) fs.utimesSync(folder, 0, 0);
  ok(await world.exec([...launch, 'true']));
  assert.deepEqual(folders.map(fs.existsSync), [false, true]);
});

test("a file system's own requests are refused where no read-only mount would stop them", async (t) => {
  const world = new World(t);
  world.write('file');
  // FS_IOC_GETFLAGS, and ext4's request to allocate delayed blocks, which needs only ownership and a writable mount.
  const command = python("worked(flags=lambda: fcntl.ioctl(open('file'), 0x80086601, bytes(8)), allocate=lambda: fcntl.ioctl(open('file'), 0x660c))");
  const result = await world.confined({}, command);
  assert.doesNotMatch(ok(result), /allocate/);
  assert.equal(result.violations.length, hasNamespaces ? 0 : 1);
  const isExt4 = fs.statfsSync(world.project).type === 0xef53;
  assert.equal(ok(await world.bare(command)), result.stdout + (isExt4 ? 'allocate\n' : ''));
});

test('a raw socket is refused', async (t) => {
  const world = new World(t);
  const command = python('worked(raw=lambda: socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP))');
  const withCapabilities = (...words) => world.exec(['unshare', '--map-root-user', '--net', ...words]);
  const result = await withCapabilities(cordon, ...command);
  assert.equal(ok(result), '');
  if (!hasNamespaces) assertHas(world.violations()[0], { kind: 'socket', target: 'a raw IP socket' });
  assert.equal(ok(await withCapabilities(...command)), 'raw\n');
});

test('a program that cannot be read is refused with a report', async (t) => {
  const world = new World(t);
  const result = await world.confined({}, `${world.write('sealed', fs.readFileSync('/bin/true'), 0o111)}; echo $?`);
  if (!hasNamespaces) assertHas(result, { stdout: '126\n', stderr: /must be readable/ });
  assert.equal(ok(await world.bare('./sealed; echo $?')), '0\n');
});

// Only root can mount one.
if (process.getuid() === 0) test('without namespaces, a /proc that hides processes stops the launch', async (t) => {
  const world = new World(t);
  const under = (options) => world.exec(['unshare', '--mount', 'sh', '-c', `mount -t proc -o ${options} proc /proc && cordon --isolation landlock echo up`]);
  assertHas(await under('hidepid=2,gid=12345'), { status: 125, stdout: '', stderr: /hidepid/ });
  assert.equal(ok(await under('hidepid=0')), 'up\n');
});

test('a process that makes itself undumpable can still open files', async (t) => {
  const world = new World(t);
  assert.equal(quiet(await world.confined({ filesystem: { allowWrite: ['.'] } }, python("print(libc.prctl(4, 0)); open('a', 'w'); open('a')"))), '0\n');
});

test('the server cannot listen to its own system calls', async (t) => {
  const world = new World(t);
  const command = [probe, 'without', 'listener', 'true'];
  assert.equal(ok(await world.confined({}, command)), hasNamespaces ? 'EBUSY' : 'EPERM');
  assert.equal(ok(await world.bare(command)), '');
});
