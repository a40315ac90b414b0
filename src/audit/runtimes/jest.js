// Logs the variables that jest's tests read. jest runs each test file in a vm context whose
// process.env is a plain copy, so those reads never reach libc. Node loads this file first.
'use strict';

const fs = require('fs');
const vm = require('vm');

const log = `${__dirname}/jest.${process.pid}`;
const logged = new Set();
const watched = new WeakSet();

/** FILE:LINE of the code that called `trap`. */
function placeOf(trap) {
    const holder = {};
    Error.captureStackTrace(holder, trap);
    const found = /[( ](\/.*:\d+):\d+\)?$/m.exec(String(holder.stack));
    return found ? found[1] : '';
}

function note(context, event, trap) {
    const state = context.expect && context.expect.getState ? context.expect.getState() : {};
    const test = String(state.currentTestName || '').replace(/\n/g, ' ');
    const key = `${event}\n${state.testPath}\n${test}`;
    if (!logged.has(key)) {
        logged.add(key);
        fs.appendFileSync(log, `test ${test}\nplace ${placeOf(trap)}\n${event}\n`);
    }
}

function watch(context) {
    const inner = context && context.process;
    if (!inner || inner === process || !inner.env || inner.env === process.env ||
        watched.has(inner)) {
        return;
    }
    watched.add(inner);
    const plain = inner.env;
    const inherited = {...plain};
    let copying = []; // The keys that a copy will ask for next, in that order.

    // A value that the tests set, or a variable that they removed, is their own.
    function read(name, trap) {
        if (typeof name === 'string' && !name.includes('\n') && plain[name] === inherited[name]) {
            note(context, `getenv ${name}`, trap);
        }
    }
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
            note(context, 'copy', traps.ownKeys);
            copying = Object.keys(target);
            return Reflect.ownKeys(target);
        },
    };
    const proxy = new Proxy(plain, traps);
    inner.env = proxy;

    // structuredClone refuses a proxy.
    const clone = context.structuredClone;
    if (clone) {
        context.structuredClone = (value, ...rest) =>
            clone(value === proxy ? {...proxy} : value, ...rest);
    }
}

// jest loads each module with one of these two, after it has made the context's process.
const {runInContext} = vm.Script.prototype;
vm.Script.prototype.runInContext = function (context, ...rest) {
    watch(context);
    return runInContext.call(this, context, ...rest);
};
const {compileFunction} = vm;
vm.compileFunction = function (code, parameters, options) {
    watch(options && options.parsingContext);
    return compileFunction.call(this, code, parameters, options);
};
