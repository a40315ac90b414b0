// A Playwright worker tells the main process of each test and hook, just before it begins and after
// it ends. This listens in, and adds a blocked write to the test's result.
'use strict';

const { claim } = require('./harness.cjs');
const session = require('./session.cjs');

function follow(harness, currentTestInfo) {
  let test = null;
  let sharedStep = null;
  return {
    testBegin() {
      test = currentTestInfo();
      const title = test.titlePath.slice(1).join(' › ');
      const project = test.project.name ? `[${test.project.name}] › ` : '';
      harness.enterFile(session.fileName(test.file));
      harness.begin(test, project + title, {
        name: `${project}${harness.place} › ${title}`, line: test.line, former: '',
      });
    },
    // Hooks that a file's tests share run as a part of its first and its last.
    stepBegin({ stepId, category, title }) {
      if (category === 'hook' && /^(before|after)All hook$/.test(title)) {
        sharedStep = stepId;
        harness.interrupt(true);
      }
    },
    stepEnd({ stepId }) {
      if (stepId === sharedStep) harness.interrupt(false);
    },
    testEnd(result) {
      harness.end(test, (offence) => {
        if (offence) {
          result.errors.push({ message: offence.stack, stack: offence.stack });
          // Neither test.fail() nor a retry excuses it.
          Object.assign(result, { status: 'failed', expectedStatus: 'passed' });
          result.hasNonRetriableError = true;
        }
        return result.status;
      });
    },
  };
}

exports.adapt = (globals) => {
  const { send } = process;
  let listeners = null;
  if (!send) return;
  process.send = function (message, ...rest) {
    const { method, params } = message?.params ?? {};
    if (method === 'testBegin' && !listeners) {
      const harness = claim('playwright', { sharesAll: true });
      listeners = harness ? follow(harness, globals.exports.currentTestInfo) : {};
    }
    listeners?.[method]?.(params);
    return send.call(this, message, ...rest);
  };
};
