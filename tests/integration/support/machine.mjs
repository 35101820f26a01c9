// A mount namespace that stands for the user's machine, so that a test can mount things without privileges.

import { ok, probe } from './world.mjs';

const isRoot = process.getuid() === 0;

/** `propagation` is "shared", as under systemd, or "private", as in a container. */
export async function machineFor(world, propagation = 'shared') {
  const holder = world.spawn(['unshare', ...(isRoot ? [] : ['--map-root-user']), '--mount', 'sh', '-ec',
    `mount --make-r${propagation} /; echo up; read end`]);
  await holder.says('up');
  const asAdmin = ['nsenter', '--target', String(holder.pid), '--mount', ...(isRoot ? [] : ['--user', '--preserve-credentials']),
    'env', '--chdir', world.project];
  return {
    /** The words that run a command there as the test's own user. */
    asUser: [...asAdmin, ...(isRoot ? [] : ['unshare', `--map-user=${process.getuid()}`, `--map-group=${process.getgid()}`])],
    /** Runs a script with the right to mount, and gives its output. */
    admin: async (script) => ok(await world.exec([...asAdmin, 'bash', '--norc', '-ec', script])),
    async mountFuse(name, requests) {
      const server = world.spawn([...asAdmin, probe, 'fuse-mount', world.mkdir(name), requests]);
      world.cleanups.push(() => (server.kill('SIGKILL'), server.done));
      await server.says('up');
      return server;
    },
  };
}
