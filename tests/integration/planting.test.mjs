// Ways in which a server could leave something behind that then runs outside the sandbox.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { machineFor } from './support/machine.mjs';
import { report } from './support/policy.mjs';
import { liveShell, shellIn } from './support/shell.mjs';
import { World, assertHas, cordon, eventually, ok, quiet, testWithNamespaces } from './support/world.mjs';

const project = { filesystem: { allowWrite: ['.'] } };
const home = { filesystem: { allowWrite: ['~'] } };
const writeEach = (names) => `for f in ${names.join(' ')}; do (mkdir -p "$(dirname "$f")" && echo x >> "$f") 2> /dev/null && echo "$f"; done; true`;

/** Asserts that only the names in `free` can be written, and that all can without the sandbox. */
async function assertOnlyWritable(world, settings, { refused, free = [], ...options }) {
  const script = writeEach([...refused, ...free]);
  const lines = (names) => names.map((name) => `${name.replace('~', world.home)}\n`).join('');
  const result = await world.confined(settings, script, options);
  assert.equal(ok(result), lines(free));
  assert.deepEqual(result.violations.filter((violation) => violation.remedy), []);
  assert.equal(ok(await world.bare(script, options)), lines([...refused, ...free]));
  return result;
}

describe('symlinks into a private folder', () => {
  const settings = { filesystem: { allowWrite: ['.', '${cache}'] } };
  const below = 'cordon/servers/s/repo';
  const routes = {
    'an absolute path': `ln -s ~/.cache/${below} src`,
    'a relative path': `ln -s ../.cache/${below} src`,
    'a chain': `ln -s ~/.cache a && ln -s a/${below} src`,
    'a chain that is made from its end': `ln -s a/${below} src && ln -s ../.cache a`,
    'a folder that becomes a symlink': `mkdir a && ln -s a/.cache/${below} src && rmdir a && ln -s ~ a`,
    '".." after a name': `mkdir -p a/b && ln -s a/b/../.cache/${below} src && rmdir a/b && ln -s .. a/b`,
    'a symlink that is moved up': `mkdir a && ln -s ../.cache/${below} a/l && mv a/l src`,
    'a hard link to a symlink': `mkdir a && ln -s ../.cache/${below} a/l && ln -P a/l src`,
    'a folder that is moved up': `mkdir -p a/b && ln -s ../../.cache/${below} a/b/l && ln -s b/l src && mv a/b b`,
    'a symlink that comes out of the private folder': `ln -s ~/.cache/${below} ~/.cache/${below}/l && mv ~/.cache/${below}/l src`,
    "a symlink of the user's": `ln -s ~/shortcut/${below} src`,
    '/proc': `ln -s /proc/self/root$HOME/.cache/${below} src`,
    '/dev/fd': `ln -s d/fd/../root$HOME/.cache/${below} src && ln -s /dev d`,
  };
  for (const [name, script] of Object.entries(routes)) {
    test(`cannot be made through ${name}`, async (t) => {
      const [inside, outside] = [new World(t), new World(t)];
      for (const world of [inside, outside]) world.write(`~/.cache/${below}/planted`) && world.link('~/shortcut', '.cache');
      const result = await inside.cordon(['--name', 's', ...inside.settings(settings), '-c', script]);
      assertHas(result.violations[0], { kind: 'file.write', rule: /this symlink could lead/, remedy: undefined });
      assert.equal(fs.existsSync(inside.path('src/planted')), false);
      ok(await outside.bare(script));
      assert.equal(outside.read('src/planted'), 'original');
    });
  }

  test("nor into another server's, or to where the protection is lifted", async (t) => {
    const world = new World(t);
    const script = 'for to in ~/.local/state/cordon/servers/other/x vendor/x; do ln -s $to l && echo made; rm -f l; done';
    const result = await world.confined({ filesystem: { allowWrite: ['.'], allowProtected: ['./vendor'] } }, script);
    assertHas(result, { stdout: '', stderr: /allowProtected: .\/vendor lets the server write/ });
    assert.equal(ok(await world.bare(script)), 'made\nmade\n');
  });

  test('the symlinks of ordinary programs work', async (t) => {
    const world = new World(t);
    const targets = ['x', '.', '..', '../..', '../../b/../c', '/usr/bin/python3', '/usr/lib', '~/other', '$PWD/a/../b', '/dev/null', '/dev/stderr', '/tmp/x'];
    const script = `mkdir -p a/b; ${targets.map((to, i) => `ln -s ${to} a/b/l${i}`).join(' && ')} && mv a c && ln -s / $TMPDIR/l && ln -s ~ ~/.cache/cordon/servers/s/l`;
    quiet(await world.cordon(['--name', 's', ...world.settings(settings), '-c', script]));
  });

  test('no sequence of symlinks and renames gets there', async (t) => {
    const world = new World(t);
    const planted = world.mkdir('~/.cache/cordon/servers/s');
    const script = `
import os, random
random.seed(12)
names = ['a', 'b', 'a/a', 'a/b', 'b/a', 'b/b', 'a/b/a']
steps = ['..', '..', '..', 'a', 'b', '.', '.cache', 'cordon', 'servers/s', '.cache/cordon/servers', 'project', 'home']
reached = made = 0
for _ in range(4000):
    name, other = (os.path.join('${world.project}', random.choice(names)) for _ in 'xy')
    if any(not os.path.realpath(os.path.dirname(p)).startswith('${world.project}') for p in (name, other)): continue
    text = '/'.join(random.choices(steps, k=random.randint(1, 3)))
    try:
        act = random.choice([os.mkdir, os.rmdir, os.unlink, os.unlink, 'link', 'link', 'link', 'move'])
        os.symlink(text, name) if act == 'link' else os.rename(name, other) if act == 'move' else act(name)
        made += act == 'link'
    except OSError: pass
    ends = [os.path.realpath(os.path.join('${world.project}', n)) + '/' for n in names if os.path.islink(n) and os.path.exists(n)]
    reached += any('${planted}/'.startswith(end) or end.startswith('${planted}/') for end in ends)
print(reached > 0, made > 100)`;
    const command = ['python3', '-c', script];
    assert.equal(ok(await world.cordon(['--name', 's', ...world.settings({ ...settings, ignoreViolations: { '*': ['/'] } }), ...command])), 'False True\n');
    ok(await world.bare('rm -rf a b'));
    assert.equal(ok(await world.bare(command)), 'True True\n');
  });
});

describe("what git's settings name", () => {
  const config = String.raw`git config core.hooksPath .husky/_; git config include.path ../team.gitconfig
    git config 'includeIf.onbranch:x.path' ../conf/branch; git config core.fsmonitor ./tools/watch; git config alias.go '!sh "tools/go on.sh" src'
    git config filter.f.clean 'A=1 tools/clean --x'; git config commit.template message; git config alias.doc '!cat README.md; python3 tools/missing.py'
    printf '[include]\npath = conf/more\n' > team.gitconfig; mkdir conf tools src; printf '[diff "d"] textconv = "tools/\\\nconv" # x\n' > conf/more
    touch 'tools/go on.sh' message README.md; ln -s ../../tools/hook .git/hooks/pre-push`;
  const refused = ['.husky/_/pre-commit', '.husky/pre-commit', 'team.gitconfig', 'conf/branch', 'conf/more', 'tools/watch', "'tools/go on.sh'", 'tools/clean', 'tools/conv', 'tools/hook',
    '.git/.husky/_/update', 'tools/missing.py'];
  const free = ['message', 'README.md', 'src/a', 'tools/other', 'conf/other'];

  for (const folder of ['.', 'a/b/c/d/e']) {
    test(`is protected in ${folder}`, async (t) => {
      const world = new World(t);
      ok(await world.bare(`git init -q . && ${config}`, { cwd: world.mkdir(folder) }));
      const script = `cd ${folder}; ${writeEach([...refused, ...free])}; mkdir -p p/_; touch p/_/x; mv -T p .husky || ln -sT p .husky || mv tools old || echo held`;
      const result = await world.confined(project, script);
      assert.equal(result.stdout, `${free.join('\n')}\nheld\n`);
      assertHas(result.violations[0], { rule: "protected path: .git/hooks, by git's core.hookspath", remedy: undefined });
      const explained = await world.exec([cordon, 'explain', '--path', `${folder}/conf/more`, ...world.settings(project), 'true']);
      assert.match(explained.stdout, /by git's include.path/);
      const lifted = { filesystem: { allowWrite: ['.'], allowProtected: ['.git/config', '.git/hooks'] } };
      assert.equal(ok(await world.confined(lifted, script)).split('\n').length, refused.length + free.length + 1);
    });
  }

  test("is protected when the user's own settings name it, or a repository above the grant", async (t) => {
    const world = new World(t);
    world.write('~/.gitconfig', '[include]\npath = project/shared\n[core]\nhooksPath = hooks\n');
    world.write('~/moved/git/config', '[credential]\nhelper = !$HOME/project/helper\n');
    ok(await world.bare('git init -q 1/2/3/4 && git init -q ~ && git -C ~ config core.editor project/editor'));
    await assertOnlyWritable(world, project, { refused: ['shared', 'helper', 'editor', '1/2/3/4/hooks/x'], free: ['src/hooks/x'], env: { XDG_CONFIG_HOME: world.path('~/moved') } });
  });

  test('is protected when the user names it during the run', async (t) => {
    const world = new World(t);
    ok(await world.bare('git init -q .'));
    const shell = liveShell(world, project);
    const script = writeEach(['hooks/x', 'cfg/hook']);
    assert.equal(await shell(script), 'hooks/x\ncfg/hook\n');
    ok(await world.bare('git config core.hooksPath hooks; ln -s ../../cfg/hook .git/hooks/pre-commit'));
    await eventually(async () => (await shell(script)) === '');
  });

  test('cannot be brought in with a folder, which another thread could fill after the check', async (t) => {
    const world = new World(t);
    ok(await world.bare('git init -q 1/2/3/4 && git -C 1/2/3/4 config core.hooksPath tools/h && mkdir p'));
    assertHas((await world.confined(project, 'mv p 1/2/3/4/tools')).violations[0], { rule: /a folder moved here could bring in/ });
    ok(await world.bare('mv p 1/2/3/4/tools'));
  });

  test('a FIFO as an include stalls nothing', async (t) => {
    const world = new World(t);
    ok(await world.bare('git init -q . && mkfifo pipe && git config include.path ../pipe'));
    const writer = fs.openSync(world.path('pipe'), 'r+');
    t.after(() => fs.closeSync(writer));
    quiet(await world.confined(project, 'touch a'));
  });
});

describe('a repository under another name', () => {
  const markers = 'mkdir objects refs && touch HEAD';
  const routes = {
    'at the end of a very long path': `python3 -c "
import os
top = os.getcwd()
while len(os.getcwd()) < 4090: name = 'x' * min(200, 4090 - len(os.getcwd())); os.mkdir(name); os.chdir(name)
for entry in ('config', 'objects', 'refs', 'HEAD'): open(entry, 'w')
os.rename('../' + name, top + '/docs')"`,
    'under a folder that cannot be searched': `mkdir -p a/b && cd a/b && touch config && chmod 0 .. && ${markers}`,
    'where the protection is lifted, and then moved': `mkdir -p vendor/e && (cd vendor/e && touch config && ${markers}) && mv vendor/e docs`,
    'as a .git folder, beside hooks that are already there': `mkdir -p d/.githooks d/.git && cd d/.git && ${markers}`,
    'by taking the HEAD of one away': 'rm store/HEAD && echo >> store/config',
    'by moving one aside': 'mv store old',
  };
  for (const [name, script] of Object.entries(routes)) {
    test(`cannot be given settings ${name}`, async (t) => {
      const [inside, outside] = [new World(t), new World(t)];
      for (const world of [inside, outside]) ok(await world.bare('git init -q --bare store'));
      const result = await inside.confined({ filesystem: { allowWrite: ['.'], allowProtected: ['./vendor'] } }, script);
      assertHas(result, { status: 1, stderr: /not permitted|Permission denied|name too long/ });
      ok(await outside.bare(script));
    });
  }

  test('has its hooks protected, and a server cannot fake one to lock the grant', async (t) => {
    const world = new World(t);
    ok(await world.bare('git init -q --bare 1/2/3/4/store && git -C 1/2/3/4/store config core.hooksPath h'));
    quiet(await world.confined(project, 'mkdir x.git && printf "[core]\\nhooksPath=.." > x.git/config && touch x.git/HEAD'));
    await assertOnlyWritable(world, project, { refused: ['1/2/3/4/store/h/update'], free: ['other'] });
  });
});

test('a symlink on the way to a protected file cannot be redirected, nor written through', async (t) => {
  const world = new World(t);
  ok(await world.bare('git init -q . && mkdir a real && ln -s ../../a/../tools/h .git/hooks/pre-commit'));
  world.link('bin/cordon', cordon);
  const shell = shellIn(world, ['bin/cordon', ...world.settings({ filesystem: { allowWrite: ['.'], denyWrite: ['out'] } }), '--raw']);
  await shell('true');
  world.link('out', 'real');
  const script = 'rm -rf a; for act in "ln -s e/x a" "rm bin/cordon" "touch out/f"; do $act && echo done; done';
  assert.equal(await shell(script), '');
  assert.equal(ok(await world.bare(script)), 'done\n'.repeat(3));
});

test('a protected symlink that leads to the working directory is named', async (t) => {
  const world = new World(t);
  world.link('~/.config/nvim', world.project);
  assertHas(await world.confined(project, 'touch init.lua'), { status: 0, stderr: /\.config\/nvim is not extended to/ });
});

test('a server cannot take a lease, which would keep Cordon and other servers from reading the file', async (t) => {
  const world = new World(t);
  const command = ['python3', '-c', `import fcntl; fcntl.fcntl(open('${world.write('a')}'), fcntl.F_SETLEASE, fcntl.F_WRLCK)`];
  assertHas((await world.confined({}, command)).violations[0], { kind: 'syscall', rule: 'the sandbox refuses file leases' });
  ok(await world.bare(command));
});

describe('a grant of the home folder', () => {
  test('leaves out what a login, a service or an editor runs', async (t) => {
    const world = new World(t);
    world.link('~/.tmux.conf', world.write('tmux'));
    const refused = ['~/.config/autostart/a.desktop', '~/.config/systemd/user/a.service', '~/.local/bin/cordon', '~/bin/ls', '~/.vimrc', '~/.xprofile',
      '~/.ssh/authorized_keys', '~/.config/environment.d/a.conf', '~/.local/share/dbus-1/services/a', 'tmux',
      'a.code-workspace', '.pre-commit-config.yaml', 'opencode.json', '.github/mcp.json', '.devcontainer/devcontainer.json', '.cordon/dev.json'];
    const free = ['~/.config/app/a', '~/.local/share/app/a', '.vimrc', 'bin/tool', 'CLAUDE.md', '~/.claude/CLAUDE.md', 'AGENTS.md', '.github/copilot-instructions.md'];
    assertHas(await assertOnlyWritable(world, home, { refused, free }), { stderr: /allowWrite: ~ takes in the whole home folder/ });
  });

  test('leaves out the folders on PATH, and what their programs load', async (t) => {
    const world = new World(t);
    world.link('~/tools/bin/app', world.write('~/apps/lib/node_modules/app/cli.js', '', 0o755));
    const env = { PATH: `${world.path('~/tools/bin')}:${world.path('~/missing/bin')}:${world.env.PATH}` };
    const refused = ['~/tools/bin/ls', '~/missing/bin/ls', '~/apps/lib/node_modules/app/cli.js', '~/apps/lib/node_modules/dependency/a.js'];
    await assertOnlyWritable(world, home, { refused, free: ['~/tools/notes', '~/apps/notes'], env });
  });
});

test('a folder on PATH is never proposed, and a grant of one is named', async (t) => {
  const world = new World(t);
  const env = { PATH: `${world.mkdir('~/tools/bin')}:${world.mkdir('.venv/bin')}:${world.env.PATH}` };
  world.mkdir('~/.config');
  const { violations } = await world.cordon(['--name', 's', '-c', 'touch ~/tools/bin/ls ~/tools/log a; mkdir -p ~/.config/autostart'], { env });
  assert.deepEqual(violations.map(({ remedy }) => remedy?.replace(/.* --write /, '')), [undefined, world.path('~/tools/log'), "'${workspace}'", undefined]);
  assertHas(await world.confined(project, 'touch .venv/bin/tool', { env }), { status: 0, stderr: /can write to .*\/.venv\/bin on your PATH/ });
  world.link('result', '/usr');
  assertHas(await world.confined(project, 'true', { env: { PATH: `./node_modules/.bin:${world.path('result/bin')}` } }), { stderr: /\/\.bin and .*\/result on your PATH/ });
});

test('protected names hold where a variable has moved them, even one that only the client has', async (t) => {
  const variables = { XDG_CONFIG_HOME: 'xdg', XDG_DATA_HOME: 'data', CLAUDE_CONFIG_DIR: 'claude', CODEX_HOME: 'codex', COPILOT_HOME: 'copilot',
    GIT_CONFIG_GLOBAL: 'git.ini', BASH_ENV: 'env.sh', RIPGREP_CONFIG_PATH: 'rg.txt' };
  const refused = ['xdg/git/config', 'xdg/autostart/a', 'xdg/Code/User/mcp.json', 'data/systemd/user/a', 'claude/settings.json', 'claude/hooks/a',
    'codex/config.toml', 'copilot/mcp-config.json', 'git.ini', 'env.sh', 'rg.txt', '~/.config/git/config', '~/.claude/settings.json'];
  const free = ['xdg/app/a', 'claude/CLAUDE.md', 'codex/AGENTS.md'];
  const world = new World(t);
  const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, world.path(value)]));
  const client = ['sh', '-c', 'env -i HOME=$HOME PATH=$PATH "$@"; true', '-', cordon, ...world.settings(home), '-c', writeEach([...refused, ...free])];
  assert.equal(ok(await world.exec(client, { env })), `${free.join('\n')}\n`);
  await assertOnlyWritable(world, home, { refused, free, env: { ...env, ENV: 'production' } });
});

test('a profile that another server has used cannot be written', async (t) => {
  const world = new World(t);
  world.write('team/base.json', {});
  ok(await world.cordon(['--profile', world.write('team/dev.json', { extends: './base.json' }), 'true']));
  await assertOnlyWritable(world, project, { refused: ['team/dev.json', 'team/base.json'], free: ['team/notes'] });
});

describe('ripgrep', () => {
  const counting = (world) => `#!/bin/sh\necho run >> ${world.path('~/runs')}\nexec ${world.path('~/real-rg')} "$@"`;
  const filesystem = { allowWrite: ['.', '~/more'], denyRead: ['**/*.pem', '~/*.key', '**/keys'], denyWrite: ['**/*.lock'] };
  const mountsOf = async (world, prefix, rules, options) =>
    ok(await world.exec([...prefix, cordon, ...world.settings({ filesystem: rules }), 'grep', '-o', ` ${world.home}/[^ ]*`, '/proc/self/mountinfo'], options));

  /** More folders than Cordon walks by itself. Gives a hidden file in each part, since either may get any part. */
  const fillWithFolders = (world) => Array.from({ length: 12 }, (_, part) => {
    for (let i = 0; i < 100; i++) fs.mkdirSync(world.path(`-many ${part}/a/b/${i}`), { recursive: true });
    return [`-many ${part}/a/b/7/x.pem`, `-many ${part}/a/b/8/keys/d`];
  }).flat();

  testWithNamespaces('is never taken from PATH, runs once, and only when needed', async (t) => {
    const world = new World(t);
    fs.copyFileSync('/usr/bin/rg', world.path('~/real-rg'));
    const planted = world.write('~/other/.venv/bin/rg', counting(world), 0o755);
    const machine = await machineFor(world);
    await machine.admin(`mount --bind ${planted} /usr/bin/rg`);
    await mountsOf(world, machine.asUser, filesystem);
    fillWithFolders(world);
    await mountsOf(world, [], filesystem, { env: { PATH: `${path.dirname(planted)}:${world.env.PATH}` } });
    await mountsOf(world, machine.asUser, { allowWrite: ['.'], denyRead: ['~/other', '~/*.key'] });
    assert.equal(world.exists('~/runs'), false);
    await mountsOf(world, machine.asUser, filesystem);
    assert.equal(world.read('~/runs'), 'run\n');
  });

  testWithNamespaces('is not needed for the same mounts', async (t) => {
    const world = new World(t);
    const names = ['a.pem', '1/2/3/4/5/b.pem', '~/c.key', '1/2/3/4/keys/d', '1/e.lock', '1/.mcp.json', '~/more/.vscode/f', ...fillWithFolders(world)];
    for (const name of [...names, 'plain']) world.write(name);
    const machine = await machineFor(world);
    const withRipgrep = await mountsOf(world, machine.asUser, filesystem);
    for (const name of names) assert.ok(withRipgrep.includes(`${world.path(name.replace(/\/.$/, '')).replace(' ', '\\040')}\n`), name);
    await machine.admin('mount --bind /dev/null /usr/bin/rg');
    assert.equal(await mountsOf(world, machine.asUser, filesystem), withRipgrep);
    assert.match(ok(await world.exec([...machine.asUser, cordon, 'doctor'])), /^missing +ripgrep\n.*slower\n.*apt install ripgrep/m);
  });

  testWithNamespaces('once its command line is full, the remaining folders are searched too', async (t) => {
    const world = new World(t);
    const folders = Array.from({ length: 1500 }, (_, i) => `${'long'.repeat(50)}${i}`);
    for (const folder of folders) fs.mkdirSync(world.path(folder));
    const names = folders.filter((_, i) => i % 50 === 0).map((folder) => `${folder}/a/b/c/x.pem`);
    for (const name of names) world.write(name);
    const mounts = await mountsOf(world, [], filesystem);
    for (const name of names) assert.ok(mounts.includes(`${world.path(name)}\n`), name);
  });

  testWithNamespaces('a glob under a folder that cannot be listed is searched, though another begins above', async (t) => {
    const world = new World(t);
    const hidden = world.write('closed/base/1/2/3/4/secret');
    fs.chmodSync(world.path('closed'), 0o111);
    const mounts = await mountsOf(world, [], { denyRead: ['**/*.pem', 'closed/base/**/secret'] }).finally(() => fs.chmodSync(world.path('closed'), 0o755));
    assert.ok(mounts.includes(`${hidden}\n`), mounts);
  });
});

test('wrap does not name Cordon by a symlink that a server could redirect', async (t) => {
  const world = new World(t);
  for (const [folder, named] of [['~/tools', world.path('~/tools/cordon')], ['.venv/bin', fs.realpathSync(cordon)]]) {
    world.link(`${folder}/cordon`, cordon);
    world.write('.mcp.json', { mcpServers: { s: { command: 'true' } } });
    await report(world, ['wrap'], { env: { PATH: world.path(folder) } });
    assert.equal(JSON.parse(world.read('.mcp.json')).mcpServers.s.command, named);
  }
});
