// srt and Cordon on the same settings files and requests. scripts/compare-srt runs this.

import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { mockApi, token } from '../integration/support/api.mjs';
import { nameServer, serve } from '../integration/support/origins.mjs';
import { World, cordon } from '../integration/support/world.mjs';

assert.ok(process.env.SRT, 'srt is not installed');
const tools = { srt: [process.env.SRT_NODE, process.env.SRT], cordon: [cordon] };
const curl = "curl -sg --path-as-is -w ' %{http_code}'";
const masked = (more) => ({ envVars: [{ name: 'T', mode: 'mask', ...more }] });

async function setUp(t) {
  const world = new World(t);
  await nameServer(t);
  const api = await mockApi(t, world);
  Object.assign(world.env, { T: token, NODE_EXTRA_CA_CERTS: world.env.SSL_CERT_FILE, CURL_CA_BUNDLE: world.env.SSL_CERT_FILE });
  world.write('~/hosts.yml', `token: ${token}\ncopy: ${token}\n`);
  world.write('~/hidden/a', 'hidden');
  const proxy = http.createServer().on('connect', (request, socket) => socket.end('HTTP/1.1 418 Proxied\r\n\r\n'));
  await serve(t, proxy, undefined, world.path('~/mitm.sock'));

  /** What each tool's command prints, and which parts of the requests that arrive hold the token. */
  return async ({ network, filesystem, ...rest }, script) => {
    const settings = world.settings(JSON.parse(JSON.stringify({
      ...rest,
      network: { allowedDomains: ['api.test', 'other.test'], deniedDomains: [], tlsTerminate: {}, ...network },
      filesystem: { denyRead: [], allowWrite: [], denyWrite: [], ...filesystem },
    }).replace('~/mitm.sock', world.path('~/mitm.sock'))));
    const outcomes = {};
    for (const [name, tool] of Object.entries(tools)) {
      const { stdout } = await world.exec([...tool, ...settings, '-c', script]);
      const places = api.take().map(({ url, headers, body }) => Object.entries({ url, body, ...headers })
        .filter(([, text]) => text.includes(token) || text === `Basic ${btoa(`u:${token}`)}`).map(([place]) => place).join('+') || 'none');
      outcomes[name] = `${stdout.replaceAll(token, 'REAL').replace(/fake_value_[\w-]+|ghp_\w+/g, 'FAKE').replace(/\s+/g, ' ').trim()} | ${places.join(' ')}`.trim();
    }
    return outcomes;
  };
}

const status = (words) => `${curl} -o /dev/null ${words}`;
const toBoth = `${status('-H "A: $T" https://api.test/')}; ${status('-H "A: $T" https://other.test/')}`;
const file = (more) => ({ credentials: { files: [{ path: '~/hosts.yml', mode: 'mask', extract: 'token: (\\S+)', ...more }] } });

/** Settings, a script, and the outcome in srt. A fourth entry is Cordon's, where that differs on purpose. */
const cases = {
  'deny a variable': [{ credentials: masked({ mode: 'deny' }) }, 'echo "${T-unset}"', 'unset |'],
  'deny a folder': [{ credentials: { files: [{ path: '~/hidden', mode: 'deny' }] } }, 'cat ~/hidden/a || echo no', 'no |'],
  'mask, in any header and the body': [{ credentials: masked() }, `echo "$T"; ${status('-H "A: $T" -d "a=$T" "https://api.test/?key=$T"')}`, 'FAKE 200 | body+a'],
  'the default hosts': [{ credentials: masked() }, toBoth, '200 200 | a a'],
  injectHosts: [{ credentials: masked({ injectHosts: ['api.test'] }) }, toBoth, '200 200 | a none'],
  excludeDomains: [{ credentials: masked(), network: { tlsTerminate: { excludeDomains: ['other.test'] } } }, toBoth, '200 200 | a none'],
  extract: [{ credentials: masked({ extract: '^ghp_(.*)' }) }, `echo "\${T:0:4}"; ${status('-H "A: $T" https://api.test/')}`, 'ghp_ 200 | a'],
  'no match, warn': [{ credentials: masked({ extract: '(none)' }) }, 'echo "$T"', 'REAL |'],
  'no match, deny': [{ credentials: masked({ extract: '(none)', onExtractNoMatch: 'deny' }) }, 'echo "${T-unset}"', 'unset |'],
  'no match, error': [{ credentials: masked({ extract: '(none)', onExtractNoMatch: 'error' }) }, 'echo ran', '|'],
  'a file': [file(), `cat ~/hosts.yml; ${status('-H "A: $(head -1 ~/hosts.yml)" https://api.test/')}`, 'token: FAKE copy: REAL 200 | a'],
  maskDuplicates: [file({ maskDuplicates: true }), 'cat ~/hosts.yml', 'token: FAKE copy: FAKE |'],
  'clear text': [{ credentials: masked() }, status('-H "A: $T" http://api.test/'), '200 | none'],
  allowPlaintextInject: [{ credentials: { ...masked(), allowPlaintextInject: true } }, status('-H "A: $T" http://api.test/'), '200 | a'],
  stripResponseHeaders: [{ network: { stripResponseHeaders: ['set-cookie', 'X-Tracking-Id'] } }, "curl -si https://api.test/cookie | grep -io 'cookie\\|tracking\\|kept'", 'kept | none'],
  requireHostMatch: [{ network: { requireHostMatch: true } }, status('-H "Host: other.test" https://api.test/'), '421 |'],
  refuseOpaqueTunnels: [{ network: { refuseOpaqueTunnels: true, tlsTerminate: { excludeDomains: ['other.test'] } } }, toBoth, '200 000 | a'],
  mitmProxy: [{ network: { tlsTerminate: undefined, mitmProxy: { socketPath: '~/mitm.sock', domains: ['other.test'] } } }, toBoth, '200 000 | a'],
  'filesystem.disabled': [{ filesystem: { disabled: true, denyRead: ['~/hidden'] } }, 'cat ~/hidden/a; touch ~/.bashrc && echo " wrote"', 'hidden wrote |'],

  'Basic authentication': [{ credentials: masked() }, status('-u "u:$T" https://api.test/'), '200 | none', '200 | authorization'],
  'an echo': [{ credentials: masked() }, `${curl} -H "Authorization: $T" https://api.test/echo`, 'you sent REAL. 200 | authorization', 'you sent FAKE. 200 | authorization'],
  'another Host': [{ credentials: masked() }, status('-H "Host: other.test" -H "A: $T" https://api.test/'), '200 | a', '421 |'],
  'a mask without tlsTerminate': [{ credentials: masked(), network: { tlsTerminate: undefined } }, status('-H "A: $T" https://api.test/'), '|', '200 | a'],
  'a rule without tlsTerminate': [{ network: { tlsTerminate: undefined, allowRead: ['api.test/a'] } }, status('https://api.test/a'), '000 |', '200 | none'],
};

test('each key', async (t) => {
  const run = await setUp(t);
  for (const [name, [settings, script, inSrt, inCordon = inSrt]] of Object.entries(cases))
    await t.test(name, async () => assert.deepEqual(await run(settings, script), { srt: inSrt, cordon: inCordon }));
});

test('random request rules pass the same requests', async (t) => {
  const run = await setUp(t);
  let state = 16;
  const below = (count) => (state = (state * 48271) % 0x7fffffff) % count;
  const pick = (...choices) => choices[below(choices.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, make);
  const entry = (...hosts) => pick('api.github.com', 'api.github.com:443', '*.github.com', ...hosts) + some(2, () => `/${pick('a', 'a', 'b', '*', '**', 'a*', '?', '[ab]', 'A', 'a%20b')}`).join('') + pick('', '', '', '/');
  const restriction = () => (below(3) ? entry('a*.github.com') : { path: entry(), unless: [entry()] });
  const tally = { allowed: 0, refused: 0 };
  for (let round = 0; round < 60; round++) {
    const network = {
      allowedDomains: pick([], ['api.github.com'], ['api.github.com']), allowRead: some(2, () => entry()), allowWrite: some(1, () => entry()),
      askRead: some(below(2), restriction), askWrite: some(1, restriction), denyRead: some(below(2), restriction), denyWrite: some(1, restriction),
    };
    const requests = Array.from({ length: 30 }, () => `${pick('', '', '-X POST', '-X DELETE', '-X GET -d a', '-H "X-HTTP-Method-Override: PUT"')} 'https://api.github.com/${
      some(3, () => pick('a', 'a', 'a', 'b', 'b', 'B', 'ab', 'a.json', '%61', 'a%20b', 'a%2Fb', 'a;x', '', pick('..', '%2e', 'c'))).join('/')}${pick('', '', '?q=/b')}'`);
    const outcomes = await run({ network }, requests.map((words) => status(`-k ${words}`)).join('; '));
    const [inSrt, inCordon] = Object.values(outcomes).map((text) => text.split('|')[0].trim().split(' ').map((code) => code === '200'));
    assert.equal(inSrt.length, requests.length, outcomes.srt);
    // With 400, srt refuses an ambiguous path even where the host alone decides.
    const isExcused = (i) => outcomes.srt.split(' ')[i] === '400' && inCordon.every(Boolean);
    assert.deepEqual(requests.filter((_, i) => inSrt[i] !== inCordon[i] && !isExcused(i)), [], `${JSON.stringify(network)}\n${JSON.stringify(outcomes)}`);
    for (const isAllowed of inSrt) tally[isAllowed ? 'allowed' : 'refused']++;
  }
  t.diagnostic(JSON.stringify(tally));
  assert.ok(tally.allowed > 300 && tally.refused > 300);
});
