// The API of the measurements of secrets: node tls-origin.mjs ADDRESS KEY CERTIFICATE TOKEN. It prints its port.
// /N gives N MiB of random bytes, and a request without the token gets 401.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';

const [address, key, cert, token] = process.argv.slice(2);
const block = randomBytes(1 << 20);
const server = https.createServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, async (request, response) => {
  const size = parseInt(request.url.slice(1), 10);
  if (request.headers.authorization !== token) return response.writeHead(401).end();
  if (size === 0) return response.end('{"ok":true}');
  response.setHeader('content-length', size * block.length);
  for (let sent = 0; sent < size; sent++) if (!response.write(block)) await once(response, 'drain');
  return response.end();
});
server.listen(0, address, () => console.log(server.address().port));
