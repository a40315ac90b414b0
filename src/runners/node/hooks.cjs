// NODE_OPTIONS has every Node process of the run load this file first. It waits for a test runner
// to show itself, and only then loads that runner's adapter. An adapter tells harness.cjs when a
// test begins and ends; the rest is the same for all of them.
'use strict';

const fs = require('fs');
const Module = require('module');
const path = require('path');

const env = process.env;

function afterLoading(adapters) {
  const load = Module.prototype.load;
  Module.prototype.load = function (filename) {
    load.call(this, filename);
    for (const [pattern, adapter] of adapters) {
      if (pattern.test(filename)) require(adapter).adapt(this);
    }
  };
}

function start() {
  afterLoading([
    [/\/jest-circus\/(build\/)?runner\.js$/, './jest.cjs'],
    [/\/mocha\/lib\/mocha\.c?js$/, './mocha.cjs'],
  ]);
  if (env.NODE_TEST_CONTEXT || process.execArgv.includes('--test')) {
    require('./node-test.cjs').adapt();
  } else if (env.VITEST) {
    require('./vitest.cjs').adapt();
  } else if (env.BELLJAR_SESSION || env.BELLJAR_TEST_FILE !== undefined) {
    require('./arguments.cjs').adjust(path.parse(process.argv[1] || '').name);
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
const wanted = env.BELLJAR_HOOKS || env.BELLJAR_SESSION || env.BELLJAR_TEST_FILE !== undefined;
if (supported && wanted) start();
