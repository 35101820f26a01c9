// What a server sees of the user's files under a private home, and where its writes go.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { connect, reportsIn, textOf } from './support/clients.mjs';
import { machineFor } from './support/machine.mjs';
import { report } from './support/policy.mjs';
import { shellIn } from './support/shell.mjs';
import { World, assertHas, cordon, eventually, fixture, hasNamespaces, ok, probe, quiet, referenceServer, testWithNamespaces } from './support/world.mjs';

const flags = ['--private-home', '--name', 'server'];
const storage = '~/.local/state/cordon/homes-1/server/home';

/** `grants` are more flags. */
const run = (world, script, grants = [], options = {}) => world.cordon([...flags, ...grants, '-c', script], options);
const live = (world, grants = []) => shellIn(world, [cordon, ...flags, ...grants, '--raw']);
const profile = (world, filesystem) => world.write('~/.config/cordon/profiles/server.json', { filesystem });

async function follow(world, violation) {
  assert.ok(violation?.remedy, `no remedy in ${JSON.stringify(violation)}`);
  ok(await world.bare(violation.remedy));
}

describe('its own copy', () => {
  test('is empty at first, kept between runs, apart from the real one and from other servers\'', async (t) => {
    const world = new World(t);
    const files = ['.toolrc', '.tool/a/state', '.config/tool/settings', '.cache/tool/x', '.local/share/tool/db', '.ssh/known_hosts', '.npmrc', '.bashrc'];
    for (const file of files) world.write(`~/${file}`, 'real');
    const each = (command) => files.map((file) => command.replaceAll('@', `~/${file}`)).join(' && ');
    assert.equal(quiet(await run(world, `echo $HOME; ${each('test ! -e @ && mkdir -p $(dirname @) && printf own > @')}`)), `${world.path(hasNamespaces ? '~' : storage)}\n`);
    assert.equal(quiet(await run(world, each('cat @'))), 'own'.repeat(files.length));
    assert.equal(ok(await world.bare(each('cat @'))), 'real'.repeat(files.length));
    quiet(await world.cordon(['--private-home', '--name', 'other', '-c', `${each('test ! -e @')} && test ! -e ${storage}`]));
  });

  test('takes renames, links, sockets, locks and nameless files, and the home folder passes for writable', async (t) => {
    const world = new World(t);
    const script = `import os, socket, sqlite3, tempfile
os.chdir(os.environ['HOME']); assert os.access('.', os.R_OK | os.W_OK | os.X_OK)
open('.a.tmp', 'w').write('x'); os.rename('.a.tmp', '.a'); os.link('.a', '.b'); os.symlink('.a', '.c'); open('.c', 'a').write('y')
os.mkdir('.d'); os.rename('.d', '.cache/d'); tempfile.TemporaryFile(dir='.').close()
server = socket.socket(socket.AF_UNIX); server.bind('.s'); server.listen(); socket.socket(socket.AF_UNIX).connect('.s')
sqlite3.connect('.db').executescript('pragma journal_mode=wal; create table t(x)'); print(open('.b').read())`;
    assert.equal(quiet(await world.cordon([...flags, 'python3', '-c', script])), 'xy\n');
  });

  test('lists without the names of the user\'s files, or of earlier projects and grants', async (t) => {
    const world = new World(t);
    world.write('~/Documents/tax');
    world.write('~/.toolrc', 'real');
    assert.equal(quiet(await run(world, 'cat ~/.toolrc', ['--allow-read', '~/.toolrc', '--allow-read', '~/Documents'])), 'real');
    const cwd = world.mkdir('~/work/next');
    world.mkdir('~/work/sibling');
    assert.equal(quiet(await run(world, 'cd; ls -A . work | xargs; echo own > ~/.toolrc', [], { cwd })),
      '.: .cache .config .local work work: next\n');
    assert.equal(quiet(await run(world, 'ls -A /mnt')), '');
  });

  for (const [how, arrange] of Object.entries({
    'a symlink': (world, moved) => (world.link('~/.config', moved), {}),
    'a variable': (world, moved) => ({ XDG_CONFIG_HOME: moved }),
  })) {
    test(`has the XDG folders even where ${how} has moved them, with the grants in them`, async (t) => {
      const world = new World(t);
      const moved = world.mkdir('~/dotfiles/config');
      const env = arrange(world, moved);
      world.write(`${moved}/granted/file`, 'granted');
      world.write(`${moved}/tool/file`, 'real');
      const script = 'cd ${XDG_CONFIG_HOME:-~/.config} && mkdir tool && printf own > tool/file && cat tool/file granted/file';
      assert.equal(quiet(await run(world, script, ['--allow-read', `${moved}/granted`], { env })), 'owngranted');
      assert.equal(world.read(`${moved}/tool/file`), 'real');
    });

    test(`but a write grant reaches the real one that ${how} has moved`, async (t) => {
      const world = new World(t);
      const moved = world.mkdir('~/dotfiles/config');
      const env = arrange(world, moved);
      const written = env.XDG_CONFIG_HOME ?? '~/.config';
      const go = (script, grants) => run(world, `cd \${XDG_CONFIG_HOME:-~/.config} && ${script}`, grants.flatMap((name) => ['--allow-write', written + name]), { env });
      quiet(await go('mkdir -p new/sub && printf a > new/sub/a && printf b > tmp && mv tmp b.json', ['/new', '/b.json']));
      quiet(await go('printf c > c', ['']));
      quiet(await go('printf d > d.txt', ['/*.txt']));
      assert.equal(ok(await world.bare(`cd ${moved}; cat new/sub/a b.json c d.txt`)), 'abcd');
    });
  }

  test('works where the home folder is under /tmp, or is reached through a symlink', async (t) => {
    const world = new World(t, { under: '/tmp' });
    world.link(`${world.root}/alias`, world.home);
    world.write('file', 'project');
    world.write('~/secret');
    const result = await run(world, 'printf own > ~/.x; cat ~/.x ~/project/file ~/secret', [], { env: { HOME: `${world.root}/alias` } });
    assert.equal(result.stdout, 'ownproject');
    assert.deepEqual(result.violations.map(({ target }) => target), [world.path('~/secret')]);
  });

  test('is shared by launches that run together, and a second launch leaves the first its project', async (t) => {
    const world = new World(t);
    world.write('file', 'project');
    const first = live(world);
    await first('printf shared > ~/.x');
    assert.equal(quiet(await run(world, 'cat ~/.x', [], { cwd: world.mkdir('~/other') })), 'shared');
    assert.equal(await first('cat ~/project/file'), 'project');
  });
});

describe('the user\'s files', () => {
  test('are refused, with a remedy that works, wherever they are', async (t) => {
    const world = new World(t);
    const files = ['~/Documents/tax.txt', '~/notes.txt', '~/other/src/main.c', `${world.root}/other-home/diary`].map((file) => world.write(file, 'private'));
    for (const file of files) {
      ok(await world.cordon(['cat', file]));
      const refused = await run(world, `cat ${file} || true`);
      assert.equal(refused.stdout, '');
      assertHas(refused.violations[0], { kind: 'file.read', target: file, rule: /privateHome/ });
      await follow(world, refused.violations[0]);
      assert.equal(quiet(await run(world, `cat ${file}`)), 'private');
    }
  });

  test('include other homes and drives, also one that is mounted later, and a second mount of the home folder', async (t) => {
    const world = new World(t);
    const machine = await machineFor(world);
    world.write('~/Documents/tax', 'private');
    const drive = (point) => `mkdir -p ${point}; mount -t tmpfs drive ${point}; printf private > ${point}/file`;
    const points = ['/mnt/c', '/media/stick', '/srv/data'];
    await machine.admin(`for top in /mnt /media /srv /opt; do mount -t tmpfs top $top; done
      ${points.map(drive).join('; ')}; mkdir /opt/alias; mount --bind ${world.home} /opt/alias`);
    const [shell, released] = [flags, []].map((words) => shellIn(world, [...machine.asUser, cordon, ...words, '--raw']));
    await Promise.all([shell('true'), released('true')]);
    await machine.admin(`${drive('/media/later')}; mkdir /opt/later; mount --bind ${world.path('~/Documents')} /opt/later`);
    const script = `cat ${points.join('/file ')}/file /media/later/file /opt/alias/Documents/tax /opt/later/tax`;
    assert.equal(await released(script), 'private'.repeat(6));
    assert.equal(await shell(`${script}; printf own > ~/.x; cat ~/.x`), 'own');
  });

  testWithNamespaces('are behind a mount, and not only behind the broker', async (t) => {
    const world = new World(t);
    const script = `stat -c %s ${world.write('~/Documents/tax')} ${world.write('~/.foo/token')} ${world.write('a/b/c/d/e/.env')} 2> /dev/null`;
    assert.equal(ok(await world.cordon(['-c', script])), '8\n8\n8\n');
    assert.equal((await run(world, script)).stdout, '0\n');
  });

  test('are not opened by a working directory that is the home folder or above it', async (t) => {
    const world = new World(t);
    world.write('~/Documents/tax', 'private');
    for (const cwd of [world.home, world.root, '/']) {
      const result = await run(world, 'pwd; cat ~/Documents/tax', [], { cwd });
      assertHas(result, { status: 1, stdout: `${cwd}\n` });
    }
  });

  test('a .env file is refused in the project, a grant and the script\'s project, and a template is not', async (t) => {
    const world = new World(t);
    const secret = ['.env', '.env.local', '.env~', '.envrc.local', 'api/.env.production', '~/granted/.env', '~/tool/.env'].map((file) => world.write(file, 'secret'));
    const open = ['.env.example', 'sub/.env/pyvenv.cfg', 'node_modules/x/.env', '.environment'].map((file) => world.write(file, 'open'));
    world.write('~/tool/package.json', '{}');
    const command = [world.write('~/tool/bin/run.sh', 'cat "$@"; ls sub/.env'), ...secret, ...open];
    const args = [...flags, '--allow-write', '~/granted', 'sh', ...command];
    const refused = await world.cordon(args);
    assert.equal(refused.stdout, `${'open'.repeat(open.length)}pyvenv.cfg\n`);
    assert.deepEqual(refused.violations.map(({ target }) => target), secret);
    for (const violation of refused.violations) await follow(world, violation);
    assert.equal(quiet(await world.cordon(args)), ok(await world.bare(['sh', ...command])));
  });

  test('a .env file cannot be had under another name, and one that appears or is replaced is refused too', async (t) => {
    const world = new World(t);
    world.write('api/.env', 'secret');
    world.write('config/dev', 'secret');
    world.link('web/.env', '../config/dev');
    const shell = live(world, ['--allow-write', '.']);
    const tries = 'ln api/.env a; mv api/.env b; ln -s api/.env c; mkdir node_modules; mv api node_modules/; cat a b c node_modules/api/.env web/.env config/dev';
    assert.equal(await shell(tries), '');
    world.write('.env', 'secret');
    world.write('new/deep/.env', 'secret');
    world.link('new/.env', world.write('keys', 'secret'));
    assert.equal(await shell('cat new/.env'), '');
    fs.renameSync(world.write('next', 'secret'), world.path('api/.env'));
    assert.equal(await shell('cat .env new/deep/.env api/.env'), '');
    if (hasNamespaces) await eventually(async () => await shell('stat -c %s .env new/deep/.env api/.env') === '0\n0\n0\n');
    assert.match((await world.bare(tries)).stdout, /secret/);
  });

  test('denyRead still holds in the project, and credentials in a grant', async (t) => {
    const world = new World(t);
    profile(world, { denyRead: ['private'], allowRead: ['~/.config'], privateHomeShows: ['~/.aws'] });
    const files = ['private/x', '~/.config/gh/hosts.yml', '~/.aws/credentials'].map((file) => world.write(file, 'secret'));
    const result = await run(world, `cat ${files.join(' ')} ${world.write('~/.config/tool', 'open')}`);
    assert.equal(result.stdout, 'open');
    assert.deepEqual(result.violations.map(({ target }) => target), files);
  });

  test('hideWorkspace leaves an empty working directory, in which nothing can be written', async (t) => {
    for (const project of ['project', '.dotfiles']) {
      const world = new World(t, { project });
      world.write('file', 'project');
      assert.equal(quiet(await run(world, 'cat file')), 'project');
      profile(world, { hideWorkspace: true });
      const result = await run(world, 'ls -A; pwd; cat file; echo > new');
      assert.equal(result.stdout, `${world.project}\n`);
      assert.deepEqual(result.violations.map(({ kind }) => kind), ['file.read', 'file.write']);
    }
  });

  test('the settings that tools look for above the project are missing, and named only after a failure', async (t) => {
    const world = new World(t, { project: 'work/project' });
    const files = ['~/work/.editorconfig', '~/package.json'].map((file) => world.write(file, '{}'));
    const script = `cat ${files.join(' ')} 2>&1`;
    assert.equal(ok(await world.bare(script)), '{}{}');
    assert.match(quiet(await run(world, `${script}; true`)), /No such file.*\n.*No such file/);
    assert.deepEqual((await run(world, script)).violations.map(({ target }) => target), files);
  });

  test('explain gives the same answers', async (t) => {
    const world = new World(t);
    const paths = ['~/Documents/tax', '~/.toolrc', '.env', 'file'].flatMap((file) => ['--path', world.write(file)]);
    const { answers } = await report(world, ['explain', ...flags, ...paths, 'true']);
    const reads = answers.filter(({ act }) => act === 'read');
    assert.deepEqual(reads.map(({ allowed }) => allowed), [false, false, false, true]);
    assertHas(reads[1], { rule: /its own copy/, remedy: /--read .*\.toolrc$/ });
    assertHas(reads[3], { rule: 'the working directory' });
  });
});

describe('code', () => {
  test('a script finds its project and its packages, but one in ~/Downloads or ~/bin does not open that folder', async (t) => {
    const world = new World(t);
    world.write('~/mono/node_modules/dep/index.js', 'module.exports = "dep"');
    world.write('~/mono/server/package.json', '{}');
    world.write('~/mono/server/data', 'data');
    const script = world.write('~/mono/server/dist/main.js', 'console.log(require("dep"), require("fs").readFileSync(`${__dirname}/../data`, "utf8"))');
    assert.equal(quiet(await world.cordon([...flags, 'node', script])), 'dep data\n');
    for (const folder of ['~', '~/Downloads', '~/bin', '~/.local/bin']) {
      const command = [world.write(`${folder}/run.sh`, '#!/bin/sh\necho ran; cat "$1"', 0o755), world.write(`${folder}/beside`, 'private')];
      assert.equal(ok(await world.bare(command)), 'ran\nprivate');
      assert.equal((await world.cordon([...flags, ...command])).stdout, 'ran\n');
    }
  });

  test('a runtime in the home folder is found by name, as are user-installed Python packages and a CA file', async (t) => {
    const world = new World(t);
    const prefix = '~/.nvm/versions/node/v1';
    world.write(`${prefix}/lib/node_modules/npm/cli.sh`, '#!/bin/sh\ncat "$NODE_EXTRA_CA_CERTS"', 0o755);
    world.link(`${prefix}/bin/npm`, '../lib/node_modules/npm/cli.sh');
    world.link('~/.nvm/current', 'versions/node/v1');
    const token = world.write(`${prefix}/etc/npmrc`, 'token');
    const env = { PATH: `${world.path('~/.nvm/current/bin')}:${world.env.PATH}`, NODE_EXTRA_CA_CERTS: world.write('~/certs/ca.pem', 'ca') };
    assert.equal(quiet(await run(world, `true; npm && test ! -e ${token}`, [], { env })), 'ca');
    world.write(`${ok(await world.bare('python3 -m site --user-site || true')).trim()}/installed.py`, 'print("installed")');
    assert.equal(quiet(await world.cordon([...flags, 'python3', '-m', 'installed'])), 'installed\n');
  });

  test('a symlink that a server could have planted opens no project', async (t) => {
    const world = new World(t);
    world.write('~/other/package.json', '{}');
    world.link('run.sh', world.write('~/other/run.sh', 'echo ran'));
    assert.equal(quiet(await world.cordon([...flags, 'sh', 'run.sh'])), 'ran\n');
    assert.equal((await world.cordon([...flags, '--allow-write', '.', 'sh', 'run.sh'])).stdout, '');
  });

  const plantings = {
    'a script that is a symlink to a granted file': ['sh run.sh', 'cp run.sh ~/work/todo; ln -sf ~/work/todo run.sh'],
    'removing its manifest': ['sh run.sh', 'rm package.json'],
    'an interpreter that is named like a shim': ['./run.sh', 'cp /bin/dash volta-shim; sed -i "1s|.*|#!$PWD/volta-shim|" run.sh'],
    'a symlink on PATH to another project\'s interpreter': ['sh run.sh', 'mkdir bin; ln -s ~/work/bin/python bin/deno'],
    'a symlink in PYTHONPATH to a program': ['sh run.sh', 'ln -s ~/work/src/private lib'],
    'a list of desktop folders that has no end': ['sh run.sh', 'ln -s /dev/zero ~/.config/user-dirs.dirs'],
  };
  for (const [how, [command, planting]] of Object.entries(plantings)) {
    test(`a server gains nothing at its next launch by ${how}`, async (t) => {
      const world = new World(t, { project: 'work/server' });
      for (const name of ['package.json', '../package.json', '../todo', '../lib/x', '~/.config/x']) world.write(name, '{}');
      world.write('../bin/python', '', 0o755);
      world.write('../src/private', 'private', 0o755);
      world.write('run.sh', '#!/bin/sh\necho ran; cat ~/work/src/private\n', 0o755);
      const args = [...flags, ...['.', '../todo', '~/.config'].flatMap((name) => ['--allow-write', name])];
      const env = { PATH: `${world.path('bin')}:${world.env.PATH}`, PYTHONPATH: world.path('lib') };
      ok(await world.cordon([...args, '-c', planting], { env }));
      assert.equal((await world.cordon([...args, ...command.split(' ')], { env })).stdout, 'ran\n');
      assert.equal(ok(await world.bare(command)), 'ran\nprivate');
    });
  }

  test('git works in a worktree, whose main checkout stays hidden', async (t) => {
    const world = new World(t);
    world.write('~/main/untracked', 'private');
    ok(await world.bare('cd ~/main && git init -q && git commit -qm first --allow-empty && git worktree add -q ../project'));
    const result = await run(world, 'git --no-optional-locks status --short && git log --format=%s; cat ~/main/untracked');
    assert.equal(result.stdout, 'first\n');
    assert.deepEqual(result.violations.map(({ target }) => target), [world.path('~/main/untracked')]);
  });

  test('git knows the user\'s name, also by folder, and their ignored files, but no token', async (t) => {
    const world = new World(t);
    world.env = { HOME: world.home, PATH: world.env.PATH };
    world.write('~/.gitconfig', '[user]\nname = "A; B"\nemail = home@example.test\n[github]\ntoken = secret\n[includeIf "gitdir:~/project/"]\npath = work.inc\n');
    world.write('~/work.inc', '[user]\nemail = work@example.test\n');
    world.write('~/.config/git/ignore', '*.swp\n');
    world.write('file');
    world.write('file.swp');
    ok(await world.bare('git init -q'));
    const script = 'git config --global alias.s status && git add -A && git commit -qm x && git log --format="%an %ae" --name-only; git config github.token; true';
    assert.equal(quiet(await run(world, script, ['--allow-write', '.'])), 'A; B work@example.test\n\nfile\n');
    assert.doesNotMatch(world.read('~/.gitconfig'), /alias/);
  });
});

describe('writes', () => {
  const acts = {
    'a file': ['echo text > ~/report.txt', '~/report.txt'],
    'a file in a real folder': ['echo text > ~/Documents/report.txt', '~/Documents/report.txt'],
    'a folder': ['mkdir -p ~/out && echo text > ~/out/file', '~/out/file'],
    'a rename out of the copy': ['echo text > ~/.tmp && python3 -c "import os; os.chdir(os.environ[\'HOME\']); os.rename(\'.tmp\', \'saved\')"', '~/saved'],
    'the trash': ['echo text > ~/.local/share/Trash/files/old', '~/.local/share/Trash/files/old'],
    'the project': ['echo text > file', 'file'],
  };
  for (const [what, [script, file]] of Object.entries(acts)) {
    test(`${what}: refused, and after the remedy it is where a person looks for it`, async (t) => {
      const world = new World(t);
      world.mkdir('~/Documents');
      world.mkdir('~/.local/share/Trash/files');
      const refused = await run(world, script);
      assert.notEqual(refused.status, 0);
      assert.ok(!world.exists(file) && !world.exists(world.path(file).replace(world.home, storage)));
      await follow(world, refused.violations.find(({ kind }) => kind === 'file.write'));
      quiet(await run(world, script));
      assert.equal(world.read(file), 'text\n');
    });
  }

  test('a grant puts the real file in place of the own one, which comes back without it', async (t) => {
    const world = new World(t);
    world.write('~/.tool/state', 'real');
    quiet(await run(world, 'mkdir ~/.tool && printf own > ~/.tool/state'));
    assert.equal(quiet(await run(world, 'printf + >> ~/.tool/state; cat ~/.tool/state', ['--allow-write', '~/.tool'])), 'real+');
    assert.equal(quiet(await run(world, 'cat ~/.tool/state')), 'own');
    const whole = await run(world, 'cat ~/.tool/state', ['--allow-read', '~']);
    assertHas(whole, { stdout: 'real+', stderr: /gets your real home folder/ });
  });

  test('granted files are created, saved by rename and removed in the real home, as without a sandbox', async (t) => {
    const script = `set -e; cd; umask 027; ls memory.json 2> /dev/null || echo none
      for n in 1 2 3; do echo $n > memory.json.$n.tmp; mv memory.json.$n.tmp memory.json; cat memory.json; done
      echo saved > .toolrc.new; mv .toolrc.new .toolrc; stat -c %a memory.json .toolrc
      mkdir -p .config/tool/data a/b/c; echo x > .config/tool/data/x; echo y > a/b/c/y; echo z > gone; rm gone; test ! -e gone
      grep -c memory.json /proc/self/mountinfo >&2 || true`;
    const listing = 'cd; for f in $(find .toolrc* .config/tool memory* a -type f | sort); do echo $f $(cat $f); done; ls -d gone 2>&1 | wc -l';
    const [inside, outside] = [new World(t), new World(t)];
    profile(inside, { allowWrite: ['~/memory.json', '~/memory.json.*.tmp', '~/.toolrc', '~/.config/tool/data', '~/a/b/c', '~/gone'] });
    const result = await run(inside, script);
    assert.equal(quiet(result), ok(await outside.bare(script)));
    assert.equal(result.stderr, hasNamespaces ? '1\n' : '0\n', 'the mounts pile up');
    assert.equal(ok(await inside.bare(listing)), ok(await outside.bare(listing)));
  });

  test('a granted file follows the host, and a write after the host has deleted it is not lost', async (t) => {
    const world = new World(t);
    world.write('~/notes.txt', 'first');
    const shell = live(world, ['--allow-write', '~/notes.txt']);
    assert.equal(await shell('cat ~/notes.txt'), 'first');
    fs.renameSync(world.write('~/next', 'second'), world.path('~/notes.txt'));
    await eventually(async () => await shell('cat ~/notes.txt') === 'second');
    // The delays spread the write over the steps in which the gateway takes the old file away.
    for (let round = 0; round < 150; round++) {
      fs.rmSync(world.path('~/notes.txt'));
      for (const until = performance.now() + round / 50; performance.now() < until;);
      await shell(`printf ${round} > ~/notes.txt`);
      assert.equal(world.read('~/notes.txt'), String(round));
    }
  });

  test('a granted folder that the host moves away is gone, and one in its place is used', async (t) => {
    const world = new World(t);
    world.write('~/work/out/old');
    const shell = live(world, ['--allow-write', '~/work/out']);
    for (const moved of ['~/work/out', '~/work']) {
      await eventually(async () => await shell('ls ~/work/out') === 'old\n');
      fs.renameSync(world.path(moved), fs.mkdtempSync(world.path('~/archive')));
      await eventually(async () => await shell('test -e ~/work/out || echo gone') === 'gone\n');
      world.write('~/work/out/old');
    }
  });

  test('a save by rename reaches a granted dotfile that is a symlink', async (t) => {
    const world = new World(t);
    world.link('~/.toolrc', world.write('~/dotfiles/rc'));
    quiet(await run(world, 'printf saved > ~/.tmp && mv ~/.tmp ~/.toolrc', ['--allow-write', '~/.toolrc']));
    assert.equal(world.read('~/dotfiles/rc'), 'saved');
  });

  test('the server\'s own file is moved aside for a grant that does not exist yet, and cannot be moved into one', async (t) => {
    const world = new World(t);
    quiet(await run(world, 'mkdir ~/.tool; printf own > ~/.tool/state'));
    const result = await run(world, 'mkdir ~/.tool && printf real > ~/.tool/state && cat ~/.tool.moved-*/state', ['--allow-write', '~/.tool']);
    // Without mounts, it is in nothing's way.
    assertHas(result, { violations: [], ...(hasNamespaces && { stdout: 'own', stderr: /was in the way of a grant/ }) });
    assert.equal(world.read('~/.tool/state'), 'real');
    assertHas(await run(world, 'mkdir -p ~/.stage/data && mv -T ~/.stage ~/.other', ['--allow-write', '~/.other/data']), { status: 1 });
  });

  test('the journal of a granted database is not kept in the copy, and the remedies lead to a working one', async (t) => {
    const world = new World(t);
    ok(await world.bare('sqlite3 ~/.notes.db "pragma journal_mode=wal; create table t(x)"'));
    const insert = () => run(world, 'sqlite3 ~/.notes.db "insert into t values (1)"', ['--allow-write', '~/.notes.db']);
    for (const sidecar of ['wal', 'shm']) {
      const { violations } = await insert();
      assertHas(violations[0], { target: world.path(`~/.notes.db-${sidecar}`) });
      await follow(world, violations[0]);
    }
    quiet(await insert());
    assert.equal(ok(await world.bare('sqlite3 ~/.notes.db "select * from t"')), '1\n');
  });

  test('under random grants, a write that succeeds is in the real home, or else in a dotfile that no grant covers', async (t) => {
    let seed = 13;
    const pick = (list) => list[(seed = seed * 48271 % 0x7fffffff) % list.length];
    const folders = ['', 'a/', 'a/b/', 'a/.c/', '.d/', '.d/e/', 'project/', 'project/f/'];
    const files = folders.flatMap((folder) => ['x', '.y', 'z.tmp'].map((name) => folder + name));
    const script = `import os, sys
os.chdir(os.environ['HOME'])
for how, name in zip(sys.argv[1::2], sys.argv[2::2]):
  try:
    os.makedirs(os.path.dirname(name) or '.', exist_ok=True)
    first = {'direct': name, 'beside': name + '.new.tmp', 'from-own': '.new'}[how]
    with open(first, 'w') as file: file.write('new')
    if first != name: os.rename(first, name)
    assert open(name).read() == 'new'
    print(name)
  except OSError: pass`;
    for (let round = 0; round < 12; round++) {
      const world = new World(t);
      for (let count = 0; count < 4; count++) world.write(`~/${pick(files)}`);
      const granted = [pick(files), pick(files), pick(folders.slice(1)).slice(0, -1)];
      const globbed = pick(folders);
      profile(world, { allowWrite: [...granted, `${globbed}*.tmp`].map((name) => `~/${name}`) });
      const isGranted = (name) => name === `${globbed}z.tmp` || granted.some((grant) => name === grant || name.startsWith(`${grant}/`));
      const acts = files.map((name) => [pick(['direct', 'direct', 'beside', 'from-own']), name]);
      const written = ok(await world.cordon([...flags, 'python3', '-c', script, ...acts.flat()])).split('\n');
      for (const [how, name] of acts) {
        const what = `round ${round}: ${how} ${name} under ${granted} and ${globbed}*.tmp`;
        const isReal = world.exists(`~/${name}`) && world.read(`~/${name}`) === 'new';
        assert.equal(isReal, written.includes(name) && isGranted(name), what);
        if (how === 'direct') assert.equal(written.includes(name), isGranted(name) || name.startsWith('.'), what);
        else if (written.includes(name)) assert.ok(isReal || name.startsWith('.'), what);
      }
    }
  });

  test('an argument that leads into the copy is pointed out', async (t) => {
    const world = new World(t);
    const args = ['true', `--db=${world.write('~/.notes/db')}`];
    assert.match((await world.cordon([...flags, ...args])).stderr, /\.notes\/db leads into the server's private home/);
    assert.equal((await world.cordon([...flags, '--allow-write', '~/.notes', ...args])).stderr, '');
  });

  testWithNamespaces('in reduced mode the copy works, and nothing else lands in it', async (t) => {
    const world = new World(t);
    world.write('~/Documents/tax');
    const result = await world.exec([probe, 'without', 'listener', cordon, ...flags, '-c',
      'printf own > ~/.config/x; cat ~/.config/x ~/Documents/tax; echo > ~/report.txt && echo lost']);
    assertHas(result, { stdout: 'own', stderr: /only in the folders that its private home has already/ });
  });
});

describe('a hostile server', () => {
  test('cannot turn the next launch\'s mount points into writes elsewhere', async (t) => {
    const world = new World(t);
    const victim = world.mkdir('~/victim');
    quiet(await run(world, `ln -s ${victim} ~/.tool; ln -s ${victim}/file ~/.gitconfig; echo own > ~/.other; rm -r ~/.local; ln -s ${victim} ~/.local; chmod 0 ~`));
    world.write('~/.gitconfig', '[user]\nname = A\n');
    const grants = ['~/.tool/data/file', '~/.other/file'].flatMap((file) => ['--allow-read', world.write(file, 'real')]);
    const result = await run(world, 'cat ~/.tool/data/file ~/.other/file ~/.other.moved-*', grants);
    assert.equal(quiet(result), 'realrealown\n');
    assert.deepEqual(fs.readdirSync(victim), []);
  });

  test('cannot move a grant to where its rules do not hold, not even from a second launch', async (t) => {
    const world = new World(t);
    world.mkdir('~/.tools/project');
    const shell = live(world, ['--allow-write', '~/.tools/project']);
    assert.equal(await shell('mv ~/.tools ~/.moved || echo refused'), 'refused\n');
    await eventually(() => world.violations().length > 0); // Or it would count for the second launch.
    quiet(await run(world, 'mv ~/.tools ~/.moved'));
    assert.equal(await shell('echo x > ~/.moved/project/.mcp.json || echo refused'), 'refused\n');
    assert.deepEqual(fs.readdirSync(world.path('~/.tools/project')), []);
  });

  test('gets nothing by a symlink out of its copy, or into it from a grant', async (t) => {
    const world = new World(t);
    world.write('~/Documents/tax', 'private');
    const script = `ln -s ~/Documents ~/.a; ln -s ~/project ~/.b; cat ~/.a/tax; echo > ~/.b/.mcp.json; ln -s ${storage} in; echo > ~/.b/plain; ls -A`;
    assert.equal((await run(world, script, ['--allow-write', '.'])).stdout, 'plain\n');
    assert.equal(ok(await world.bare(script)), 'private.mcp.json\nin\nplain\n');
  });
});

describe('a dotfile that only the real home has', () => {
  test('is missing, and is named with its remedy only if the command fails', async (t) => {
    const world = new World(t);
    const file = world.write('~/.tool/token', 'real');
    for (const look of [`cat ${file}`, `test -f ${file}`, `stat ${file}`, `stat ~/.tool/token`, `python3 -c 'import os; exit(not os.path.exists(os.environ["HOME"] + "/.tool/token"))'`, `cd; test -r .tool/token`]) {
      quiet(await run(world, `${look}; cat ~/.nowhere; true`));
      const { violations } = await run(world, `cat ~/.nowhere; ${look}`);
      assert.equal(violations.length, 1, look);
      assertHas(violations[0], { target: file, rule: /in your real home/ });
    }
    const failed = await run(world, `cat ${file}`);
    assert.match(failed.stderr, /No such file/);
    await follow(world, failed.violations[0]);
    assert.equal(quiet(await run(world, `cat ${file}`)), 'real');
  });

  for (const sdk of ['v1', 'v2-modern']) {
    test(`is named in the reply to a call that fails, and in no other (${sdk})`, async (t) => {
      const world = new World(t);
      const file = world.write('~/.tool/token');
      const server = sdk === 'v1' ? [referenceServer('filesystem'), world.home] : [fixture('sdk-server.mjs')];
      const client = await connect(world, sdk, [...flags, '--profile', 'default', 'node', ...server]);
      const [works, fails] = sdk === 'v1' ? [['list_directory', world.home], ['read_text_file', file]]
        : [['write', world.path('~/.own')], ['read', file]];
      assert.deepEqual(reportsIn(await client.call(works[0], { path: works[1] })), []);
      const result = await client.call(fails[0], { path: fails[1] });
      assert.ok(result.isError);
      assert.match(textOf(result), /in your real home.*allow server --read .*\.tool/);
    });
  }

  test('so is a folder of the user\'s that the server has only looked at', async (t) => {
    const world = new World(t);
    const folder = world.mkdir('~/My Documents');
    const args = [...flags, '--profile', 'default', 'node', referenceServer('filesystem')];
    await assert.rejects(connect(world, 'v1', [...args, folder]));
    assertHas(world.violations()[0], { target: folder, remedy: /--read/ });
    await follow(world, world.violations()[0]);
    await connect(world, 'v1', [...args, folder]);
  });

  test('is named to the client when the server does not start', async (t) => {
    const world = new World(t);
    const file = world.write('~/.tool/token');
    await assert.rejects(connect(world, 'v1', [...flags, 'cat', file]), (error) => /allow server --read .*\.tool\/token/.test(error.message.split('\n[cordon] refused')[0]));
  });
});
