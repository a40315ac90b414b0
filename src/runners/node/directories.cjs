// Gives each test a temporary and a state directory of its own, as belljar_hooks/directories.py
// does, which says how.
'use strict';

// Tests replace the functions of fs.
const {
  existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, symlinkSync, unlinkSync,
} = require('fs');
const { threadId } = require('worker_threads');

const NEVER_LINKED = /^(\.t\d+(-\d+)?|jest_\w+|node-compile-cache)$/;
const RANDOM_END = /[A-Za-z0-9]{6}$/;
const LARGEST_LINKED_FAMILY = 2;
const CLOCK_TICK_MS = 20;
const PRIVATE_DIRECTORY = 0o40700;
const now = Date.now;

function attempt(action, ...values) {
  try {
    return action(...values) ?? true;
  } catch (error) {
    return false;
  }
}

/** One shared directory, and the running test's own. */
class Place {
  constructor(shared, name) {
    this.shared = shared;
    this.name = name;
    this.own = null;
    this.scan = {};
    this.families = new Map();
  }

  /** What tests may look for by name. What mkdtemp made is found by the path that it returned. */
  namedEntries() {
    const changed = attempt(lstatSync, this.shared).mtimeMs;
    if (changed !== this.scan.changed || this.scan.at < changed + CLOCK_TICK_MS) {
      const at = now();
      const families = new Map();
      for (const name of attempt(readdirSync, this.shared) || []) {
        const key = this.familyOf(name);
        if (!families.has(key)) families.set(key, []);
        families.get(key).push(name);
      }
      const names = [...families.values()].filter((all) => all.length <= LARGEST_LINKED_FAMILY);
      this.scan = { changed, at, names: names.flat().filter((name) => !NEVER_LINKED.test(name)) };
    }
    return this.scan.names;
  }

  familyOf(name) {
    if (!this.families.has(name)) {
      const isPrivate = attempt(lstatSync, `${this.shared}/${name}`).mode === PRIVATE_DIRECTORY;
      this.families.set(name, isPrivate ? name.replace(RANDOM_END, '/') : name);
    }
    return this.families.get(name);
  }

  /** The links in the last test's directory, or null if that test left anything else. */
  linksIfUntouched() {
    const names = this.own && attempt(lstatSync, this.own).mode === PRIVATE_DIRECTORY &&
      attempt(readdirSync, this.own);
    const isOurs = (name) => attempt(readlinkSync, `${this.own}/${name}`) === `${this.shared}/${name}`;
    return names && names.every(isOurs) ? names : null;
  }

  /** Leaves links to the named entries, where there are these now. */
  relink(links) {
    const missing = new Set(this.namedEntries());
    for (const name of links) {
      if (!missing.delete(name)) attempt(unlinkSync, `${this.own}/${name}`);
    }
    for (const name of missing) attempt(symlinkSync, `${this.shared}/${name}`, `${this.own}/${name}`);
  }
}

exports.Directories = class {
  /** `settings` is the value of BELLJAR_HOOKS. */
  constructor(settings) {
    const [tmp, state, ...variables] = settings.split('\t');
    this.places = [new Place(tmp, 't'), new Place(state, 's')];
    this.parent = `${tmp}/.t${process.pid}-${threadId}`;
    this.count = 0;
    this.sharedValues = variables.map((entry) => entry.split(/=(.*)/s));
    // Any other value of a variable is the suite's own, and is left alone.
    this.ourValues = new Set(this.sharedValues.map(([, value]) => value));
  }

  renew() {
    const pair = () => `${this.parent}/${this.count}`;
    const last = pair();
    const links = this.places.map((place) => place.linksIfUntouched());
    this.count++;
    const isRecycled = links.every(Boolean) && attempt(renameSync, last, pair());
    if (isRecycled) {
      attempt(symlinkSync, '.', last);
    } else {
      while (existsSync(pair())) this.count++;
    }
    const isFirst = !isRecycled && !existsSync(this.parent);
    this.places.forEach((place, index) => {
      place.own = `${pair()}/${place.name}`;
      if (!isRecycled) attempt(mkdirSync, place.own, { recursive: true, mode: 0o700 });
      if (isFirst) attempt(symlinkSync, place.shared, `${this.parent}/${place.name}`);
      place.relink(isRecycled ? links[index] : []);
    });
  }

  enter(environments) {
    this.renew();
    this.pointAtOwn(environments);
  }

  pointAtOwn(environments) {
    this.point(environments, (value) => this.places.reduce(
      (text, place) => text.replaceAll(place.shared, place.own), value));
  }

  leave(environments) {
    this.point(environments, (value) => value);
  }

  point(environments, translate) {
    for (const [name, shared] of this.sharedValues) {
      const value = translate(shared);
      this.ourValues.add(value);
      for (const env of environments) {
        if (this.ourValues.has(env[name])) env[name] = value;
      }
    }
  }
};
