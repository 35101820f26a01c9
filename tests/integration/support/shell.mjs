// A shell that keeps running, confined or not, so that a test can change the host between its commands.

import { cordon } from './world.mjs';

/** Runs a shell behind the words of `argv`. Each command gives its output. */
export function shellIn(world, argv, options) {
  const shell = world.spawn([...argv, 'bash', '--norc'], options);
  let count = 0;
  return Object.assign(async (command) => {
    const start = shell.output().length;
    const mark = `<${count++}>`;
    shell.stdin.write(`${command}\necho '${mark}'\n`);
    await shell.says(mark);
    return shell.output().slice(start, -mark.length - 1);
  }, { child: shell });
}

/** A shell in a running sandbox. */
export const liveShell = (world, settings, prefix = []) => shellIn(world, [...prefix, cordon, ...world.settings(settings), '--raw']);
