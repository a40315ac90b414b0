// Lists the scripts that came from the repository's other worktrees, for worktrees.cpp. Runners
// load code in ways of their own, but V8's debugger knows of it all.
'use strict';

const { appendFileSync } = require('fs');
const { fileURLToPath } = require('url');

const [log, ...trees] = (process.env.BELLJAR_TREES ?? '').split('\t');
const noted = new Set();

exports.noteForeignScripts = () => {
  if (trees.length === 0 || !process.features.inspector) return;
  const session = new (require('inspector').Session)();
  let text = '';
  session.connect();
  session.on('Debugger.scriptParsed', ({ params: { url } }) => {
    const file = url.startsWith('file:///') ? fileURLToPath(url) : url;
    if (!noted.has(file) && trees.some((tree) => file.startsWith(tree))) text += `${file}\0`;
    noted.add(file);
  });
  session.post('Debugger.enable');
  session.disconnect();
  if (text) appendFileSync(log, text);
};
