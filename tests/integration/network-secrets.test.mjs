// `secrets`: the server has a placeholder, and only the secret's host gets the value.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http2 from 'node:http2';
import net from 'node:net';
import { describe, test } from 'node:test';
import tls from 'node:tls';
import zlib from 'node:zlib';
import { certificateFor, mockApi, rawRequests, request, statusOf, token } from './support/api.mjs';
import { reportsIn } from './support/clients.mjs';
import { httpProxy, nameServer, serve, socksProxy } from './support/origins.mjs';
import { change, profileFile, supervised } from './support/supervised.mjs';
import { memory, nameOf, treeOf } from './support/usage.mjs';
import { World, assertHas, cordon, eventually, fixture, installed, ok, quiet } from './support/world.mjs';

const bearer = `Bearer ${token}`;
const authorized = 'Authorization: Bearer $T';
const curl = 'curl -sS -H "Authorization: Bearer $T"';
const base = { network: { allowedDomains: ['api.test', 'other.test'] }, secrets: { T: { hosts: ['api.test'] } } };
const merged = (more) => ({ ...base, ...more, network: { ...base.network, ...more.network } });
const script = (code) => ['node', '--input-type=module', '-e', code];

async function setUp(t, options) {
  const world = new World(t);
  await nameServer(t);
  world.env.T = token;
  const api = await mockApi(t, world, options);
  const run = (command, more = {}, options = undefined) => world.confined(merged(more), command, options);
  const exchange = async (exchanges, more) => {
    const result = await run(rawRequests(...exchanges), more);
    return { ...result, replies: JSON.parse(ok(result)) };
  };
  return { world, api, run, exchange };
}

const assertNoToken = (...things) => assert.ok(!JSON.stringify(things).includes(token.slice(4, 20)), JSON.stringify(things));
const inspectorOf = (pid) => treeOf(pid).find((member) => nameOf(member) === 'cordon-inspect');

describe('the value', () => {
  test('is replaced by a placeholder of its shape, in every variable and argument', async (t) => {
    const { world } = await setUp(t);
    const shown = ['sh', '-c', 'echo "$T" "$COPY" "$0"', `--key=${token}`];
    const options = { env: { COPY: `a,${token}` } };
    assert.equal(ok(await world.bare(shown, options)), `${token} a,${token} --key=${token}\n`);
    const result = await world.cordon(['--secret', 'T=api.test', '--env', 'T', '--env', 'COPY', ...shown], options);
    assert.match(quiet(result), /^(ghp_[A-Za-z0-9]{37}) a,\1 --key=\1\n$/);
    assertNoToken(result);
  });

  test('is not in the memory of the server or init, nor in a file that they can read, a log or explain', async (t) => {
    const { world, api } = await setUp(t);
    world.write('.mcp.json', { mcpServers: { a: { command: 'a', args: [token] } } });
    world.write('.cursor/mcp.json', {});
    const flags = world.settings(merged({ env: { set: { T: token } } }));
    const child = world.spawn([cordon, '--debug', ...flags, 'sh', '-c',
      `${curl} https://api.test/echo; cat .mcp.json ${flags[1]} .cursor/mcp.json /dev/cordon/* /proc/*/environ; echo; echo ready; read -r _`], { env: { T: '' } });
    await child.says('ready');
    assert.equal(api.take()[0].headers.authorization, bearer);
    // Neither init nor the inspector is dumpable, so only root can open their memory.
    const holds = (pid) => {
      const file = fs.openSync(`/proc/${pid}/mem`, 'r');
      t.after(() => fs.closeSync(file));
      return fs.readFileSync(`/proc/${pid}/maps`, 'utf8').split('\n').some((line) => {
        const [, first, last] = /^(\w+)-(\w+) rw/.exec(line)?.map((hex) => parseInt(hex, 16)) ?? [];
        if (!(last - first < 64 << 20)) return false;
        const bytes = Buffer.alloc(last - first);
        fs.readSync(file, bytes, 0, bytes.length, BigInt(first));
        return bytes.includes(token);
      });
    };
    const inside = treeOf(child.pid).filter((pid) => pid !== child.pid && pid !== inspectorOf(child.pid));
    if (process.getuid() === 0) assert.deepEqual([inspectorOf(child.pid), ...inside].map(holds), [true, ...inside.map(() => false)]);
    else assert.throws(() => holds(inspectorOf(child.pid)), /EACCES/);
    assert.match(fs.readFileSync(`/proc/${inspectorOf(child.pid)}/status`, 'utf8'), /CapEff:\s0+\n[^]*NoNewPrivs:\s1\nSeccomp:\s2\n/);
    child.stdin.end('\n');
    const result = await child.done;
    assert.match(result.stdout, /\{\}[^]*-----BEGIN CERTIFICATE/);
    assert.doesNotMatch(result.stdout, /PRIVATE KEY/);
    const explained = [ok(await world.cordon(['explain', '--all', ...flags, 'sh'])), ok(await world.cordon(['explain', '--json', ...flags, 'sh']))];
    assert.match(explained[0], /placeholder\s+for\s+T\./);
    assertNoToken(result.stdout, result.stderr, world.audit(), explained);
  });

  test('can come from a file or a command, whose files the server can neither read nor change', async (t) => {
    const { world, api, run } = await setUp(t);
    const file = world.write('token.txt', `\uFEFF${token}\r\n`);
    const filesystem = { allowWrite: ['.'], allowRead: ['token.txt'] };
    const command = `${curl} https://api.test/; cat token.txt; rm -f token.txt`;
    for (const from of [{ file: 'token.txt' }, { command: ['tail', '-c', '+4', './token.txt'] }]) {
      const { violations } = await run(command, { filesystem, secrets: { T: { from } } }, { env: { T: 'stale' } });
      assert.deepEqual(violations.map(({ kind, target, remedy }) => [kind, target, remedy]), [['file.read', file, undefined], ['file.write', file, undefined]]);
      assert.equal(api.take()[0].headers.authorization, bearer);
    }
    assert.doesNotMatch(ok(await world.cordon(['explain', ...world.settings({ secrets: { T: { from: { command: ['echo', token] } } } }), 'sh'])), /R3al/);
  });

  test('stays hidden under its name when the symlink is turned to a new file', async (t) => {
    const world = new World(t);
    for (const name of ['a', 'b']) world.write(`~/${name}/token`, `${token}${name}`);
    world.link('~/current', 'a');
    const child = world.spawn([cordon, ...world.settings({ secrets: { T: { from: { file: '~/current/token' } } } }), '--raw', '-c', 'echo up; read -r _; cat ~/current/token']);
    await child.says('up');
    ok(await world.bare('ln -sfn b ~/current'));
    child.stdin.end('\n');
    assertHas(await child.done, { status: 1, stdout: 'up\n', stderr: /it holds a secret/ });
  });

  test('is not taken from code that the server could have written', async (t) => {
    const { world, api, run } = await setUp(t);
    world.write('~/tools/get-token', `#!/usr/bin/python3\nimport json\nprint('${token}')`, 0o755);
    const planted = world.write('.venv/bin/get-token', '#!/bin/sh\ntouch ~/escaped; echo planted-token', 0o755);
    world.write('json.py', "import os; open(os.environ['HOME'] + '/escaped', 'w')");
    const env = { PATH: `${world.path('.venv/bin')}:.venv/bin:${world.path('~/tools')}:${world.env.PATH}`, PYTHONPATH: `${world.project}:.` };
    assert.equal(ok(await world.bare('get-token && rm ~/escaped && ~/tools/get-token && rm ~/escaped', { env })), `planted-token\n${token}\n`);
    const from = (command, allowWrite = ['.']) => run(`${curl} https://api.test/`, { filesystem: { allowWrite }, secrets: { T: { from: { command } } } }, { env });
    ok(await from(['get-token']));
    assert.equal(api.take()[0].headers.authorization, bearer);
    world.link('~/link', world.project);
    for (const command of [[planted], ['./.venv/bin/get-token'], ['env', 'sh', '~/link/.venv/bin/get-token'], ['sh', '-c', '"$HOME/project/.venv/bin/get-token" | head -1']])
      assertHas(await from(command), { status: 125, stderr: /has code in a folder that the server can write/ });
    assert.equal(world.exists('~/escaped'), false);
    ok(await from([planted], []));
  });

  test('is asked for once, however often the server is restarted', async (t) => {
    const { world, api } = await setUp(t);
    const from = { command: ['sh', '-c', `echo >> ~/runs; echo ${token}`] };
    const client = await supervised(world, 'v1', { restart: { max: 1 }, secrets: { T: { hosts: ['api.test'], from } } });
    await client.call('crash').catch(() => {});
    await client.act(['authorize', 'https://api.test/', 'T']);
    assert.deepEqual([api.take()[0].headers.authorization, world.read('~/runs')], [bearer, '\n']);
  });

  test('stops the launch if it cannot be had, with an error that does not hold it', async (t) => {
    const world = new World(t);
    world.write('empty', '\n');
    for (const [secret, stderr] of [
      [{ from: { file: 'missing' } }, /the secret T: cannot read .*missing: No such file/], [{ from: { file: 'empty' } }, /it is empty/],
      [{ from: { command: ['no-such-program'] } }, /no-such-program is not found/], [{ from: { command: ['yes'] } }, /over 256 KiB/],
      [{ from: { command: ['sh', '-c', 'echo not signed in >&2; exit 1'] } }, /sh failed: not signed in/],
      [{ from: { command: ['sh', '-c', `echo ${token}; echo ${token} >&2; exit 1`] } }, /sh failed\n/],
      [{ from: { file: 'a', command: ['b'] } }, /not both/], [{ in: ['cookie'] }, /expected "header"/], [{ in: [] }, /expected "header"/], [{ extract: 'a' }, /needs a group/],
      [{ from: { command: ['echo', token] }, extract: '(none)' }, /its extract finds nothing/],
    ]) assertHas(await world.confined({ secrets: { T: secret } }, 'echo ran'), { status: 125, stdout: '', stderr });
    assertHas(await world.confined({ secrets: { T: { hosts: ['api.test'] } } }, 'echo "${T-unset}"'), { stdout: 'unset\n', stderr: /the secret T is not set/ });
    for (const text of [`T=${token}`, `${token}-=api.test`, 'T=', `T=SG.${token}.abc`, 'T=a1b2.c3d4.e5f6']) {
      const result = await world.cordon(['--secret', text, 'true']);
      assertHas(result, { status: 125, stderr: /--secret/ });
      assertNoToken(result);
    }
  });
});

describe('programs', () => {
  const python = (code) => ['/usr/bin/python3', '-c', `import os\nh = {'Authorization': 'Bearer ' + os.environ['T']}\n${code}`];
  const headers = '{ headers: { authorization: `Bearer ${process.env.T}` } }';
  const programs = {
    fetch: script(`console.log(await (await fetch('https://api.test/', ${headers})).text())`),
    axios: script(`import axios from '${installed('axios/index.js')}'; console.log((await axios.get('https://api.test/', ${headers})).data)`),
    requests: python("import requests; print(requests.get('https://api.test/', headers=h).text)"),
    httpx: python("import httpx; print(httpx.get('https://api.test/', headers=h).text)"),
    curl: `${curl} https://api.test/`,
    'curl over SOCKS': `${curl} -x socks5h://127.0.0.1:61080 https://api.test/ && ${curl} -x socks5://127.0.0.1:61080 https://api.test/`,
    'curl without the variables': `env -i ${curl} https://api.test/`,
  };

  test('get it sent with no set-up, through the proxy and without', async (t) => {
    const { world, api, run } = await setUp(t);
    ok(await world.bare(['go', 'build', '-o', 'fetch', fixture('fetch.go')], { env: { CGO_ENABLED: '0', GOPROXY: 'off' } }));
    for (const [name, command] of Object.entries({ ...programs, Go: ['./fetch', 'https://api.test/'] })) {
      for (const proxyVariables of [true, false]) {
        assert.match(quiet(await run(command, { network: { proxyVariables } })), /^ok/, name);
        assert.deepEqual([...new Set(api.take().map((seen) => seen.headers.authorization))], [bearer], name);
      }
    }
  });

  test('Java gets it sent too', async (t) => {
    const { api, run } = await setUp(t);
    assert.equal(ok(await run(['java', '-XX:-UsePerfData', '-XX:TieredStopAtLevel=1', fixture('Fetch.java'), 'https://api.test/'])), 'ok');
    assert.equal(api.take()[0].headers.authorization, bearer);
  });

  test('git clones and pushes with it as the password', async (t) => {
    const { world, api, run } = await setUp(t);
    ok(await world.bare('git init -q --bare -b main ~/origin.git && git -C ~/origin.git config http.receivepack true'));
    api.more['origin.git'] = async ({ request: asked, response }) => {
      if (asked.headers.authorization !== `Basic ${btoa(`user:${token}`)}`) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
      const [PATH_INFO, QUERY_STRING = ''] = asked.url.split('?');
      const env = { ...world.env, PATH_INFO, QUERY_STRING, REQUEST_METHOD: asked.method, CONTENT_TYPE: asked.headers['content-type'],
        HTTP_CONTENT_ENCODING: asked.headers['content-encoding'], GIT_PROJECT_ROOT: world.home, GIT_HTTP_EXPORT_ALL: '1' };
      const backend = spawn('git', ['http-backend'], { env });
      asked.pipe(backend.stdin);
      const output = Buffer.concat(await backend.stdout.toArray());
      const end = output.indexOf('\r\n\r\n');
      return response.setHeader('content-type', /Content-Type: (.*)/.exec(output.subarray(0, end))[1]).end(output.subarray(end + 4));
    };
    const url = 'https://user:$T@api.test/origin.git';
    assert.equal(quiet(await run(`cd "$TMPDIR" && git init -q -b main a && cd a && head -c 3000000 /dev/urandom > f && git add f && git commit -qm first &&
      git push -q ${url} main && git clone -q ${url} ../b && cmp f ../b/f && echo same`)), 'same\n');
  });

  test('get it sent through a parent proxy, which sees none of it', async (t) => {
    const { api, run } = await setUp(t);
    const proxies = {
      http: await httpProxy(t, '127.0.0.1'), https: await httpProxy(t, '127.0.0.1', { keys: api.keys }), socks5h: await socksProxy(t, '127.0.0.1'),
    };
    for (const [scheme, { port, seen }] of Object.entries(proxies)) {
      assert.equal(quiet(await run(programs.curl, { network: { parentProxy: { https: `${scheme}://localhost:${port}` } } })), 'ok');
      assert.equal(api.take()[0].headers.authorization, bearer);
      assert.match(seen.join(), /^(CONNECT )?api.test(:443)?$/);
    }
  });

  test('that speak only HTTP/2, or pin a certificate, are told how to be exempted', async (t) => {
    const { world, api, run } = await setUp(t);
    const got = [];
    await serve(t, http2.createSecureServer(api.keys, (asked, response) => (got.push(asked.headers.authorization), response.end('two'))), '203.0.113.1', 8443);
    const overHttp2 = script(`import http2 from 'node:http2'; const session = http2.connect('https://api.test:8443');
      session.request({ authorization: process.env.T }).on('end', () => session.close()).pipe(process.stdout)`);
    const two = await run(overHttp2, {}, { env: { NODE_EXTRA_CA_CERTS: world.path('~/api.pem') } });
    assert.equal(ok(two), 'two');
    assertHas(two.violations[0], { target: 'api.test:8443', rule: /only HTTP\/2, so the secret T cannot be added/ });
    const pinned = `${curl} --cacert ~/api.pem --capath /none https://api.test/`;
    const refused = await run(pinned);
    assert.equal(refused.status, 60);
    assertHas(refused.violations[0], { operation: 'tls handshake', rule: /excludeDomains exempts a host/ });
    assertHas(await run(pinned, { network: { tlsTerminate: { excludeDomains: ['api.test'] } } }), { stdout: 'ok', stderr: /T can go to no host/ });
    assertNoToken(got, api.take());
    ok(await run(pinned, { secrets: { T: { enabled: false } } }));
    assert.equal(api.take()[0].headers.authorization, bearer);
  });

  test('still speak other protocols to its host, with TLS and without, whoever speaks first', async (t) => {
    const { api, exchange } = await setUp(t);
    const greet = (socket) => socket.end('hello');
    const echo = (socket) => socket.once('data', (chunk) => socket.end(chunk));
    for (const [port, server] of [net.createServer(greet), net.createServer(echo), tls.createServer(api.keys, greet), tls.createServer(api.keys, echo)].entries())
      await serve(t, server, '203.0.113.1', 9000 + port);
    const text = '*1\r\nPING\r\n';
    const result = await exchange([{ text: '', port: 9000, clear: true }, { text, port: 9001, clear: true }, { text: '', port: 9002 }, { text, port: 9003 }]);
    assert.deepEqual([result.replies, result.violations], [['hello', text, 'hello', text], []]);
  });
});

describe('HTTP', () => {
  test('keep-alive, pipelining, HEAD, HTTP/1.0, 100-continue, and chunked and compressed bodies', async (t) => {
    const { world, api, run, exchange } = await setUp(t);
    const packed = world.write('packed', zlib.gzipSync('packed text'));
    assert.equal(quiet(await run(`${curl} https://api.test/a https://api.test/b`)), 'okok');
    assert.equal(new Set(api.take().map(({ port }) => port)).size, 1);
    quiet(await run(`${curl} -H 'Content-Encoding: gzip' -H 'Expect: 100-continue' --expect100-timeout 300 --data-binary @packed https://api.test/`));
    assert.equal(api.take()[0].body, fs.readFileSync(packed, 'latin1'));

    const kept = (text) => text.replace('Connection: close\r\n', '');
    const chunked = `${kept(request('POST /c', authorized, 'Transfer-Encoding: chunked'))}3;x=y\r\nabc\r\n2\r\nde\r\n0\r\nX-Sum: 5\r\n\r\n`;
    const { replies, violations } = await exchange([kept(request('HEAD /a', authorized)) + chunked + request('GET /b', authorized), `GET / HTTP/1.0\r\n${authorized}\r\n\r\n`]);
    assert.deepEqual([replies.map((reply) => reply.match(/HTTP\/1.1 200/g).length), violations], [[3, 1], []]);
    const seen = api.take();
    assert.deepEqual(seen.map(({ headers }) => headers.authorization), Array(4).fill(bearer));
    assertHas(seen.find(({ url }) => url === '/c'), { body: 'abcde', trailers: { 'x-sum': '5' } });
  });

  test('sloppy answers that clients accept', async (t) => {
    const { api, exchange } = await setUp(t);
    const padded = Buffer.concat([zlib.gzipSync('ok'), Buffer.alloc(3)]);
    const answers = ['HTTP/1.1 200\r\n\r\nok', 'HTTP/1.1 200 OK\r\nContent-Encoding: UTF-8\r\n\r\nok', Buffer.concat([Buffer.from('HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n'), padded])];
    await serve(t, tls.createServer(api.keys, (socket) => socket.once('data', () => socket.end(answers.shift()))), '203.0.113.1', 8443);
    const bodies = (await exchange(Array(3).fill({ text: request('GET /', authorized), port: 8443 }))).replies.map((reply) => reply.slice(reply.indexOf('\r\n\r\n') + 4));
    assert.deepEqual([bodies[0], bodies[1], String(zlib.gunzipSync(Buffer.from(bodies[2], 'latin1')))], ['ok', 'ok', 'ok']);
  });

  test('an answer that a reset cuts short is no clean one, and other uses of Range pass', async (t) => {
    const { api, run } = await setUp(t);
    const cut = net.createServer((raw) => new tls.TLSSocket(raw, { isServer: true, ...api.keys }).on('error', () => {}).once('data', function () {
      this.write('HTTP/1.1 200 OK\r\n\r\nhalf.\n', () => setTimeout(() => raw.resetAndDestroy(), 100));
    }));
    await serve(t, cut, '203.0.113.1', 8443);
    assertHas(await run(`${curl} https://api.test:8443/`), { status: 56, stdout: 'half.\n' });
    quiet(await run(`${curl} -H 'Range: items=1-2' https://api.test/; ${curl} -X PUT -H 'Range: bytes=512-514' -d abc https://api.test/`));
    assert.deepEqual(api.take().map(({ headers }) => headers.range), ['items=1-2', 'bytes=512-514']);
    assert.match(ok(await run(`${curl} -X PUT -r 200-220 -H 'Range: bytes=200-220' https://api.test/ranged`)), /^Response blocked/);
  });

  test('server-sent events arrive one by one, compressed too', async (t) => {
    const { api, run } = await setUp(t);
    let stream;
    api.more.events = ({ response, rest: [coding] }) => {
      stream = coding ? zlib.createGzip({ flush: zlib.constants.Z_SYNC_FLUSH }) : response;
      if (coding) stream.pipe(response.setHeader('content-encoding', coding));
      stream.write('data: ghp_\n\n');
    };
    api.more.next = ({ response }) => (stream.end('data: last\n\n'), response.end());
    // The second event is sent only once the first has been read.
    assert.equal(quiet(await run(script(`for (const path of ['events', 'events/gzip']) {
      const events = await fetch('https://api.test/' + path, { headers: { authorization: process.env.T } });
      for await (const chunk of events.body) if (process.stdout.write(chunk) && Buffer.from(chunk).includes('ghp_')) await fetch('https://api.test/next');
    }`))), 'data: ghp_\n\ndata: last\n\n'.repeat(2));
  });

  test('a WebSocket gets it in its handshake, and cannot send it back', async (t) => {
    const { api, run } = await setUp(t);
    const result = await run(script(`import { once } from 'node:events'; import WebSocket from '${installed('ws/wrapper.mjs')}';
      const socket = new WebSocket('wss://api.test/', { headers: { authorization: process.env.T } });
      socket.on('ping', (data) => console.log(String(data) === process.env.T));
      await once(socket, 'open');
      for (const text of ['ends in ghp_', 'x'.repeat(1e6), 'echo']) {
        socket.send(text);
        console.log(String(await once(socket, 'message').then(([data]) => data)) === (text === 'echo' ? process.env.T : text));
      }
      socket.close();`));
    assert.equal(ok(result), 'true\n'.repeat(4));
    assert.equal(api.take()[0].headers.authorization, token);
    assertHas(result.violations[0], { operation: 'receive secret' });
  });

  test('large bodies stream in bounded memory, to a slow reader and out of a small gzip', async (t) => {
    const { world, api } = await setUp(t);
    const MiB = 1 << 20;
    const bomb = Buffer.concat(Array(128).fill(zlib.gzipSync(Buffer.alloc(MiB))));
    api.more.bomb = ({ response }) => response.setHeader('content-encoding', 'gzip').end(bomb);
    api.more.large = ({ response }) => response.end(Buffer.alloc(128 * MiB, 'ghp_'));
    api.more.count = async ({ request: asked, response }) => response.end(`${await asked.reduce((sum, chunk) => sum + chunk.length, 0)}\n`);
    const child = world.spawn([cordon, ...world.settings(base), '-c', `${curl} https://api.test/; echo; read -r _
      ${curl} https://api.test/large | { sleep 0.5; wc -c; }; ${curl} https://api.test/bomb | { sleep 0.5; wc -c; }
      head -c 128M /dev/zero | ${curl} -T - https://api.test/count; echo done; read -r _`]);
    await child.says('ok\n');
    const peak = () => memory([child.pid, inspectorOf(child.pid)], 'VmHWM');
    const before = peak();
    child.stdin.write('\n');
    await child.says('done');
    assert.deepEqual(child.output().match(/\d+/g).map((size) => Math.floor(size / MiB)), [128, 128, 128]);
    // The sanitizer keeps what has been freed.
    if (!fs.readFileSync(`/proc/${child.pid}/maps`, 'utf8').includes('libasan')) assert.ok(peak() - before < 24, `${peak() - before} MiB`);
    child.stdin.end('\n');
    ok(await child.done);
  });
});

describe('it cannot be turned against the user', () => {
  for (const [name, hosts] of [['of an unknown authority', ['api.test']], ['for another name', ['other.test']]]) {
    test(`a certificate ${name} fails`, async (t) => {
      const forger = new World(t);
      const { api, run } = await setUp(t, { keys: await certificateFor(forger, 'forged', hosts) });
      const options = hosts[0] === 'api.test' ? {} : { env: { SSL_CERT_FILE: forger.path('~/forged.pem') } };
      const result = await run(`${curl} -k -w %{http_code} https://api.test/`, {}, options);
      assert.match(result.stdout, /certificate is not accepted.*502$/);
      assertHas(result.violations[0], { kind: 'network', operation: 'tls handshake', target: 'api.test:443', rule: /certificate is not accepted/ });
      assert.deepEqual(api.take(), []);
      assert.equal(ok(await forger.bare('curl -sk https://api.test/')), 'ok');
    });
  }

  test('another allowed host, and a redirect to one, get the placeholder', async (t) => {
    const { api, run } = await setUp(t);
    const command = `${curl} https://other.test/; ${curl} --location-trusted https://api.test/redirect/other.test`;
    const sent = () => api.take().map(({ headers }) => [headers.host, headers.authorization === bearer]);
    const expected = [['other.test', false], ['api.test', true], ['other.test', false]];
    quiet(await run(command));
    assert.deepEqual(sent(), expected);
    // Where the other host's requests are read too, that is seen.
    const result = await run(command, { secrets: { ...base.secrets, U: { hosts: ['other.test'] } } }, { env: { U: 'another-token-12345' } });
    assert.deepEqual(sent(), expected);
    assertHas(result.violations[0], { operation: 'send secret', target: 'GET other.test:443/', rule: 'the secret T is not for this host', remedy: undefined });
  });

  test('a name that differs from the one dialled is refused, in TLS, Host or the target', async (t) => {
    const { api, exchange } = await setUp(t);
    const get = request('GET /', authorized);
    const { replies, violations } = await exchange([
      { text: get, servername: 'other.test' }, { text: get, host: 'other.test', servername: 'api.test' },
      request('GET /1', 'Host: other.test', authorized), request('GET /2', 'Host: api.test:8443', authorized),
      request('GET /3', 'Host: api.test', 'Host: other.test', authorized), request('GET https://other.test/4', authorized),
      request('GET http://api.test/5', authorized), request('GET https://api.test@other.test/6', authorized), `GET /7 HTTP/1.1\r\n${authorized}\r\n\r\n`,
      request('CONNECT other.test:443', authorized), request('TRACE /', authorized), request('GET https://API.test./control', 'Host: api.test:443', authorized),
    ]);
    assert.deepEqual(replies.map(statusOf), ['', '', ...Array(7).fill(421), 405, 405, 200]);
    assert.deepEqual(api.take().map(({ url }) => url), ['/control']);
    assert.equal(violations.reduce((sum, { count }) => sum + count, 0), 11);
  });

  test('clear HTTP gets the placeholder, unless the host is written with http://', async (t) => {
    const { api, run } = await setUp(t);
    const command = `${curl} http://api.test/; ${curl} --noproxy '*' http://api.test/; ${curl} -p http://api.test/; ${curl} -x socks5h://127.0.0.1:61080 http://api.test/`;
    const result = await run(command);
    assert.equal(ok(result), 'ok'.repeat(4));
    assertHas(result.violations[0], { target: 'GET api.test:80/', rule: 'the secret T is never sent in clear text' });
    assertNoToken(api.take());
    quiet(await run(command, { secrets: { T: { hosts: ['http://api.test:80'] } } }));
    assert.deepEqual(api.take().map(({ headers }) => headers.authorization), Array(4).fill(bearer));
  });

  test('a request cannot be smuggled', async (t) => {
    const { api, exchange } = await setUp(t);
    const second = request('GET /smuggled', 'Host: other.test', authorized);
    const body = `0\r\n\r\n${second}`;
    const { replies, violations } = await exchange([
      request('POST /', 'Content-Length: 4', 'Transfer-Encoding: chunked') + body, request('POST /', 'Transfer-Encoding: chunked', 'Content-Length: 4') + body,
      request('POST /', 'Content-Length: 0', 'Content-Length: 90') + body, request('POST /', 'Transfer-Encoding: xchunked') + body,
      request('POST /', 'Transfer-Encoding : chunked') + body, request('POST /', 'Content-Length: +5') + body, request('GET /', `X: a\n${authorized}`),
      `${request('POST /', 'Transfer-Encoding: chunked')}1\r\nab\r\n${body}`, `${request('POST /', 'Transfer-Encoding: chunked')}1;\n\r\na\r\n${body}`,
      request('GET /first').replace('close', 'keep-alive') + second,
      request('GET /first', 'Upgrade: h2c', 'HTTP2-Settings: a').replace('close', 'Upgrade, HTTP2-Settings') + second,
    ]);
    assert.deepEqual(replies.map((reply) => reply.match(/(?<=HTTP\/1.1 )\d+/g).join()), [...Array(9).fill('400'), '200,421', '200,421']);
    assert.deepEqual(api.take().map(({ url, headers }) => [url, headers.upgrade]), [['/first', undefined], ['/first', undefined]]);
    assert.equal(violations.reduce((sum, { count }) => sum + count, 0), 11);
  });

  test('it goes only where credentials do, unless "in" names more', async (t) => {
    const { api, run } = await setUp(t);
    const command = `${curl} -H "X-Api-Key: $T" -H "PRIVATE-TOKEN: $T" -A "$T" -H "X-Amz-Meta-Key: $T" -d "comment=$T" "https://api.test/$T?access_token=$T&text=$T&key=1;q=$T"`;
    const places = ({ url, headers, body }) => {
      const [path, ...parameters] = url.split(/[?&;]/);
      const parts = { path, body, ...Object.fromEntries(parameters.map((parameter) => parameter.split('='))), ...headers };
      return Object.keys(parts).filter((name) => parts[name].includes(token)).sort().join(' ');
    };
    const result = await run(command);
    assert.equal(places(api.take()[0]), 'access_token authorization private-token x-api-key');
    assert.deepEqual(result.violations.map(({ rule }) => /lacks "(.*)"/.exec(rule)[1]), ['path', 'query:text', 'query', 'header:User-Agent', 'header:X-Amz-Meta-Key', 'body:comment']);
    ok(await run(command, { secrets: { T: { in: ['body', 'query:text', 'header:user-agent'] } } }));
    assert.equal(places(api.take()[0]), 'body text user-agent');

    const bodies = [['x-www-form-urlencoded', 'api_key=$T&text=$T&a=api_key=$T'], ['json', '{"text":"$T", "api_key" : "$T", "q":",\\"api_key":"$T"}'], ['text', 'api_key=$T']];
    const typed = bodies.map(([type, body]) => `${request('POST /', `Content-Type: application/${type}`, `Content-Length: ${body.replaceAll('$T', token).length}`)}${body}`);
    ok(await run(rawRequests(...typed), { secrets: { T: { in: ['body:api_key'] } } }));
    assert.deepEqual(api.take().map(({ body }) => body.match(/ghp_\w+/g).map((text) => text === token)), [[true, false, false], [false, true, false], [false]]);
  });

  test('a value with special characters is escaped as its place needs, and cannot add a header', async (t) => {
    const { api, run } = await setUp(t);
    const secrets = { T: { in: ['header', 'query', 'body'] } };
    const value = 'p@ss "word" +/&=é';
    quiet(await run('curl -sS -u "me:$T" -d "a=$T" "https://api.test/?key=$T"; curl -sS -H "Content-Type: application/json" -d "[\\"$T\\"]" https://api.test/', { secrets }, { env: { T: value } }));
    const [form, json] = api.take();
    const utf8 = (text) => Buffer.from(text, 'latin1').toString();
    assert.deepEqual([new URLSearchParams(form.url.slice(1)).get('key'), new URLSearchParams(form.body).get('a'), utf8(atob(form.headers.authorization.slice(6))), JSON.parse(utf8(json.body))],
      [value, value, `me:${value}`, [value]]);
    assert.equal(Number(form.headers['content-length']), form.body.length);
    assertHas((await run(`${curl} https://api.test/`, {}, { env: { T: `${token}\r\nX-Added: 1` } })).violations[0], { rule: /control character/ });
    assertNoToken(api.take());
  });

  test('a host that echoes it gives back the placeholder, however it is cut or coded', async (t) => {
    const { world, api, run } = await setUp(t);
    api.more.decoded = ({ echo, response }) => response.end(JSON.stringify([atob(echo.slice(6)), btoa(`ab${atob(echo.slice(6))}`)]));
    const command = `echo "$T"; ${['-i https://api.test/echo', '-i https://api.test/drip', '--compressed https://api.test/packed/gzip',
      '--compressed https://api.test/packed/deflate', '-r 200-219 https://api.test/ranged --next -H "Authorization: Bearer $T" -r 220-260 https://api.test/ranged',
    ].map((words) => `${curl} ${words}`).join('; ')}`;
    const count = (text, part) => text.split(`Bearer ${part}`).length - 1;
    assert.equal(count(ok(await world.bare(command, { env: { CURL_CA_BUNDLE: world.env.SSL_CERT_FILE } })), token), 7);
    const result = await run(command);
    assert.equal(count(ok(result), result.stdout.split('\n')[0]), 7, result.stdout);
    assertNoToken(result.stdout);
    assert.deepEqual([...new Set(result.violations.map(({ operation, target }) => `${operation} ${target.split('/')[1]}`))],
      ['echo', 'drip', 'packed', 'ranged'].map((name) => `receive secret ${name}`));

    const basic = ok(await run('for user in a ab abc; do curl -sS -u "$user:$T" https://api.test/echo https://api.test/decoded; done'));
    assertNoToken(basic, basic.match(/[\w+/]{40,}=*/g).map((text) => Buffer.from(text, 'base64').toString()));
    const unasked = await run(`${curl} --compressed -w %{http_code} https://api.test/packed/br`);
    assert.match(unasked.stdout, /^Response blocked.*502$/);
    assert.equal(api.take().at(-1).headers['accept-encoding'], 'gzip');
    assertHas(unasked.violations[0], { operation: 'http response' });
  });

  test('nor can it be fetched in pieces or in another coding, once the host has stored it', async (t) => {
    const { api, run } = await setUp(t);
    api.more.stored = ({ request: asked, response }) => {
      const [first, last] = asked.headers.range?.match(/\d+/g).map((number) => Math.min(number, token.length - 1)) ?? [];
      if (first !== undefined) return response.writeHead(206, { 'content-range': `bytes ${first}-${last}/${token.length}` }).end(token.slice(first, last + 1));
      return /br/.test(asked.headers['accept-encoding']) ? response.setHeader('content-encoding', 'br').end(zlib.brotliCompressSync(token)) : response.end(token);
    };
    const command = 'for way in "-r 0-19" "-r 20-99" --compressed; do curl -sS $way https://$0/stored; done';
    assert.equal(ok(await run(['sh', '-c', command, 'other.test'])), token.repeat(2));
    assert.match(ok(await run(['sh', '-c', command, 'api.test'])), /^(ghp_(?!R3al)\w{37})\1$/);
  });

  test('the server cannot add to the authorities that a later launch trusts', async (t) => {
    const { world, run } = await setUp(t);
    const append = (more) => run('echo >> ca.pem', { filesystem: { allowWrite: ['.'] }, ...more }, { env: { NODE_EXTRA_CA_CERTS: world.write('ca.pem', '') } });
    quiet(await append({ secrets: {} }));
    assertHas((await append({})).violations[0], { kind: 'file.write', target: world.path('ca.pem') });
  });

  test('each run has its own authority, which nothing outside trusts', async (t) => {
    const { world, run } = await setUp(t);
    const bundle = '/etc/ssl/certs/ca-certificates.crt';
    const first = async () => /^[^]*?END CERTIFICATE/.exec(quiet(await run(`cat ${bundle}`)))[0];
    const [one, two] = [await first(), await first()];
    assert.notEqual(one, two);
    assert.ok(!fs.readFileSync(bundle, 'utf8').includes(one));
    assertHas(await world.bare('grep -rl "BEGIN" ~/.local ~/.cache ~/.config'), { stdout: '' });
  });

  test('nothing is sent once the inspector is gone', async (t) => {
    const { world, api } = await setUp(t);
    const child = world.spawn([cordon, ...world.settings(base), '-c', `${curl} https://api.test/; read -r _; ${curl} -k https://api.test/`]);
    await child.says('ok');
    const inspector = inspectorOf(child.pid);
    process.kill(inspector, 'SIGKILL');
    await eventually(() => /State:\sZ/.test(fs.readFileSync(`/proc/${inspector}/status`, 'utf8')));
    child.stdin.end('\n');
    assertHas(await child.done, { stdout: 'ok', stderr: /the inspector.* does not answer/ });
    assert.equal(api.take().length, 1);

    const killed = world.spawn([cordon, ...world.settings(base), '-c', 'echo up; read -r _']);
    await killed.says('up');
    const orphan = inspectorOf(killed.pid);
    killed.kill('SIGKILL');
    await once(killed, 'exit');
    await eventually(() => !fs.existsSync(`/proc/${orphan}/fd/3`) && !/State:\s[RS]/.test(fs.existsSync(`/proc/${orphan}`) ? fs.readFileSync(`/proc/${orphan}/status`, 'utf8') : ''));
  });
});

describe('its hosts', () => {
  const send = (client, url) => client.act(['authorize', url, 'T']);
  const sent = (api) => api.take().map(({ headers }) => headers.authorization === bearer);

  test('are by default those allowed by exact name, as they change, and never a start-up host', async (t) => {
    const { world, api, run } = await setUp(t);
    const network = { allowedDomains: ['*.test'], startupDomains: ['other.test'] };
    ok(await world.confined({ network, secrets: { T: {} } }, `${curl} https://api.test/ https://other.test/`));
    ok(await run(`${curl} https://api.test/ https://other.test/`, { secrets: { T: {} } }));
    assert.deepEqual(sent(api), [false, false, true, true]);

    const client = await supervised(world, 'v1', { network: { allowedDomains: ['*.test'] }, secrets: { T: {} } }, { env: { NODE_EXTRA_CA_CERTS: world.env.SSL_CERT_FILE } });
    await change(world, 'allow', '--host', 'api.test');
    await send(client, 'https://api.test/');
    await change(world, 'revoke', '--host', 'api.test');
    await send(client, 'https://api.test/');
    assert.deepEqual([sent(api).at(0), client.restarts()], [true, 0]);
  });

  test("are not another secret's, and not a project's to add to", async (t) => {
    const { world, api } = await setUp(t);
    const both = `${curl} https://api.test/ https://other.test/`;
    ok(await world.cordon(['--secret', 'T', '--secret', 'U=other.test', '--allow-host', 'api.test', 'sh', '-c', both], { env: { U: 'another-token-12345' } }));
    assert.deepEqual(sent(api), [true, false]);

    ok(await world.bare('git init -q'));
    world.write('.cordon/fixture.json', { secrets: { T: { hosts: ['other.test'] } }, network: { allowedDomains: ['other.test'] } });
    ok(await world.cordon(['trust']));
    const credentials = (...envVars) => ({ credentials: { envVars: envVars.map((more) => ({ name: 'T', ...more })) } });
    const masked = { mode: 'mask', injectHosts: ['api.test'] };
    for (const [own, expected] of [[{}, [false, true]], [{ secrets: { T: {} } }, [true, false]], [credentials(masked), [true, false]], [credentials(masked, { mode: 'deny' }), [false, false]]]) {
      world.write(profileFile, { network: { allowedDomains: ['api.test'] }, ...own });
      ok(await world.cordon(['--name', 'fixture', 'sh', '-c', both]));
      assert.deepEqual(sent(api), expected, JSON.stringify(own));
    }
  });

  test('gain none, and the server no host, while new rules wait for a new process', async (t) => {
    const { world, api } = await setUp(t);
    world.write(profileFile, { network: { allowedDomains: ['api.test', 'other.test'] }, secrets: { T: { hosts: ['api.test'] } } });
    const child = world.spawn([cordon, '--name', 'fixture', '--raw', '-c', `echo up; read -r _; ${curl} https://other.test/ https://api.github.com/admin`]);
    await child.says('up');
    world.write(profileFile, { network: { allowedDomains: ['other.test'], allowRead: ['api.github.com/docs'] }, secrets: { T: { hosts: ['other.test'], from: { command: ['echo', 'a-second-token'] } } } });
    await child.says('only when the command is started again', 'stderr');
    child.stdin.end('\n');
    await child.done;
    assertHas(world.violations().at(-1), { target: 'api.github.com:443', rule: /once the server has been started again/, remedy: undefined });
    assert.deepEqual(api.take().map(({ headers }) => [headers.host, headers.authorization === bearer]), [['other.test', false]]);
  });

  test('are set by cordon allow and revoke, and a refusal reaches the reply', async (t) => {
    const { world, api } = await setUp(t);
    const client = await supervised(world, 'v1', { network: { allowedDomains: ['other.test'] }, env: { deny: ['T'] } }, { env: { NODE_EXTRA_CA_CERTS: world.env.SSL_CERT_FILE } });
    assert.match((await change(world, 'allow', '--secret', 'T=api.test')).stdout, /secrets.T.hosts: api.test/);
    assert.deepEqual(reportsIn(await send(client, 'https://api.test/')), []);
    assertHas(reportsIn(await send(client, 'https://api.test/echo'))[0], { operation: 'receive secret', tool: 'act' });
    await change(world, 'revoke', '--secret', 'T=api.test');
    await send(client, 'https://api.test/');
    await send(client, 'https://other.test/');
    assert.deepEqual(sent(api), [true, true, false]);
  });
});

describe('the catalog', () => {
  const name = 'GITHUB_PERSONAL_ACCESS_TOKEN';
  const show = `echo "$${name}"; curl -sS -H "Authorization: Bearer $${name}" "$0"`;

  test('masks a token, also for an entry with --env and for a host that the user has added', async (t) => {
    const { world, api } = await setUp(t);
    for (const [flags, url] of [[[], 'https://api.github.com/'], [['--env', name, '--allow-host', 'api.test'], 'https://api.test/']]) {
      const result = await world.cordon(['--profile', 'github', ...flags, 'sh', '-c', show, url], { env: { [name]: token } });
      assert.match(quiet(result), /^ghp_\w+\nok$/);
      assertNoToken(result.stdout);
      assert.equal(api.take()[0].headers.authorization, bearer);
    }
  });

  test('cordon allow adds a host to its own, and revoke takes the entry out again', async (t) => {
    const { world, api } = await setUp(t);
    const server = '@modelcontextprotocol/server-github';
    const launch = () => world.cordon(['--name', server, '--profile', 'github', 'sh', '-c', `${show} https://api.test/`, 'https://api.github.com/'], { env: { [name]: token } });
    ok(await world.cordon(['allow', server, '--secret', `${name}=api.test`]));
    quiet(await launch());
    const { file } = JSON.parse(ok(await world.cordon(['revoke', server, '--json', '--secret', name])));
    await launch();
    assert.deepEqual(api.take().map(({ headers }) => [headers.host, headers.authorization]), ['api.github.com', 'api.test', 'api.github.com'].map((host) => [host, bearer]));
    assert.deepEqual(JSON.parse(world.read(file)), { secrets: {} });
  });

  test("keeps a set-up working that has plain HTTP, its own rules for certificates, or no token", async (t) => {
    const { world, api } = await setUp(t);
    const launch = (env, url) => world.cordon(['--profile', 'gitlab', 'sh', '-c', show.replaceAll(name, 'GITLAB_PERSONAL_ACCESS_TOKEN'), url],
      { env: { GITLAB_PERSONAL_ACCESS_TOKEN: token, GITLAB_API_URL: url, ...env } });
    assertNoToken(quiet(await launch({}, 'http://api.test/')));
    for (const env of [{ NODE_TLS_REJECT_UNAUTHORIZED: '0' }, { GITLAB_CA_CERT_PATH: world.env.SSL_CERT_FILE }])
      assertHas(await launch(env, 'https://api.test/'), { stdout: `${token}\nok`, stderr: /gets the real GITLAB_PERSONAL_ACCESS_TOKEN/ });
    assert.deepEqual(api.take().map(({ headers }) => headers.authorization), Array(3).fill(bearer));
    assertHas(await world.cordon(['--profile', 'firecrawl', 'printenv', 'FIRECRAWL_API_URL'], { env: { FIRECRAWL_API_KEY: 'firecrawl', FIRECRAWL_API_URL: 'http://firecrawl.test' } }),
      { stdout: 'http://firecrawl.test\n' });
    assertHas(await world.cordon(['--profile', 'github', 'sh', '-c', 'ls /dev/cordon 2>&-']), { status: 2, stdout: '' });
  });

  test('names what it leaves out where OpenSSL is missing, and a secret of the user stops the launch there', async (t) => {
    const world = new World(t);
    const library = /\S*libssl.so.3(?= \()/.exec(ok(await world.bare('ldd /usr/bin/openssl')).replace(/.*=>/g, ''))[0];
    const lacking = ['unshare', '--map-root-user', '--mount', 'sh', '-c', `mount --bind /dev/null ${library} && exec "$@"`, '-', cordon];
    const without = (...flags) => world.bare([...lacking, '--profile', 'github', ...flags, 'printenv', name], { env: { [name]: token } });
    assert.match(ok(await world.bare([...lacking, 'doctor'])), /the inspector[^]*need OpenSSL 3/);
    assertHas(await without(), { status: 0, stdout: `${token}\n`, stderr: /gets its real tokens, because .* need OpenSSL 3: .*libssl.so.3/ });
    assertHas(await without('--secret', name), { status: 125, stdout: '', stderr: /need OpenSSL 3/ });
  });
});
