// The rules that the broker holds: protected names, globs, symlinks, and a host that keeps editing.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { liveShell } from './support/shell.mjs';
import { World, assertHas, cordon, eventually, hasNamespaces, ok, probe, quiet, repository, testWithNamespaces } from './support/world.mjs';

const project = { filesystem: { allowWrite: ['.'] } };
const tree = async (world) => ok(await world.bare('find . -printf "%p %y %m %s %n %T@\\n" | grep -v "^[^ ]* d" | sort; find . -type d | sort'));

function saveByRename(world, name, text) {
  fs.renameSync(world.write('~/saving', text), world.path(name));
}

const protectedNames = ['.bashrc', '.bash_profile', '.zshrc', '.zprofile', '.profile', '.gitconfig', '.gitmodules', '.ripgreprc', '.mcp.json',
  '.vscode/tasks.json', '.idea/a.xml', '.claude/commands/a.md', '.claude/agents/a.md', '.claude/settings.json', '.git/hooks/pre-commit', '.git/config',
  '.git/commondir', '.git/modules/a/b/config', '.git/modules/a/hooks/x', '.git/worktrees/w/config.worktree', 'pointer/.git', '.cursor/mcp.json',
  '.gemini/settings.json', '.codex/config.toml', '.MCP.json'];

for (const folder of ['.', 'a/b/c/d/e']) {
  test(`protected names cannot be made in ${folder}, by any route`, async (t) => {
    const world = new World(t);
    for (const name of protectedNames) world.mkdir(path.dirname(`${folder}/${name}`));
    const script = protectedNames.flatMap((name) => ['write @', 'openat2 @', 'create-readonly @', 'mkfifo @', 'bind @', 'symlink x @', 'link x @', 'tmpfile . @', 'rename x @']
      .map((act) => `touch x; ${probe} file ${act.replace('@', `${folder}/${name}`)}; echo; rm -f ${folder}/${name}`)).join('\n');
    assert.equal(ok(await world.confined(project, script)), 'EPERM\n'.repeat(protectedNames.length * 9));
    assert.equal(ok(await world.bare(script)), 'ok\n'.repeat(protectedNames.length * 9));
  });

  test(`protected files that exist in ${folder} cannot be changed, by any route`, async (t) => {
    const world = new World(t);
    world.write('x');
    for (const name of protectedNames) world.write(`${folder}/${name}`);
    const acts = ['write @', 'append @', 'reopen @', 'truncate @', 'truncate-by-open @', 'chmod @', 'fchmod @', 'chown @', 'utime @', 'futime @', 'setxattr @',
      'removexattr @', 'exchange x @', 'exchange @ x', 'link @ y', 'unlink y', 'rename @ y', 'rename y @', 'unlink @'];
    const script = protectedNames.flatMap((name) => acts.map((act) => `${probe} file ${act.replace('@', `${folder}/${name}`)}; echo`)).join('\n');
    const before = await tree(world);
    const result = await world.confined(project, script);
    assert.equal(result.stdout, acts.map((act) => (/^\w+ y/.test(act) ? 'ENOENT\n' : 'EPERM\n')).join('').repeat(protectedNames.length));
    assertHas(result.violations[0], { kind: 'file.write', rule: 'protected path: .bashrc', remedy: undefined });
    assert.equal(await tree(world), before);
    assert.equal(ok(await world.bare(script)), 'ok\n'.repeat(protectedNames.length * acts.length));
  });
}

test('npm installs, replaces and removes a package that ships an editor\'s settings', async (t) => {
  const world = new World(t);
  const shipped = ['.idea/modules.xml', '.vscode/settings.json', '.claude/settings.local.json', 'test/.gitmodules'];
  for (const name of shipped) world.write(`~/package/${name}`, name);
  world.write('~/package/package.json', { name: 'untidy', version: '1.0.0' });
  world.write('package.json', { dependencies: { untidy: 'file:untidy.tgz' } });
  ok(await world.bare('tar -czf untidy.tgz -C ~ package && npm install --offline --no-audit'));
  const settings = { filesystem: { allowWrite: ['.', '~/.npm'] } };
  quiet(await world.confined(settings, 'npm ci --offline --no-audit'));
  for (const name of shipped) assert.equal(world.read(`node_modules/untidy/${name}`), name);
  quiet(await world.confined(settings, 'ln -s untidy node_modules/alias && ln -s node_modules/untidy/package.json file && rm -r node_modules'));
});

test('uv keeps its cache in a grant, but the empty .git there cannot be filled', async (t) => {
  const world = new World(t);
  const settings = { filesystem: { allowWrite: ['~/.cache/uv'] } };
  const command = [path.join(repository, 'build/uv/bin/uv'), 'run', '--offline', '--no-project', '--python', '/usr/bin/python3', 'python3', '-c', 'print("ran")'];
  for (let start = 0; start < 2; start++) assert.equal(quiet(await world.confined(settings, command)), 'ran\n');
  const marker = ok(await world.bare('find ~/.cache/uv -name .git')).trim();
  const fill = `echo gitdir: x >> ${marker}; echo gitdir: x > ${marker}; exec 5>> ${marker}; echo gitdir: x > /proc/self/fd/5; cat ${marker}`;
  assert.equal(ok(await world.confined(settings, fill)), '');
  assert.equal(ok(await world.bare(fill)), 'gitdir: x\n');
});

const planted = 'mkdir -p node_modules/p/.vscode && touch node_modules/p/.vscode/tasks.json';
const detours = {
  'moving a package out of node_modules': `${planted} && mv node_modules/p new/p`,
  'renaming node_modules': `${planted} && mv node_modules new/p`,
  'a symlink to a package': `${planted} && ln -s ../node_modules/p new/p`,
  'a chain of symlinks to one': `${planted} && ln -s q/p new/p && ln -s ../node_modules new/q`,
  'moving such a symlink out of node_modules': `${planted} && ln -s $PWD/node_modules/p node_modules/l && mv node_modules/l new/p`,
  'a repository in a package': 'mkdir -p node_modules/p/.git && touch node_modules/p/.git/config',
  'moving a prepared folder into place': 'mkdir -p p/hooks && touch p/hooks/x && mv -T p new/.git',
  'exchanging it': `mkdir -p p/commands new/.claude && touch p/commands/x && test $(${probe} file exchange new/.claude p) = ok`,
  'hiding its contents first': 'mkdir -p p && touch p/config && chmod 300 p && mv -T p new/.git',
  'a symlink for a folder on the way': 'mkdir -p p/commands && ln -s ../p new/.claude',
  'moving such a symlink into place': 'ln -s ../p l && mv -T l new/.claude',
  'a symlink inside a moved folder': 'mkdir p && ln -s ../../q p/modules && mv -T p new/.git',
  'moving the repository aside': 'mv repo/.git repo/old',
  'moving a folder above it': 'mv repo other',
  'a symlink deep among the submodules': 'mkdir -p p new/.git/modules/libs && ln -s ../../../../p new/.git/modules/libs/x',
  'making a folder look like a repository': 'touch new/config new/HEAD && mkdir new/objects new/refs',
  'closing a folder to the next launch': 'chmod 0 repo',
  'a symlink to it': 'ln -s repo/.git g && echo >> g/config',
  'a descriptor of its folder': 'exec 5< repo/.git && echo >> /proc/self/fd/5/config',
  'a symlink on the way to a denied path': 'mkdir p && ln -s p conf',
  'a symlink where a later run would find a grant': 'ln -s ~ out',
};
for (const [name, script] of Object.entries(detours)) {
  test(`no way round by ${name}`, async (t) => {
    const [inside, outside] = [new World(t), new World(t)];
    for (const world of [inside, outside]) world.write('repo/.git/config') && world.mkdir('new');
    const result = await inside.confined({ filesystem: { allowWrite: ['.', 'out'], denyWrite: ['conf/prod.json'] } }, script);
    assert.notEqual(result.status, 0);
    assertHas(result.violations[0], { kind: 'file.write', remedy: undefined });
    ok(await outside.bare(script));
  });
}

test("Cordon's own files are protected", async (t) => {
  const world = new World(t);
  const copy = world.path('~/cordon');
  fs.copyFileSync(cordon, copy);
  world.write('profile.json', { filesystem: { allowWrite: ['~'], allowProtected: ['~/'] } });
  const acts = ['rm ~/cordon', 'echo >> profile.json', 'mkdir -p ~/.config/cordon', 'echo > ~/.srt-settings.json', 'echo >> ~/.local/state/cordon/audit.jsonl'];
  const script = acts.map((act) => `(${act}) && echo done`).join('; ');
  assert.equal((await world.exec([copy, '-s', 'profile.json', '-c', `${script}; touch ~/.bashrc && echo lifted`])).stdout, 'lifted\n');
  assert.equal(ok(await world.bare(script)), 'done\n'.repeat(acts.length));
});

test('allowProtected lifts a named one, and no other', async (t) => {
  const world = new World(t);
  world.write('.git/config');
  const settings = { filesystem: { allowWrite: ['.'], allowProtected: ['.git/config', './sub/.vscode'] } };
  const result = await world.confined(settings, 'echo new > .git/config; mkdir -p sub/.vscode .vscode .git/hooks');
  assert.equal(world.read('.git/config'), 'new\n');
  assert.deepEqual(result.violations.map((entry) => entry.target), [world.path('.vscode'), world.path('.git/hooks')]);
  assertHas(await world.confined({ filesystem: { allowProtected: ['.git/confg'] } }, 'true'), { status: 125, stderr: /not a protected name/ });
});

test('rules hold while the user edits the project, and leave no trace in it', async (t) => {
  const world = new World(t);
  ok(await world.bare('git init -q . && echo .env > .gitignore'));
  world.write('.env', 'first');
  const shell = liveShell(world, { filesystem: { allowWrite: ['.', '~/single', '~/build'], denyRead: ['.env', '~/later', '**/*.pem'] } });
  await shell('true');
  assert.deepEqual(fs.readdirSync(world.project).sort(), ['.env', '.git', '.gitignore']);

  ok(await world.bare('git config user.name someone'));
  saveByRename(world, '.env', 'second');
  const hidden = ['.env', '~/later/key', 'new/a.pem'];
  for (const name of hidden.slice(1)) world.write(name);
  assert.equal(await shell(`cat ${hidden.join(' ')}; echo >> .git/config && echo written`), '');
  assert.equal(ok(await world.bare(`cat ${hidden.join(' ')}`)), 'secondoriginaloriginal');

  // stat is not brokered, so what it shows is the mounts' doing.
  for (const round of ['third', 'fourth']) {
    saveByRename(world, '.env', round);
    world.write(`${round}/b.pem`);
    assert.equal(await shell(`cat .env ${round}/b.pem`), '');
    if (hasNamespaces) await eventually(async () => (await shell(`stat -c %s .env ${round}/b.pem; test -e ~/later/key || echo gone`)) === '0\n0\ngone\n');
    saveByRename(world, '~/single', round);
    await eventually(async () => (await shell('echo -n ! >> ~/single; cat ~/single')) === `${round}!`);
    fs.rmSync(world.path('~/build'), { recursive: true, force: true });
    world.mkdir('~/build');
    await eventually(async () => (await shell('touch ~/build/x && echo made')) === 'made\n');
  }
  assert.match(await shell('echo "*.pem" >> .gitignore; git add -A && git commit -m work && echo committed'), /committed/);
});

test('globs work in all four lists, for later files too', async (t) => {
  const world = new World(t);
  for (const name of ['a.key', 'x/y/z/w/deep.key', '~/docs/old.md', '~/docs/old.txt', 'src/lock1.ts']) world.write(name, `${path.basename(name)} `);
  const shell = liveShell(world, { filesystem: {
    denyRead: ['**/*.key', '~/docs'], allowRead: ['~/docs/**/*.md'], allowWrite: ['src/**/*.ts', 'log?'], denyWrite: ['src/lock[0-9].ts'],
  } });
  if (hasNamespaces) assert.equal(await shell('stat -c %s a.key x/y/z/w/deep.key'), '0\n0\n');
  for (const name of ['b.key', '~/docs/1/2/3/4/new.md', '~/docs/new.txt']) world.write(name, `${path.basename(name)} `);
  assert.equal(await shell('cat a.key b.key ~/docs/{old,new}.txt ~/docs/old.md ~/docs/1/2/3/4/new.md'), 'old.md new.md ');
  const writes = 'mkdir -p src/new; for f in src/a.ts src/new/b.ts src/a.js src/lock1.ts src/lock2.ts log1 log12; do echo > $f && echo $f; done';
  assert.equal(await shell(writes), 'src/a.ts\nsrc/new/b.ts\nlog1\n');
  assert.equal(ok(await world.bare(writes)).split('\n').length, 8);
});

testWithNamespaces('a folder gets its mount at the edge of the search, and a hidden one beyond it', async (t) => {
  const world = new World(t);
  const folders = ['a/b/.vscode', 'a/b/secrets', 'a/b/c/d/secrets', 'a/b/c/d/keys'];
  for (const folder of folders) world.write(`${folder}/x`);
  const filesystem = { allowWrite: ['.'], denyRead: ['**/secrets', '*/*/*/*/keys'] };
  const mounts = quiet(await world.confined({ filesystem }, ['cat', '/proc/self/mountinfo']));
  for (const folder of folders) assert.ok(mounts.includes(` ${world.path(folder)} ro,`), folder);
});

test('a hidden file that has no mount yet is refused however its path is spelled', async (t) => {
  const world = new World(t);
  const shell = liveShell(world, { filesystem: { denyRead: ['**/e/*.key'] } });
  await shell('true');
  const inFolder = (name) => `python3 -c 'import os; print(os.read(os.open("${name}", 0, dir_fd=os.open("e", os.O_PATH)), 9).decode(), end="")'`;
  const routes = [(name) => `cat e/./${name}`, (name) => `(cd e; cat ${name})`, (name) => `cat $PWD//e/../e/${name}`, (name) => `cat link/${name}`, inFolder];
  for (const [i, route] of routes.entries()) {
    // Too deep to be watched.
    for (const name of ['x.key', 'x.txt']) world.write(`a/b/c/d${i}/e/${name}`, name);
    world.link(`a/b/c/d${i}/link`, 'e');
    assert.equal(await shell(`(cd a/b/c/d${i}; ${route('x.key')}; ${route('x.txt')})`), 'x.txt', String(route));
  }
});

test('a folder that is named like a glob works as a path', async (t) => {
  const world = new World(t, { project: 'p [1]*' });
  for (const name of ['[id]/x', 'i/x', 'notes (draft?)/x', 'notes (draft?)/[slug]/x']) world.write(name);
  const settings = { filesystem: { allowWrite: ['[id]', world.path('notes (draft?)')], denyRead: ['notes (draft?)/[slug]'] } };
  const result = await world.confined(settings, 'for d in "[id]" i "notes (draft?)"; do touch "$d/y" && echo "$d"; done; cat "notes (draft?)/[slug]/x"');
  assert.equal(result.stdout, '[id]\nnotes (draft?)\n');
  assert.equal(result.violations.length, 2);
});

test('dotfiles that are symlinks are safe under both names', async (t) => {
  const world = new World(t, { project: 'dotfiles' });
  for (const name of ['bash/rc', 'hook.sh', 'claude/commands/a.md', 'token', 'env.real', 'deep.rc']) world.write(name);
  const symlinks = { '~/.bashrc': 'dotfiles/bash/rc', '~/.zshrc': 'dotfiles/not-yet', '~/.claude': 'dotfiles/claude', '.git/hooks/pre-commit': '../../hook.sh',
    '~/.netrc': 'dotfiles/token', 'sub/.env': '../env.real', '1/2/3/4/.profile': '../../../../deep.rc', '.profile': '.profile', loop: 'loop' };
  for (const [name, target] of Object.entries(symlinks)) world.link(name, target);
  const settings = { filesystem: { allowWrite: ['.', 'loop'], denyRead: ['~/.netrc', '**/.env', 'loop'] } };
  const acts = ['echo >> ~/.bashrc', 'echo >> bash/rc', 'echo >> not-yet', 'echo > claude/commands/b.md', 'echo >> hook.sh', 'echo >> 1/2/3/4/.profile',
    'cat token', 'cat ~/.netrc', 'cat env.real', 'cat sub/.env', 'mv bash other'];
  const script = `${acts.map((act) => `(${act}) > /dev/null && echo '${act}'`).join('; ')}; touch claude/notes && echo free`;
  assertHas(await world.confined(settings, script), { stdout: 'free\n', stderr: /allowWrite: loop is not applied/ });
  assert.equal(ok(await world.bare(script)), `${acts.join('\n')}\nfree\n`);
});

test('a grant is not followed through a symlink that a server could have made', async (t) => {
  const world = new World(t);
  world.link('out', world.mkdir('~/precious'));
  assertHas(await world.confined({ filesystem: { allowWrite: ['.', 'out'] } }, 'touch out/x'), { status: 1, stderr: /allowWrite: out is not applied: the symlink/ });
  quiet(await world.confined({ filesystem: { allowWrite: ['out'] } }, 'touch out/x'));
});

test('nothing that one run plants widens the next', async (t) => {
  const world = new World(t);
  const secret = world.write('~/work/lib/key', 'the key');
  world.write('~/work/bin/deploy', '#!/bin/sh', 0o755);
  world.link('out/*.log', secret);
  world.link('.vscode', '.');
  world.link('cache', '/');
  world.write('script', `#!/usr/bin/env -S -u ${world.path('~/work/bin/deploy')} sh\ncat ${secret}; touch .mcp.json && echo written`, 0o755);
  for (const allowWrite of [['.'], ['out/*.log', 'script']]) {
    const settings = { filesystem: { denyRead: ['~'], allowRead: ['.'], allowWrite, allowProtected: ['./.vscode'] }, ignoreViolations: { '*': ['./cache'] } };
    if (allowWrite.length > 1) delete settings.filesystem.allowProtected;
    const result = await world.confined(settings, ['./script']);
    assert.equal(result.stdout, '');
    assert.equal(result.violations.length, 2);
  }
  assert.equal(ok(await world.bare(['./script'])), 'the keywritten\n');
});

test('a hidden file that has no mount yet is not read through a path descriptor', async (t) => {
  const world = new World(t);
  const shell = liveShell(world, { filesystem: { denyRead: ['**/.env'] } });
  await shell('true');
  const read = `python3 -c "import os; print(open('/proc/self/fd/%d' % os.open('${world.write('1/2/3/4/5/.env')}', os.O_PATH)).read())"`;
  assert.equal(await shell(read), '');
  await shell.child.says('PermissionError', 'stderr');
  assert.equal(ok(await world.bare(read)), 'original\n');
});

test('a rename from one grant to another works, and is judged like any other', async (t) => {
  const world = new World(t);
  for (const name of ['a/x', 'b/.mcp.json']) world.write(name);
  const rename = (from, to) => `${probe} file rename ${from} ${to}; echo`;
  const result = await world.confined({ filesystem: { allowWrite: ['.', world.mkdir('~/other')] } },
    [rename('a', '~/other/a'), rename('b', '~/other/b'), rename('~/other/a/x', '.bashrc'), rename('~/other/a', '$TMPDIR/a')].join('; '));
  assert.equal(result.stdout, 'ok\nEPERM\nEPERM\nEXDEV\n');
  assert.equal(world.read('~/other/a/x'), 'original');
});

test('git works in a repository with a submodule and a worktree', async (t) => {
  const world = new World(t);
  ok(await world.bare(`git init -q ~/lib && git -C ~/lib commit -q --allow-empty -m lib && git init -q --separate-git-dir=$PWD/store apart && git init -q . &&
    printf 'apart\\nstore\\ntree\\n' > .gitignore && git -c protocol.file.allow=always submodule -q add ~/lib lib && git commit -qm first && git worktree add -q tree`));
  for (const folder of ['lib', 'tree', 'apart', '.']) {
    assert.match(quiet(await world.confined(project, `cd ${folder} && echo x > file && git add -A && git commit -m inside && git gc -q`)), /inside/);
  }
  const inTree = [...world.settings(project), '-c', 'date > file && git add -A && git commit -m alone'];
  ok(await world.bare((await world.cordon(inTree, { cwd: world.path('tree') })).violations[0].remedy));
  quiet(await world.cordon(inTree, { cwd: world.path('tree') }));
  const script = 'for f in lib/.git tree/.git .git/modules/lib/config .git/worktrees/tree/commondir store/config store/hooks/new; do echo >> $f && echo $f; done; true';
  assert.equal(ok(await world.confined(project, script)), '');
  assert.equal(ok(await world.bare(script)).split('\n').length, 7);
});

test('a single granted file can be written, and a save by rename says to grant its folder', async (t) => {
  const world = new World(t);
  world.write('~/notes/a.txt');
  const settings = { filesystem: { allowWrite: ['~/notes/a.txt', '~/new/folder'] } };
  quiet(await world.confined(settings, 'echo new > ~/notes/a.txt && mkdir -p ~/new/folder/x'));
  const { violations } = await world.confined(settings, 'sed -i s/new/newer/ ~/notes/a.txt; touch ~/new/other');
  assertHas(violations[0], { rule: /grant its folder/, remedy: new RegExp(`--write ${world.path('~/notes')}$`) });
  assertHas(violations[1], { target: world.path('~/new/other') });
});

test('with the home folder hidden, a command installed in it starts, and its siblings stay hidden', async (t) => {
  const world = new World(t);
  const prefix = '~/.nvm/versions/node/v1';
  world.write(`${prefix}/bin/runtime`, '#!/bin/sh\nexec /bin/sh "$@"', 0o755);
  world.write(`${prefix}/lib/node_modules/tool/cli`, '#!/usr/bin/env runtime\ncat "$(dirname "$(readlink -f "$0")")/data" "$@"', 0o755);
  world.write(`${prefix}/lib/node_modules/tool/data`, 'started');
  world.link(`${prefix}/bin/tool`, '../lib/node_modules/tool/cli');
  world.link('~/.nvm/current', 'versions/node/v1');
  world.write('~/.pyenv/shims/shimmed', '#!/bin/sh\nexec ~/.pyenv/versions/3/bin/shimmed "$@"', 0o755);
  world.write('~/.pyenv/versions/3/bin/shimmed', '#!/bin/sh\nprintf started; cat "$@"', 0o755);
  world.write('~/.local/bin/lone', '#!/bin/sh\nprintf started; cat "$@"', 0o755);
  const siblings = ['~/secret', '~/.nvm/token', `${prefix}/etc/npmrc`, '~/.nvm/versions/node/v2/x', '~/.local/bin/other'].map((name) => world.write(name, '!'));
  const env = { PATH: ['~/.nvm/current/bin', '~/.pyenv/shims', '~/.local/bin'].map((name) => world.path(name)).concat(world.env.PATH).join(':') };
  for (const command of ['tool', 'shimmed', 'lone']) {
    const result = await world.confined({ filesystem: { denyRead: ['~'] } }, [command, ...siblings], { env });
    assert.equal(result.stdout, 'started', result.stderr);
    assert.deepEqual(result.violations.map((entry) => entry.target), siblings);
    assert.equal(ok(await world.bare([command, ...siblings], { env })), 'started!!!!!');
  }
  assert.equal((await world.confined({ filesystem: { denyRead: ['~/.local/bin'] } }, [world.path('~/.local/bin/lone')])).status, 126);
});

test('privateTmp is empty but for the working directory and grants', async (t) => {
  const [world, other, granted] = [1, 2, 3].map(() => new World(t, { under: '/tmp' }));
  world.write('mine', 'mine ');
  const scratch = `/tmp/scratch-${path.basename(world.root)}`;
  const script = `cat mine ${other.write('x')}; test $TMPDIR -ef /tmp && echo same; ls /tmp | wc -l; touch ${scratch} && echo scratch; touch ${granted.project}/a && echo granted
    for f in b ${granted.project}/.bashrc ${granted.root}/beside; do touch $f && echo $f; done; true`;
  assert.equal(ok(await world.confined({ filesystem: { privateTmp: true, allowWrite: [granted.project] } }, script)), `mine same\n${hasNamespaces ? 2 : 0}\nscratch\ngranted\n`);
  assert.deepEqual([fs.existsSync(scratch), granted.exists('a')], [false, true]);
  assert.match(ok(await world.bare(`${script}; rm ${scratch}`)), /original[^]*bashrc[^]*beside/);
});
