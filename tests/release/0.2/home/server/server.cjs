// The MCP server of the recorded user. It lists the tools in the file that its argument names.

const fs = require('node:fs');
const net = require('node:net');
const readline = require('node:readline');

const catalog = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const text = (value) => ({ content: [{ type: 'text', text: value }] });
const dial = (address) => new Promise((resolve) => {
  const socket = net.connect(address, () => resolve(text('connected'), socket.destroy())).on('error', (error) => resolve(text(error.code)));
});

const tools = {
  dial,
  variable: ({ name }) => text(process.env[name] ?? 'unset'),
  write: ({ file }) => (fs.writeFileSync(file, 'written'), text('written')),
  result: (result) => result,
  hang: () => new Promise(() => {}),
  crash: () => process.exit(3),
};

async function answer({ method, params }) {
  if (method === 'tools/list') return { tools: catalog.tools };
  if (method === 'tools/call') return tools[params.name]?.(params.arguments) ?? text(`ran ${params.name}`);
  const { protocolVersion } = params;
  return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'recorded', version: '1' }, instructions: catalog.instructions };
}

readline.createInterface(process.stdin).on('line', async (line) => {
  const request = JSON.parse(line);
  if (request.id === undefined) return;
  const body = await answer(request).then((result) => ({ result }), (error) => ({ error: { code: -32603, message: error.code } }));
  console.log(JSON.stringify({ jsonrpc: '2.0', id: request.id, ...body }));
});
