// The calls of include/belljar/watch/protocol.hpp.
'use strict';

// Tests replace the functions of fs.
const { access, closeSync, mkdirSync, openSync, readFileSync } = require('fs');

const ADDRESS = '/dev/null/belljar';
const LONGEST_NAME = 1000; // It must fit in a path, at three bytes for each.
const LONGEST_MESSAGE = 4000;

function say(message) {
  try {
    mkdirSync(`${ADDRESS}/${message}`);
    return true;
  } catch (error) {
    return false;
  }
}

exports.greet = () => {
  // Starts libuv's threads. They work for every test, so they must not begin during one.
  access('/', () => {});
  return say('hello');
};

const spell = (field) =>
  `${field}`.replaceAll('\0', '\\x00').replaceAll('\x1f', '\\x1f').slice(0, LONGEST_NAME);

/**
 * `verb` is "test", "setup" or "skip", and include/belljar/watch/test.hpp says what the fields mean.
 * False if there are writes to fetch.
 */
exports.announce = (verb, { name, file = '', line = 0, isGroup, former = '', group = '' }) => {
  const fields = [name, file, line, isGroup ? 'g' : '', former, group];
  const message = fields.map(spell).join('\x1f');
  const isBare = !name || Buffer.byteLength(message) > LONGEST_MESSAGE;
  return say(`${verb}/${isBare ? spell(name) : message}`);
};

/** A line for each ledger write that was blocked since the last call. */
exports.fetchWrites = () => {
  if (say('check')) return [];
  try {
    const descriptor = openSync(ADDRESS, 'r+');
    const text = readFileSync(descriptor, 'utf8');
    closeSync(descriptor);
    return text.split('\n').map((line) => line.trim()).filter(Boolean);
  } catch (error) {
    return [];
  }
};
