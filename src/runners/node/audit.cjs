// For `belljar audit`: logs the variables that jest's tests read. Each test file gets its own copy
// of process.env, so those reads never reach libc. belljar/audit/runtime_logs.hpp has the format.
'use strict';

const { appendFileSync } = require('fs');

const VARIABLE = 'BELLJAR_AUDIT_LOGS';
const directory = process.env[VARIABLE];
const logged = new Set();

/** FILE:LINE of the code that called `trap`. */
function placeOf(trap) {
  const holder = {};
  Error.captureStackTrace(holder, trap);
  return /[( ](\/.*:\d+):\d+\)?$/m.exec(String(holder.stack))?.[1] ?? '';
}

/** Watches the environment of the test file whose globals are `realm`. */
exports.watch = (realm, harness) => {
  if (!directory) return;
  const copy = realm.process.env;
  delete copy[VARIABLE];
  const inherited = { ...copy };
  let copying = []; // The keys that a copy will ask for next, in that order.

  const note = (event, trap) => {
    const test = (harness.soleTest()?.name ?? '').replaceAll('\n', ' ');
    const key = [event, harness.file, test].join('\n');
    const place = logged.has(key) ? __dirname : placeOf(trap);
    if (place.startsWith(__dirname)) return;
    logged.add(key);
    appendFileSync(`${directory}/jest.${process.pid}`, `test ${test}\nplace ${place}\n${event}\n`);
  };
  // A value that the tests set, or a variable that they removed, is their own.
  const read = (name, trap) => {
    if (typeof name === 'string' && !name.includes('\n') && copy[name] === inherited[name]) {
      note(`getenv ${name}`, trap);
    }
  };
  const traps = {
    get(target, name) {
      if (copying[0] === name) {
        copying.shift();
      } else {
        copying = [];
        read(name, traps.get);
      }
      return target[name];
    },
    has(target, name) {
      read(name, traps.has);
      return name in target;
    },
    ownKeys(target) {
      note('copy', traps.ownKeys);
      copying = Object.keys(target);
      return Reflect.ownKeys(target);
    },
  };
  realm.process.env = new Proxy(copy, traps);
};
