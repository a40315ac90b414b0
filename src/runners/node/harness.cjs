// What happens around each test, whichever runner it belongs to: its name for the supervisor, its
// directories, and its entry in the log.
'use strict';

const { setImmediate, setTimeout } = require('timers'); // Tests replace the global ones.
const { Directories } = require('./directories.cjs');
const session = require('./session.cjs');
const supervisor = require('./supervisor.cjs');
const { noteForeignScripts } = require('./worktrees.cjs');

const { getActiveResourcesInfo, nextTick } = process;
const realEnvironment = process.env;
const MOST_WAITS_FOR_FILES = 500;
const OUR_VARIABLE =
  /^BELLJAR_(HOOKS|SESSION|LOADED|PROJECT|TREES|CACHE|SHARDS?|TEST(_FILE|_NUMBER)?)$/;

/** How many Node's threads have yet to finish. */
const fileOperations = () =>
  getActiveResourcesInfo().filter((kind) => kind.startsWith('FSReq')).length;

/** Hides what loaded the hooks from the suite, and so from any runner that a test starts. */
function conceal(env) {
  const takeOut = (name, entry, separator) => {
    if (!env[name]?.includes(entry)) return;
    env[name] = env[name].split(separator).filter((part) => part !== entry).join(separator);
    if (!env[name]) delete env[name];
  };
  takeOut('NODE_OPTIONS', `--require=${__dirname}/hooks.cjs`, ' ');
  takeOut('PATH', __dirname, ':');
  if (session.chosenPath) delete env.npm_config_ignore_scripts;
  for (const name of Object.keys(env)) {
    if (OUR_VARIABLE.test(name)) delete env[name];
  }
}

function errorFor(writes) {
  if (writes.length === 0) return null;
  const error = new Error(
    `belljar blocked a write to a ledger: ${[...new Set(writes)].join('\n  ')}\n` +
    'Point the test at $TMPDIR.');
  error.stack = `Error: ${error.message}`;
  return error;
}

class Harness {
  /** `sharesAll`: what one test starts, such as a browser, serves the next ones too. */
  constructor(settings, { sharesAll = false } = {}) {
    this.isWatched = Boolean(settings) && supervisor.greet();
    this.sharesAll = sharesAll;
    const perTest = settings?.includes('\t') && !session.isTrial && !sharesAll;
    this.directories = perTest ? new Directories(settings) : null;
    this.running = new Set();
    this.records = new WeakMap();
    this.file = this.place = ''; // From the working directory, and from the project.
    this.crowded = false; // Several tests have run at once, and some still do.
    this.waitsForFiles = this.isWatched;
    this.realm = globalThis;
    this.watchedTimers = new WeakSet();
  }

  environments() {
    return new Set([realEnvironment, process.env, this.realm.process?.env ?? process.env]);
  }

  /** The code of this file, or of none, runs from now on, with the globals of `realm`. */
  enterFile(file, realm = this.realm) {
    this.realm = realm;
    if (file !== this.file) {
      if (this.file) noteForeignScripts();
      this.file = file;
      this.place = session.fromProject(file);
      this.announce();
    }
  }

  soleTest() {
    return this.running.size === 1 && !this.crowded ? this.running.values().next().value : null;
  }

  fileLabel(words) {
    const spell = (file) => file && `(${file}, ${words})`;
    return { name: spell(this.place), file: this.place, former: spell(this.file) };
  }

  crowdLabel() {
    return { ...this.fileLabel('whose tests run at the same time'), isGroup: true };
  }

  label() {
    if (this.crowded) return this.crowdLabel();
    return (!this.interrupted && this.soleTest()?.label) || this.fileLabel('outside any test');
  }

  /** False if there are writes to collect. */
  announce(label = this.label()) {
    const verb = (this.running.size > 0 || this.inStrayTimer) && !this.sharesAll ? 'test' : 'setup';
    return !this.isWatched || supervisor.announce(verb, label);
  }

  /** Shared set-up begins or ends in the middle of a test. */
  interrupt(interrupted) {
    this.collectWrites();
    this.interrupted = interrupted;
    this.announce();
  }

  /** Charges the writes that were blocked until now to the running test, if there is just one. */
  collectWrites() {
    const writes = this.isWatched ? supervisor.fetchWrites() : [];
    if (!this.inStrayTimer && !this.interrupted) this.soleTest()?.writes.push(...writes);
  }

  /** For a runner that starts tests together without saying when. */
  setCrowded(crowded) {
    this.crowded = this.staysCrowded = crowded;
    this.announce();
  }

  /**
   * `test` is any object that stands for the test, and is the same when it is tried again. `name`
   * is the runner's for it, and `label` what to tell the supervisor besides or instead.
   */
  begin(test, name, { isConcurrent, ...label } = {}) {
    if (!this.records.has(test)) {
      const group = isConcurrent ? this.crowdLabel().name : '';
      label = { name: `${this.place} > ${name}`, file: this.place, former: name, group, ...label };
      this.records.set(test, { name, label, writes: [] });
      session.log(`B${name}`);
    }
    if (this.running.size > 0) this.collectWrites();
    this.inStrayTimer = false;
    this.crowded ||= this.running.size > 0;
    this.running.add(this.records.get(test));
    // A test that joins others shares their directories, which must not change under them.
    if (!this.crowded) this.directories?.enter(this.environments());
    if (this.isWatched && !this.sharesAll) this.watchTimers();
    // Earlier writes are not this test's. belljar reports them when the run ends.
    if (!this.announce()) supervisor.fetchWrites();
  }

  /** A hook may have put back a copy of process.env from before the test. */
  repoint() {
    if (this.soleTest()) this.directories?.pointAtOwn(this.environments());
  }

  /** An error if the test has tried to write a ledger, in this attempt or an earlier one. */
  offence(test) {
    this.collectWrites();
    return errorFor(this.records.get(test)?.writes ?? []);
  }

  /**
   * `judge` gets the test's offence, and returns "passed", "skipped" or "failed". Does nothing for
   * a test that is not running.
   */
  end(test, judge) {
    const record = this.records.get(test);
    const isCharged = record === this.soleTest() && !this.inStrayTimer;
    const labels = [record?.label, ...this.crowded ? [this.crowdLabel()] : []];
    if (!this.running.delete(record)) return;
    if (this.running.size === 0) {
      this.crowded = Boolean(this.staysCrowded);
      this.directories?.leave(this.environments());
      const writes = this.announce() ? [] : supervisor.fetchWrites();
      if (isCharged) record.writes.push(...writes);
    }
    const outcome = judge(errorFor(record.writes));
    if (outcome === 'skipped' && this.isWatched) {
      for (const label of labels) supervisor.announce('skip', label);
    }
    // A failure is logged as a test that never ended, so that a retry can still pass.
    if (outcome === 'skipped') session.log(`S${record.name}`);
    if (outcome !== 'failed') session.log(`E${record.name}`);
  }

  /** Calls back once the file operations that nobody awaited are done: they are this test's. */
  settle(callback, waits = 0) {
    if (!this.waitsForFiles) return callback();
    const check = () => {
      if (fileOperations() === 0) return callback();
      this.waitsForFiles = waits < MOST_WAITS_FOR_FILES; // A read from a pipe may never end.
      return setTimeout(() => this.settle(callback, waits + 1), 1);
    };
    return nextTick(check);
  }

  settled() {
    return new Promise((resolve) => this.settle(resolve));
  }

  /** Keeps a timer that outlives its test from getting a later test blamed. */
  watchTimers() {
    if (this.watchedTimers.has(this.realm)) return;
    this.watchedTimers.add(this.realm);
    const harness = this;
    const apply = (start, self, [callback, ...rest]) => {
      const owner = this.inStrayTimer || this.soleTest();
      const watched = function (...values) {
        if (!harness.running.has(owner)) harness.enterStrayTimer(owner);
        return callback.apply(this, values);
      };
      return start.call(self, owner && typeof callback === 'function' ? watched : callback, ...rest);
    };
    for (const name of ['setTimeout', 'setInterval']) {
      if (this.realm[name]) this.realm[name] = new Proxy(this.realm[name], { apply });
    }
  }

  /** The timer has the name while its callback runs, and while file operations that it began do. */
  enterStrayTimer(owner) {
    const earlier = fileOperations();
    const wasStray = this.inStrayTimer;
    this.collectWrites();
    this.inStrayTimer = owner;
    const isGroup = this.running.size > 0;
    const present = this.label();
    const spell = (key, orElse) => `(a timer that ${owner.label[key]} left running` +
      `${orElse ? `, or else ${present[key]}` : ''})`;
    // belljar.known needs a name that does not depend on when the timer fires. If operations were
    // under way already, a write is most likely one of theirs.
    const group = earlier > 0 ? present.group || present.name : spell('name', false);
    const name = spell('name', isGroup);
    this.announce({ name, former: spell('former', isGroup), isGroup, group });
    const leave = () => {
      this.collectWrites();
      this.inStrayTimer = false;
      this.announce();
    };
    // This comes after the callback, and after the promises that it has settled.
    Promise.resolve().then(() => nextTick(() => {
      if (fileOperations() > earlier) setImmediate(() => this.settle(leave));
      else if (!wasStray) leave();
    }));
  }
}

let claimed = null;

/** The harness, for the first runner of this process to ask. Another is part of some test. */
exports.claim = (runner, options) => {
  if (!claimed) {
    claimed = { runner, harness: new Harness(realEnvironment.BELLJAR_HOOKS, options) };
    process.on('exit', noteForeignScripts);
    conceal(realEnvironment);
    if (session.isListing) session.log('L');
  }
  return claimed.runner === runner ? claimed.harness : null;
};

exports.conceal = conceal;
