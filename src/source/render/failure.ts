import { GateplanError } from '../../base/problem.js';
import { MASK } from '../../plan/secrets.js';
import { Redactor } from '../../report/redaction.js';

const MOST_LINES = 4;
const MOST_CHARACTERS = 600;
/** Go prints the values that it chokes on as maps, as JSON, or between backticks. */
const QUOTED_VALUES = /map\[.*|\{\\*".*|`[^`]*`/g;
const NOISE = /^\s*$|^(# )?warning|^level=warn|--debug flag/i;

export interface Failure {
  program: string;
  file: string;
  stderr: string;
  /** The folder that the program worked in. It means nothing to the user. */
  scratch: string;
  /** With no output to show which inputs end in a Secret, all that might are left out. */
  values: Iterable<string>;
  next: string;
}

export function renderFailure({ program, file, stderr, scratch, values, next }: Failure): GateplanError {
  const redactor = new Redactor();
  // A value such as a name may be part of a template's path, which is the most useful part of the message.
  const paths = stderr.match(/[\w./-]+\.(ya?ml|tpl|txt):\d+/g) ?? [];
  redactor.learn(() => [...values].filter((value) => !paths.some((path) => path.includes(value))));
  const lines = redactor.text(stderr.replaceAll(`${scratch}/`, '')).split('\n');
  const start = Math.max(
    0,
    lines.findIndex((line) => /^error:/i.test(line)),
  );
  const told = lines.slice(start).filter((line) => !NOISE.test(line));
  // What follows a line that looks like YAML is the rendered text itself.
  const end = told.findIndex((line) => /^(---|apiVersion:|kind:|data:|stringData:|metadata:)/.test(line));
  const cause = told
    .slice(0, end < 0 ? MOST_LINES : Math.min(end, MOST_LINES))
    .join('\n')
    .replace(/^error: /i, '')
    .replace(QUOTED_VALUES, MASK);
  const message = `${program} failed: ${cause.length > MOST_CHARACTERS ? `...${cause.slice(-MOST_CHARACTERS)}` : cause}`;
  return new GateplanError({ code: 'render-failed', message, next, origin: { file } });
}
