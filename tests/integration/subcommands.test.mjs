// explain, allow, violations, learn, profiles and doctor, and the audit log behind them.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { greeter, policyOf, report } from './support/policy.mjs';
import { World, assertHas, cordon, hasNamespaces, ok, quiet } from './support/world.mjs';

const OWN = '~/.config/cordon/profiles/s.json';
const LOG = '~/.local/state/cordon/audit.jsonl';
const run = (world, script, flags = []) => world.cordon(['--name', 's', ...flags, '-c', script]);

test('each subcommand has help with an example, and refuses what it does not know', async (t) => {
  const world = new World(t);
  const names = [...ok(await world.cordon(['--help'])).matchAll(/^ {2}([a-z]+) {2,}[A-Z]/gm)].map((match) => match[1]);
  assert.deepEqual(names.toSorted(), ['allow', 'doctor', 'explain', 'ignore', 'learn', 'pins', 'profiles', 'revoke', 'status', 'trust', 'unwrap', 'violations', 'wrap']);
  for (const name of names) {
    assert.match(ok(await world.cordon([name, '--help'])), new RegExp(`--json[^]*Example:\n {2}cordon ${name}\\s`));
    assertHas(await world.cordon([name, '--jsno']), { status: 125, stdout: '', stderr: new RegExp(`--jsno; see \`cordon ${name} --help\``) });
  }
  assert.equal(ok(await world.cordon(['--', world.write('allow', '#!/bin/sh\necho ran', 0o755)])), 'ran\n');
});

describe('a remedy, run through a shell, fixes the next run', () => {
  const hiding = (...denyRead) => ({ filesystem: { denyRead } });
  const cases = {
    'a write': (world) => [`echo a > ${world.mkdir('~/notes')}/a`],
    'a new file in the home folder': () => ['echo a > ~/new'],
    'a new tree': () => ['mkdir -p ~/new/a && echo a > ~/new/a/b'],
    'a save by rename': (world) => (world.write('~/notes/a'), ['echo a > ~/notes/a.tmp && mv ~/notes/a.tmp ~/notes/a']),
    'a removal': (world) => [`rm ${world.write('~/notes/a')}`],
    'a name full of shell syntax': (world) => (world.mkdir('~/it\'s $(touch x) `é` "a"; [b]'), ['cd ~/it* && echo a > a']),
    'a read': (world) => [`cat ${world.write('~/private/a')}`, hiding('~/private')],
    'a read under a glob': (world) => [`cat ${world.write('deep/.env')}`, hiding('**/.env')],
    'a write in a hidden folder': (world) => [`echo a > ${world.mkdir('~/private/notes')}/a`, hiding('~/private')],
    'a host': async (world) => [`curl -s ${await greeter(world)}`],
    'a socket': async (world) => [`curl -s --unix-socket ${await greeter(world, world.path('~/s.sock'))} http://a.test`],
  };
  for (const [name, setUp] of Object.entries(cases)) {
    test(name, async (t) => {
      for (const flag of ['--profile', '--settings']) {
        const world = new World(t);
        const [script, rules = {}] = await setUp(world);
        const flags = [flag, world.write('~/my rules.json', rules)];
        const { status, violations } = await run(world, script, flags);
        assert.notEqual(status, 0);
        ok(await world.bare(['sh', '-c', violations[0].remedy], { cwd: world.root }));
        quiet(await run(world, script, flags));
        assert.equal(world.exists(OWN), flag === '--profile');
        assert.deepEqual(fs.readdirSync(world.root), ['home']);
      }
    });
  }

  test('for an odd name of the server, and where cordon is not on the PATH', async (t) => {
    const world = new World(t);
    const [words, options] = [['--name', "-my server's", 'touch', 'a'], { env: { PATH: '/usr/bin:/bin' } }];
    ok(await world.bare((await world.cordon(words, options)).violations[0].remedy, options));
    quiet(await world.cordon(words, options));
  });

  test('a name with a wildcard grants that name alone', async (t) => {
    const world = new World(t);
    ok(await world.bare((await run(world, "touch ~/'*'")).violations[0].remedy));
    quiet(await run(world, "touch ~/'*'"));
    assert.equal((await run(world, 'touch ~/other')).status, 1);
  });
});

test('no remedy hands over the home folder, or a folder that holds a credential store', async (t) => {
  const world = new World(t);
  world.write('~/.docker/config.json');
  const grantsFor = async (script, settings = {}) => (await world.confined(settings, script)).violations.map(({ grants }) => grants);
  assert.deepEqual(await grantsFor('chmod 700 ~ ~/.docker; echo > ~/.docker/config.json'), [undefined, undefined, undefined]);
  assert.deepEqual(await grantsFor('ls ~', { filesystem: { denyRead: ['~'] } }), [undefined]);
  assert.deepEqual(await grantsFor('echo > ~/a.tmp', { filesystem: { allowWrite: [world.write('~/a')] } }), [undefined]);
  assert.deepEqual(await grantsFor('echo > ~/.docker/log'), [{ 'filesystem.allowWrite': world.path('~/.docker/log') }]);
});

test('learn reads the facts in a record, and the wording only in one that lacks them', async (t) => {
  const world = new World(t);
  const files = ['a', 'b', 'c'].map((name) => world.write(`~/keys/${name}.pem`));
  const settings = world.settings({ filesystem: { denyRead: ['~/keys/*.pem'] } });
  const { violations } = await run(world, `cat ${files.join(' ')}`, settings);
  assert.deepEqual(violations.map((record) => [record.ranWithSettings, record.hiddenByGlob]), files.map(() => [true, true]));
  const learnFrom = async (changes) => {
    world.write(LOG, violations.map((record) => `${JSON.stringify({ ...record, ...changes })}\n`).join(''));
    const { stdout, stderr } = await world.cordon(['learn', '--json', 's']);
    return [JSON.parse(stdout).profile.filesystem.allowRead, /ran with --settings/.test(stderr)];
  };
  assert.deepEqual(await learnFrom({ rule: 'other words', remedy: 'other words' }), [files, true]);
  assert.deepEqual(await learnFrom({ ranWithSettings: undefined, hiddenByGlob: undefined }), [files, true]);
  assert.deepEqual(await learnFrom({ ranWithSettings: false, hiddenByGlob: false }), [[world.path('~/keys')], false]);
});

describe('allow', () => {
  test('adds each kind of grant once, to a private file, with paths made absolute', async (t) => {
    const world = new World(t);
    const words = ['allow', 's', '--host', 'a.test', '--read', '~/r', '--write', 'w', '--write', '../x', '--socket', '/s', '--env', 'A_TOKEN'];
    assert.match(ok(await world.cordon(words)), /s\.json now has\n {2}network.allowedDomains: a.test\n[^]*restarts a running server/);
    assertHas(await report(world, words), { file: world.path(OWN), needsRestart: true });
    assert.deepEqual(JSON.parse(world.read(OWN)), {
      network: { allowedDomains: ['a.test'], allowUnixSockets: ['/s'] },
      filesystem: { allowRead: ['~/r'], allowWrite: [world.path('w'), world.path('~/x')] },
      env: { allow: ['A_TOKEN'] },
    });
    assert.equal(fs.statSync(world.path(OWN)).mode & 0o777, 0o600);
    assert.equal(ok(await world.cordon(['--name', 's', 'printenv', 'A_TOKEN'], { env: { A_TOKEN: 'a' } })), 'a\n');
    assertHas(await report(world, ['allow', 's', '--host', 'b.test']), { grants: [{ key: 'network.allowedDomains', value: 'b.test' }], needsRestart: false });
  });

  test('changes nothing on bad input', async (t) => {
    const world = new World(t);
    for (const [words, stderr] of [
      [['s'], /give --host/], [['--host', 'a.test'], /name the server/], [['../s', '--env', 'A'], /no path/], [['s', '--env', 'A=1'], /name alone/],
      [['s', '--env', 'A', '--host', 'https://a.test/'], /write only its host/], [['s', '--write', ''], /not empty/], [['-s', 'absent.json', '--env', 'A'], /absent.json/],
    ]) {
      assertHas(await world.cordon(['allow', ...words]), { status: 125, stderr });
    }
    assert.deepEqual([world.exists(OWN), world.exists('absent.json')], [false, false]);
    world.write(OWN, '{"env": ');
    assertHas(await world.cordon(['allow', 's', '--env', 'A']), { status: 125, stderr: /s\.json:1: not valid JSON/ });
    assert.equal(world.read(OWN), '{"env": ');
  });

  test('loses no grant when many run at once', async (t) => {
    const world = new World(t);
    const names = Array.from({ length: 12 }, (_, i) => `V${i}`);
    for (const result of await Promise.all(names.map((name) => world.cordon(['allow', 's', '--env', name])))) ok(result);
    assert.deepEqual(JSON.parse(world.read(OWN)).env.allow.sort(), names.sort());
  });

  test('warns of a name that no server has had, and of a credential store', async (t) => {
    const world = new World(t);
    ok(await world.cordon(['--name', '@corp/server-notes', 'true']));
    for (const words of [['allow', 'notes', '--env', 'A'], ['violations', 'notes'], ['learn', 'notes']]) {
      assertHas(await world.cordon(words), { status: 0, stderr: /no server named notes has run yet; did you mean @corp\/server-notes\?/ });
    }
    assertHas(await world.cordon(['allow', '@corp/server-notes', '--read', '~/notes']), { status: 0, stderr: '' });
    assertHas(await world.cordon(['allow', '@corp/server-notes', '--read', '~/.kube']), { status: 0, stderr: /holds credentials/ });
  });

  test("a server cannot grant itself anything, even with the whole home folder", async (t) => {
    const world = new World(t);
    ok(await world.cordon(['allow', 's', '--write', '~', '--read', '~/.config/cordon']));
    const before = world.read(OWN);
    assertHas((await run(world, 'cordon allow s --env A')).violations.at(0), { rule: /protected path/, remedy: undefined });
    assert.equal(world.read(OWN), before);
  });
});

describe('explain', () => {
  test('prints each rule under its layer, runs nothing, and shows no secret', async (t) => {
    const world = new World(t);
    const own = world.write(OWN, { env: { set: { A: 'hunter2' } }, network: { parentProxy: { http: 'http://me:hunter2@proxy.test:1' } }, filesystem: { allowProtected: ['.idea'] } });
    const words = ['--mcp', '--name', 's', '--allow-write', '.', '--', 'touch', 'a'];
    const text = ok(await world.cordon(['explain', '--all', ...words], { env: { A_TOKEN: 'hunter2' } }));
    for (const part of [`Your grants go to: ${own}`, 'filesystem.denyRead, from shipped profile credentials\n  ~/.ssh\n',
      'filesystem.allowWrite, from --allow-write\n  .\n', `from ${own}\n  proxy.test:1\n`, '\n  .vscode\n', 'environment: A_TOKEN']) {
      assert.ok(text.includes(part), part);
    }
    assert.doesNotMatch(text, /hunter2/);
    assert.equal((await policyOf(world, words)).of('protected names').includes('.idea'), false);
    assert.deepEqual([world.exists('a'), world.audit()], [false, []]);
    assertHas(await world.cordon(['explain', 'my-server']), { stderr: /no program my-server, and no such server/ });
    assertHas(await world.cordon(['explain', 'docker', 'run', 'image']), { status: 125, stderr: /outside Cordon's sandbox/ });
  });

  test('answers for a path as the sandbox does, with the same rule and remedy', async (t) => {
    const world = new World(t);
    world.write(OWN, { filesystem: { allowWrite: ['.'], denyWrite: ['locked'], denyRead: ['~/private', '**/*.pem'], allowRead: ['~/private/open'] } });
    world.link('link', world.path('~/.ssh/key'));
    const files = ['a', 'locked/a', '.bashrc', 'deep/a.pem', '~/notes/a', '~/private/a', '~/private/open/a', '~/.ssh/key'].map((name) => world.write(name));
    for (const file of [...files, 'link', '/dev/null']) {
      const { answers } = await report(world, ['explain', '--name', 's', '--path', file, 'true']);
      for (const [i, script] of [`: < ${file}`, `: >> ${file}`].entries()) {
        const { status, violations: [violation] } = await run(world, script);
        assertHas(answers[i], { allowed: status === 0, ...(violation && { subject: violation.target, rule: violation.rule, remedy: violation.remedy }) });
      }
    }
    const answer = async (file) => ok(await world.cordon(['explain', '--name', 's', '--path', file, 'true']));
    assert.ok((await answer('locked')).includes(`write ${world.path('locked')}: denied (filesystem.denyWrite: locked, from ${world.path(OWN)})\n`));
    assert.match(await answer('/tmp/a'), /has its own \/tmp/);
  });

  test('answers for a host', async (t) => {
    const world = new World(t);
    const own = world.write(OWN, { network: { allowedDomains: ['*.a.test'], deniedDomains: ['bad.a.test'], startupDomains: ['early.test'] } });
    const hosts = ['https://WWW.a.test/x', 'bad.a.test:80', 'b.test', 'early.test'].flatMap((host) => ['--host', host]);
    assert.deepEqual((await report(world, ['explain', '--name', 's', ...hosts, 'true'])).answers.map(({ act, ...rest }) => (assert.equal(act, 'connect'), rest)), [
      { subject: 'www.a.test:443', allowed: true, rule: 'network.allowedDomains: *.a.test', layer: own },
      { subject: 'bad.a.test:80', allowed: false, rule: 'network.deniedDomains: bad.a.test', layer: own },
      { subject: 'b.test:443', allowed: false, rule: 'not in network.allowedDomains', remedy: 'cordon allow s --host b.test:443' },
      { subject: 'early.test:443', allowed: true, rule: 'network.startupDomains: early.test', layer: own },
    ]);
    assertHas(await world.cordon(['explain', '--host', 'a b', 'true']), { status: 125, stderr: /--host takes/ });
  });
});

describe('violations and the audit log', () => {
  /** Leaves the log `room` bytes short of its limit. */
  function fill(world, room) {
    const size = fs.statSync(world.path(LOG)).size;
    fs.appendFileSync(world.path(LOG), `{"format":1,"event":"filler","text":"${'x'.repeat(8 * 2 ** 20 - size - room - 40)}"}\n`);
  }
  const touch = (world, file, server = 's') => world.exec([cordon, '--name', server, 'sh', '-c', `echo > ${file}`]);
  const targets = async (world) => (await report(world, ['violations'])).map(({ target }) => target);

  test('are grouped by server and target, with counts and remedies', async (t) => {
    const world = new World(t);
    assert.deepEqual([ok(await world.cordon(['violations'])), await report(world, ['violations'])], ['No violations are recorded.\n', []]);
    for (const [file, server] of [['a', 's'], ['.bashrc', 'other'], ['a', 's']]) await touch(world, file, server);
    const remedy = "cordon allow s --write '${workspace}'";
    assert.equal(ok(await world.cordon(['violations'])).replace(/\d{4}-\S+Z/g, 'TIME'),
      `other\n  file.write ${world.path('.bashrc')}\n    protected path: .bashrc; once, at TIME\n` +
      `s\n  file.write ${world.path('a')}\n    not in filesystem.allowWrite; 2 times, last at TIME\n    To allow it: ${remedy}\n` +
      '\nTo silence one that is meant to stay: cordon ignore SERVER TARGET\n');
    const [only, ...others] = await report(world, ['violations', 's']);
    assertHas(only, { kind: 'file.write', target: world.path('a'), count: 2, remedy, server: 's' });
    assert.deepEqual(others, []);
    ok(await world.bare(remedy));
    assert.match(ok(await world.cordon(['violations', 's'])), /Z\n {4}Your profile allows it now.\n$/);
  });

  test('the log is private, under XDG_STATE_HOME, and out of every server\'s reach', async (t) => {
    const world = new World(t);
    const env = { XDG_STATE_HOME: world.path('~/state') };
    const log = world.path('~/state/cordon/audit.jsonl');
    assertHas(await world.bare(`umask 0; cordon --allow-write ~ -c 'cat ${log} || : > ${log}'`, { env }), { status: 1, stdout: '' });
    assert.deepEqual([log, world.path('~/state/cordon')].map((file) => fs.statSync(file).mode & 0o777), [0o600, 0o700]);
    assert.deepEqual((await report(world, ['violations'], { env })).map(({ kind }) => kind), ['file.read', 'file.write']);
  });

  test('a damaged line, or one of a later format, is counted and spoils no other', async (t) => {
    const world = new World(t);
    world.write(LOG, '{"format":2,"event":"violation"}\n{"format":1,"ev');
    await touch(world, 'a');
    assert.match((await world.exec([cordon, 'violations'])).stderr, /2 lines of the audit log are damaged/);
    assert.deepEqual(await targets(world), [world.path('a')]);
  });

  test('three files are kept, and --follow keeps up across rotations', async (t) => {
    const world = new World(t);
    const [json, text] = [['--json', 's'], []].map((words) => world.spawn([cordon, 'violations', '--follow', ...words]));
    await text.says('No violations');
    await touch(world, 'other', 'other');
    await text.says(`other\n  file.write ${world.path('other')}`);
    text.kill();
    const files = ['a', 'b', 'c'].map((name) => world.path(name));
    for (const file of files) {
      fill(world, 0);
      await touch(world, file);
      await json.says(`"${file}"`);
    }
    assert.deepEqual(json.output().trim().split('\n').map((line) => JSON.parse(line).target), files);
    const folder = world.path('~/.local/state/cordon');
    assert.deepEqual(fs.readdirSync(folder).filter((name) => name.startsWith('audit')).sort().map((name) => [name, fs.statSync(`${folder}/${name}`).mode & 0o777]),
      ['', '.1', '.2'].map((ending) => [`audit.jsonl${ending}`, 0o600]));
    assert.deepEqual(await targets(world), [world.path('other'), ...files]);
  });

  test("a server's flood does not flush the records of another, nor its own violations", async (t) => {
    const world = new World(t);
    await touch(world, 'early', 'quiet');
    await touch(world, 'own', 'flood');
    const follower = world.spawn([cordon, 'violations', '--follow', '--json']);
    await follower.says(world.path('early'));
    follower.kill('SIGSTOP');
    await touch(world, 'unseen', 'quiet');
    const line = `${JSON.stringify({ format: 1, event: 'connection', host: 'x'.repeat(4000), server: 'flood' })}\n`;
    for (let round = 0; round < 4; round++) {
      fs.appendFileSync(world.path(LOG), line.repeat(2100));
      ok(await world.exec([cordon, '--name', 'flood', 'true']));
      if (round === 0) await touch(world, 'later', 'quiet');
    }
    const all = ['own', 'early', 'unseen', 'later', 'last'].map((name) => world.path(name));
    await touch(world, 'last', 'quiet');
    assert.deepEqual((await report(world, ['violations'])).map(({ target, count }) => [target, count]), [all[0], ...all.slice(1).sort()].map((target) => [target, 1]));
    assert.ok(fs.statSync(world.path(`${LOG}.2`)).size <= 8 * 2 ** 20);
    follower.kill('SIGCONT');
    await follower.says(world.path('last'));
    assert.deepEqual(follower.output().trim().split('\n').map((text) => JSON.parse(text).target), all);
  });

  test("neither a reader's lock nor a stopped gateway's keeps the log from rotating", async (t) => {
    const world = new World(t);
    ok(await world.cordon(['true']));
    fill(world, 0);
    ok(await world.bare(['flock', '--close', world.path(LOG), cordon, 'true']));
    assert.ok(world.exists(`${LOG}.1`));
    fill(world, 0);
    const lock = world.write(`${LOG}.cordon-lock`, '');
    ok(await world.bare(['flock', '--close', lock, 'sh', '-c', `touch -d '1 hour' '${lock}'; cordon true`]));
    assert.equal(world.exists(`${LOG}.2`), false);
    ok(await world.bare(['flock', '--close', lock, 'sh', '-c', `touch -d '1 minute ago' '${lock}'; cordon true`]));
    assert.deepEqual([world.exists(`${LOG}.2`), world.exists(lock)], [true, false]);
  });

  test('many gateways write at once, through a rotation, and nothing is lost', async (t) => {
    const world = new World(t);
    ok(await world.cordon(['true']));
    fill(world, 40_000);
    const script = 'echo ready; read; for i in {1..30}; do echo > $i; done';
    const gateways = Array.from({ length: 8 }, (_, i) => world.spawn([cordon, '--raw', '--name', `s${i}`, '-c', script]));
    await Promise.all(gateways.map((gateway) => gateway.says('ready')));
    await Promise.all(gateways.map((gateway) => (gateway.stdin.end(), gateway.done)));
    assert.deepEqual([world.exists(`${LOG}.1`), world.exists(`${LOG}.2`)], [true, false]);
    const { stdout, stderr } = await world.exec([cordon, 'violations', '--json']);
    assert.deepEqual([JSON.parse(stdout).length, stderr], [8 * 30, '']);
    assert.doesNotMatch(world.read(`${LOG}.1`) + world.read(LOG), /\n *\n/);
  });
});

describe('learn', () => {
  test('drafts the smallest profile, and saves it only on a yes', async (t) => {
    const world = new World(t);
    const host = await greeter(world);
    const rules = ['--profile', world.write('~/rules.json', { filesystem: { denyRead: ['~/private', '**/*.pem'] } })];
    const written = ['~/data/a/f', '~/data/b/f', '~/data/c/f', '~/notes/f', '~/notes/deep/f', '~/one', '~/two', '~/three'];
    const read = ['~/private/docs/a', '~/private/docs/b', '~/private/docs/c', 'a.pem', 'b.pem', 'c.pem'];
    const script = [...written.map((name) => `echo > ${world.write(name)}.new`), ...read.map((name) => `cat ${world.write(name)}`), `curl -s ${host}`].join('; ');
    await run(world, script, rules);
    const paths = (...names) => names.map((name) => world.path(name));
    const profile = {
      network: { allowedDomains: [host] },
      filesystem: { allowRead: paths('~/private/docs', 'a.pem', 'b.pem', 'c.pem'), allowWrite: paths('~/data', '~/notes', '~/one.new', '~/three.new', '~/two.new') },
    };
    assertHas(await report(world, ['learn', 's']), { profile, saved: false, file: world.path(OWN) });
    for (const input of [undefined, '\n', 'no\n']) assert.deepEqual(JSON.parse(ok(await world.cordon(['learn', 's'], { input }))), profile);
    assert.equal(world.exists(OWN), false);
    assertHas(await world.cordon(['learn', 's'], { input: 'y\n' }), { status: 0, stderr: /Saved to/ });
    assert.deepEqual(JSON.parse(world.read(OWN)), profile);
    quiet(await run(world, script, rules));
    assert.match(ok(await world.cordon(['learn', 's'])), /^No recorded violation of s calls for a new grant/);
  });

  test('leaves out what the profile has by now, in any spelling', async (t) => {
    const world = new World(t);
    await run(world, `curl -s ${await greeter(world)}; echo > ${world.mkdir('~/notes/deep')}/a; echo > a`);
    world.write(OWN, { network: { allowedDomains: ['LOCALHOST'] }, filesystem: { allowWrite: ['~/notes/', '${state}'] } });
    assertHas(await report(world, ['learn', 's', '--yes']), { profile: { filesystem: { allowWrite: ['${workspace}'] } }, saved: true });
  });

  test('never proposes a credential store, a protected path or a folder above them', async (t) => {
    const world = new World(t);
    const barred = ['~/.ssh/key', '~/.aws/credentials', '~/.bashrc', '.git/hooks/pre-commit', '.mcp.json', '~/.config/cordon/profiles/t.json'];
    const beside = ['~/.cargo/a/f', '~/.cargo/b/f', '~/.cargo/c/f'];
    const script = [...barred, ...beside].map((name) => `cat ${world.write(name)}; echo > ${name}`).join('; ');
    const settings = world.settings({ filesystem: { denyRead: ['~/.ssh'] } });
    for (const flags of [[], settings]) await run(world, `${script}; touch ~`, flags);
    const { profile, leftOut } = await report(world, ['learn', 's']);
    assert.deepEqual(profile, { filesystem: { allowWrite: beside.map((name) => world.path(name)) } });
    for (const name of barred) assert.ok(leftOut.some((line) => line.startsWith(world.path(name))), name);
    assert.match((await world.cordon(['learn', 's'])).stderr, /ran with --settings[^]*Not proposed: .*\.ssh\/key/);
    ok(await world.cordon(['learn', 's', '--yes', ...settings]));
    quiet(await run(world, `echo > ${beside[0]}`, settings));
  });
});

test('profiles lists the shipped ones and the user\'s, and shows one by name or package', async (t) => {
  const world = new World(t);
  const own = world.write('~/.config/cordon/profiles/memory.json', '// mine\n{"description": "Mine",}');
  world.write('~/.config/cordon/profiles/@corp/broken.json', '{"tool": {}}');
  const all = await report(world, ['profiles']);
  assert.ok(all.filter(({ match }) => match.length > 0).length >= 15);
  assert.deepEqual(all.filter(({ error }) => error).map(({ name, source }) => [name, source]), [['@corp/broken', 'user']]);
  assert.match(ok(await world.cordon(['profiles'])), /^@corp\/broken +user +.*did you mean tools\?\n[^]*^memory +shipped +The .*\nmemory +user +Mine$/m);
  assert.ok(ok(await world.cordon(['profiles', 'memory'])).endsWith(`// ${own}\n// mine\n{"description": "Mine",}\n`));
  assert.deepEqual((await report(world, ['profiles', 'memory'])).map(({ profile }) => Object.keys(profile).length), [6, 1]);
  const copy = world.write('~/copy.json', ok(await world.cordon(['profiles', '@modelcontextprotocol/server-github'])));
  assert.deepEqual((await policyOf(world, ['--profile', copy, 'true'])).of('network.allowedDomains'), ['api.github.com:443']);
  assertHas(await world.cordon(['profiles', '@corp/broken']), { status: 125, stdout: '{"tool": {}}\n', stderr: /broken.json:1/ });
  assertHas(await world.cordon(['profiles', 'absent']), { status: 125, stderr: /no profile named "absent"/ });
});

describe('doctor', () => {
  const faultsIn = ({ stdout }) => JSON.parse(stdout).checks.filter(({ works }) => !works);

  test('finds that the sandbox and the broker work', async (t) => {
    const world = new World(t);
    assertHas(await report(world, ['doctor']), { usable: true });
    assert.match(ok(await world.cordon(['doctor'])), new RegExp(`^the ${hasNamespaces ? 'namespaces' : 'landlock'} back end is in use[^]*^ok +the broker$`, 'm'));
  });

  test('says what is lost, and the fix', async (t) => {
    const world = new World(t);
    const fault = async (words, name, env) => {
      const result = await world.exec([cordon, ...words, 'doctor', '--json'], { env });
      return { status: result.status, ...faultsIn(result).find((check) => name.test(check.name)) };
    };
    assertHas(await fault([], /state folder/, { XDG_STATE_HOME: world.write('file', '') }), { status: 0, fix: /XDG_STATE_HOME/ });
    // A sandbox is a place without user namespaces.
    assertHas(await fault([cordon], /^namespaces/), { status: 1, lost: 'no server starts', fix: /namespace/ });
    world.write('~/.srt-settings.json', '{"netwrk": {}}');
    assertHas(await world.cordon(['doctor']), { status: 1, stdout: /FAILED +default settings\n.*lost: .*\n.*fix: .*did you mean network\?/ });
  });
});
