// The kubeconfig input is a path, or the file itself from a secret.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseDocument, visit } from 'yaml';

const CREDENTIAL = /token|password|secret|key-data|^value$/;
/** Masking a short value, such as "true", would garble the whole log. */
const SHORTEST_SECRET = 8;

interface Places {
  workspace: string;
  temp: string;
  mask(secret: string): void;
}

/** The path of the kubeconfig. Content goes to a private file, which is removed when the process ends. */
export function kubeconfigPath(input: string, { workspace, temp, mask }: Places): string {
  const content = contentOf(input);
  if (content === undefined) return resolve(workspace, input);
  for (const secret of credentialsIn(content)) mask(secret);
  const folder = mkdtempSync(join(temp, 'gateplan-kubeconfig-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const file = join(folder, 'config');
  writeFileSync(file, content, { mode: 0o600 });
  return file;
}

/** Secrets are often stored in base64. */
function contentOf(input: string): string | undefined {
  const decoded = /^[A-Za-z\d+/=\s]+$/.test(input) ? Buffer.from(input, 'base64').toString() : '';
  if (/\bclusters"?:/.test(decoded)) return decoded;
  return /\n|^\{|\bclusters"?:/.test(input) ? input : undefined;
}

/** The runner masks a secret as it was stored, but not the values inside it. */
function credentialsIn(content: string): string[] {
  const document = parseDocument(content, { uniqueKeys: false, logLevel: 'silent' });
  const values = document.errors.length > 0 ? [content] : [];
  visit(document, {
    Pair(_, { key, value }) {
      if (CREDENTIAL.test(String(key))) values.push(String(value));
    },
  });
  const lines = values.flatMap((value) => value.split('\n')).map((line) => line.trim());
  return [...new Set(lines)].filter((line) => line.length >= SHORTEST_SECRET);
}
