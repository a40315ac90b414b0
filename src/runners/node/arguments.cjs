// Changes a runner's command line, before the runner reads it, for a run that belljar steers.
'use strict';

const path = require('path');
const session = require('./session.cjs');

/** Takes out options. Those of `valued` take the next word along, unless they hold "=". */
function without(words, flags, valued = []) {
  const name = (word) => word.split('=')[0];
  return words.filter((word, index) => ![...flags, ...valued].includes(name(word)) &&
    !valued.includes(words[index - 1]));
}

// One test cannot meet a threshold for coverage, and a script's other runner may own the file.
const ADJUSTERS = {
  jest(words) {
    words = ['--coverage=false', ...without(words, ['--coverage', '--collectCoverage'])];
    if (session.chosenPath) {
      return [`--filter=${path.join(__dirname, 'jest-filter.cjs')}`, '--passWithNoTests',
        ...without(words, ['--passWithNoTests'], ['--filter'])];
    }
    return session.isTrial
      ? ['--runInBand', ...without(words, ['--runInBand', '-i'], ['--maxWorkers', '-w'])]
      : words;
  },

  vitest(words) {
    words = [...without(words, ['--coverage', '--coverage.enabled']), '--coverage.enabled=false'];
    if (session.chosenPath) {
      // A filter that stays because it looks like an option's value only costs time.
      const isFilter = (word, index) => !/^(-|(run|watch|dev)$)/.test(word) &&
        !/^-(?!-run$)[^=]*$/.test(words[index - 1] || '');
      return [...without(words.filter((word, index) => !isFilter(word, index)),
        ['--passWithNoTests']), session.chosenPath, '--passWithNoTests'];
    }
    return session.isTrial
      ? [...without(words, ['--no-file-parallelism', '--fileParallelism']), '--no-file-parallelism']
      : words;
  },

  mocha: (words) => [...without(words, [], ['--jobs', '-j']), '--jobs=1'],

  // The listing has run `pretest`, which often compiles.
  npm: (words) => (session.chosenPath && session.isSteered ? ['--ignore-scripts', ...words] : words),
};

exports.adjust = (program) => {
  if (Object.hasOwn(ADJUSTERS, program)) {
    process.argv.push(...ADJUSTERS[program](process.argv.splice(2)));
  }
};
