// A mock of a web API for the suites on secrets and request rules, which run inside support/private-network.

import http from 'node:http';
import https from 'node:https';
import zlib from 'node:zlib';
import { WebSocketServer } from 'ws';
import { serve } from './origins.mjs';
import { fixture, ok } from './world.mjs';

export const token = 'ghp_R3alT0kenR3alT0kenOfTheUser1234567890';
const names = ['api.test', 'other.test', 'api.github.com', 'localhost'];

/** A key, and a certificate for `hosts` that signs itself. */
export async function certificateFor(world, file, hosts = names, extra = '') {
  ok(await world.bare(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=${file} ${extra} ` +
    `-addext subjectAltName=${hosts.map((host) => `DNS:${host}`)} -keyout ~/${file}.key -out ~/${file}.pem`));
  return { key: world.read(`~/${file}.key`), cert: world.read(`~/${file}.pem`) };
}

const coders = { gzip: zlib.gzipSync, deflate: zlib.deflateSync, br: zlib.brotliCompressSync };

/** By the first name of the path. `echo` is the request's Authorization. */
const routes = {
  echo: ({ echo, response }) => response.setHeader('x-echo', echo).end(`you sent ${echo}.`),
  drip: async ({ echo, response }) => {
    response.addTrailers({ 'x-echo': echo });
    for (const letter of echo) await new Promise((resolve) => response.write(letter, () => setTimeout(resolve, 1)));
    response.end();
  },
  packed: ({ echo, response, rest: [coding] }) => response.setHeader('content-encoding', coding).end(coders[coding](`you sent ${echo}.`)),
  redirect: ({ response, rest: [host] }) => response.writeHead(307, { location: `https://${host}/landed` }).end(),
  ranged: ({ echo, request, response }) => {
    const text = `${'<'.repeat(200)}${echo}${'>'.repeat(200)}`;
    const [first, last] = request.headers.range.match(/\d+/g).map((number) => Math.min(number, text.length - 1));
    response.writeHead(206, { 'content-range': `bytes ${first}-${last}/${text.length}` }).end(text.slice(first, last + 1));
  },
  cookie: ({ response }) => response.setHeader('Set-Cookie', 'a=b').setHeader('x_tracking.id', '1').setHeader('x-kept', '1').end('ok'),
};

/**
 * Serves every name on ports 443 and 80 of 203.0.113.1, and makes the world trust its certificate. `seen` has the
 * requests, and `more` takes further routes. Any other path is answered with "ok".
 */
export async function mockApi(t, world, { keys, ...options } = {}) {
  const trusted = await certificateFor(world, 'api');
  world.env.SSL_CERT_FILE = world.path('~/api.pem');
  const api = { seen: [], more: {}, keys: trusted };
  const note = (request, body) => api.seen.push({
    method: request.method, url: request.url, headers: request.headers, body, trailers: request.trailers, port: request.socket.remotePort,
  });
  const listener = async (request, response) => {
    const [name, ...rest] = request.url.split('?')[0].split('/').slice(1);
    const context = { request, response, rest, echo: request.headers.authorization ?? '' };
    if (api.more[name]) return api.more[name](context);
    const chunks = await request.toArray().catch(() => undefined);
    if (chunks) note(request, Buffer.concat(chunks).toString('latin1'));
    return Object.hasOwn(routes, name) ? routes[name](context) : response.end('ok');
  };
  api.server = https.createServer({ ...(keys ?? trusted), ...options }, listener);
  for (const [server, port] of [[api.server, 443], [http.createServer(listener), 80]]) {
    new WebSocketServer({ server, perMessageDeflate: { threshold: 0 } }).on('connection', (socket, request) => {
      note(request, '');
      const echo = request.headers.authorization ?? '';
      socket.on('error', () => {}).on('message', (message) => {
        if (String(message) !== 'echo') return socket.send(message);
        socket.send(echo.slice(0, 20), { fin: false });
        socket.ping(echo);
        return socket.send(echo.slice(20));
      });
    });
    await serve(t, server, '203.0.113.1', port);
  }
  /** Takes the requests so far. */
  api.take = () => api.seen.splice(0);
  return api;
}

/**
 * The command that sends each of `exchanges` on a connection of its own, and prints a list of what comes back. One is
 * `{text, host, port, servername, protocols, clear}`, and "$T" in its text stands for the variable T.
 */
export const rawRequests = (...exchanges) => ['node', fixture('raw-requests.mjs'), JSON.stringify(exchanges)];

/** A request that closes its connection. */
export const request = (line, ...fields) =>
  [`${line} HTTP/1.1`, ...(fields.some((field) => field.startsWith('Host:')) ? [] : ['Host: api.test']), ...fields, 'Connection: close', '', ''].join('\r\n');

export const statusOf = (reply) => Number(reply.split(' ')[1]) || reply;
