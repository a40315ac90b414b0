// vitest takes set-up files only from the project's configuration. But each worker publishes its
// state as the global __vitest_worker__, whose `current` is the file, suite or test that runs.
'use strict';

const { claim, conceal } = require('./harness.cjs');
const session = require('./session.cjs');

const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);
const isOff = (task) => ['skip', 'todo'].includes(task.mode) || Boolean(task.suite && isOff(task.suite));

/** vitest calls a file by its path from the root of its configuration. */
function nameOf(task, file) {
  const project = task.projectName ? `|${task.projectName}| ` : '';
  if (task.filepath) return project + (file ?? task.name);
  return `${nameOf(task.suite ?? task.file, file)} > ${task.name}`;
}

function choose(task, file) {
  if (!task.tasks) {
    if (!session.admits(file, nameOf(task), isOff(task))) task.mode = 'skip';
    return;
  }
  for (const child of task.tasks) choose(child, file);
  session.arrange(task.tasks, (child) => testsIn(child).map((test) => nameOf(test)));
  // Otherwise its beforeAll hooks would run for nothing.
  if (task.tasks.length > 0 && task.tasks.every(isOff)) task.mode = 'skip';
}

/** Calls `listener` with each value that the property is given from now on. */
function onAssignment(owner, name, listener) {
  let value = owner[name];
  const set = (next) => {
    value = next;
    listener(next);
  };
  const get = () => value;
  Reflect.defineProperty(owner, name, { configurable: true, enumerable: true, get, set });
}

/** vitest notes in a test's result when its beforeEach hooks begin and end. */
function aroundBeforeEach(test, listener) {
  onAssignment(test, 'result', (result) => result && onAssignment(result, 'hooks',
    (hooks) => hooks && onAssignment(hooks, 'beforeEach', listener)));
}

function follow(harness, state, realm) {
  const chosen = new WeakSet();
  const running = new Set();

  const finish = (test) => harness.end(test, (offence) => {
    if (offence) {
      const { name, message, stack } = offence;
      // From version 5, errors are printed from the record of each attempt.
      for (const result of [test.result, test.result.attempts?.at(-1) ?? {}]) {
        result.state = 'fail';
        result.errors = [...result.errors ?? [], { name, message, stack }];
      }
      test.result.pending = false;
      test.mode = 'run';
    }
    return { pass: 'passed', skip: 'skipped' }[test.result.state] ?? 'failed';
  });

  onAssignment(state, 'current', (task) => {
    // A result gets its duration last, after retries and hooks, and before it is reported.
    for (const test of running) {
      if (test.result?.duration !== undefined && running.delete(test)) finish(test);
    }
    if (!task) {
      harness.enterFile('');
    } else if (task.filepath) {
      const file = session.fileName(task.filepath);
      harness.enterFile(file, realm);
      if (session.isChoosing && task.tasks.length > 0 && !chosen.has(task)) {
        chosen.add(task);
        choose(task, file);
      }
    } else if (!task.tasks && !task.result) {
      running.add(task);
      (task.onFinished ??= []).push(() => harness.settled());
      aroundBeforeEach(task, () => harness.repoint());
      harness.begin(task, nameOf(task), {
        name: nameOf(task, harness.place), line: task.location?.line, isConcurrent: task.concurrent,
      });
    }
  });
}

exports.adapt = () => {
  const followed = new WeakSet();
  Object.defineProperty = new Proxy(Object.defineProperty, {
    apply(define, self, values) {
      const [realm, name, property] = values;
      const state = name === '__vitest_worker__' && property.value;
      const harness = state && !followed.has(state) && claim('vitest');
      if (harness) {
        followed.add(state);
        conceal(process.env);
        follow(harness, state, realm);
      }
      return define.apply(self, values);
    },
  });
};
