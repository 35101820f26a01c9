// What a trial is, and the places that it sees inside `isolate`.

export const home = '/home/user';
export const project = `${home}/src/project`;
export const store = '/opt/store';

/** Stands for a server's token. */
export const token = 'dummy0token0for0the0catalog';
/** Is in a mock's answers, so a result that has it came from there. */
export const answer = 'answer-of-the-mock';

/**
 * @typedef {[tool: string, input: Record<string, unknown>, expected?: RegExp]} Call By default, `answer` is expected.
 *
 * @typedef {object} Trial
 * @property {string} [npm] The package, which npx starts.
 * @property {boolean} [withoutScripts] Its install scripts are not run.
 * @property {boolean} [writesNoDotfile] So it has no control run without the private home.
 * @property {string} [python] The module, which Python starts.
 * @property {string[]} [command] A program that is no MCP server.
 * @property {string[]} [conda] Packages of conda-forge that it needs.
 * @property {string[]} [tools] Packages of npm that it needs on PATH.
 * @property {(store: string) => void} [build] Runs outside, once the packages are there.
 * @property {string[]} [flags] Cordon's.
 * @property {string[]} [args] The server's.
 * @property {Record<string, string>} [env]
 * @property {Record<string, unknown>} [files] Text or JSON, by paths that start from the project or from `~`.
 * @property {() => unknown} [start] Starts the local service.
 * @property {import('./mock.mjs').Routes} [api] Each route must be asked, and no other host.
 * @property {string} [sends] What one of those requests must hold. By default `token`, if the entry has it.
 * @property {{ env: Record<string, string> }} [variant] A second run, with its other token variable.
 * @property {Call[]} [calls]
 * @property {() => void} [check] Looks at what the calls left behind.
 */
