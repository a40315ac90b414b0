// node --test starts a process for each file. Its public hooks would turn a plain script into a
// file of tests, so this waits for the first Test, which async_hooks shows, and wraps that class.
'use strict';

const { createHook } = require('async_hooks');
const { claim } = require('./harness.cjs');
const session = require('./session.cjs');

const nameOf = (test) => (test.parent?.parent ? `${nameOf(test.parent)} > ` : '') + test.name;

function wrap(harness, Test, fileOf) {
  // A subtest is part of the test that starts it.
  const isInTest = (node) => Boolean(node?.parent) && (node.constructor === Test || isInTest(node.parent));
  const isUnwanted = (suite) => session.isListing || (session.chosenName !== undefined &&
    suite?.parent && !isInTest(suite) && !session.chosenName.startsWith(`${nameOf(suite)} > `));
  // A real TestHook would cost as much as a test.
  const settling = { run: () => harness.settled() };
  const { postRun, run } = Test.prototype;

  Test.prototype.run = function (...values) {
    if (this.constructor.name === 'TestHook') {
      if (isUnwanted(this.parentTest)) this.fn = () => {};
      if (harness.running.size === 0) harness.enterFile(fileOf(this));
      return run.apply(this, values).finally(() => harness.repoint());
    }
    if (this.parent && !isInTest(this.parent)) {
      if (session.isChoosing && !session.admits(fileOf(this), nameOf(this), this.skipped)) {
        this.fn = () => {};
        this.skip();
      } else if (!this.skipped) {
        if (harness.waitsForFiles) this.hooks?.after?.push(settling);
        harness.enterFile(fileOf(this));
        harness.begin(this, nameOf(this), {
          line: session.fileName(this.loc?.file) === fileOf(this) ? this.loc?.line : 0,
          isConcurrent: Boolean(this.parent.parent) && this.parent.concurrency > 1,
        });
      }
    }
    return run.apply(this, values);
  };

  Test.prototype.postRun = function (...values) {
    harness.end(this, (offence) => {
      if (offence) {
        Object.assign(this, { skipped: false, isTodo: false, expectFailure: false, passed: false });
        this.fail(offence);
      }
      return this.skipped || this.isTodo ? 'skipped' : this.passed ? 'passed' : 'failed';
    });
    return postRun.apply(this, values);
  };
}

/** Has the process that starts the others run just the chosen file. */
function narrow() {
  const takesGlobs = parseInt(process.versions.node, 10) >= 21;
  const { chosenPath: path } = session;
  process.argv.splice(1, Infinity, takesGlobs ? path.replace(/[*?[{(]/g, '[$&]') : path);
}

exports.adapt = () => {
  const isChild = !process.execArgv.includes('--test');
  if (!isChild && session.chosenPath) narrow();
  if (!isChild && !/isolation[= ]none/.test(process.execArgv.join(' '))) return;

  const harness = claim('node');
  const ownFile = isChild ? session.fileName(process.argv[1]) : '';
  harness.enterFile(ownFile);
  let isPlainScript = isChild;
  const hook = createHook({
    init(id, type, trigger, resource) {
      if (type !== 'Test') return;
      hook.disable();
      isPlainScript = false;
      // Without isolation the root is older than this hook, so the first may be a subclass's.
      const base = Object.getPrototypeOf(resource.constructor);
      wrap(harness, base.name === 'Test' ? base : resource.constructor,
        (test) => ownFile || session.fileName(test.loc?.file));
    },
  }).enable();

  // Node counts a file that defines no test as one.
  process.on('exit', (status) => {
    if (isPlainScript && session.isSteered && session.admits(ownFile, ownFile, false) && !status) {
      session.log(`B${ownFile}`, `E${ownFile}`);
    }
  });
};
