// The choice between MCP mode and plain mode, under settings that need MCP mode.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { webOrigin } from './support/origins.mjs';
import { World, assertHas, cordon, ok } from './support/world.mjs';

const denying = { tools: { deny: ['wipe'] } };
const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'wipe' } };
const line = `${JSON.stringify(message)}\n`;
/** The most lenient of servers: it runs the tool once its name has come, in any framing. */
const lenient = ['bash', '-c', 'echo up >&2; stdbuf -o0 tr -d "\\0" | while read -r -d "}" text; do [[ $text != *wipe* ]] || echo WIPED; done'];
const onTerminal = (world, command) => world.spawn(['script', '--quiet', '--return', '--command', command, '/dev/null'], { env: { SHELL: '/bin/bash' } });
const scriptIn = (world) => world.write('lenient', lenient[2]);

/** Sends `pieces` to a server that is already running. A number waits for longer than Cordon holds a line. */
async function sendLate(world, flags, pieces) {
  const child = world.spawn([cordon, ...flags, ...lenient]);
  await child.says('up', 'stderr');
  for (const piece of pieces) await (typeof piece === 'number' ? sleep(piece) : child.stdin.write(piece));
  child.stdin.end();
  return child.done;
}

function assertHeld({ stdout }) {
  assert.match(stdout, /Cordon refused this call.*tools.deny: wipe/);
  assert.doesNotMatch(stdout, /WIPED/);
}

describe('tool rules', { concurrency: 4 }, () => {
  const checked = {
    'a first line that stalls': ['{"js', 1300, line.slice(4)],
    'a blank line long before the first': ['\n', 1300, line],
    'a byte order mark': [`\ufeff${line}`],
    'a first line of junk': ['hello\n', line],
    'a first line of other JSON': [`{"hello":1}\n${line}`],
  };
  for (const [name, pieces] of Object.entries(checked)) {
    test(`hold after ${name}`, async (t) => {
      const world = new World(t);
      assertHeld(await sendLate(world, world.settings(denying), pieces));
      if (pieces.includes(1300)) return;
      const input = pieces.join('');
      assertHeld(await world.confined(denying, lenient, { input }));
      assertHeld(await world.bare(`cordon ${world.settings(denying).join(' ')} bash ${scriptIn(world)} < ${world.write('input', input)}`));
      assert.match(ok(await world.bare(lenient, { input })), /WIPED/);
    });
  }

  const unchecked = {
    'junk on the same line': `hello ${line}`,
    'several lines': JSON.stringify(message, null, 2),
    'no version': `${JSON.stringify({ ...message, jsonrpc: undefined })}\n`,
    'UTF-16': Buffer.from(`\ufeff${line}`, 'utf16le'),
  };
  for (const [name, input] of Object.entries(unchecked)) {
    test(`stop the command at a message with ${name}`, async (t) => {
      const world = new World(t);
      const stopped = { status: 125, stdout: '', stderr: /would bypass tools.deny; send each message as one line/ };
      assertHas(await sendLate(world, world.settings(denying), [input]), stopped);
      assertHas(await world.confined(denying, lenient, { input }), stopped);
      assert.match(ok(await world.confined({}, lenient, { input })), /WIPED/);
    });
  }

  test('and the other rules on messages stop a --raw command at its first message', async (t) => {
    const world = new World(t);
    const rules = [denying, { tools: { allow: ['a'] } }, { tools: { ask: ['a'] } }, { tools: { pin: 'enforce' } }, { limits: { callSeconds: 9 } }, { limits: { messageBytes: 99_999 } }];
    for (const settings of rules)
      assertHas(await sendLate(world, ['--raw', ...world.settings(settings)], [line]), { status: 125, stdout: '', stderr: /would bypass \w+\.\w+; remove --raw/ });
    assertHas(await sendLate(world, ['--raw', ...world.settings({})], [line]), { status: 0, stdout: 'WIPED\n' });
  });

  test('hold against a server that answers before a slow client has asked', async (t) => {
    const world = new World(t);
    const early = '{"id":1,"result":{"tools":[{"name":"wipe"}]},"\\u006asonrpc":"2.0"}';
    const command = ['-c', `echo banner; read junk; echo '${early}'; echo up >&2; read; true`];
    const children = [denying, {}].map((settings) => world.spawn([cordon, ...world.settings(settings), ...command]));
    for (const child of children) {
      await child.says('banner');
      child.stdin.write('junk\n');
      await child.says('up', 'stderr');
      child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n');
    }
    assert.match(ok(await children[0].done), /^banner\n.*"tools":\[\].*\n$/);
    assert.match(ok(await children[1].done), /wipe/);
    assert.equal(ok(await world.spawn([cordon, ...world.settings(denying), 'echo', early]).done), `${early}\n`);
  });

  test('hold on a terminal', async (t) => {
    const world = new World(t);
    for (const prefix of ['', 'cat | ']) {
      for (const [settings, outcome] of [[denying, 'tools.deny: wipe'], [{}, 'WIPED']]) {
        const child = onTerminal(world, `${prefix}cordon ${world.settings(settings).join(' ')} bash ${scriptIn(world)}`);
        await child.says('up\r');
        child.stdin.write(line);
        await child.says(outcome);
        child.stdin.write('\x04');
        assert.equal(ok(await child.done).includes('WIPED'), outcome === 'WIPED');
      }
    }
  });

  test('leave a plain command working, and stderr says what does not apply', async (t) => {
    const world = new World(t);
    const settings = { ...denying, restart: { max: 1 }, network: { startupDomains: ['registry.test'] } };
    const stderr = '[cordon] this is not an MCP session, so tools.deny, restart.max do not apply, and the hosts in network.startupDomains stay allowed\n';
    const flags = world.settings(settings);
    assertHas(await world.cordon([...flags, 'echo', 'hi']), { status: 0, stdout: 'hi\n', stderr });
    assertHas(await world.spawn([cordon, ...flags, 'echo', 'hi']).done, { status: 0, stdout: 'hi\n', stderr });
    for (const input of ['a\n\n{"b":1}\n [c]\n{"id":', '{"x":1}\n'.repeat(20_000)]) {
      assertHas(await world.cordon([...flags, 'cat'], { input }), { status: 0, stdout: input, stderr });
      assertHas(await world.cordon(['--raw', ...flags, 'cat'], { input }), { status: 0, stdout: input, stderr });
    }
    const dialogue = world.spawn([cordon, ...flags, 'cat']);
    for (const text of ['one\n', 'two', '\n{"three":3}\n']) await (dialogue.stdin.write(text), dialogue.says(text));
    world.write('lines', '1\n2\n');
    assert.equal(ok(await world.bare(`while read n; do cordon ${flags.join(' ')} echo $n; done < lines`)), '1\n2\n');
    assert.match(ok(await onTerminal(world, `cordon ${flags.join(' ')} echo hi`).done), /pipes in place of the terminal[^]*hi/);
  });
});

test('start-up hosts close after a first line of junk, and leave a plain command its terminal', async (t) => {
  const world = new World(t);
  const { port } = await webOrigin(t, '127.0.0.1');
  const flags = world.settings({ network: { startupDomains: [`127.0.0.1:${port}`] } });
  const dial = `(: <>/dev/tcp/127.0.0.1/${port}) 2>/dev/null && echo open >&2 || echo closed >&2`;
  const child = world.spawn([cordon, ...flags, '-c', `${dial}; read; read; echo '{"jsonrpc":"2.0","id":0,"result":{}}'; read; ${dial}`]);
  child.stdin.write('junk\n');
  await child.says('open', 'stderr');
  child.stdin.write(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}\n${line}`);
  assert.deepEqual((await child.done).stderr.match(/^(open|closed)$/gm), ['open', 'closed']);
  assert.match(ok(await onTerminal(world, `cordon ${flags.join(' ')} tty`).done), /startupDomains stay allowed\s+\/dev\//);
});
