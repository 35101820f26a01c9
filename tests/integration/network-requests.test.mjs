// Rules on HTTP requests, and srt's other keys that need requests read.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { certificateFor, mockApi, rawRequests, request, statusOf, token } from './support/api.mjs';
import { reportsIn } from './support/clients.mjs';
import { httpProxy, nameServer, serve } from './support/origins.mjs';
import { choose, logged, sdks, supervised } from './support/supervised.mjs';
import { World, assertHas, cordon, hasNamespaces, ok, probe, quiet, repository } from './support/world.mjs';

async function setUp(t, options) {
  const world = new World(t);
  const asked = await nameServer(t);
  const api = await mockApi(t, world, options);
  const exchange = async (network, ...exchanges) => {
    const result = await world.confined({ network }, rawRequests(...exchanges));
    return { ...result, replies: JSON.parse(ok(result)), statuses: JSON.parse(result.stdout).map(statusOf) };
  };
  return { world, api, exchange, asked };
}

describe('request rules', () => {
  const rules = {
    allowRead: ['api.test/docs', 'api.test/v1/*/items'],
    allowWrite: [{ path: ['api.test/team', 'api.test/tmp'] }],
    denyRead: ['api.test/docs/hr'],
    denyWrite: [{ path: 'api.test/**/push', unless: ['api.test/team'], reason: 'Team only' }],
    askWrite: ['api.test/team/release'],
  };
  const cases = [
    ['GET /docs/a?x=/../'], ['HEAD /DOCS'], ['GET /v1/a/items'], ['POST /team/push'], ['DELETE /tmp/a'], ['GET /tmp/push'],
    ['POST /docs', 'not in network.allowWrite'], ['GET /docsx', 'not in network.allowRead or network.allowWrite'], ['GET /v1/a/items/1', 'not in network.allowRead or network.allowWrite'],
    ['GET /docs/%68r.json', 'network.denyRead: api.test/docs/hr'], ['POST /tmp/push', 'network.denyWrite: api.test/**/push (Team only)'],
    ['PUT /team/release/1', 'network.askWrite: api.test/team/release'],
  ];

  for (const clear of [false, true]) {
    test(`go by method and path, over ${clear ? 'plain HTTP' : 'TLS'}`, async (t) => {
      const { api, exchange } = await setUp(t);
      const exchanges = cases.map(([line]) => ({ text: request(line), clear }));
      assert.deepEqual((await exchange({ allowedDomains: ['api.test'] }, ...exchanges)).statuses, cases.map(() => 200));
      api.take();
      const { statuses, violations } = await exchange(rules, ...exchanges);
      assert.deepEqual(statuses, cases.map(([, rule]) => (rule ? 403 : 200)));
      assert.deepEqual(api.take().map(({ method, url }) => `${method} ${url}`), cases.filter(([, rule]) => !rule).map(([line]) => line));
      assert.deepEqual(violations.map(({ kind, target, rule }) => [kind, target, rule]),
        cases.filter(([, rule]) => rule).map(([line, rule]) => ['network', line.replace(' ', ` api.test:${clear ? 80 : 443}`), rule]));
    });
  }

  test('hold through each proxy, and through a parent that refuses tunnels', async (t) => {
    const { world } = await setUp(t);
    const both = (flags, scheme) => `curl -s ${flags} -w '%{http_code} ' -o /dev/null ${scheme}://api.test/docs -o /dev/null ${scheme}://api.test/other`;
    const ways = ['', '-p', '-x socks5h://127.0.0.1:61080', "--noproxy '*'"];
    assert.equal(ok(await world.confined({ network: rules }, ways.flatMap((way) => [both(way, 'http'), both(way, 'https')]).join('; '))), '200 403 '.repeat(8));
    const parent = await httpProxy(t, '127.0.0.1', { refusesTunnels: true });
    const url = `http://me:pw@127.0.0.1:${parent.port}`;
    assert.equal(ok(await world.confined({ network: { ...rules, parentProxy: { http: url, https: url } } }, ways.map((way) => both(way, 'http')).join('; '))), '200 403 '.repeat(4));
    assert.deepEqual(parent.seen.filter((line) => !line.startsWith('CONNECT')), Array(4).fill('GET http://api.test/docs me:pw'));
  });

  test('cannot be got round by a spelling, a hidden write, another protocol or a neighbour', async (t) => {
    const { api, exchange } = await setUp(t);
    const network = { ...rules, allowedDomains: ['other.test'] };
    const upgrade = request('GET /docs', 'Upgrade: websocket', 'Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==', 'Sec-WebSocket-Version: 13').replace('close', 'Upgrade');
    const refused = [
      ...['/docs/../secret', '/docs/%2e%2e/secret', '/docs/%252e%252e/secret', '/docs/..;/secret', '/docs\\..\\secret', '//docs', '/docs/%00', '/docs/%c0%ae', '/docs//hr', '/docs/a;/b']
        .map((target) => request(`GET ${target}`)),
      request('GET /docs', 'X-HTTP-Method-Override: DELETE'), request('GET /docs', 'X_Original_URL: /secret'), `${request('GET /docs', 'Content-Length: 1')}a`, request('get /docs'), upgrade,
    ];
    const hidden = [{ text: request('GET /secret'), protocols: ['h2'] }, 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n', { text: 'GET /secret\r\n\r\n', clear: true },
      { text: request('GET /secret'), host: 'other.test', servername: 'api.test' }];
    const { statuses, violations } = await exchange(network, ...refused, ...hidden);
    assert.deepEqual(statuses, [...refused.map(() => 403), ...hidden.map(() => '')]);
    assert.equal(violations.reduce((sum, { count }) => sum + count, 0), statuses.length);
    assert.deepEqual(api.take(), []);
    const excluded = await exchange({ ...network, tlsTerminate: { excludeDomains: ['api.test'] } }, request('GET /docs'));
    assertHas(excluded.violations[0], { target: 'api.test:443', rule: /cannot be read/ });
  });

  test('for a whole host are settled before it is looked up, and need no inspector', async (t) => {
    const { world, asked } = await setUp(t);
    const network = { allowWrite: ['api.test', 'db-admin.test'], denyRead: ['*-admin.test'], askRead: ['other.test'] };
    const result = await world.confined({ network }, 'for host in api db-admin other; do curl -s https://$host.test/; done; ls /dev/cordon');
    assert.equal(result.stdout, 'ok');
    assert.deepEqual(result.violations.map(({ rule }) => rule), ['network.denyRead: *-admin.test', 'network.askRead: other.test']);
    assert.deepEqual([...new Set(asked.map(({ name }) => name))], ['api.test']);
  });

  test('the example makes the GitHub server read-only, in one organisation', async (t) => {
    const { world, api } = await setUp(t);
    fs.cpSync(path.join(repository, 'examples/profiles/github-read-only.json'), world.path('~/.config/cordon/profiles/github.json'));
    const lines = ['GET /repos/my-org/a/issues/1', 'GET /orgs/my-org/repos', 'POST /repos/my-org/a/issues', 'GET /repos/my-org-2/a', 'GET /search/code?q=a', 'POST /graphql'];
    const result = await world.cordon(['--name', 'github', '--profile', 'github', 'sh', '-c', `for line; do
      curl -s -o /dev/null -w '%{http_code} ' -H "Authorization: $GITHUB_PERSONAL_ACCESS_TOKEN" -X "\${line% *}" "https://api.github.com\${line#* }"; done`, '-', ...lines],
    { env: { GITHUB_PERSONAL_ACCESS_TOKEN: token } });
    assert.equal(ok(result), '200 200 403 403 403 403 ');
    assert.deepEqual(api.take().map(({ headers }) => headers.authorization), [token, token]);
  });
});

describe('questions', () => {
  const post = (client, target) => client.act(['post', `https://api.test${target}`]);

  for (const sdk of sdks) {
    test(`${sdk}: the user is asked in the client, and a refusal reaches the reply with its rule`, async (t) => {
      const { world, api } = await setUp(t);
      const answers = ['deny', 'once', 'run', 'deny'];
      const network = { allowedDomains: ['api.test'], askWrite: [{ path: 'api.test/issues', reason: 'Public' }], denyWrite: ['api.test/admin'] };
      const client = await supervised(world, sdk, { network }, { answer: () => choose(answers.shift()) });
      const results = [];
      for (const target of ['/issues/1?a', '/issues/1', '/issues/1', '/issues/1', '/issues/2', '/admin', '/other']) results.push(await post(client, target));
      assert.deepEqual(results.map((result) => result.content[0].text), ['403', '200', '200', '200', '403', '403', '200']);
      assertHas(reportsIn(results[0])[0], { target: 'POST api.test:443/issues/1', rule: 'network.askWrite: api.test/issues (Public)', tool: 'act' });
      assertHas(reportsIn(results[5])[0], { rule: 'network.denyWrite: api.test/admin' });
      assertHas(client.questions[0], { message: '[cordon] Allow the server fixture to send, under the rule network.askWrite: api.test/issues (Public), the request POST api.test:443/issues/1?a?' });
      assert.deepEqual([client.questions.length, api.take().length, logged(world, 'decision')[1].request], [4, 4, 'POST api.test:443/issues/1']);
    });
  }

  test('an answer may come after the host has closed the connection, but not after the server has given up', async (t) => {
    const { world, api } = await setUp(t);
    const sockets = [];
    api.server.on('secureConnection', (socket) => sockets.push(socket));
    let beforeAnswer = () => (sockets.forEach((socket) => socket.end()), sleep(100));
    const client = await supervised(world, 'v1', { network: { allowRead: ['api.test'], ask: true } }, { answer: () => beforeAnswer().then(() => choose('once')) });
    assert.equal((await post(client, '/late')).content[0].text, '200');
    assert.equal(sockets.length, 2);
    let answer;
    beforeAnswer = () => new Promise((resolve) => (answer = resolve));
    const call = client.act(['post', 'https://api.test/abandoned', 400], ['sleep', 1200]);
    await sleep(900);
    answer();
    await call;
    assert.deepEqual(api.take().map(({ url }) => url), ['/late']);
  });

  test('yesLasts decides what a yes covers', async (t) => {
    const { world } = await setUp(t);
    const network = { allowedDomains: ['api.test'], askWrite: [{ path: 'api.test', yesLasts: 'session' }, { path: 'api.test/b', yesLasts: 'request' }] };
    const client = await supervised(world, 'v1', { network }, { answer: () => choose('run') });
    for (const target of ['/a/1', '/a/2', '/b', '/b']) await post(client, target);
    assert.deepEqual(client.questions.map(({ message }) => /443(.*)\?/.exec(message)[1]), ['/a/1', '/b', '/b']);
  });
});

describe("srt's other keys", () => {
  const network = { allowedDomains: ['api.test', 'other.test'], tlsTerminate: {} };

  test('credentials.envVars: deny, mask, extract and injectHosts', async (t) => {
    const { world, api } = await setUp(t);
    const envVars = [
      { name: 'GONE', mode: 'deny' }, { name: 'T', mode: 'mask', injectHosts: ['api.test'] }, { name: 'UNSET', mode: 'mask' },
      { name: 'URL', mode: 'mask', extract: '://[^:]+:([^@]+)@' }, { name: 'KEPT', mode: 'mask', extract: '(x)' }, { name: 'HID', mode: 'mask', extract: '(x)', onExtractNoMatch: 'deny' },
    ];
    const env = { GONE: 'a', T: token, URL: 'db://me:long-password1@host/a', KEPT: 'real', HID: 'real' };
    const result = await world.confined({ network, credentials: { envVars }, env: { allow: ['GONE'] } }, `echo "\${GONE-none} $URL $KEPT \${HID-none}"
      for host in api other; do curl -s -H "X-Any: $T" -d "$URL" https://$host.test/; done`, { env });
    assert.match(ok(result), /^none db:\/\/me:(?!long-password1)[\w-]{14}@host\/a real none\nokok$/);
    assert.match(result.stderr, /extract of KEPT finds nothing, so the server gets it as it is/);
    assert.deepEqual(api.take().map(({ headers, body }) => [headers['x-any'] === token, body]), [[true, env.URL], [false, env.URL]]);
    const clear = (allowPlaintextInject) => world.confined({ network, credentials: { envVars: [envVars[1]], allowPlaintextInject } }, 'curl -s -H "X-Any: $T" http://api.test/', { env });
    for (const allowed of [false, true]) ok(await clear(allowed));
    assert.deepEqual(api.take().map(({ headers }) => headers['x-any'] === token), [false, true]);
  });

  test('credentials.files: deny, mask and maskDuplicates, also after the file is replaced', async (t) => {
    const { world, api } = await setUp(t);
    const text = `a:\r\n  oauth_token: ${token}\r\n  copy: ${token}\r\n`;
    const hosts = world.write('~/.config/gh/hosts.yml', text);
    world.write('~/notes/key', token.slice(1));
    world.write('~/.npmrc', `${token.toUpperCase()}\n`);
    world.write('~/store/key');
    const files = [{ path: '~/store', mode: 'deny' }, { path: '~/.npmrc', mode: 'mask' }, { path: '~/missing', mode: 'mask' },
      { path: '~/notes/key', mode: 'mask' }, { path: '~/.config/gh/hosts.yml', mode: 'mask', extract: 'oauth_token:\\s*(.+)', maskDuplicates: true }];
    for (const privateHome of [false, true]) {
      world.write(hosts, text);
      const child = world.spawn([cordon, ...world.settings({ extends: 'default', network, credentials: { files }, filesystem: { privateHome, allowRead: ['~/.npmr?'] } }), '--raw', '-c',
        `cat ${hosts} ~/store/key; curl -s -H "A: $(cat ~/.npmrc)" -H "B: $(cat ~/notes/key)" --data-binary @${hosts} https://api.test/; read -r _; cat ${hosts}; cat ~/.npmrc ~/notes/key | grep -i r3al; echo >> ${hosts}`]);
      await child.says('ok');
      fs.renameSync(world.write('~/new', `oauth_token: ${token}-new`), hosts);
      child.stdin.end('\n');
      const { stdout, status } = await child.done;
      assert.match(stdout, /^(a:\r\n {2}oauth_token: (ghp_(?!R3al)\w{37})\r\n {2}copy: \2\r\n)ok\1$/);
      assert.equal(status, 1);
      const [{ body, headers }] = api.take();
      assert.deepEqual([body, headers.a, headers.b], [text, token.toUpperCase(), token.slice(1)]);
    }
  });

  test('a masked file cannot be moved out from under its mask, also in reduced mode', async (t) => {
    const world = new World(t);
    world.write('folder/token', token);
    const settings = world.settings({ filesystem: { allowWrite: ['.'] }, credentials: { files: [{ path: 'folder/token', mode: 'mask' }] } });
    for (const prefix of hasNamespaces ? [[], [probe, 'without', 'landlock']] : [[]]) {
      const { stdout } = await world.exec([...prefix, cordon, ...settings, '-c', 'cat folder/token; mv folder moved; mv folder/token moved; mkdir other && rmdir other && echo']);
      assert.match(stdout, /^ghp_(?!R3al)\w+\n$/);
      assert.ok(world.exists('folder/token'));
      fs.rmSync(world.path('moved'), { recursive: true, force: true });
    }
  });

  test('what is still missing is refused by name, and bad entries by their fault', async (t) => {
    const world = new World(t);
    const masked = (more) => ({ credentials: { envVars: [{ name: 'A', mode: 'mask', ...more }] } });
    const lacks = 'Cordon does not have this srt feature';
    for (const [settings, text] of [
      [masked({ decode: 'jwt' }), `decode: ${lacks}`], [masked({ maskClaims: ['a'] }), `maskClaims: ${lacks}`], [masked({ name: 'AWS_SECRET_ACCESS_KEY' }), 'AWS signing'],
      [{ credentials: { awsPairs: [{}] } }, `awsPairs: ${lacks}`], [{ network: { denyRead: [{ path: 'a.test', when: 1 }] } }, `when: ${lacks}`],
      [{ network: { askRead: [{ path: 'a.test', unless: [{ when: 1 }] }] } }, `when: ${lacks}`], [{ network: { filterRequest: 'f' } }, `filterRequest: ${lacks}`],
      [masked({ mode: 'hide' }), 'mode: expected "deny" or "mask"'], [masked({ injectHosts: [] }), 'injectHosts is empty'], [masked({ extract: '(' }), 'regular expression'],
      [masked({ maskDuplicates: true }), 'maskDuplicates: unknown key'], [{ credentials: { injectHosts: ['a.test'] } }, 'unknown key'],
      [{ credentials: { files: [{ path: '~/a/', mode: 'mask' }] } }, 'only a file'], [{ network: { allowRead: ['https://a.test/'] } }, 'leave out the scheme'],
      [{ network: { denyRead: ['a.test/x?admin=1'] } }, 'does not see the query'], [{ credentials: { files: [{ path: '~/a/*', mode: 'mask' }] } }, 'no folder or glob'],
      [{ secrets: { T: 'a.test' } }, 'secrets.T: expected an object'], [{ secrets: { T: { hosts: 1 } } }, 'secrets.T.hosts: expected a list'],
      [{ network: { allowRead: ['a*.test'] } }, 'may only stand alone or first'], [{ network: { allowWrite: [{ path: 'a.test', reason: 'a' }] } }, 'reason: unknown key'],
      [{ network: { tlsTerminate: { caKeyPath: 'a' } } }, 'both caCertPath and caKeyPath'], [{ network: { mitmProxy: { socketPath: '/a' } } }, 'both socketPath and domains'],
    ]) {
      const { status, stderr } = await world.confined(settings, 'true');
      assert.ok(status === 125 && stderr.includes(text), `${JSON.stringify(settings)}: ${stderr}`);
    }
  });

  test("tlsTerminate: the user's own authority, whose key is hidden, more authorities, and the limits", async (t) => {
    const { world, api } = await setUp(t);
    await certificateFor(world, 'own', ['own.test']);
    const tlsTerminate = { caCertPath: '~/own.pem', caKeyPath: '~/own.key', extraCaCertPaths: ['~/api.pem', '~/api.key', '~/missing'], maxTunnels: 1, handshakeTimeoutMs: 100 };
    const settings = { network: { allowRead: ['api.test'], tlsTerminate } };
    const env = { SSL_CERT_FILE: '' };
    const result = await world.confined(settings, 'curl -sS --cacert ~/own.pem --capath /none https://api.test/; cat ~/own.key; grep -c PRIVATE "$SSL_CERT_FILE"', { env });
    assertHas(result, { stdout: 'ok0\n', stderr: /own.key: Operation not permitted/ });
    api.more.hang = () => {};
    const limited = await world.confined(settings, ['node', '-e', `const tls = require('tls'); const open = () => tls.connect(443, 'api.test', { servername: 'api.test' });
      open().on('secureConnect', () => open().on('error', () => process.exit(0)))`], { env });
    assertHas(limited.violations[0], { rule: 'network.tlsTerminate.maxTunnels: 1' });
    const stalled = await world.confined(settings, ['/usr/bin/python3', '-c', `import socket, ssl
out = ssl.MemoryBIO()
try: ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname='api.test').do_handshake()
except ssl.SSLWantReadError: s = socket.create_connection(('api.test', 443)); s.sendall(out.read())
while s.recv(9999): pass`], { env });
    assertHas(stalled.violations[0], { rule: /the handshake took too long/ });
    assertHas(await world.confined({ network: { ...settings.network, tlsTerminate: { caCertPath: '~/own.pem', caKeyPath: '~/api.key' } } }, 'true'), { status: 125, stderr: /is not the key of/ });
  });

  test('an intermediate authority can be trusted by itself', async (t) => {
    const maker = new World(t);
    await certificateFor(maker, 'root', ['root.test']);
    await certificateFor(maker, 'middle', ['middle.test'], '-CA ~/root.pem -CAkey ~/root.key');
    const { world } = await setUp(t, { keys: await certificateFor(maker, 'leaf', ['api.test'], '-CA ~/middle.pem -CAkey ~/middle.key') });
    assert.equal(quiet(await world.confined({ network: { allowRead: ['api.test'] } }, 'curl -sS https://api.test/', { env: { SSL_CERT_FILE: maker.path('~/middle.pem') } })), 'ok');
  });

  test('tlsTerminate alone reads nothing', async (t) => {
    const { world } = await setUp(t);
    assert.equal(quiet(await world.confined({ network }, 'curl -sS --cacert ~/api.pem --capath /none https://api.test/')), 'ok');
  });

  test('mitmProxy gets the connections to its hosts', async (t) => {
    const { world } = await setUp(t);
    const seen = [];
    const proxy = http.createServer((asked, response) => (seen.push(asked.url), response.end('proxied')));
    proxy.on('connect', (asked, socket) => {
      seen.push(asked.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.on('error', () => {}).pipe(net.connect(443, '203.0.113.1').on('error', () => {})).pipe(socket);
    });
    await serve(t, proxy, undefined, world.path('~/mitm.sock'));
    const mitmProxy = { socketPath: '~/mitm.sock', domains: ['api.test', 'denied.test'] };
    const result = await world.confined({ network: { ...network, mitmProxy } }, "curl -s https://api.test/ http://api.test/a https://other.test/ https://denied.test/; curl -s --noproxy '*' https://api.test/");
    assert.deepEqual([result.stdout, seen], ['okproxiedokok', ['api.test:443', 'http://api.test/a', 'api.test:443']]);
  });

  test('stripResponseHeaders, requireHostMatch and refuseOpaqueTunnels hold for every host', async (t) => {
    const { exchange } = await setUp(t);
    await serve(t, net.createServer((socket) => socket.end('hello')), '203.0.113.1', 22);
    const exchanges = [request('GET /cookie'), { text: request('GET /cookie'), clear: true }, request('GET /', 'Host: other.test'), { text: '', port: 22, clear: true }];
    const outcome = async (more) => {
      const { replies, statuses, violations } = await exchange({ ...network, ...more }, ...exchanges);
      return [replies.slice(0, 2).join().match(/Set-Cookie|x_tracking|x-kept/g).length, ...statuses.slice(2), violations.length];
    };
    assert.deepEqual(await outcome({}), [6, 200, 'hello', 0]);
    assert.deepEqual(await outcome({ stripResponseHeaders: ['set-cookie', 'X-Tracking-ID'] }), [2, 421, 'hello', 1]);
    assert.deepEqual(await outcome({ requireHostMatch: true }), [6, 421, 'hello', 1]);
    assert.deepEqual(await outcome({ refuseOpaqueTunnels: true }), [6, 421, '', 2]);
    assert.deepEqual((await exchange({ ...network, refuseOpaqueTunnels: true, tlsTerminate: { excludeDomains: ['api.test'] } }, exchanges[0])).replies, ['']);
  });

  test('deniedDomainReasons adds to the rule', async (t) => {
    const { world } = await setUp(t);
    const denied = { deniedDomains: ['api.test:22', 'other.test'], deniedDomainReasons: { 'api.test:22': 'Use an https:// remote' } };
    const { violations } = await world.confined({ network: denied }, 'curl -s api.test:22 other.test');
    assert.deepEqual(violations.map(({ rule }) => rule), ['network.deniedDomains: api.test:22 (Use an https:// remote)', 'network.deniedDomains: other.test']);
  });

  test("filesystem.disabled drops the file rules, but not the network's, nor those of Cordon's own files", async (t) => {
    const { world } = await setUp(t);
    world.write('~/.ssh/key', 'key');
    const settings = (disabled) => ({ extends: 'default', filesystem: { disabled, denyWrite: ['~'] }, credentials: { files: [{ path: '~/.ssh', mode: 'deny' }] } });
    const command = 'cat ~/.ssh/key; for file in ~/.bashrc .mcp.json ~/.local/state/cordon/a; do echo > $file && echo -n " wrote"; done; curl -s https://api.test/';
    assertHas(await world.confined(settings(false), command), { stdout: '' });
    assertHas(await world.confined({ ...settings(false), extends: ['default', world.write('~/off.json', settings(true))] }, command), { stdout: '' });
    assertHas(await world.confined(settings(true), command), { stdout: 'key wrote wrote', stderr: /filesystem.disabled is on/ });
  });
});
