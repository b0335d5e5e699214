import type { Code } from '../../base/codes.js';

/** Why a document cannot be read. Its words are always ours: no text of the file, which may be secret, gets in. */
export class YamlFault extends Error {
  constructor(
    message: string,
    readonly next: string,
    /** Where in the document. */
    public offset = 0,
    readonly code: Code = 'invalid-yaml',
  ) {
    super(message);
  }
}

export function limitExceeded(message: string, next: string, offset: number): YamlFault {
  return new YamlFault(message, next, offset, 'source-limit');
}

export function tooDeep(limit: number, offset: number): YamlFault {
  return limitExceeded(`Values are nested more than ${limit} levels deep.`, 'Flatten the document.', offset);
}
