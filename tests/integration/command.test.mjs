// Cordon as a command for plain programs, in place of srt.

import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { World, assertHas, cordon, hasNamespaces, ok, probe, quiet } from './support/world.mjs';

/** Runs a shell line on a terminal of its own. */
const onTerminal = (world, line) => world.spawn(['script', '--quiet', '--return', '--command', line, '/dev/null'], { env: { SHELL: '/bin/bash' } });

test('arguments arrive exactly, through no shell', async (t) => {
  const world = new World(t);
  const words = ['a b', '', '$HOME', '*', '--debug', '-c', '--', "it's", 'x\ny'];
  assert.equal(quiet(await world.cordon(['printf', '[%s]', ...words])), words.map((word) => `[${word}]`).join(''));
  assert.equal(quiet(await world.cordon(['--', 'echo', 'hi'])), 'hi\n');
});

test('a string runs in a shell, unless it names a program', async (t) => {
  const world = new World(t);
  assert.equal(quiet(await world.cordon(['echo a | tr a b'])), 'b\n');
  assert.equal(quiet(await world.cordon(['-c', 'echo $((1 + 2))'])), '3\n');
  assert.equal(quiet(await world.cordon([world.write('my tool; x', '#!/bin/sh\necho tool', 0o755)])), 'tool\n');
});

test('exit statuses', async (t) => {
  const world = new World(t);
  const cases = [
    [['-c', 'exit 42'], 42], [['-c', 'kill -SEGV $$'], 139], [['no-such-program'], 127], [[world.write('plain')], 126],
    [[], 125], [['--no-such-flag', 'true'], 125], [['-c', 'true', 'extra'], 125], [['--settings', '', 'true'], 125], [['--help'], 0],
  ];
  for (const [args, status] of cases) assert.equal((await world.cordon(args)).status, status, args.join(' '));
});

test('bytes pass unchanged, early or late', async (t) => {
  const world = new World(t);
  for (const input of [crypto.randomBytes(5 << 20), '{"not":"rpc"}\nmore', '{"cut short', '[1,2]\n', '\n\n']) {
    assert.deepEqual((await world.cordon(['cat'], { input })).bytes, Buffer.from(input));
    const late = world.spawn([cordon, '-c', 'echo up >&2; cat']);
    await late.says('up', 'stderr');
    late.stdin.end(input);
    assert.deepEqual((await late.done).bytes, Buffer.from(input));
  }
});

test('a command that waits for input shows its prompt, and one that reads none takes none', async (t) => {
  const world = new World(t);
  const child = world.spawn([cordon, '-c', 'printf "name? "; read name; echo "hello $name"']);
  await child.says('name? ');
  child.stdin.write('you\n');
  assert.equal(ok(await child.done), 'name? hello you\n');
  world.write('lines', '1\n2\n3\n');
  assert.equal(ok(await world.bare('while read n; do cordon echo $n; done < lines')), '1\n2\n3\n');
  assert.equal(ok(await world.bare('sleep 1 | cordon yes | head -n 1; echo ${PIPESTATUS[1]}')), 'y\n141\n');
});

test('settings that are missing, empty or invalid stop the launch', async (t) => {
  const world = new World(t);
  const cases = [
    [['--settings', 'nowhere.json'], /nowhere.json: No such file/], [['-s', world.project], /Is a directory/], [world.settings(' \n'), /is empty/],
    [world.settings('{\n"network": }'), /json:2: not valid JSON/], [world.settings({ filesystem: { denyRead: '~' } }), /denyRead: expected a list/],
  ];
  for (const [flags, stderr] of cases) assertHas(await world.cordon([...flags, 'echo', 'ran']), { status: 125, stdout: '', stderr });
  world.write('~/.srt-settings.json', '');
  assertHas(await world.cordon(['echo', 'ran']), { status: 125, stdout: '' });
  fs.rmSync(world.path('~/.srt-settings.json'));
  world.link('~/.srt-settings.json', 'dangling');
  assertHas(await world.cordon(['echo', 'ran']), { status: 125, stdout: '' });
});

test('~/.srt-settings.json applies, with all of its keys, unless --settings names another', async (t) => {
  const world = new World(t);
  world.write('~/.srt-settings.json', {
    network: { allowedDomains: ['*.example.test'], deniedDomains: [], allowUnixSockets: ['/var/run/none.sock'], allowAllUnixSockets: false, allowLocalBinding: false },
    filesystem: { denyRead: ['~/.ssh'], allowRead: [], allowWrite: ['.', 'src/'], denyWrite: ['.env'] },
    ignoreViolations: { '*': ['/usr/bin'] }, mandatoryDenySearchDepth: 2, enableWeakerNestedSandbox: true, enableWeakerNetworkIsolation: false,
  });
  assertHas(await world.cordon(['touch', 'a']), { status: 0, stderr: '' });
  assert.equal((await world.confined({}, ['touch', 'b'])).status, 1);
  assertHas(await world.cordon(['--debug', 'echo', 'hi']), { stdout: 'hi\n', stderr: hasNamespaces ? /debug: mount writable .*project/ : /debug: Landlock ABI/ });
});

test('ignoreViolations quiets a refusal, and does not lift it', async (t) => {
  const world = new World(t);
  const ignoreViolations = { '*': ['~/always', '**/*.log'], 'touch other': [world.path('other')], git: [world.path('loud')] };
  const result = await world.confined({ ignoreViolations }, 'touch other ~/always a.log loud');
  assert.deepEqual(result.violations.map((entry) => entry.target), [world.path('loud')]);
  assert.deepEqual(fs.readdirSync(world.project), []);
  assert.equal(result.stderr.match(/^touch: cannot touch/gm).length, 4);
  ok(await world.bare('touch other ~/always a.log loud'));
});

test('signals are forwarded', async (t) => {
  const world = new World(t);
  for (const signal of ['TERM', 'INT', 'HUP', 'USR1']) {
    const child = world.spawn([cordon, '--raw', '-c', `trap 'echo got; exit 7' ${signal}; echo up; sleep 100 & wait`]);
    await child.says('up');
    child.kill(`SIG${signal}`);
    assertHas(await child.done, { status: 7, stdout: 'up\ngot\n' });
  }
});

test('on a terminal, the command has it, and gets Ctrl-C once', async (t) => {
  const world = new World(t);
  world.write('count.js', `let n = 0; process.on('SIGINT', () => ++n === 1 && setTimeout(() => process.exit(40 + n), 300));
    fs = require('fs'); fs.writeFileSync('/dev/tty', 'by name '); console.log([0, 1, 2].map(require('tty').isatty) + ' up'); setInterval(() => {}, 1000);`);
  const child = onTerminal(world, 'exec cordon node count.js');
  await child.says('by name true,true,true up');
  child.stdin.write('\x03');
  assert.equal((await child.done).status, 41);
  assert.match(ok(await onTerminal(world, 'cordon tty; echo piped | cordon -c "test -t 1 && cat > /dev/stdout"').done), hasNamespaces ? /\/dev\/console\s+piped/ : /\/dev\/pts\/\d+\s+piped/);
});

test('on a terminal, the command can neither type into it nor signal its caller', async (t) => {
  const world = new World(t);
  for (const call of ['tiocsti', 'tiocsti-high-bits']) {
    // EIO is a kernel that has given up TIOCSTI; the call got that far.
    assert.match(ok(await onTerminal(world, `${probe} syscall ${call}`).done), /ok|EIO/);
    assert.match(ok(await onTerminal(world, `cordon ${probe} syscall ${call}`).done), /terminal injection[^]*EPERM|EPERM[^]*terminal injection/);
  }
  const line = (prefix) => `trap 'echo caller hit' USR1; ${prefix} sh -c 'trap "echo self hit" USR1; kill -USR1 0'; true`;
  assert.match(ok(await onTerminal(world, line('')).done), /caller hit/);
  assert.equal(ok(await onTerminal(world, line('cordon')).done).trim(), 'self hit');
});

test('without a terminal on its streams, the command cannot open its caller\'s', async (t) => {
  const world = new World(t);
  const line = (prefix) => `: | ${prefix} sh -c 'true < /dev/tty && echo opened' 2>&1 | cat`;
  assert.match(ok(await onTerminal(world, line('')).done), /opened/);
  const confined = ok(await onTerminal(world, line('cordon')).done);
  assert.doesNotMatch(confined, /opened/);
  assert.match(confined, /^sh: .*\/dev\/tty: No such device or address/m);
});
