// For jest's --filter: keeps the one file that belljar chose.
'use strict';

const { chosenPath } = require('./session.cjs');

// From version 30 jest wants paths, and before that objects. It passes over the other kind.
module.exports = () => ({ filtered: [chosenPath, { test: chosenPath }] });
