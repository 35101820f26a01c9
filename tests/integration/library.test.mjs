// Runs each test of tests/library in a process of its own, because they change signals and count descriptors.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import test from 'node:test';
import { World, ok, testWithNamespaces } from './support/world.mjs';

const program = path.join(process.env.CORDON_BIN, 'cordon-library-tests');
const listing = execFileSync(program, ['--gtest_list_tests'], { encoding: 'utf8' });
const names = [...listing.matchAll(/^(\S+\.)\n((?: .*\n)+)/gm)]
  .flatMap(([, suite, cases]) => cases.match(/(?<=^ {2})\S+/gm).map((name) => suite + name));
assert.notEqual(names.length, 0);

// These need pidfd_getfd, look at the mounts, or rely on the broker not seeing reads.
const aboutNamespaces = /AForkOfTheProgram|FindsProtectedFiles|KeepsItsRulesWhen/;

for (const name of names) {
  (aboutNamespaces.test(name) ? testWithNamespaces : test)(name, async (t) => {
    const output = ok(await new World(t).exec([program, `--gtest_filter=${name}`]));
    const skipped = /Skipped\n(.*)/.exec(output);
    if (skipped) t.skip(skipped[1]);
    else assert.match(output, /PASSED {2}\] 1 test/);
  });
}
