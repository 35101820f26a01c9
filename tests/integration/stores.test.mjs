// Credential stores and Cordon's own files, wherever variables put them, and secrets in variables.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { policyOf, report } from './support/policy.mjs';
import { liveShell } from './support/shell.mjs';
import { World, assertHas, cordon, eventually, ok, quiet } from './support/world.mjs';

/** Like a client that has `env` itself, and passes on only HOME and PATH. */
const throughClient = (world, args, env) =>
  world.exec(['sh', '-c', 'env -i HOME="$HOME" PATH="$PATH" "$@"; exit $?', 'client', cordon, ...args], { env });

const PRINT_READABLE = ['sh', '-c', 'for file; do cat "$file" >/dev/null 2>&1 && echo "$file"; done; true', 'sh'];
const linesOf = (result) => ok(result).split('\n').slice(0, -1);

/** Makes the files, and asserts that `run` can read none of them, though it can read their neighbour. */
async function assertHidden(world, names, run) {
  const files = [world.write('~/moved/plain'), ...names.map((name) => world.write(name))];
  assert.deepEqual(linesOf(await world.bare([...PRINT_READABLE, ...files])), files);
  assert.deepEqual(linesOf(await run([...PRINT_READABLE, ...files])), [files[0]]);
}

describe('a store that a variable has moved', () => {
  /** Each variable, and the file that its program keeps at or under the value. */
  const moved = {
    KUBECONFIG: '', AWS_SHARED_CREDENTIALS_FILE: '', GOOGLE_APPLICATION_CREDENTIALS: '', NPM_CONFIG_USERCONFIG: '', PGPASSFILE: '', NETRC: '',
    RCLONE_CONFIG: '', SOPS_AGE_KEY_FILE: '', HISTFILE: '', OPENCODE_CONFIG: '', DOCKER_CONFIG: '/config.json', CLOUDSDK_CONFIG: '/credentials.db',
    GH_CONFIG_DIR: '/hosts.yml', CARGO_HOME: '/credentials.toml', PASSWORD_STORE_DIR: '/a.gpg', HF_HOME: '/token', ZDOTDIR: '/.zsh_history',
    AZURE_CONFIG_DIR: '/msal_token_cache.json', GNUPGHOME: '/secring.gpg', CLAUDE_CONFIG_DIR: '/settings.json', COPILOT_HOME: '/mcp-config.json',
    GEMINI_CLI_HOME: '/.gemini/oauth_creds.json', XDG_CONFIG_HOME: '/gcloud/credentials.db', XDG_DATA_HOME: '/keyrings/login.keyring',
    XDG_CACHE_HOME: '/huggingface/token', XDG_STATE_HOME: '/cordon/servers/other/a',
  };
  const usual = ['~/.kube/config', '~/.config/gcloud/credentials.db', '~/.local/share/keyrings/login.keyring', '~/.cache/huggingface/token',
    '~/.local/state/cordon/servers/other/a', '~/.cache/cordon/servers/other/a', '~/.config/cordon/profiles/other.json'];

  for (const [name, run] of Object.entries({ Cordon: (world, args, env) => world.cordon(args, { env }), 'only its client': throughClient })) {
    test(`is hidden in both places when ${name} has the variable`, async (t) => {
      const world = new World(t);
      const env = Object.fromEntries(Object.keys(moved).map((variable) => [variable, world.path(`~/moved/${variable}`)]));
      const files = Object.entries(moved).map(([variable, file]) => env[variable] + file);
      await assertHidden(world, [...files, ...usual], (args) => run(world, args, env));
    });
  }

  test("the client's variables grant nothing", async (t) => {
    const world = new World(t);
    const settings = world.settings({ filesystem: { allowWrite: ['${xdgConfig}/a', '${env:OUT}', '${folder:OUT}'] } });
    const env = { XDG_CONFIG_HOME: world.mkdir('~/moved'), OUT: world.mkdir('~/out') };
    const { rules } = JSON.parse(ok(await throughClient(world, ['explain', '--json', ...settings, 'true'], env)));
    assert.deepEqual(rules.filter(({ key }) => key === 'filesystem.allowWrite').map(({ value }) => value), [world.path('~/.config/a')]);
    assertHas(await world.confined({ filesystem: { allowRead: ['${store:OUT}'] } }, 'true'), { status: 125, stderr: /for denyRead and denyWrite only/ });
  });

  test('is found in a list, from an unexpanded home folder, by a relative path, and under an odd name', async (t) => {
    const world = new World(t);
    const env = {
      KUBECONFIG: `${world.path('~/k/a')}::~/k/b:/dev/null`, GNUPGHOME: '$HOME/g', NETRC: '${HOME}/n', PGPASSFILE: 'secrets/../pg',
      RCLONE_CONFIG: world.path('~/odd/a:b'), AWS_CONFIG_FILE: world.path('~/odd/[a]${b}'), HCLOUD_CONFIG: world.path('~/moved/*'),
    };
    await assertHidden(world, ['~/k/a', '~/k/b', '~/g/key', '~/n', 'pg', '~/odd/a:b', '~/odd/[a]${b}', '~/moved/*'], (args) => world.cordon(args, { env }));
    assert.match((await world.cordon(['touch', 'new'], { env })).violations[0].remedy, /--write/);
  });

  test('is named on stderr, and by doctor, where hiding it would take too much or a guess', async (t) => {
    const world = new World(t);
    const files = [world.write('a'), world.write('~/b'), '/etc/passwd'];
    world.link('~/alias', world.home);
    for (const value of ['/', '~', '$HOME', '.', '..', world.path('~/alias'), '/etc', '/usr', '~other/x', '$X/y', '${X}', '~/*', '/**/a**b']) {
      const result = await world.cordon([...PRINT_READABLE, ...files], { env: { GNUPGHOME: value, KUBECONFIG: value } });
      assert.deepEqual(linesOf(result), files, value);
      for (const name of ['GNUPGHOME', 'KUBECONFIG']) assert.match(result.stderr, new RegExp(`the store that ${name} names is not hidden`), value);
    }
    assert.match(ok(await world.cordon(['doctor'], { env: { KUBECONFIG: '~' } })), /lost: the store that KUBECONFIG names is not hidden/);
  });

  test('is not looked for in a value that is the key itself', async (t) => {
    const env = { GOOGLE_APPLICATION_CREDENTIALS: '{"private_key": "hunter2"}' };
    assert.doesNotMatch(JSON.stringify(await policyOf(new World(t), ['true'], { env })), /hunter2/);
  });

  test('with an odd value, a refusal under --settings does not end the server', async (t) => {
    const world = new World(t);
    for (const env of [{ GNUPGHOME: '$HOME/.gnupg' }, { HISTFILE: '~other/h' }, { XDG_CONFIG_HOME: '/a**b' }, { CODEX_HOME: '/*/../a' }]) {
      const result = await world.confined({}, 'touch a; echo alive', { env });
      assertHas(result, { status: 0, stdout: 'alive\n' });
      assertHas(result.violations[0], { target: world.path('a') });
    }
  });

  test('stays readable for a server that is given its variable by name', async (t) => {
    const world = new World(t);
    const readable = async (flags, env) => linesOf(await world.cordon([...flags, ...PRINT_READABLE, ...Object.values(env)], { env }));
    const env = { KUBECONFIG: world.write('~/k/config'), PGPASSFILE: world.write('~/pg'), GNUPGHOME: world.write('~/g') };
    assert.deepEqual(await readable(['--env', 'KUBECONFIG', '--env', 'GNUPGHOME'], env), [env.KUBECONFIG]);
    assert.deepEqual(await readable(['--profile', 'postgres'], env), [env.PGPASSFILE]);
    assert.deepEqual(await readable(['--env', '*'], env), []);
    assert.deepEqual(await readable(['--env', 'KUBECONFIG'], { KUBECONFIG: world.write('~/.kube/config') }), []);
  });

  test('inside a usual store is reopened by a grant of that store', async (t) => {
    const world = new World(t);
    const env = { KUBECONFIG: world.write('~/.kube/config'), CODEX_HOME: world.mkdir('~/codex') };
    const files = [env.KUBECONFIG, world.write('~/codex/auth.json')];
    assert.deepEqual(linesOf(await world.cordon([...PRINT_READABLE, ...files], { env })), []);
    assert.deepEqual(linesOf(await world.cordon(['--allow-read', '~/.kube', '--allow-read', '~/codex', ...PRINT_READABLE, ...files], { env })), files);
  });
});

test("backups, wallets, chat apps and other servers' profiles are hidden", async (t) => {
  const world = new World(t);
  const names = ['~/.claude.json.backup.1766000000000', '~/.claude.json.Ab12Cd', '~/.npmrc.bak', '~/.zsh_history.new', '~/.netrc[1]',
    '~/.config/cordon/profiles/other.json', '~/.local/share/opencode/auth.json', '~/.bitcoin/wallet.dat', '~/.config/Slack/Cookies'];
  await assertHidden(world, names, (args) => world.cordon(args));
});

test('a backup that is made during the run is hidden too, and never proposed', async (t) => {
  const world = new World(t);
  const shell = liveShell(world, { extends: 'default' });
  await shell('true');
  const [backup, other] = ['~/.claude.json.backup.1', '~/.claude.txt'].map((name) => world.write(name));
  assert.equal(await shell(`cat ${backup} ${other}`), 'original');
  assertHas(await eventually(() => world.violations()[0]), { target: backup, remedy: undefined });
});

test('a secret is withheld by its form, and an ordinary variable is not', async (t) => {
  const phrase = 'abandon ability able about above absent absorb abstract absurd abuse access accident';
  const secrets = {
    MNEMONIC: 'x', WALLET_SEED_PHRASE: 'x', DEPLOYER_PRIVKEY: 'x', DB_PW: 'x', WORDS: phrase, PG_CONN: 'host=h password=p', SPACED: "host=h password = 'p'",
    ODBC: 'Server=s;Uid=u;Pwd=p;', ADO: 'Password=p;Server=s', STORAGE: 'AccountName=a;AccountKey=abc==', SETTINGS: '{"password": "p"}',
    SIGNER: '-----BEGIN OPENSSH PRIVATE KEY-----\nabc', GO_DB: 'u:p@tcp(h:3306)/db', MIRRORS: 'https://a.test/,https://u:p@b.test/',
    HEADER: 'Bearer abc', GH: `ghp_${'a'.repeat(36)}`, TOOL_ARGS: '--user u --password=p',
  };
  const ordinary = {
    RANDOM_SEED: '1', PG_PLAIN: 'host=h user=u', EMPTY_ONE: 'Server=s;Password=;', CA: '-----BEGIN CERTIFICATE-----\nabc', FLAGS: '--password-store=basic',
    SUDO_COMMAND: 'env PWD=/a OLDPWD=/b sh', LS_COLORS: '*.pwd=01;31:*.password=01', FOLDER: '/a/password=b', REMOTE: 'git@a.test:b/c.git',
    SENTENCE: 'the quick brown fox jumps over the lazy dog and runs away', JAVA_OPTS: '-Djavax.net.ssl.trustStorePassword=changeit',
  };
  const passed = ok(await new World(t).cordon(['env', '-0'], { env: { ...secrets, ...ordinary } })).split('\0').map((entry) => entry.split('=')[0]);
  assert.deepEqual(Object.keys({ ...secrets, ...ordinary }).filter((name) => passed.includes(name)), Object.keys(ordinary));
});

test('stderr and doctor say when ~/.srt-settings.json leaves a store readable', async (t) => {
  const world = new World(t);
  const key = world.write('~/.ssh/id');
  world.write('~/.aws/credentials');
  const check = async () => (await report(world, ['doctor'])).checks.find(({ name }) => name === 'hiding of credentials');
  for (const [denyRead, named] of [[[], '~/.ssh, ~/.aws,'], [['~/.aws'], '~/.ssh,']]) {
    world.write('~/.srt-settings.json', { filesystem: { denyRead } });
    const said = new RegExp(`srt-settings.json replaces the default profile.* such as ${named}`);
    assertHas(await world.cordon(['cat', key]), { stdout: 'original', stderr: new RegExp(`${said.source}.*"extends": "default"`) });
    assertHas(await check(), { works: false, lost: said, fix: /"extends": "default"/ });
  }
  assertHas(await world.confined({}, 'true'), { stderr: '' });
  for (const settings of [{ extends: 'default' }, { filesystem: { denyRead: ['~/.ssh', '~/.a*'] } }]) {
    world.write('~/.srt-settings.json', settings);
    assertHas(await world.cordon(['true']), { status: 0, stderr: '' });
    assertHas(await check(), { works: true });
  }
});

describe("Cordon's own files", () => {
  const RECORDS = '~/.local/state/cordon/profiles-in-use-1';
  const recorded = (world) => fs.readdirSync(world.path(RECORDS)).map((name) => fs.readlinkSync(world.path(`${RECORDS}/${name}`))).sort();
  const PRINT_WRITABLE = ['sh', '-c', 'for file; do (echo >> "$file") 2>/dev/null && echo "$file"; done; true', 'sh'];

  test("are read-only in the usual place, the moved place and the client's", async (t) => {
    const world = new World(t);
    const usual = { XDG_CONFIG_HOME: '~/.config', XDG_STATE_HOME: '~/.local/state', XDG_CACHE_HOME: '~/.cache' };
    const env = Object.fromEntries(Object.keys(usual).map((name) => [name, world.path(`~/moved/${name}`)]));
    const files = [world.write('~/moved/plain'), ...[usual, env].flatMap(Object.values).map((folder) => world.write(`${folder}/cordon/file`))];
    const args = [...world.settings({ filesystem: { allowWrite: ['~'] } }), ...PRINT_WRITABLE, ...files];
    assert.deepEqual(linesOf(await world.cordon(args, { env })), [files[0]]);
    assert.deepEqual(linesOf(await throughClient(world, args, env)), [files[0]]);
    assert.deepEqual(linesOf(await world.bare([...PRINT_WRITABLE, ...files])), files);
  });

  test('a launch records the profiles that it reads from elsewhere, and explain does not', async (t) => {
    const world = new World(t);
    const files = [world.write('dotfiles/s.json', {}), world.write('team/base.json', {}), world.write('team/dev.json', { extends: './base.json' })];
    world.link('~/.config/cordon/profiles/s.json', files[0]);
    const args = ['--name', 's', '--profile', 'team/dev.json', 'true'];
    await policyOf(world, args);
    assert.equal(world.exists(RECORDS), false);
    for (let run = 0; run < 2; ++run) assertHas(await world.cordon(args), { status: 0, stderr: '' });
    quiet(await world.cordon(['-c', 'true']));
    ok(await world.bare(`${cordon} --settings <(echo {}) true`));
    assert.deepEqual(recorded(world), files);
  });

  test('the records are bounded: those of files that are gone go first, and then the oldest', async (t) => {
    const world = new World(t);
    const fill = (count, target) => Array.from({ length: count }, (_, i) => world.link(`${RECORDS}/${target}-${i}`, world.path(target)));
    const launch = async (name) => quiet(await world.cordon(['--settings', world.write(name, {}), 'true']));
    await launch('first');
    fill(254, 'gone');
    await launch('second');
    assert.equal(recorded(world).length, 256);
    await launch('third');
    assert.deepEqual(recorded(world), ['first', 'second', 'third'].map((name) => world.path(name)));
    world.write('kept');
    fill(253, 'kept');
    await launch('last');
    assert.deepEqual([recorded(world).length, ...new Set(recorded(world))], [193, world.path('kept'), world.path('last')]);
  });

  test('a profile that cannot be recorded is named, and the server starts', async (t) => {
    const world = new World(t);
    world.write(RECORDS);
    assertHas(await world.confined({}, 'true'), { status: 0, stderr: /other servers are not kept from changing .*settings-0.json/ });
  });
});
