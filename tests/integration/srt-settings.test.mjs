// Keys that exist so that srt's settings files mean the same here.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World, assertHas, ok, quiet } from './support/world.mjs';

test('git.safeDirectories makes git trust a repository of another user, and no other', async (t) => {
  const world = new World(t);
  ok(await world.bare('git init -q trusted && git init -q other'));
  // git's own switch for tests: an unprivileged user cannot give a folder away.
  const env = { GIT_TEST_ASSUME_DIFFERENT_OWNER: '1' };
  const status = (settings, folder) => world.confined(settings, ['git', '-C', folder, 'rev-parse'], { env });
  assertHas(await status({}, 'trusted'), { status: 128, stderr: /dubious ownership/ });
  for (const folder of [`${world.path('trusted')}/`, '${workspace}/trusted', '~/project/trusted']) {
    quiet(await status({ git: { safeDirectories: [folder, ''] } }, 'trusted'));
  }
  assertHas(await status({ git: { safeDirectories: [world.path('trusted')] } }, 'other'), { status: 128, stderr: /dubious ownership/ });
});

test("git.safeDirectories adds to the git settings in the user's variables", async (t) => {
  const world = new World(t);
  const listed = async (env) => quiet(await world.confined({ git: { safeDirectories: ['/a//', '/'] } }, 'git config --list --show-scope | grep ^command | cut -f 2', { env }));
  assert.equal(await listed({ GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'a.b', GIT_CONFIG_VALUE_0: 'c' }),
    'a.b=c\nsafe.directory=/a\nsafe.directory=/a/*\nsafe.directory=/\nsafe.directory=/*\n');
  assert.equal(await listed({ GIT_CONFIG_COUNT: '0' }), '');
});

test('a key that Cordon lacks, or that release 0.1 lacked, may be there if it asks for nothing', async (t) => {
  const world = new World(t);
  for (const settings of [
    { credentials: {} }, { credentials: { files: [] } }, { credentials: false, git: { later: 1 } }, { credentials: [], git: true },
    { credentials: { files: [], envVars: [], awsPairs: [], allowPlaintextInject: true, sigv4: { streaming: 'deny' } } },
    { network: { ruleCallbacks: {} }, git: { safeDirectories: [] } },
    { network: { tlsTerminate: false, mitmProxy: [], denyRead: false, stripResponseHeaders: false, requireHostMatch: [] }, filesystem: { disabled: [] } },
  ]) assertHas(await world.confined(settings, 'true'), { status: 0, stderr: '' });
  assertHas(await world.confined({ network: { ruleCallbacks: { ask: 'a' } } }, 'true'), { status: 125, stderr: /Cordon does not have this srt feature/ });
  assertHas(await world.confined({ network: { deniedDomainReasons: [1] } }, 'true'), { status: 0, stderr: /deniedDomainReasons: expected an object.*ignored/ });
  assertHas(await world.confined({ git: { safeDirectories: '/a' } }, 'true'), { status: 0, stderr: /git.safeDirectories: expected a list.*ignored/ });
});
