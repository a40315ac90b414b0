// Listens to the Runner that Mocha's run() returns.
'use strict';

const { claim } = require('./harness.cjs');
const session = require('./session.cjs');

const namesIn = (node) => (node.tests
  ? [...node.tests, ...node.suites].flatMap(namesIn)
  : [node.fullTitle()]);
const original = (test) => test.retriedTest?.() ?? test;

function choose(runner, suite) {
  session.arrange(suite.suites, namesIn);
  const matches = (test) => runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
  suite.tests = suite.tests.filter((test) => matches(test) &&
    session.admits(session.fileName(test.file), test.fullTitle(), test.isPending()));
  session.arrange(suite.tests, namesIn);
  for (const inner of suite.suites) choose(runner, inner);
}

function listen(harness, runner) {
  let current = null;
  const enter = (node) => node.file && harness.enterFile(session.fileName(node.file));
  runner.on('start', () => {
    harness.enterFile('');
    if (session.isChoosing) choose(runner, runner.suite);
  });
  runner.on('suite', enter);
  runner.on('test', (test) => {
    current = test;
    enter(test);
    harness.begin(original(test), test.fullTitle());
  });
  runner.on('pending', (test) => {
    if (test !== current) session.log(...['B', 'S', 'E'].map((kind) => kind + test.fullTitle()));
  });
  runner.on('end', () => harness.enterFile(''));

  const { hookUp, runTest } = runner;
  // Mocha reports a test before its afterEach hooks, so writes are looked for on either side.
  runner.runTest = (done) => {
    harness.repoint();
    return runTest.call(runner, (error) => harness.settle(() => {
      done(error ?? harness.offence(original(runner.test)) ?? undefined);
    }));
  };
  runner.hookUp = (name, done) => hookUp.call(runner, name, (...results) => harness.settle(() => {
    if (current) {
      harness.end(original(current), (offence) => {
        const outcome = { passed: 'passed', pending: 'skipped' }[current.state];
        if (offence && outcome) runner.fail(current, offence, true);
        return (!offence && outcome) || 'failed';
      });
      current = null;
    }
    done(...results);
  }));
}

exports.adapt = ({ exports: Mocha }) => {
  let isRunning = false; // Any other Mocha is then part of a test.
  for (const name of ['loadFiles', 'loadFilesAsync']) {
    const load = Mocha.prototype[name];
    Mocha.prototype[name] = function (...values) {
      const harness = !isRunning && claim('mocha');
      if (harness) {
        this.suite.on('pre-require', (_, file) => harness.enterFile(session.fileName(file)));
      }
      return load.apply(this, values);
    };
  }
  const { run } = Mocha.prototype;
  Mocha.prototype.run = function (...values) {
    const runner = run.apply(this, values);
    // In parallel mode this process only gathers what its workers report.
    const harness = !isRunning && !runner.isParallelMode?.() && claim('mocha');
    if (harness) {
      isRunning = true;
      runner.prependListener('end', () => { isRunning = false; });
      listen(harness, runner);
    }
    return runner;
  };
};
