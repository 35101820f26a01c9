// The default profile, the merge order, variables, the file format, the schema and the examples.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import Ajv from 'ajv';
import { connect, textOf } from './support/clients.mjs';
import { greeter, policyOf, report, schema, schemaKeys } from './support/policy.mjs';
import { World, assertHas, cordon, ok, quiet, referenceServer, repository } from './support/world.mjs';

const PROFILES = '~/.config/cordon/profiles';
const nested = (key, value) => key.replace('*', 'A').split('.').reduceRight((inner, name) => ({ [name]: inner }), value);

describe('the default profile', () => {
  const stores = [
    '.ssh/id_ed25519', '.gnupg/private-keys-v1.d/a.key', '.aws/credentials', '.azure/msal_token_cache.json',
    '.config/gcloud/credentials.db', '.kube/config', '.docker/config.json', '.git-credentials', '.config/gh/hosts.yml',
    '.netrc', '.npmrc', '.pypirc', '.config/pnpm/auth.ini', '.local/share/keyrings/login.keyring', '.password-store/a.gpg',
    '.mozilla/firefox/a/logins.json', '.config/google-chrome/Default/Cookies', '.bash_history', '.zsh_history',
    '.local/share/fish/fish_history', '.claude.json', '.config/Claude/claude_desktop_config.json', '.cursor/mcp.json',
    '.config/Code/User/mcp.json', '.gemini/settings.json', '.codex/config.toml', 'project/.mcp.json', 'project/.vscode/mcp.json',
    '.local/state/cordon/servers/other/memory.jsonl', '.cache/cordon/servers/other/a',
  ];

  test('hides the credential stores, offers no remedy for them, and leaves the rest readable', async (t) => {
    const world = new World(t);
    const files = stores.map((name) => world.write(`~/${name}`, 's'));
    const command = ['cat', world.write('~/plain', 'plain'), ...files];
    assert.equal(ok(await world.bare(command)), `plain${'s'.repeat(files.length)}`);
    const { stdout, violations } = await world.cordon(command);
    assert.equal(stdout, 'plain');
    assert.deepEqual(violations.map(({ target, remedy }) => [target, remedy]), files.map((file) => [file, undefined]));
  });

  test('hides each path that it lists, wherever the variables put it', async (t) => {
    const world = new World(t);
    const moved = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'GNUPGHOME', 'HISTFILE', 'CODEX_HOME'];
    const env = Object.fromEntries(moved.map((name) => [name, world.path(`~/moved/${name}`)]));
    const listed = (await policyOf(world, ['true'], { env })).of('filesystem.denyRead');
    for (const name of moved) assert.ok(listed.some((rule) => rule.startsWith(env[name])), name);
    // The test runner is Cordon's parent, so the list also has the real stores that its variables name.
    const own = listed.filter((rule) => world.path(rule).startsWith(`${world.home}/`));
    const files = own.map((rule) => world.write(rule.endsWith('/cordon') ? `${rule}/file` : rule, 's'));
    assert.equal(ok(await world.bare(['cat', ...files])), 's'.repeat(files.length));
    const confined = await world.cordon(['cat', ...files], { env });
    assertHas(confined, { status: 1, stdout: '' });
    assert.equal(confined.stderr.match(/^cat: .*: Operation not permitted$/gm).length, files.length);
  });

  test('HISTFILE=/dev/null does not hide the device', async (t) => {
    quiet(await new World(t).cordon(['-c', 'cat /dev/null > /dev/null'], { env: { HISTFILE: '/dev/null' } }));
  });

  test("hides a package manager's settings only if they hold a secret", async (t) => {
    const world = new World(t);
    for (const [name, plain, secret] of [
      ['.config/pip/pip.conf', 'index-url = https://a.test/simple', 'index-url = https://me:word@a.test/simple'],
      ['.pip/pip.conf', 'proxy = a.test:3128', 'proxy = me:word@a.test:3128'],
      ['.config/uv/uv.toml', '# ask me@a.test', 'index-url = "https://token@a.test"'],
      ['.config/pnpm/rc', '@corp:registry=https://a.test/', '//a.test/:_authToken=word'],
    ]) {
      assert.equal(quiet(await world.cordon(['cat', world.write(`~/${name}`, plain)])), plain);
      assertHas((await world.cordon(['cat', world.write(`~/${name}`, secret)])).violations[0], { kind: 'file.read', remedy: undefined });
    }
  });

  test('has no network, no writes, no proxy variables, and a /tmp of its own', async (t) => {
    const world = new World(t);
    const outside = new World(t, { under: '/tmp' }).write('file');
    const script = `curl -s ${await greeter(world)}; touch a ~/b; cat ${outside}; env | grep -i _proxy=; echo own > /tmp/own; cat /tmp/own`;
    const { stdout, violations } = await world.cordon(['-c', script]);
    assert.equal(stdout, 'own\n');
    assert.deepEqual([...new Set(violations.map(({ kind }) => kind))], ['network', 'file.write']);
    assert.deepEqual([world.exists('a'), world.exists('~/b')], [false, false]);
    assert.equal(ok(await world.bare(script.split('; env')[0])), 'hellooriginal');
  });

  test('runs a script that lies under /tmp, beside its own files alone', async (t) => {
    const world = new World(t);
    const temporary = new World(t, { under: '/tmp' });
    const script = temporary.write('server.sh', `cat ${temporary.write('beside')} ${temporary.write('~/above', 'above')}`);
    assert.equal((await world.cordon(['sh', script])).stdout, 'original');
    assert.equal(ok(await world.bare(['sh', script])), 'originalabove');
  });

  test("keeps a server's state for its next run, and from other servers", async (t) => {
    const world = new World(t);
    const profile = ['--profile', world.write('~/state.json', { env: { set: { STATE: '${state}', CACHE: '${cache}' } } })];
    const run = (name, script) => world.cordon([...profile, '--name', name, '-c', script]);
    const files = quiet(await run('a/b', 'for f in $STATE/f $CACHE/f; do echo -n mine > $f; echo -n "$f "; done'));
    assert.equal(quiet(await run('a/b', `cat ${files}`)), 'minemine');
    for (const other of ['a', 'a+b']) {
      const refused = await run(other, `cat ${files}`);
      assertHas(refused, { status: 1, stdout: '' });
      assertHas(refused.violations[0], { kind: 'file.read', target: files.split(' ')[0] });
    }
    assert.equal(ok(await world.bare(`cat ${files}`)), 'minemine');
  });

  test('withholds secrets, names them without their values, and does not leak them through /proc', async (t) => {
    const world = new World(t);
    const names = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'DATABASE_URL', 'GITHUB_TOKEN', 'OPENAI_API_KEY', 'PGPASSWORD', 'my_secret'];
    const env = { ...Object.fromEntries(names.map((name) => [name, 'hunter2'])), DATABASE_URL: 'postgres://me:hunter2@db.test/a', SITE: 'https://a.test:8/@me' };
    const look = ['-c', 'cat /proc/[0-9]*/{environ,cmdline} /proc/[0-9]*/task/*/environ; true'];
    const { stdout, stderr } = await world.cordon(look, { env });
    assert.ok(stdout.includes(`SITE=${env.SITE}`));
    assert.ok(stderr.includes(`withheld ${names.join(', ')};`), stderr);
    assert.doesNotMatch(stdout + stderr + JSON.stringify(world.audit()), /hunter2/);
    assert.doesNotMatch(JSON.stringify(await policyOf(world, ['true'], { env })), /hunter2/);

    world.write(`${PROFILES}/s.json`, { env: { allow: ['AWS_*'], deny: ['SITE'] } });
    const passed = ok(await world.cordon(['--name', 's', '--env', 'GITHUB_TOKEN', ...look], { env }));
    assert.deepEqual(Object.keys(env).filter((name) => passed.includes(`${name}=`)), ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'GITHUB_TOKEN']);
  });
});

describe('layers', () => {
  const NPX = (world) => [world.write('~/tools/npx', '#!/bin/sh\n', 0o755), '-y', '@modelcontextprotocol/server-github@1'];
  const layersOf = (policy, key) => policy.rules.filter((rule) => rule.key === key).map(({ value, layer }) => [value, layer]);
  const layer = (name, max) => ({ env: { allow: [name], set: { npm_config_fund: name } }, restart: { max } });

  test('merge in order: lists unite, and a later scalar wins', async (t) => {
    const world = new World(t);
    const shipped = await policyOf(world, NPX(world));
    assert.equal(shipped.server, '@modelcontextprotocol/server-github');
    for (const name of ['default', 'credentials', 'npx', 'github']) assert.ok(shipped.rules.some((rule) => rule.layer === `shipped profile ${name}`), name);

    const srt = world.write('~/.srt-settings.json', layer('SRT', 1));
    const fund = (policy) => policy.rules.filter((rule) => rule.name === 'npm_config_fund').map((rule) => rule.layer);
    const second = await policyOf(world, NPX(world));
    assert.deepEqual([fund(second), second.of('filesystem.denyRead'), second.of('restart.max')], [['shipped profile npx'], [], ['1']]);

    const chosen = world.write('~/chosen.json', layer('CHOSEN', 2));
    assert.deepEqual(fund(await policyOf(world, ['--profile', chosen, ...NPX(world)])), [chosen]);
    const own = world.write(`${PROFILES}/@modelcontextprotocol/server-github.json`, layer('OWN', 3));
    const all = await policyOf(world, ['--profile', chosen, '--env', 'FLAG', ...NPX(world)]);
    assert.deepEqual(layersOf(all, 'env.allow'), [['SRT', srt], ['CHOSEN', chosen], ['OWN', own], ['FLAG', '--env']]);
    assert.deepEqual([layersOf(all, 'restart.max'), fund(all)], [[['3', own]], [own]]);

    const alone = await policyOf(world, ['--settings', chosen, '--env', 'FLAG', ...NPX(world)]);
    assert.deepEqual(new Set(alone.rules.map((rule) => rule.layer)), new Set([chosen, '--env', 'Cordon itself']));
  });

  test('no layer lifts a denial of writes or hosts, and the deepest read rule wins', async (t) => {
    const world = new World(t);
    const host = await greeter(world);
    const script = `curl -s ${host}; echo -n new > locked; cat locked ~/open/a ~/open/secret/a ~/tie/a`;
    for (const name of ['locked', '~/open/a', '~/open/secret/a', '~/tie/a']) world.write(name, `[${name}]`);
    const flags = ['--name', 's', '--allow-host', host, '--allow-write', 'locked', '--allow-read', '~/open', '--allow-read', '~/tie', '-c', script];
    world.write(`${PROFILES}/s.json`, { network: { deniedDomains: [host] }, filesystem: { denyWrite: ['locked'], denyRead: ['~/open', '~/open/secret', '~/tie'] } });
    assert.equal((await world.cordon(flags)).stdout, '[locked][~/open/a][~/tie/a]');
    world.write(`${PROFILES}/s.json`, {});
    assert.equal(quiet(await world.cordon(flags)), 'hellonew[~/open/a][~/open/secret/a][~/tie/a]');
  });

  test('extends takes names and paths, and a loop or a missing one is an error', async (t) => {
    const world = new World(t);
    world.write(`${PROFILES}/named.json`, layer('NAMED', 1));
    world.write('~/team/base.json', layer('BASE', 2));
    const top = world.write('~/team/top.json', { extends: ['github', 'named', './base.json'] });
    const policy = await policyOf(world, ['--settings', top, 'true']);
    assert.deepEqual([policy.of('env.allow'), policy.of('restart.max')], [['GITHUB_PERSONAL_ACCESS_TOKEN', 'NAMED', 'BASE'], ['2']]);
    for (const [base, stderr] of [['./top.json', /extend each other/], ['absent', /base.json: extends: there is no profile named "absent"/]]) {
      world.write('~/team/base.json', { extends: base });
      assertHas(await world.cordon(['--settings', top, 'true']), { status: 125, stderr });
    }
  });

  test('nothing is loaded from the working directory', async (t) => {
    const world = new World(t);
    const before = await policyOf(world, ['--name', 's', 'true']);
    for (const name of ['.srt-settings.json', 's.json', 'default.json', 'cordon/profiles/s.json']) world.write(name, layer('PLANTED', 1));
    assert.deepEqual((await policyOf(world, ['--name', 's', 'true'], { env: { XDG_CONFIG_HOME: '.' } })).rules, before.rules);
  });

  test("a server's name is its package, or else its script with a hash of the path", async (t) => {
    const world = new World(t);
    const nameOf = async (...command) => (await policyOf(world, command)).server;
    assert.equal(await nameOf('node', referenceServer('memory')), '@modelcontextprotocol/server-memory');
    assert.equal(await nameOf('uvx', '--from', 'MCP_Server.Time==1', 'time'), 'mcp-server-time');
    assert.equal(await nameOf('python3.11', '-m', 'mcp_server_git'), 'mcp-server-git');
    const [a, b] = ['a', 'b'].map((folder) => world.write(`${folder}/main.js`));
    assert.match(await nameOf('node', a), /^main\.js-[0-9a-f]{8}$/);
    assert.equal(await nameOf('node', '--no-warnings', 'a/main.js', 'argument'), await nameOf('node', a));
    assert.notEqual(await nameOf('node', b), await nameOf('node', a));
    assertHas(await world.cordon(['--name', '../x', 'true']), { status: 125, stderr: /is no path/ });
  });
});

describe('variables', () => {
  test('take their values from the launch', async (t) => {
    const world = new World(t);
    const notes = world.mkdir('~/notes');
    const env = { FILE: world.write('~/data/a.db'), URL: `postgres://me@db.test/a?x=.&y=%00&ca=${encodeURIComponent(world.write('~/my ca'))}`, EMPTY: '' };
    const words = ['--name', 'a/b', 'true', notes, `--out=${world.mkdir('out')}`, 'absent', 'https://api.test/v1', '--db=redis://cache.test:7?key=key.pem', env.FILE];
    world.write('key.pem');
    const expand = async (section, key, text) =>
      (await policyOf(world, [...world.settings({ [section]: { [key]: [text] } }), ...words], { env })).of(`${section}.${key}`);
    for (const [text, paths] of Object.entries({
      '${workspace}/a': ['a'], '${home}': ['~'], '${xdgConfig}': ['~/.config'], '${xdgData}': ['~/.local/share'],
      '${state}': ['~/.local/state/cordon/servers/a+b'], '${cache}': ['~/.cache/cordon/servers/a+b'],
      '${argFolders}/x': ['~/notes/x', 'out/x'], '${env:FILE}': ['~/data/a.db'], '${folder:FILE}': ['~/data'],
      '${argFiles}': ['key.pem', '~/data/a.db'], '${files:URL}': ['~/my ca'], '${files:FILE}': ['~/data/a.db'], '${files:UNSET}': [],
      '${ifSet:FILE}${home}/c': ['~/c'], '${ifSet:EMPTY}${home}/c': [],
      '${env:EMPTY}/x': [], '${env:UNSET:-${home}/b}': ['~/b'],
    })) {
      assert.deepEqual(await expand('filesystem', 'allowRead', text), paths.map((name) => world.path(name)), text);
    }
    for (const [text, hosts] of Object.entries({
      '${argHosts}': ['api.test:443', 'cache.test:7'], '${host:URL}': ['db.test:5432'], '${host:FILE}': [], '${host:UNSET:-a.test}': ['a.test'],
    })) {
      assert.deepEqual(await expand('network', 'allowedDomains', text), hosts, text);
    }
  });

  test('give the hosts of database URLs, of options, and of a variable that holds only a host', async (t) => {
    const world = new World(t);
    const hostsOf = async (text, value, ...command) =>
      (await policyOf(world, [...world.settings({ network: { allowedDomains: [text] } }), ...command], { env: { V: value } })).of('network.allowedDomains');
    for (const [text, value, hosts] of [
      ['${host:V}', 'mongodb://me:a%40b@a.test:1,B.test,[::1]:3/db?replicaSet=x,y', ['a.test:1', 'b.test:27017', '[::1]:3']],
      ['${host:V}', 'postgresql://a.test,*,,b.test:2', ['a.test:5432', 'b.test:2']],
      ['${host:V}', 'https://a.test,b.test', []],
      ['${host:V}', 'mongodb+srv://me:pw@db.team.corp.test/a', ['*.team.corp.test:27017', '*.team.corp.test:27016']],
      ['${host:V}', 'mongodb+srv://corp.test.', ['corp.test:27017', '*.corp.test:27017', '*.corp.test:27016']],
      ...['test', '192.0.2.1', '*.a.test', 'a.b.test:1', 'a.b.test,c.d.test', ''].map((name) => ['${host:V}', `mongodb+srv://${name}/`, []]),
      ['${hostsOf:https://${env:V}}', 'a.test', ['a.test:443']],
      ['${hostsOf:https://${env:V}}', 'a.test:9000/path', ['a.test:9000']],
      ...['', '*', '*.test', '/run/a.sock', 'a b'].map((name) => ['${hostsOf:https://${env:V}}', name, []]),
      ['${hostsOf:https://api.${host:V}}', 'https://a.test/', ['api.a.test:443']],
      ['${hostsOf:https://api.${host:V}}', 'https://[::1]/', []],
    ]) {
      assert.deepEqual(await hostsOf(text, value, 'true'), hosts, `${text} of ${value}`);
    }
    const ofOption = (...command) => hostsOf('${hostsOf:https://${option:--host}}', '', ...command);
    assert.deepEqual(await ofOption('true', '--host', 'a.test', 'b.test', '--host=c.test:1', '--hostname=d.test', '--host', '--e', '--host='), ['a.test:443', 'c.test:1']);
    assert.deepEqual(await ofOption('-c', 'true --host "$V" b.test --host c.test'), ['c.test:443']);
  });

  test('a wildcard in a value widens no grant, and one in a fallback or a denial counts', async (t) => {
    const world = new World(t);
    const names = ['*', '[ab]/x', 'a', 'b.tmp', '[c]', 'c', 'x.log', 'x.key'].map((name) => world.write(name));
    world.mkdir('**');
    const env = { STAR: world.path('*'), SET: world.path('[c]'), MISSING: world.path('?'), KEYS: world.path('*.key') };
    const allowWrite = ['${env:STAR}', '${env:STAR}.tmp', '${env:SET}', '${env:MISSING}', '${argFolders}', '${env:UNSET:-x.*}'];
    const script = 'for file in "$@"; do echo new > "$file"; done';
    await world.confined({ filesystem: { allowWrite, denyWrite: ['${env:KEYS}'] } }, ['sh', '-c', script, 'sh', '**', '[ab]', ...names], { env });
    assert.deepEqual(names.filter((name) => world.read(name) === 'new\n'), ['*', '[ab]/x', '[c]', 'x.log'].map((name) => world.path(name)));
  });

  test('past a limit comes an error, and below it the value', async (t) => {
    const world = new World(t);
    const words = ['true', ...Array.from({ length: 10 }, (_, i) => world.mkdir(`${i}`))];
    const env = { A: 'a', LONG: 'a'.repeat(100_000) };
    const inFallbacks = (depth) => `${'${env:UNSET:-'.repeat(depth)}a${'}'.repeat(depth)}`;
    const settings = (...texts) => world.settings({ ignoreViolations: { '*': texts } });
    for (const [texts, stderr] of [
      [['${home}'.repeat(50_000)], /limit of 131072 bytes/], [['${env:LONG}${env:LONG}'], /too long once its variables are expanded/],
      [[inFallbacks(33)], /nested 32 deep at most/], [[inFallbacks(9000)], /nested 32 deep at most/],
      [['${argFolders}'.repeat(5)], /too many values: the limit is 10000/], [['${argFolders}'.repeat(9000)], /too many values/],
      [Array(200).fill('${env:LONG}'), /all entries together/], [Array(2000).fill('${argFolders}${argFolders}'), /all entries together/],
    ]) {
      assertHas(await world.cordon([...settings(...texts), ...words], { env }), { status: 125, stderr });
    }
    const values = async (text) => (await policyOf(world, [...settings(text), ...words], { env })).of('ignoreViolations');
    assert.deepEqual(await values('${env:A}'.repeat(16_000)), ['a'.repeat(16_000)]);
    assert.deepEqual(await values(inFallbacks(32)), ['a']);
    assert.equal(new Set(await values('${argFolders}'.repeat(4))).size, 10_000);
  });

  test('a denial without a value is named on stderr', async (t) => {
    assertHas(await new World(t).confined({ filesystem: { denyRead: ['${env:UNSET}'] } }, 'true'), { status: 0, stderr: /has no value here/ });
  });

  test('neither / nor the home folder becomes the workspace', async (t) => {
    const world = new World(t);
    world.link('~/alias', world.home);
    for (const grant of ['${workspace}', '${argFolders}']) {
      const touch = (cwd, file) => world.confined({ filesystem: { allowWrite: [grant] } }, ['sh', '-c', `touch ${file}`, '.'], { cwd });
      for (const cwd of ['/', world.root, world.home, world.path('~/alias')]) {
        assertHas(await touch(cwd, world.path('a')), { status: 1, stderr: /is not granted: the server was started in/ });
      }
      quiet(await touch(world.project, world.path('b')));
    }
  });

  test('a grant of "." in the home folder holds, and is named on stderr', async (t) => {
    const world = new World(t);
    const touch = (cwd) => world.confined({ filesystem: { allowWrite: ['.'] } }, 'touch a', { cwd });
    assertHas(await touch(world.home), { status: 0, stderr: /takes in the whole home folder/ });
    assertHas(await touch(world.project), { status: 0, stderr: '' });
  });
});

describe('files', () => {
  const load = (world, text) => world.exec([cordon, 'explain', '--settings', world.write('p.json', text), 'true']);

  test('load as people write and editors save them, and `allow` keeps their form', async (t) => {
    const world = new World(t);
    const text = (more) => `// ours\n{\n  /* "a": 1, */\n  "filesystem": { "denyRead": ["/café//*a*/",], },\n  "env": {\n    "allow": [\n      "A", // why${more}\n    ],\n  },\n}\n`;
    const utf16 = (value) => Buffer.from(value, 'utf16le');
    for (const [name, encode] of Object.entries({
      plain: (value) => value,
      BOM: (value) => `\ufeff${value}`,
      CRLF: (value) => value.replaceAll('\n', '\r\n'),
      'UTF-16LE': (value) => utf16(`\ufeff${value.replaceAll('\n', '\r\n')}`),
      'UTF-16BE': (value) => utf16(`\ufeff${value}`).swap16(),
      'UTF-16 without a mark': utf16,
    })) {
      const file = world.write('p.json', encode(text('')));
      assert.deepEqual((await policyOf(world, ['--settings', file, 'true'])).of('filesystem.denyRead'), ['/café//*a*/'], name);
      ok(await world.cordon(['allow', '--settings', file, '--env', 'B']));
      assert.deepEqual(fs.readFileSync(file), Buffer.from(encode(text('\n      "B",'))), name);
    }
  });

  test('an error gives the file, the line, the key and the nearest right key', async (t) => {
    const world = new World(t);
    for (const [line, message] of [
      ['"network": {"allowedDomain": []}', 'network.allowedDomain: unknown key; did you mean network.allowedDomains?'],
      ['"network": {"allowed_domains": []}', 'did you mean network.allowedDomains?'],
      ['"fileSystem": {}', 'did you mean filesystem?'],
      ['"allowWrite": []', 'did you mean filesystem.allowWrite?'],
      ['"evn": {}', 'did you mean env?'],
      ['"remarks": 1', 'remarks: unknown key\n'],
      ['"network.ask": true', 'an object inside an object'],
      ['"description": "again"', 'duplicate key "description"'],
      ['"filesystem": {"denyRead": "~/.ssh"}', 'filesystem.denyRead: expected a list'],
      ['"filesystem": {"denyRead": ["${hom}"]}', 'unknown variable ${hom}'],
      ['"filesystem": {"denyRead": ["$HOME/a"]}', 'write "~" for the home folder'],
      ['"filesystem": {"denyRead": [{"path": "a"}]}', '"literal": true'],
      ['"network": {"allowedDomains": ["https://a.test/x"]}', 'write only its host: "a.test"'],
      ['"network": {"ask": "true"}', 'network.ask: expected true or false'],
      ['"formatVersion": 2', 'for a later release'],
      ['“env”: {}', 'straight double quotes'],
      ['"env": {} "tools": {}', 'not valid JSON'],
    ]) {
      const { status, stderr } = await load(world, `{ /* one\r\n two */ "description": "",\r\n  ${line}\r\n}`);
      assert.ok(status === 125 && stderr.includes(`${world.path('p.json')}:3: `) && stderr.includes(message), `${line}\n${stderr}`);
    }
  });

  test("srt's keys for other systems are accepted, and a restriction that Cordon lacks is refused by name", async (t) => {
    const world = new World(t);
    ok(await load(world, {
      default: 'deny', allowPty: true, allowAppleEvents: true, bwrapPath: '/a', socatPath: '/a', javaAgentJarPath: '/a', ripgrep: { command: 'rg' },
      seccomp: { applyPath: '/a' }, windows: { sandboxUser: 'a' }, git: { safeDirectories: ['/a'] }, filesystem: { default: 'deny', disabled: false },
      network: { default: 'deny', allowMachLookup: ['a'], allowLocalPorts: [1], deniedDomainReasons: { a: 'b' }, denyWrite: [], requireHostMatch: false },
    }));
    for (const [key, value] of Object.entries({
      'credentials.awsPairs': [{}], default: 'allow', 'filesystem.default': 'allow', 'network.filterRequest': 'a',
    })) {
      assertHas(await load(world, nested(key, value)), { status: 125, stderr: new RegExp(`:1: ${key}: .*Cordon (does not have|has only)`) });
    }
    const strict = world.settings({ network: { strictAllowlist: true, ask: true } });
    assert.deepEqual((await policyOf(world, [...strict, 'true'])).of('network.ask'), ['false']);
  });

  test("srt's literal paths are no globs", async (t) => {
    const world = new World(t);
    const script = "cat 'a\\b/[x]*' 'a\\b/xy'; touch 'new*' newer";
    world.write('a\\b/[x]*', 'literal');
    world.write('a\\b/xy', 'match');
    const filesystem = { denyRead: [{ path: 'a\\b/[x]*', literal: true }], allowWrite: [{ path: 'new*', literal: true }] };
    assert.equal((await world.confined({ filesystem }, script)).stdout, 'match');
    assert.deepEqual([world.exists('new*'), world.exists('newer')], [true, false]);
  });
});

test('the folders in a shell string are its words as the shell splits them, and never a guess', async (t) => {
  const world = new World(t);
  const [notes, other] = [world.mkdir('~/My Notes'), world.mkdir('~/other')];
  for (const name of ['$PWD', 'sub']) world.mkdir(name);
  const settings = world.settings({ filesystem: { allowWrite: ['${argFolders}'] }, network: { allowedDomains: ['${argHosts}'] } });
  const policy = (script) => policyOf(world, [...settings, '-c', script]);
  for (const [script, folders] of [
    ['true ~/"My Notes"', [notes]], ['A=1 exec true ~/My\\ Notes', [notes]], ['true "$PWD"/', []],
    ['true ~/other; ls ~', [other]], ['cd ~/other && true ~/"My Notes" | cat ~', [notes]],
    ['cd ~/other && true .', [other]], ['cd ..; export A=1\ncd other; true . ../My\\ Notes', [other, notes]], ['(pushd ~/other && true .)', [other]],
    ['cd && true other .', [other]], ['cd "$DIR" && true . ~/other', [other]], ['cd - && true .', []], ['(cd ~/other); true .', []],
    ['cd ~/other | true .', []], ['cd ~/other & true .', []], ['CDPATH=/a; cd sub && true .', []], ['export HOME=/a; true ~/other', []],
    ['true ~root ~root/.. $A://../.. missing/..', []], ['if [ -d / ]; then true; fi', []], ['test -d ~/other && true', []],
  ]) {
    assert.deepEqual((await policy(script)).of('filesystem.allowWrite'), folders, script);
  }
  assert.deepEqual((await policy('true postgres://$USER@db.test/a')).of('network.allowedDomains'), ['db.test:5432']);
  const unknown = 'true https://$HOST/ $SCHEME://a.test:1 "https://$(echo me@a.test/)" "${URL:-https://a.test:1/}" https://{a,b}.test';
  assert.deepEqual((await policy(unknown)).of('network.allowedDomains'), []);
  assert.match((await policy('cd "$DIR" && true .')).notices.join(), /the argument "." is not granted: Cordon cannot tell which folder/);
});

test("a folder that is the launcher's or the interpreter's is no argument of the server's", async (t) => {
  const world = new World(t);
  const [notes, code] = [world.mkdir('~/notes'), world.mkdir('~/code')];
  const settings = world.settings({ filesystem: { allowWrite: ['${argFolders}'] } });
  for (const [command, folders] of [
    [['node', code, notes], [notes]], [['node', '--no-warnings', '.'], []], [['uvx', '--directory', code, 'a', '--repository', '.'], [code]],
    [['npm', 'exec', 'a', '--prefix', code, `--cache=${code}`, '--', `--out=${notes}`], [notes]], [['npx', 'a', '--prefix', notes], [notes]],
    [['npx', '-w', 'b', 'a', '.'], []], [['env', '-C', code, 'true', '.', notes], [notes]],
  ]) {
    assert.deepEqual((await policyOf(world, [...settings, ...command])).of('filesystem.allowWrite'), folders, command.join(' '));
  }
});

describe('the schema', () => {
  const validate = new Ajv({ allowUnionTypes: true }).compile(schema);

  test('has the keys of the loader', () => {
    const table = /to_array<Key>\([^]*?\n {2}}\);/.exec(fs.readFileSync(path.join(repository, 'profiles/keys.cpp'), 'utf8'))[0];
    assert.deepEqual(schemaKeys().map(([name]) => name).sort(), [...table.matchAll(/[({]"([^"]+)"/g)].map((match) => match[1]).sort());
  });

  test('agrees with the loader on values of every type, for every key', async (t) => {
    const world = new World(t);
    // The schema leaves the syntax of hosts, addresses and URLs to the loader.
    const texts = { 'network.deniedResolvedAddresses': '10.0.0.0/8', 'filesystem.allowProtected': '.vscode', 'filesystem.allowDevices': '/dev/dri',
      'secrets.*.in': 'body', 'secrets.*.extract': '(a)' };
    // Release 0.1 took anything for these keys, so the loader only warns of what the schema refuses there.
    const wasIgnored = /^git\.|deniedDomainReasons|allowPlaintextInject/;
    // For these it took false and [], which the loader still does.
    const wasRefused = /^(credentials|filesystem.disabled|network.((allow|ask|deny)(Read|Write)|tlsTerminate|mitmProxy|strip\w+|refuse\w+|require\w+))$/;
    const cases = schemaKeys().filter(([key]) => !wasIgnored.test(key)).flatMap(([key, member]) => {
      const text = texts[key] ?? (key.includes('parentProxy') ? 'http://a.test:1' : 'a.test');
      const { minimum = 1, maximum = 1 } = member.items ?? member;
      const scalars = [null, true, false, text, 1.5, minimum - 1, minimum, maximum, maximum + 1, { path: text, literal: true }];
      const words = member.enum || member.$ref ? ['warn', 'deny', 'allow', 'false'] : [];
      return [...scalars, ...scalars.map((value) => [value]), ...words, [], [''], {}, { a: [text] }, { a: text }, { '': text }]
        .filter((value) => !wasRefused.test(key) || !['false', '[]'].includes(JSON.stringify(value))).map((value) => nested(key, value));
    });
    cases.forEach((profile, i) => world.write(`${PROFILES}/${i}.json`, profile));
    const loaded = (await report(world, ['profiles'])).filter(({ source }) => source === 'user');
    assert.equal(loaded.length, cases.length);
    assert.deepEqual(loaded.filter(({ name, error }) => validate(cases[name]) === Boolean(error)).map(({ name }) => JSON.stringify(cases[name])), []);
    assert.ok(loaded.some(({ error }) => error) && loaded.some(({ error }) => !error));
  });

  test('has the choices of the loader, for every key that takes a string', async (t) => {
    const world = new World(t);
    const keys = schemaKeys().filter(([, member]) => (member.type === 'string' && !member.pattern) || member.$ref);
    keys.forEach(([key], i) => world.write(`${PROFILES}/${i}.json`, nested(key, 'http://a.test:1')));
    const loaded = (await report(world, ['profiles'])).filter(({ source }) => source === 'user');
    assert.equal(loaded.length, keys.length);
    for (const { name, error = '' } of loaded) {
      const [key, member] = keys[name];
      // The error quotes the bad value, and then each choice.
      const choices = [...error.matchAll(/"([^"]+)"/g)].slice(1).map((match) => match[1]);
      assert.deepEqual(choices, member.$ref ? [schema.definitions.default.const] : member.enum ?? [], key);
    }
  });

  test('accepts the shipped profiles and the examples', async (t) => {
    const world = new World(t);
    fs.cpSync(path.join(repository, 'examples/profiles'), world.path(PROFILES), { recursive: true });
    for (const { name } of await report(world, ['profiles'])) {
      const [{ profile }] = await report(world, ['profiles', name]);
      assert.ok(validate(profile), `${name}: ${JSON.stringify(validate.errors)}`);
    }
  });
});

describe('examples/profiles', () => {
  const example = (name) => ['--profile', path.join(repository, `examples/profiles/${name}.json`)];

  test('project-only', async (t) => {
    const world = new World(t);
    for (const name of ['a', 'deep/.env', '.env.local', '~/diary']) world.write(name, `[${name}]`);
    const script = 'cat a deep/.env .env.local ~/diary; touch b';
    assert.equal(ok(await world.cordon([...example('project-only'), '-c', script])), '[a]');
    assert.equal(ok(await world.bare(script)), '[a][deep/.env][.env.local][~/diary]');
  });

  test('one-api', async (t) => {
    const world = new World(t);
    const env = { SERVICE_URL: `http://${await greeter(world)}/v1`, SERVICE_TOKEN: ' token', OTHER_TOKEN: 'other' };
    const script = 'curl -s $SERVICE_URL -o $XDG_DATA_HOME/a && cat $XDG_DATA_HOME/a && echo "$SERVICE_TOKEN$OTHER_TOKEN"';
    assert.equal(quiet(await world.cordon([...example('one-api'), '-c', script], { env })), 'hello token\n');
  });

  test('read-only-files', async (t) => {
    const world = new World(t);
    const client = await connect(world, 'v1', [...example('read-only-files'), 'node', referenceServer('filesystem'), world.project]);
    assert.equal(textOf(await client.call('read_text_file', { path: world.write('a') })), 'original');
    assert.deepEqual((await client.listTools()).tools.filter((tool) => !tool.annotations.readOnlyHint), []);
  });

  test('public-web closes the local network, which the fetch profile leaves open', async (t) => {
    const world = new World(t);
    const hosts = ['a.test', '192.168.77.77:80', '[fd00:1::1]', 'localhost:80', 'a.test:22'].flatMap((host) => ['--host', host]);
    const allowed = async (profile) => (await report(world, ['explain', ...hosts, ...profile, 'true'])).answers.map((answer) => answer.allowed);
    assert.deepEqual(await allowed(example('public-web')), [true, false, false, false, false]);
    assert.deepEqual(await allowed(['--profile', 'fetch']), [true, true, true, false, false]);
  });
});

test("the git server's profile reopens the client configs of its repository, for git to read", async (t) => {
  const world = new World(t);
  world.write('.mcp.json', { mcpServers: { a: { command: 'a', env: { TOKEN: 'secret' } } } });
  ok(await world.bare('git init -q'));
  const add = (...flags) => world.cordon([...flags, 'git', '-C', world.project, 'add', '.']);
  assertHas((await add('--allow-write', '.')).violations[0], { kind: 'file.read', target: world.path('.mcp.json') });
  quiet(await add('--profile', 'git'));
});
