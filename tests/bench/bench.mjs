// The measurements of docs/performance.md. scripts/bench runs this, with the names of those that are wanted.

import { once } from 'node:events';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { memory, nameOf, proportionalMemory, treeOf, wakeUps } from '../integration/support/usage.mjs';
import { referenceServer } from '../integration/support/world.mjs';
import { fileMeasures } from './files.mjs';
import { allowedHost, certificate, connect, driver, echoServer, env, figure, hasSrt, present, project, start, token, wrappers } from './rig.mjs';
import { compare, each, inTurn, judge, median, show } from './table.mjs';

const MiB = 1 << 20;
const wrapperOf = (pid) => treeOf(pid).filter((member) => nameOf(member) !== 'cordon-bench');
const repository = () => project(200);

function firstReply(command, cwd = repository()) {
  return async () => {
    const client = await connect(command, cwd);
    await client.finish();
    await sleep(30); // The kernel takes namespaces down after their processes have gone.
    return client.firstReply;
  };
}

async function roundTrips(title, unit, rounds, order, streams) {
  const clients = {};
  for (const name of ['Cordon', 'floor, calls', 'blind relay', 'unwrapped']) clients[name] = await connect([...wrappers[name](), ...echoServer], repository(), streams);
  const samples = await inTurn(rounds, each(Object.keys(clients), (name) => async () => (await clients[name].call(order)) * (unit === 'ms' ? 1 : 1000)));
  for (const client of Object.values(clients)) await client.finish();
  show(`${title}, over ${streams}`, unit, samples);
  compare(samples, 'blind relay', undefined, 'floor, calls');
  return samples;
}

/** The time of some calls in a fresh Cordon, and how far its memory rose and stayed up. */
async function costOfCalls(order) {
  const client = await connect([...wrappers.Cordon(), ...echoServer], repository());
  await client.call({ bytes: 200 });
  const before = { peak: memory([client.pid], 'VmHWM'), held: memory([client.pid], 'RssAnon') };
  const time = await client.call(order);
  const peak = memory([client.pid], 'VmHWM') - before.peak;
  await sleep(order.settle ?? 0);
  const kept = memory([client.pid], 'RssAnon') - before.held;
  await client.finish();
  return { time, peak, kept };
}

let sinkIsUp;
const SINK = '7000';
const withSink = () => (sinkIsUp ??= start([driver, 'sink', SINK]).numbers());
const pour = (port, count, bytes) => [driver, 'pour', allowedHost, port, String(count), String(bytes)];

async function socatRelay(port, options) {
  const relay = start(['socat', ...options, `TCP4-LISTEN:${port},fork`, `TCP4:${allowedHost}:${SINK}`]);
  for (let tries = 0; ; tries++, await sleep(20)) {
    const socket = net.connect(port, allowedHost);
    if (await once(socket, 'connect').then(() => socket.end(), (error) => (tries < 100 ? false : Promise.reject(error)))) return relay;
  }
}

/** Growth is linear if ten times the size costs about ten times as much. Caches leave some room above that. */
async function tenfold(what, usual, cost) {
  const samples = await inTurn(5, each([usual, 10 * usual], (size) => () => cost(size)));
  for (const [key, title, unit] of [['time', 'Time', 'ms'], ['peak', 'Memory', 'MiB']]) {
    const values = each(Object.keys(samples), (size) => samples[size].map((sample) => sample[key]));
    show(`${title} by ${what}`, unit, values);
    judge('growth', median(values[10 * usual]) / median(values[usual]), { most: 15 });
  }
}

const measures = {
  async start() {
    const samples = await inTurn(40, each(present('Cordon', 'Cordon, landlock', 'earlier Cordon', 'srt', 'bubblewrap', 'floor', 'unwrapped'), (name) => firstReply([...wrappers[name](), ...echoServer])));
    show('Spawn to first reply, trivial server', 'ms', samples);
    compare(samples, 'srt', { most: 1 / 30 });
    compare(samples, 'bubblewrap', { most: 1.3 });
    compare(samples, 'bubblewrap', undefined, 'floor');
    compare(samples, 'Cordon', { most: 1 }, 'Cordon, landlock');
  },

  async exit() {
    const names = present('Cordon', 'Cordon, landlock', 'earlier Cordon', 'srt', 'bubblewrap');
    const samples = await inTurn(40, each(names, (name) => () => figure([driver, 'time', ...wrappers[name](), 'true'], repository())));
    show('Spawn to exit, for `true`', 'ms', samples);
    compare(samples, 'bubblewrap');
  },

  async 'start-node'() {
    const server = [process.execPath, referenceServer('filesystem'), repository()];
    const samples = await inTurn(50, each(present('Cordon', 'Cordon, landlock', 'landlock, default', 'landlock, as srt', 'srt', 'floor', 'floor, landlock', 'unwrapped'), (name) => firstReply([...wrappers[name](), ...server])));
    show('Spawn to first reply, reference filesystem server', 'ms', samples);
    compare(samples, 'unwrapped', { most: 1.05 });
    for (const name of ['Cordon, landlock', 'landlock, default', 'landlock, as srt']) compare(samples, 'unwrapped', { most: 1.15 }, name);
    for (const name of ['floor', 'floor, landlock']) compare(samples, 'unwrapped', undefined, name);
  },

  async idle() {
    const sizes = {};
    const added = {};
    const woken = {};
    for (const name of present('Cordon', 'floor', 'srt')) {
      const settled = async () => {
        const client = await connect([...wrappers[name](), ...echoServer], repository());
        await client.call({ bytes: 200, rounds: 10 });
        await sleep(2000);
        return client;
      };
      const first = await settled();
      const processes = wrapperOf(first.pid);
      const before = wakeUps(processes);
      await sleep(5000);
      woken[name] = [wakeUps(processes) - before];
      sizes[name] = [proportionalMemory(processes)];
      const second = await settled();
      added[name] = [proportionalMemory([...processes, ...wrapperOf(second.pid)]) - sizes[name][0]];
      await Promise.all([first.finish(), second.finish()]);
    }
    show('Idle memory (PSS) of all processes but the server', 'MiB', sizes);
    compare(sizes, 'srt', { most: 1 / 20 });
    show('What a second launch adds to it', 'MiB', added);
    compare(added, 'srt');
    show('Wake-ups in 5 idle seconds', '', woken);
    judge('Cordon', woken.Cordon[0], { most: 0 });
  },

  async 'small-call'() {
    for (const streams of ['pipes', 'sockets']) {
      compare(await roundTrips('Round trip of a 200-byte call', 'µs', 40, { bytes: 200, rounds: 300 }, streams), 'blind relay', { most: 1.25 });
    }
    const spinners = Array.from({ length: os.availableParallelism() }, () => start(['sh', '-c', 'while :; do :; done']));
    compare(await roundTrips('The same with every core busy', 'µs', 40, { bytes: 200, rounds: 300 }, 'pipes'), 'blind relay', { most: 1.25 });
    for (const spinner of spinners) await spinner.kill();
  },

  async 'large-call'() {
    for (const [text, streams] of [['plain', 'pipes'], ['escaped', 'pipes'], ['structured', 'pipes'], ['plain', 'sockets']]) {
      compare(await roundTrips(`Round trip of an 8 MiB call, ${text}`, 'ms', 15, { text, bytes: 8 * MiB }, streams), 'blind relay', { most: 1.5 });
    }
    const { time, peak, kept } = await costOfCalls({ bytes: 8 * MiB, settle: 2000 });
    show('The first 8 MiB call of a fresh Cordon, client and server', 'ms', { Cordon: [time] });
    judge('its peak of memory / its size', peak / 8, { most: 3 });
    judge('MiB still held 2 seconds later', kept, { most: 1 });
  },

  async tcp() {
    await withSink();
    const relays = [await socatRelay(7001, []), await socatRelay(7002, ['-b131072'])];
    const rate = (wrapper, port) => async () => 512_000 / (await figure([...wrapper, ...pour(port, 1, 512 * MiB)], repository()));
    const samples = await inTurn(5, { Cordon: rate(wrappers.Cordon(), SINK), socat: rate([], '7001'), 'socat -b131072': rate([], '7002'), direct: rate([], SINK) });
    for (const relay of relays) await relay.kill();
    show('Bulk TCP', 'MiB/s', samples);
    compare(samples, 'socat', { least: 1 });
  },

  async 'secret-start'() {
    env.TOKEN = token;
    const names = ['Cordon', 'Cordon, masking'];
    const samples = await inTurn(100, each(names, (name) => firstReply([...wrappers[name](), ...echoServer])));
    show('Spawn to first reply, trivial server', 'ms', samples);
    judge('ms that a secret adds', median(samples['Cordon, masking']) - median(samples.Cordon), { most: 15 });
    const sizes = await inTurn(5, each(names, (name) => async () => {
      const client = await connect([...wrappers[name](), ...echoServer], repository());
      const size = proportionalMemory(wrapperOf(client.pid));
      await client.finish();
      return size;
    }));
    show('Memory (PSS) of all processes but the server', 'MiB', sizes);
    judge('MiB that a secret adds', median(sizes['Cordon, masking']) - median(sizes.Cordon), { most: 8 });
  },

  async 'secret-requests'() {
    const origin = start([process.execPath, path.join(import.meta.dirname, 'tls-origin.mjs'), allowedHost, ...certificate(), token]);
    const [port] = await origin.numbers();
    env.TOKEN = token;
    // curl keeps one connection for a range of URLs. The median of its own timings leaves the launch out.
    const timed = (name, target, field) => () => figure([...wrappers[name](), 'bash', '-o', 'pipefail', '-c', `curl -sSf -H "Authorization: $TOKEN" -o /dev/null -w '%{${field}}\\n' \\
      'https://${allowedHost}:${port}/${target}' | sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'`], repository());
    const names = present('Cordon, masking', 'Cordon, token given', 'srt, masking', 'srt', 'unwrapped');
    const requests = await inTurn(7, each(names, (name) => () => timed(name, '0?[1-400]', 'time_total')().then((seconds) => seconds * 1e6)));
    show('A request on a kept-alive connection', 'µs', requests);
    for (const [what, base] of hasSrt ? [['a direct request', () => 'unwrapped'], ['the same sandbox', (name) => (name === 'srt' ? name : 'Cordon, token given')]] : []) {
      const added = (name) => median(requests[`${name}, masking`]) - median(requests[base(name)]);
      judge(`what masking adds to ${what}, Cordon / srt`, added('Cordon') / added('srt'), { most: 0.2 });
    }
    const downloads = await inTurn(5, each(names, (name) => () => timed(name, '1024', 'speed_download')().then((rate) => rate / MiB)));
    show('A download of 1 GiB', 'MiB/s', downloads);
    if (hasSrt) judge('Cordon / srt, both masking', median(downloads['Cordon, masking']) / median(downloads['srt, masking']), { least: 2 });
    await origin.kill();
  },

  ...fileMeasures,

  async scan() {
    const tree = project(200_000, { commit: false });
    const globs = ['.env', '.env.*', '*.pem', '*.key', '*.p12', '*.pfx', '*.jks', '*.kdbx', '*.tfstate', 'id_rsa*', 'id_ed25519*', '.npmrc', '.netrc', 'secrets', 'f7.js'].map((name) => `**/${name}`);
    const samples = await inTurn(9, {
      Cordon: firstReply([...wrappers.Cordon(globs), ...echoServer], tree),
      ripgrep: () => figure([driver, 'time', 'rg', '--files', '--hidden', '--no-ignore', ...globs.map((glob) => `--glob=${glob}`), '.'], tree),
    });
    show('Start in a 200,000-file tree with 15 globs', 'ms', samples);
    compare(samples, 'ripgrep', { most: 1.5 });
    show('The same in 200 files', 'ms', await inTurn(20, { Cordon: firstReply([...wrappers.Cordon(globs), ...echoServer]) }));
  },

  async scaling() {
    // In the first round the client and the server grow their own buffers.
    await tenfold('message size in MiB', 4, (size) => costOfCalls({ bytes: size * MiB, rounds: 3 }));
    await tenfold('calls in flight', 2000, (inFlight) => costOfCalls({ bytes: 200, inFlight }));
    await tenfold('rules, each hiding a file that exists', 200, async (count) => {
      const files = Array.from({ length: count }, (_, i) => `d0/d${Math.floor(i / 400)}/d${Math.floor(i / 20)}/f${i}.js`);
      const client = await connect([...wrappers.Cordon(files), ...echoServer], project(2000));
      const peak = memory(wrapperOf(client.pid), 'VmHWM');
      await client.finish();
      return { time: client.firstReply, peak };
    });
    await withSink();
    await tenfold('open connections', 200, async (count) => {
      const sender = start([...wrappers.Cordon(), ...pour(SINK, count, 65536)], repository());
      const [time] = await sender.numbers();
      const peak = memory(wrapperOf(sender.pid), 'VmHWM');
      await sender.finish();
      return { time, peak };
    });
  },
};

const wanted = process.argv.slice(2);
if (!wanted.every((name) => Object.hasOwn(measures, name))) {
  console.error(`usage: scripts/bench [${Object.keys(measures).join('|')}]...`);
  process.exit(2);
}
console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, Linux ${os.release()}, load ${os.loadavg()[0].toFixed(1)}`);
for (const name of wanted.length > 0 ? wanted : Object.keys(measures)) {
  await measures[name]();
  delete env.TOKEN; // Cordon would say in each first reply that it withholds it.
}
process.exit(0);
