// Which tests a verb wants run and in what order, and the log of what became of them.
// logging_runners.cpp describes the variables and the files.
'use strict';

const { appendFileSync, existsSync, readFileSync } = require('fs');
const path = require('path');

const env = { ...process.env };
const exchange = env.BELLJAR_SESSION;
const root = env.INIT_CWD || process.cwd(); // npm may have changed directory.
const project = env.BELLJAR_PROJECT || root;

const records = (name) => readFileSync(`${exchange}/${name}`, 'utf8').split('\0').slice(0, -1);
const schedule = Object.fromEntries(exchange ? records('schedule').map((r) => r.split('=')) : []);
const places = exchange && existsSync(`${exchange}/only`)
  ? new Map(records('only').map((name, place) => [name, place]))
  : null;

/** A name as it comes back from belljar: without NUL or half a surrogate pair. */
const spell = (name) => Buffer.from(name.replaceAll('\0', '\\x00')).toString();
const digest = (text) => require('crypto').createHash('sha256').update(text).digest('hex');

function log(...entries) {
  // Opened each time, because a test may close every descriptor.
  if (exchange) appendFileSync(`${exchange}/log`, entries.map((e) => `${spell(e)}\0`).join(''));
}

const counts = new Map();

function count(key) {
  counts.set(key, (counts.get(key) || 0) + 1);
  return counts.get(key);
}

function isInShard(file, name) {
  const turn = places ? places.get(name) : parseInt(digest(file).slice(0, 6), 16) + count(file);
  return turn % Number(env.BELLJAR_SHARDS) === Number(env.BELLJAR_SHARD);
}

exports.isSteered = Boolean(exchange);
exports.isListing = schedule.order === 'list';
/** shake's runs: one file at a time, in the directories that they would share without belljar. */
exports.isTrial = schedule.share_directories === '1' && !exports.isListing;
exports.chosenName = env.BELLJAR_TEST;
exports.chosenPath = env.BELLJAR_TEST_FILE && path.resolve(root, env.BELLJAR_TEST_FILE);
/** Whether admits() and arrange() may change anything. */
exports.isChoosing = exports.isSteered || env.BELLJAR_TEST_FILE !== undefined;
exports.fileName = (file) => (file ? path.relative(root, file) : '');
/** Of what fileName() gave. It is the same wherever the runner was started. */
exports.fromProject = (file) => file && path.relative(project, path.resolve(root, file));
exports.log = log;

/** Whether a test is to run. Call it once for each of a file's tests, in their natural order. */
exports.admits = (file, rawName, skipped) => {
  const name = spell(rawName);
  const number = count(`${file}\0${name}`);
  if (exports.isListing) {
    log(`P${file}`, `#${number}`, (skipped ? 'D' : 'T') + name);
    return false;
  }
  return (env.BELLJAR_TEST_FILE ?? file) === file &&
    (env.BELLJAR_TEST === undefined ||
      (env.BELLJAR_TEST === name && number === Number(env.BELLJAR_TEST_NUMBER || 1))) &&
    (!places || places.has(name)) && (!env.BELLJAR_SHARDS || isInShard(file, name));
};

/** Puts the tests and suites of one suite in order. `namesIn` gives all the tests within one. */
exports.arrange = (children, namesIn) => {
  const keyOf = {
    shuffled: (child) => digest(`${schedule.seed} ${namesIn(child)[0]}`),
    as_selected: (child) => namesIn(child).reduce(
      (first, name) => Math.min(first, places.get(spell(name)) ?? first), places.size),
  }[schedule.order];
  if (keyOf) {
    const keys = new Map(children.map((child) => [child, keyOf(child)]));
    children.sort((a, b) => (keys.get(a) > keys.get(b)) - (keys.get(a) < keys.get(b)));
  } else if (schedule.order === 'reversed') {
    children.reverse();
  }
};
