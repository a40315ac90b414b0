// jest-circus tells a test environment's handleTestEvent of all that happens. This adds one to
// whichever environment the project uses, on its way into the `testRunner`.
'use strict';

const { claim } = require('./harness.cjs');
const session = require('./session.cjs');

const titlesOf = (node) => (node.parent ? [...titlesOf(node.parent), node.name] : []);
const testsIn = (node) => (node.children ? node.children.flatMap(testsIn) : [node]);

function isSkipped(test, state) {
  const isOff = (node) => node && (['skip', 'todo'].includes(node.mode) || isOff(node.parent));
  return isOff(test) || (state.hasFocusedTests && test.mode !== 'only') ||
    Boolean(state.testNamePattern && !state.testNamePattern.test(titlesOf(test).join(' ')));
}

function makeHandler(harness, path, project) {
  const file = session.fileName(path);
  const nameOf = (test) => (project ? `${project}: ` : '') + titlesOf(test).join(' › ');
  const arrange = (block) => {
    block.children?.forEach(arrange);
    if (block.children) session.arrange(block.children, (child) => testsIn(child).map(nameOf));
  };
  const toRun = new Set();
  let hasConcurrent = false;
  const lineOf = (test) => /^\d+/.exec(`${test.asyncError?.stack}`.split(`${path}:`)[1])?.[0];

  return async ({ name, test }, state) => {
    if (name === 'run_start') {
      for (const each of testsIn(state.rootDescribeBlock)) {
        const skipped = isSkipped(each, state);
        if (session.isChoosing && !session.admits(file, nameOf(each), skipped)) {
          each.mode = 'skip';
        } else if (!skipped) {
          toRun.add(each);
        }
        hasConcurrent ||= each.concurrent && !skipped;
      }
      if (session.isSteered) arrange(state.rootDescribeBlock);
      // Before version 30, concurrent tests all start with the file.
      harness.setCrowded(toRun.size > 1 && [...toRun].some((each) => each.concurrent));
    } else if (name === 'test_start' && toRun.has(test)) {
      harness.begin(test, nameOf(test), {
        name: `${harness.place} › ${nameOf(test)}`,
        isConcurrent: hasConcurrent,
        line: lineOf(test),
      });
    } else if (name === 'hook_success') {
      harness.repoint();
    } else if (name === 'test_done') {
      await harness.settled();
      harness.end(test, (offence) => {
        if (offence) test.errors.push(offence);
        return test.errors.length > 0 ? 'failed' : 'passed';
      });
    } else if (name === 'test_skip') {
      harness.end(test, () => 'skipped');
    }
  };
}

exports.adapt = (circus) => {
  const harness = claim('jest');
  if (!harness) return;
  const runFile = circus.exports.default ?? circus.exports;
  circus.exports = async (globalConfig, config, environment, runtime, path, ...rest) => {
    const ours = makeHandler(harness, path, config.displayName?.name);
    const theirs = environment.handleTestEvent?.bind(environment);
    environment.handleTestEvent = async (event, state) => {
      if (theirs) await theirs(event, state);
      await ours(event, state);
    };
    harness.enterFile(session.fileName(path), environment.global);
    require('./audit.cjs').watch(environment.global, harness);
    try {
      return await runFile(globalConfig, config, environment, runtime, path, ...rest);
    } finally {
      harness.setCrowded(false);
      harness.enterFile('', globalThis);
    }
  };
};
