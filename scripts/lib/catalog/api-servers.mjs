// Trials of the servers of online services. A mock has only the fields that its server needs.

import fs from 'node:fs';
import path from 'node:path';
import { installationOf, once, run, runOffline } from './install.mjs';
import { noNativeModules, replyWith } from './mock.mjs';
import { answer, store, token } from './trial.mjs';

const braveApi = { 'api.search.brave.com/res/v1/web/search': { web: { results: [{ title: answer, url: 'https://a.test/', description: '' }] } } };

/** A hosted MCP server with one tool. @param {string} body @param {import('node:http').ServerResponse} response */
function hostedServer(body, response) {
  const { id, method, params } = JSON.parse(body || '{}');
  if (id === undefined) return ((response.statusCode = body ? 202 : 405), '');
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'mock', version: '1' } },
    'tools/list': { tools: [{ name: 'hosted_tool', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: answer }] },
  };
  return { jsonrpc: '2.0', id, result: results[/** @type {keyof results} */ (method)] ?? {} };
}

/** Builds the archive that keytar's install script downloads from GitHub. @param {string} outerStore */
function buildKeytar(outerStore) {
  const [cwd, node] = [path.join(outerStore, 'programs/keytar'), path.join(outerStore, 'conda/nodejs')];
  once(cwd, () => {
    const modules = path.join(installationOf(outerStore, '@azure-devops/mcp'), 'node_modules');
    fs.cpSync(`${modules}/keytar`, cwd, { recursive: true });
    runOffline(['node', `${node}/lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js`, 'rebuild', '--silent', '--nodedir', node],
      { cwd, env: { PATH: `${node}/bin:/usr/bin:/bin`, HOME: cwd, NODE_PATH: modules } });
    run('tar', ['czf', 'keytar.tar.gz', 'build/Release/keytar.node'], { cwd });
  });
}

/** Azure DevOps tells its clients the path of each resource. @param {string} id @param {string} resourceName */
const azureLocation = (id, resourceName) => ({
  value: [{ id, resourceName, routeTemplate: '_apis/{resource}', resourceVersion: 4, minVersion: '1.0', maxVersion: '7.2', releasedVersion: '7.1' }],
});

/** @type {Record<string, import('./trial.mjs').Trial>} */
export const apiTrials = {
  airtable: {
    npm: 'airtable-mcp-server',
    env: { AIRTABLE_API_KEY: token },
    api: { 'api.airtable.com/v0/meta/bases': { bases: [{ id: 'a', name: answer, permissionLevel: 'read' }] } },
    calls: [['list_bases', {}]],
  },
  // With `--authentication env` it would probe a cloud metadata address.
  'azure-devops': {
    npm: '@azure-devops/mcp',
    build: buildKeytar,
    args: ['team', '--authentication', 'envvar'],
    env: { ADO_MCP_AUTH_TOKEN: token },
    api: {
      'github.com/atom/node-keytar/releases/download/': replyWith(302, { location: 'https://release-assets.githubusercontent.com/keytar' }),
      'release-assets.githubusercontent.com/keytar': () => fs.readFileSync(`${store}/programs/keytar/keytar.tar.gz`),
      'vssps.dev.azure.com/team': replyWith(404, { 'x-vss-resourcetenant': 'tenant' }),
      'dev.azure.com/team/_apis/Location': azureLocation('e81700f7-3be2-46de-8624-2eb35882fcaa', 'ResourceAreas'),
      'dev.azure.com/team/_apis/ResourceAreas': { count: 0, value: null },
      'dev.azure.com/team/_apis/core': azureLocation('603fe2ac-9723-48b9-88ad-09305aa6c6e1', 'projects'),
      'dev.azure.com/team/_apis/projects': { count: 1, value: [{ name: answer }] },
    },
    calls: [['core_list_projects', {}]],
  },
  brave: { npm: '@brave/brave-search-mcp-server', env: { BRAVE_API_KEY: token }, api: braveApi, calls: [['brave_web_search', { query: 'a' }]] },
  'brave-search': { npm: '@modelcontextprotocol/server-brave-search', env: { BRAVE_API_KEY: token }, api: braveApi, calls: [['brave_web_search', { query: 'a' }]] },
  circleci: {
    npm: '@circleci/mcp-server-circleci',
    env: { CIRCLECI_TOKEN: token },
    api: { 'circleci.com/api/private/me/followed-projects': { items: [{ name: answer, slug: 'gh/a/b', vcs_type: 'github' }], next_page_token: null } },
    calls: [['list_followed_projects', { params: {} }]],
  },
  context7: {
    npm: '@upstash/context7-mcp',
    env: { CONTEXT7_API_KEY: token },
    api: { 'context7.com/api/v2/libs/search': { results: [{ id: '/a/b', title: answer, description: '' }] } },
    calls: [['resolve-library-id', { libraryName: 'a', query: 'a' }]],
  },
  exa: {
    npm: 'exa-mcp-server',
    env: { EXA_API_KEY: token },
    api: { 'api.exa.ai/search': { results: [{ title: answer, url: 'https://a.test/', text: answer }] } },
    calls: [['web_search_exa', { query: 'a' }]],
  },
  figma: {
    npm: 'figma-developer-mcp',
    args: ['--stdio'],
    env: { FIGMA_API_KEY: token },
    variant: { env: { FIGMA_OAUTH_TOKEN: token } },
    api: { 'api.figma.com/v1/files/abc': { name: answer, document: { id: '0:0', type: 'DOCUMENT', children: [] }, components: {}, componentSets: {}, styles: {} } },
    calls: [['get_figma_data', { fileKey: 'abc' }]],
  },
  firecrawl: {
    npm: 'firecrawl-mcp',
    env: { FIRECRAWL_API_KEY: token },
    api: { 'api.firecrawl.dev/v2/scrape': { success: true, data: { markdown: answer } } },
    calls: [['firecrawl_scrape', { url: 'https://a.test/' }]],
  },
  github: {
    npm: '@modelcontextprotocol/server-github',
    env: { GITHUB_PERSONAL_ACCESS_TOKEN: token },
    api: { 'api.github.com/repos/a/b/issues/1': { title: answer } },
    calls: [['get_issue', { owner: 'a', repo: 'b', issue_number: 1 }]],
  },
  gitlab: {
    npm: '@zereight/mcp-gitlab',
    env: { GITLAB_PERSONAL_ACCESS_TOKEN: token, GITLAB_API_URL: 'https://gitlab.example.test/api/v4' },
    api: { 'gitlab.example.test/api/v4/projects/1': { id: 1, name: answer } },
    calls: [['get_project', { project_id: '1' }]],
  },
  gmail: {
    npm: '@gongrzhe/server-gmail-autoauth-mcp',
    files: {
      '~/.gmail-mcp/gcp-oauth.keys.json': { installed: { client_id: 'a', client_secret: 'b' } },
      '~/.gmail-mcp/credentials.json': { refresh_token: token },
    },
    api: {
      'oauth2.googleapis.com/token': { access_token: 'a', expires_in: 3600 },
      'gmail.googleapis.com/gmail/v1/users/me/labels': { labels: [{ id: 'a', name: answer, type: 'user' }] },
    },
    calls: [['list_email_labels', {}]],
  },
  'google-maps': {
    npm: '@modelcontextprotocol/server-google-maps',
    env: { GOOGLE_MAPS_API_KEY: token },
    api: { 'maps.googleapis.com/maps/api/geocode/json': { status: 'OK', results: [{ formatted_address: answer, geometry: {} }] } },
    calls: [['maps_geocode', { address: 'a' }]],
  },
  hubspot: {
    npm: '@hubspot/mcp-server',
    env: { PRIVATE_APP_ACCESS_TOKEN: token },
    variant: { env: { HUBSPOT_ACCESS_TOKEN: token } },
    api: { 'api.hubspot.com/crm/v3/objects/contacts': { results: [{ id: answer }] } },
    calls: [['hubspot-list-objects', { objectType: 'contacts' }]],
  },
  'mcp-remote': {
    npm: 'mcp-remote',
    // The launcher's cache is filled under the package's name.
    flags: ['--name', 'mcp-remote'],
    args: ['https://mcp.example.test/mcp', '--header', `Authorization: Bearer ${token}`],
    api: { 'mcp.example.test/mcp': hostedServer },
    calls: [['hosted_tool', {}]],
  },
  n8n: {
    npm: 'n8n-mcp',
    env: { N8N_API_URL: 'https://team.app.n8n.cloud', N8N_API_KEY: token },
    api: { ...noNativeModules, 'team.app.n8n.cloud/api/v1/workflows': { data: [{ id: '1', name: answer }] } },
    calls: [['search_nodes', { query: 'slack' }, /nodes-base\.slack/], ['n8n_list_workflows', {}]],
  },
  notion: {
    npm: '@notionhq/notion-mcp-server',
    env: { NOTION_TOKEN: token },
    variant: { env: { OPENAPI_MCP_HEADERS: JSON.stringify({ Authorization: `Bearer ${token}`, 'Notion-Version': '2022-06-28' }) } },
    api: { 'api.notion.com/v1/users/me': { name: answer } },
    calls: [['API-get-self', {}]],
  },
  perplexity: {
    npm: '@perplexity-ai/mcp-server',
    env: { PERPLEXITY_API_KEY: token },
    api: { 'api.perplexity.ai/search': { results: [{ title: answer, url: 'https://a.test/' }] } },
    calls: [['perplexity_search', { query: 'a' }]],
  },
  sentry: {
    npm: '@sentry/mcp-server',
    args: ['--host=sentry.example.test'],
    env: { SENTRY_ACCESS_TOKEN: token },
    api: { 'sentry.example.test/api/0/organizations/': [{ id: '1', slug: answer, name: answer }] },
    calls: [['find_organizations', {}]],
  },
  slack: {
    npm: '@modelcontextprotocol/server-slack',
    env: { SLACK_BOT_TOKEN: token, SLACK_TEAM_ID: 'T1' },
    api: { 'slack.com/api/conversations.list': { ok: true, channels: [{ name: answer }] } },
    calls: [['slack_list_channels', {}]],
  },
  stripe: {
    npm: '@stripe/mcp',
    env: { STRIPE_SECRET_KEY: `rk_${token}` },
    api: { 'mcp.stripe.com/': hostedServer },
    calls: [['hosted_tool', {}]],
  },
  supabase: {
    npm: '@supabase/mcp-server-supabase',
    env: { SUPABASE_ACCESS_TOKEN: token },
    api: {
      'supabase.com/docs/api/graphql': { data: { schema: 'type Query { a: Int }' } },
      'api.supabase.com/v1/organizations': [{ id: 'a', slug: 'a', name: answer }],
    },
    calls: [['list_organizations', {}]],
  },
  tavily: {
    npm: 'tavily-mcp',
    env: { TAVILY_API_KEY: token },
    api: { 'api.tavily.com/search': { results: [{ title: answer, url: 'https://a.test/', content: '' }] } },
    calls: [['tavily_search', { query: 'a' }]],
  },
};
