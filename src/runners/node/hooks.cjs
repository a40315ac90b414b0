// NODE_OPTIONS has every Node process of the run load this file first. It waits for a test runner
// to show itself, and only then loads that runner's adapter. An adapter tells harness.cjs when a
// test begins and ends; the rest is the same for all of them.
'use strict';

const fs = require('fs');
const Module = require('module');
const path = require('path');

const { readFileSync } = fs; // Tests replace the functions of fs.
const env = process.env;
const isWanted = () => env.BELLJAR_HOOKS || env.BELLJAR_SESSION || 'BELLJAR_TEST_FILE' in env;

function afterLoading(actions) {
  const load = Module.prototype.load;
  Module.prototype.load = function (filename) {
    if (path.dirname(filename) === __dirname) {
      // jest would put the hooks through the project's Babel, at every run.
      Object.assign(this, { filename, paths: [] });
      this._compile(readFileSync(filename, 'utf8'), filename);
      this.loaded = true;
      return;
    }
    load.call(this, filename);
    for (const [pattern, action] of actions) {
      if (pattern.test(filename)) action(this);
    }
  };
}

/** A task runner, such as turbo, may pass on NODE_OPTIONS and drop belljar's own variables. */
function restoreVariables() {
  for (let pid = process.ppid; pid > 0 && !isWanted();) {
    for (const entry of readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0')) {
      const [name, value] = entry.split(/=([^]*)/);
      if (/^BELLJAR_(HOOKS|SESSION|PROJECT|TREES)$/.test(name)) env[name] = value;
    }
    pid = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
  }
}

/** vitest colours even a pipe, unless a variable that belljar withholds tells it of an agent. */
function keepPipesPlain(program) {
  if (['CI', 'FORCE_COLOR'].some((name) => name in env)) return;
  if (env.VITEST && env.FORCE_TTY === '') {
    env.FORCE_TTY = 'false';
  } else if (program === 'vitest' && !require('tty').isatty(1) &&
    !process.argv.some((word) => /^--(no-)?color/.test(word))) {
    process.argv.push('--no-color');
  }
}

/** A place for a cache that would be in TMPDIR, where every run would find it empty. */
function withLastingCache(name, use) {
  if (!env.BELLJAR_CACHE) return;
  const directory = `${env.BELLJAR_CACHE}/${name}`;
  try {
    fs.mkdirSync(directory, { recursive: true });
    fs.accessSync(directory, fs.constants.W_OK);
    use(directory);
  } catch (error) {
    // It stays in TMPDIR.
  }
}

/** No variable moves it. A link would not do, as the path is a part of every key in the cache. */
function moveJestCache(config) {
  withLastingCache('jest', (directory) => { config.exports.defaults.cacheDirectory = directory; });
}

function start() {
  const adaptWith = (adapter) => (module) => require(adapter).adapt(module);
  const program = path.parse(process.argv[1] || '').name;
  keepPipesPlain(program);
  if (/\/(playwright|@?playwright(\/test)?\/cli\.js)$/.test(process.argv[1])) {
    withLastingCache('playwright', (directory) => {
      env.PWTEST_CACHE_DIR = env.PWTEST_CACHE_DIR || directory;
    });
  }
  afterLoading([
    [/\/jest-config\/build\/index\.js$/, moveJestCache],
    [/\/jest-circus\/(build\/)?runner\.js$/, adaptWith('./jest.cjs')],
    [/\/mocha\/lib\/mocha\.c?js$/, adaptWith('./mocha.cjs')],
    [/\/playwright\/lib\/(common\/)?globals\.js$/, adaptWith('./playwright.cjs')],
  ]);
  if (env.NODE_TEST_CONTEXT || process.execArgv.includes('--test')) {
    require('./node-test.cjs').adapt();
  } else if (env.VITEST) {
    require('./vitest.cjs').adapt();
  } else if (env.BELLJAR_SESSION || env.BELLJAR_TEST_FILE !== undefined) {
    require('./arguments.cjs').adjust(program);
  }
}

const supported = parseInt(process.versions.node, 10) >= 18;
if (supported && env.BELLJAR_LOADED) {
  try {
    fs.mkdirSync(env.BELLJAR_LOADED);
  } catch (error) {
    // Another process was first.
  }
}
try {
  if (!isWanted()) restoreVariables();
} catch (error) {
  // The search has reached a process outside the sandbox.
}
if (supported && isWanted()) start();
