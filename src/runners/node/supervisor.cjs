// The calls of include/belljar/watch/protocol.hpp.
'use strict';

// Tests replace the functions of fs.
const { closeSync, mkdirSync, openSync, readFileSync } = require('fs');

const ADDRESS = '/dev/null/belljar';
const LONGEST_NAME = 1000; // It must fit in a path, at three bytes for each.

function say(message) {
  try {
    mkdirSync(`${ADDRESS}/${message}`);
    return true;
  } catch (error) {
    return false;
  }
}

exports.isPresent = () => say('hello');

exports.announce = (name) => say(`test/${name.replaceAll('\0', '\\x00').slice(0, LONGEST_NAME)}`);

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
