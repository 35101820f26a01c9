// What Cordon makes of its profiles, and a server to try a policy on.

import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { cordon, hasNamespaces, ok, repository } from './world.mjs';

export const schema = JSON.parse(fs.readFileSync(path.join(repository, 'profiles/profile.schema.json'), 'utf8'));

/** Every key of the schema, sections included, as [dotted name, its schema]. */
export function schemaKeys(section = schema, prefix = '') {
  if (section.additionalProperties?.properties) return schemaKeys(section.additionalProperties, `${prefix}*.`);
  return Object.entries(section.properties ?? {})
    .flatMap(([name, member]) => [[prefix + name, member], ...schemaKeys(member, `${prefix}${name}.`)]);
}

/** Runs a subcommand with --json. */
export async function report(world, [subcommand, ...args], options) {
  return JSON.parse(ok(await world.exec([cordon, subcommand, '--json', ...args], options)));
}

/** The policy of `cordon ...args`. `of` gives the values of one key. */
export async function policyOf(world, args, options) {
  const policy = await report(world, ['explain', ...args], options);
  return { ...policy, notices: policy.notices.filter((notice) => hasNamespaces || !notice.includes('landlock back end')), of: (key) => policy.rules.filter((rule) => rule.key === key).map((rule) => rule.value) };
}

/** A server that answers "hello", on a socket file or else on loopback. Gives its `host:port`. */
export async function greeter(world, socket) {
  const server = http.createServer((_, response) => response.end('hello'));
  await once(socket ? server.listen(socket) : server.listen(0, '127.0.0.1'), 'listening');
  world.cleanups.push(() => server.close().closeAllConnections());
  return socket ?? `localhost:${server.address().port}`;
}
