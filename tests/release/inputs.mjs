// The files that the recorded user writes by hand. support.mjs explains the placeholders.

const everyKey = `\ufeff// Every key and every variable, as a person would write them.
{
  "$schema": "/usr/share/cordon/profile.schema.json",
  "formatVersion": 1,
  "description": "Everything",
  "extends": ["team", "../../../shared/variables.json"],
  "match": "@corp/everything",
  "filesystem": {
    /* Globs, relative paths and a literal one. */
    "denyRead": ["~/private", "**/*.pem", {"path": "odd[1]", "literal": true}, "\${ifSecret:~/.toolrc}", "\${cordonState}/extra"],
    "allowRead": ["~/private/open", "\${scriptFolder}", "\${xdgConfig}/tool", "\${cordonCache}/extra"],
    "allowWrite": [
      "\${workspace}", // A comment after an entry.
      "\${argFolders}", "\${folder:TOOL_FILE}", "\${folder:UNSET:-~/fallback}", "\${xdgData}/tool",
    ],
    "denyWrite": ["locked", "\${home}/notes/locked"],
    "allowProtected": [".idea"],
    "allowGitConfig": true,
    "privateTmp": false,
  },
  "network": {
    "allowedDomains": ["api.example.test:443", "*.cdn.example.test", "203.0.113.7", "[2001:db8::1]:443", "bücher.test", "\${argHosts}", "\${host:TOOL_URL}"],
    "deniedDomains": ["bad.cdn.example.test", "\${host:UNSET:-fallback.example.test}"],
    "startupDomains": ["\${npmRegistry}", "\${pythonIndex}"],
    "deniedResolvedAddresses": ["198.51.100.0/24"],
    "allowUnixSockets": ["~/tool.sock"],
    "allowAllUnixSockets": false,
    "publishPorts": [8123],
    "proxyVariables": true,
    "parentProxy": {"http": "http://proxy.example.test:3128", "https": "http://me:password@proxy.example.test:3129", "noProxy": "inside.test"},
    "httpProxyPort": 8124,
    "socksProxyPort": 8125,
    "ask": true,
    "strictAllowlist": false,
  },
  "env": {"allow": ["NOTES_TOKEN"], "deny": ["INTERNAL_*", "<url with password>"], "set": {"TOOL_MODE": "caf\\u00e9"}},
  "tools": {"allow": ["read_*"], "deny": ["*_secret"], "ask": ["write_*"], "pin": "enforce"},
  "restart": {"max": 3},
  "limits": {"messageBytes": 1048576, "callSeconds": 120, "memoryMiB": 2048, "processes": 64, "openFiles": 512},
  "ignoreViolations": {"*": ["~/always"], "printenv": ["\${home}/sometimes"], "<start-up>": ["early.example.test"]},
  "mandatoryDenySearchDepth": 4,
  "enableWeakerNestedSandbox": true,
  "allowNestedUserNamespaces": true,
}
`.replaceAll('\n', '\r\n');

const srtSettings = {
  default: 'deny',
  network: {
    default: 'deny', allowedDomains: ['example.test', '*.example.test'], deniedDomains: ['bad.example.test'], allowUnixSockets: ['~/tool.sock'],
    allowLocalBinding: false, allowMachLookup: ['com.example.*'], allowLocalPorts: [3000], deniedDomainReasons: { 'bad.example.test': 'No' },
    allowPlaintextHeaderSet: false, ambiguousRequestTarget: 'deny', tlsTerminate: false, mitmProxy: false, filterRequest: false,
    allowRead: [], allowWrite: [], askRead: [], askWrite: [], denyRead: [], denyWrite: [], ruleCallbacks: [], stripResponseHeaders: [],
    refuseOpaqueTunnels: false, requireHostMatch: false,
  },
  filesystem: { default: 'deny', disabled: false, denyRead: ['~/.ssh', '~/private'], allowRead: [], allowWrite: ['.', 'src/'], denyWrite: ['.env'] },
  ignoreViolations: { '*': ['/usr/bin'], 'git push': ['/usr/bin/nc'] },
  credentials: false, enableWeakerNetworkIsolation: false, allowAppleEvents: false, allowPty: true, windows: {}, seccomp: {}, git: {},
  bwrapPath: '/usr/bin/bwrap', socatPath: '/usr/bin/socat', javaAgentJarPath: 'agent.jar', ripgrep: { command: 'rg' },
};

const tool = (name, description, more) => ({ name, description, inputSchema: { type: 'object' }, ...more });
// Its spelling must not matter, so it has escapes, numbers and keys out of order.
const steady = tool('steady', 'Café 😀 "quoted"\n\u200b', { inputSchema: { type: 'object', properties: { z: { maximum: 1e21 }, a: { default: 0.5 } } } });

export const handWritten = {
  '~/.config/cordon/profiles/everything.json': everyKey,
  '~/.config/cordon/profiles/team.json': '{"network": {"allowedDomains": ["team.example.test"]}} // For every server.\n',
  '~/shared/variables.json': {
    env: { set: { TOOL_STATE: '${state}', TOOL_CACHE: '${cache}', TOOL_DOWNLOADS: '${launcherCache}', TOOL_COPY: '${env:TOOL_URL}', TOOL_DEFAULT: '${env:UNSET:-${home}/default}' } },
  },
  '~/.config/cordon/profiles/supervised.json': {
    network: { ask: true }, tools: { deny: ['drop'], ask: ['wipe'] }, restart: { max: 1 }, limits: { callSeconds: 2 },
  },
  '~/.config/cordon/profiles/@corp/pinned.json': { tools: { pin: 'enforce' } },
  '~/.config/cordon/profiles/guarded.json': {
    isolation: 'auto',
    filesystem: { privateHome: true, privateHomeShows: ['~/notes'], hideWorkspace: false, privateHomePerUrl: false, allowDevices: [], ask: false },
    network: {
      allowedDomains: ['api.example.test'], publishPorts: ['8130-8131'], signIn: true, allowWrite: ['api.example.test/notes'],
      denyRead: ['api.example.test/admin'], askWrite: ['api.example.test/drafts'], stripResponseHeaders: ['Set-Cookie'], requireHostMatch: true,
    },
    secrets: { NOTES_TOKEN: { hosts: ['api.example.test'], in: ['header'] }, FILE_TOKEN: { hosts: ['api.example.test'], from: { file: '~/notes/a' } } },
    tools: { rights: { 'write_*': { allowWrite: ['~/data/a'], allowedDomains: ['upload.example.test'] } } },
  },
  '~/shared/hiding.json': { filesystem: { denyRead: ['~/private', '**/*.pem'] } },
  '~/shared/srt-settings.json': `${JSON.stringify(srtSettings, null, 2)}\n`,
  '~/.toolrc': 'url = https://me:password@tool.example.test\n',
  '~/server/first.json': { instructions: 'Be kind.', tools: [steady, tool('changing', 'First')] },
  '~/server/second.json': { instructions: 'Be quick.', tools: [steady, tool('changing', 'Second'), tool('added', 'New')] },
  ...Object.fromEntries(['~/notes/a', '~/data/a/f', '~/data/b/f', '~/data/c/f', '~/private/docs/a', '~/private/docs/b', '~/private/docs/c',
    'keys/a.pem', 'keys/b.pem', 'keys/c.pem', '~/.ssh/key'].map((name) => [name, 'text\n'])),
};

/** In the folder that support.mjs mounts at a fixed path. This npm answers only while ~/online exists. */
export const programs = {
  '~/fixed/npm': '#!/bin/sh\ntest -e ~/online && echo \'{"registry": "https://default.example.test/"}\'\n',
  '~/fixed/npx': '#!/bin/sh\ngrep registry "$npm_config_userconfig"\nshift 2\nexec "$@"\n',
  '~/fixed/node': '#!/bin/sh\nexit 1\n',
  '~/fixed/my server.sh': '#!/bin/sh\nexec "$@"\n',
};

const args = '"{{HOME}}/server/server.cjs", "{{HOME}}/server/first.json"';
const entry = (more) => ({ command: 'node', args: JSON.parse(`[${args}]`), env: { NOTES_TOKEN: 'mine' }, ...more });
const remote = { type: 'http', url: 'https://remote.example.test/mcp' };
const json = (value, indent = 2) => `${JSON.stringify(value, null, indent)}\n`;
const jsonc = (key) => `{
\t// Comments and trailing commas.
\t"${key}": {
\t\t"notes": {
\t\t\t"type": "stdio", /* inline */
\t\t\t"command": "node",
\t\t\t"args": [
\t\t\t\t// The script.
\t\t\t\t${args},
\t\t\t],
\t\t\t"env": {"NOTES_TOKEN": "mine"},
\t\t},
\t},
}
`;

/** A config in each place of each client. Every stdio entry runs server.cjs and gives it NOTES_TOKEN. */
export const clientConfigs = {
  '.mcp.json': json({ mcpServers: { notes: entry(), '../odd ${name}': entry(), remote } }),
  '~/.mcp.json': JSON.stringify({ mcpServers: { bare: { command: '{{HOME}}/server/start', env: { NOTES_TOKEN: 'mine' } } } }),
  '~/.claude.json': json({
    numStartups: 3, mcpServers: { notes: entry() },
    projects: { '{{HOME}}/project': { mcpServers: { empty: entry({ command: '{{HOME}}/server/start', args: [] }) } } },
  }),
  '~/.config/Claude/claude_desktop_config.json': `\ufeff${json({ mcpServers: { 'Notes é': entry() } }, 4).replaceAll('\n', '\r\n')}`,
  '.vscode/mcp.json': jsonc('servers'),
  '.vscode/settings.json': jsonc('mcp.servers'),
  '~/.config/Code/User/mcp.json': jsonc('servers'),
  '~/.config/Code/User/settings.json': json({ 'editor.tabSize': 2, mcp: { servers: { notes: entry() } } }),
  '.cursor/mcp.json': json({ mcpServers: { '@corp/notes': entry() } }),
  '~/.cursor/mcp.json': json({ mcpServers: { notes: entry() } }),
  '.gemini/settings.json': json({ theme: 'Default', mcpServers: { notes: entry({ timeout: 600 }) } }),
  '~/.gemini/settings.json': json({ mcpServers: { notes: entry(), remote: { httpUrl: remote.url } } }),
  '.codex/config.toml': `# A table, with a list over several lines.
model = "any"

[mcp_servers.notes]
command = 'node' # The runtime.
args = [
  ${args}, # The script.
]

[mcp_servers.notes.env]
NOTES_TOKEN = "mine"
`,
  '~/.codex/config.toml': `[mcp_servers]
inline = { command = "node", args = [${args}], env = { NOTES_TOKEN = "mine" } }
"dotted keys".command = '{{HOME}}/server/start'
"dotted keys".env.NOTES_TOKEN = "mine"
"dotted keys".env_vars = ["FORWARDED"]
`,
};
