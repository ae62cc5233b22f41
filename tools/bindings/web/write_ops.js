// Prints src/ops.ts, the types of the registry's ops, by asking the module in dist/.

import { readFileSync } from 'node:fs';
import instantiate from './dist/tessera.js';

const TYPES = {
  integer: 'number',
  real: 'number',
  value: 'TensorLike | bigint | boolean',
  count: 'number | Tensor',
  tensor: 'TensorLike',
  range: 'Range',
  text: 'string',
  switch: 'boolean',
};

const camelCase = (name) => name.replace(/_(.)/g, (_, first) => first.toUpperCase());

function typeOf({ kind, choices, isList }) {
  const type = TYPES[kind] ?? choices.map((choice) => `'${choice}'`).join(' | ');
  return isList && kind !== 'range' ? `${type} | readonly (${type})[]` : type;
}

/** Options come last, after as many of the ordered arguments as are given. */
function signatures(op) {
  const ordered = op.parameters.filter(({ use }) => use !== 'named');
  const named = op.parameters.filter(({ use }) => use !== 'required');
  const options = `options: { ${named.map((each) => `${camelCase(each.name)}?: ${typeOf(each)}`).join('; ')} }`;
  const word = (each) =>
    each.isList
      ? `...${camelCase(each.name)}: (${typeOf(each)})[]`
      : `${camelCase(each.name)}: ${typeOf(each)}`;
  const lists = [];
  const least = ordered.findLastIndex(({ use }) => use === 'required') + 1;
  for (let count = least; count <= ordered.length; count++) {
    const words = ordered.slice(0, count).map(word);
    lists.push(words.join(', '));
    if (named.length > 0) lists.push(`...values: [${[...words, options].join(', ')}]`);
  }
  const result = op.givesSeveral ? 'Tensor[]' : 'Tensor';
  return lists
    .map((list) => `  /** ${op.summary}. */\n  ${camelCase(op.name)}(${list}): ${result};\n`)
    .join('');
}

const wasm = readFileSync(new URL('dist/tessera.wasm', import.meta.url));
const instantiateWasm = (imports, done) =>
  WebAssembly.instantiate(wasm, imports).then(({ instance }) => done(instance));
const ops = (await instantiate({ instantiateWasm })).ops();
console.log(`import type { Tensor, TensorLike } from './tensor.js';
import type { Range } from './types.js';

export interface TensorOps {
${ops.map(signatures).join('')}}

export interface EngineOps {
${ops
  .filter((op) => op.creates)
  .map(signatures)
  .join('')}}`);
