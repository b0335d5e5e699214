// Prints package.json with only the packages that src/ imports, and the bundler. It may import nothing but Node's own.
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

const root = resolve(import.meta.dirname, '..');
const read = (...path) => readFileSync(resolve(root, ...path), 'utf8');

const files = readdirSync(resolve(root, 'src'), { recursive: true }).filter((file) => file.endsWith('.ts'));
const imports = files.flatMap((file) => [...read('src', file).matchAll(/(?:from |import\()'((?:@[\w-]+\/)?[\w-]+)/g)]);
const needed = new Set(['esbuild', ...imports.map(([, name]) => name)]);

const { name, version, devDependencies: all } = JSON.parse(read('package.json'));
const devDependencies = Object.fromEntries(Object.entries(all).filter(([dependency]) => needed.has(dependency)));
console.log(JSON.stringify({ name, version, devDependencies }));
