/** Far above real use (the largest CRDs have 1.4 MB), and low enough to refuse a runaway input quickly. */
export const LIMITS = {
  fileBytes: 32 * 1024 * 1024,
  /** Words, punctuation marks and runs of spaces in one document. The parser's memory grows with them. */
  documentTokens: 2_000_000,
  nesting: 200,
  /** Values that aliases may copy within one file. */
  aliasedValues: 500_000,
  objects: 200_000,
  /** What one run of a renderer may be given, may print, and may take. */
  renderedFiles: 50_000,
  renderedBytes: 256 * 1024 * 1024,
  renderSeconds: 300,
} as const;
