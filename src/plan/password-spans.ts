// Where a text may hold a password. Its syntax is unknown, so what follows a credential's name counts until it surely ends.
import { isOrdinaryWord } from './secret-parts.js';

interface Span {
  from: number;
  to: number;
}

const PASSWORD_NAME = /pass(word|wd|phrase)|(pwd|(?<!by|com|proxy_|cgi_|grpc_)pass|masterauth|authorization)$/i;
/** Under these, an ordinary word is more likely a setting, or a Secret's name. */
const KEY_NAME =
  /(secret|token|credential|(api|access|secret|private|encryption|license|signing|master)key|(^|[_.-])(key|key_base|auth|salt|pw|cookie))s?$/i;
/** Which of several credentials it is. */
const QUALIFIER = /([_.-]?\d+|[_.-](old|new|prev|previous|next|current|b64|base64))+$/i;
/** Such a name is about a password, and holds none. */
const ABOUT =
  /(file|path|dir|name|ref|length|policy|encryption|encoder|method|type|authentication|timeout|lifetime|days|age|enabled?|required|ur[il])$/i;
/** A switch, a variable or an address. */
const NO_PASSWORD = /^(true|false|yes|no|on|off|null|none|\(secret\)|--.*|\$[({].*|\w+:\/\/.*|)$|\n/i;
const FILE = /^(\/[\w.-]+){2,}$/;
const WORD = /[\w.-]+/g;
const HINT = /pass|pw|secret|token|cred|key|auth|salt|cookie/i;
/** The password of `user:password@host`, in a URL or a driver's own form of one. */
const LOGIN =
  /(?<=:\/\/[^\s:/@]{0,256}:)(?!\d+\/)\S+(?=@)|(?<=:\/\/[^\s:/@]{0,256}:)[^\s/]+(?=@)|(?<=(?:^|[\s="'])[\w.-]{1,64}:)(?!\/\/)\S+(?=@\w*\()/g;
const ADDRESS =
  /\b(?<scheme>[a-z][a-z\d+]{0,31}):\/\/(?:(?<user>[^\s:/@"']+)(?::[^\s/@]*)?@)?[^\s/?#"'<>]+(?<rest>[^\s"'<>]*)/dgi;
/** Whoever knows such an address may use it. */
const CALLED_BY_KEY = /hook|ping\b|heartbeat|slack|discord|teams/i;
/** Words, perhaps with a version or a short number, as in `validate-apps-v1` or `getUserProfile2`. */
const WORDS = /^(?:(?:[A-Z]?[a-z]{2,15}|v(?=\d))(?![a-z])\d{0,2}(?:[-_.]|(?=[A-Z])|(?<=v\d)(?=[a-z])|$))+$/;
/** Clients that take a password after a flag of one letter. */
const IN_COMMAND =
  /(?<=\bcurl\b[^\n]{0,512} (?:-u|--user)[ =]?["']?[^\s:]{1,64}:|\b(?:mysql|mariadb)[\w-]{0,8}\b[^\n]{0,512} -p["']?|\b(?:redis|valkey)-cli\b[^\n]{0,512} -a ["']?)[^\s"']+/g;
/** A flag with its value, a setting of a file or a connection string, or a line such as Redis's `requirepass WORD`. */
const SETTING =
  /(?<![\w.-])(?<name>[\w.-]+)(?<joint>["']?[ \t]*[=:][ \t]*["']?|(?<=(?:^|\s)--[\w-]+|^\w+)[ \t]+["']?)(?=(?<value>(?<=")[^"\n]+|(?<=')[^'\n]+|[^\s&;"']+))/gm;
/** After a name: a value in quotes, or one word that a flag or a tight `=` brings. */
const QUOTED = /^["']?[ \t]*[=:][ \t]*(["'])(?<value>(?:\\.|(?!\1).)*)\1/d;
const TIGHT = /^=(?<value>[^\s"']+)/d;
const OF_FLAG = /^[ \t]+(?<value>[^\s"']+)/d;
const REST = /^["']?[ \t]*[=:>]?[ \t]*(?<value>.*?)\s*$/d;
/** Nothing but the start of a block, or of a continued line. */
const OPENS = /^([|>][-+\d]*|[\\[{,]|)$/;

/** The passwords whose bounds are plain, so that they can be searched for elsewhere. */
export function namedPasswordsIn(text: string, name: string, inGit: string[]): Span[] {
  return joined(notInGit(plainSpansIn(text, name), text, inGit));
}

/** All that is to be masked, in order. */
export function passwordSpansIn(text: string, name: string, inGit: string[]): Span[] {
  return joined(notInGit([...plainSpansIn(text, name), ...spansAfterNames(text)], text, inGit));
}

function plainSpansIn(text: string, name: string): Span[] {
  const isKey = text.includes('\n') && /-----BEGIN [A-Z ]*PRIVATE KEY/.test(text);
  if (isKey || isPassword(name, text.trim())) return [{ from: 0, to: text.length }];
  const inSettings = [...text.matchAll(SETTING)].flatMap(
    ({ 0: head, index, groups: { name = '', value = '' } = {} }) =>
      isPassword(name, value) && !OPENS.test(value) ? spanOf(index + head.length, value) : [],
  );
  const inLogins = text.includes('@') ? [...text.matchAll(LOGIN)].map((found) => spanOf(found.index, found[0])) : [];
  const inCommands = /curl|mysql|mariadb|-cli/.test(text) ? [...text.matchAll(IN_COMMAND)] : [];
  return [
    ...inSettings,
    ...inLogins,
    ...(text.includes('://') ? keysInAddresses(text, name) : []),
    ...inCommands.flatMap(({ 0: value, index }) => (value.startsWith('$') ? [] : spanOf(index, value))),
  ];
}

/** A key with no name: as an address's user, or as a piece of its path or query. */
function keysInAddresses(text: string, name: string): Span[] {
  return [...text.matchAll(ADDRESS)].flatMap(({ 0: address, index, groups = {}, indices }) => {
    const { scheme = '', user = '', rest = '' } = groups;
    const label = text.slice(Math.max(0, index - 64), index).replace(/.*\n/s, '');
    const isCalledByKey = CALLED_BY_KEY.test(`${name} ${label} ${address}`);
    const isKey = (piece: string, shortest: number): boolean =>
      piece.length >= shortest && !WORDS.test(piece) && !/[${}]/.test(piece);
    // Elsewhere, a long run in one case is more likely a commit or an id.
    const isRandom = (piece: string): boolean => /(?=\w*[a-z])(?=\w*[A-Z])(?=\w*\d)[^\W_]{16}/.test(piece);
    const isLoneUser = /^http/i.test(scheme) && address.includes(`//${user}@`);
    const pieces = [...rest.matchAll(/[^/?&=#;,]+/g)].filter(
      ([piece]) => isKey(piece, 12) && (isCalledByKey || isRandom(piece)),
    );
    return [
      ...(isKey(user, isLoneUser ? 1 : 20) ? [spanOf(index + scheme.length + 3, user)] : []),
      ...pieces.map(({ 0: piece, index: at }) => spanOf((indices?.groups?.rest?.[0] ?? 0) + at, piece)),
    ];
  });
}

function spansAfterNames(text: string): Span[] {
  if (!HINT.test(text)) return [];
  const lines = [...text.matchAll(/^.*$/gm)];
  return lines.flatMap(({ 0: line, index: start }, at) =>
    [...line.matchAll(WORD)].flatMap(({ 0: name, index }) => {
      if (!HINT.test(name) || !namesCredential(name)) return [];
      const [end, rest] = [index + name.length, line.slice(index + name.length)];
      // A piece of a path, of a host's name or of a variable names no value, and nor does a closing tag.
      if (/[/$({]$/.test(line.slice(0, index).slice(-1)) && !/^["']?\s*[=:]/.test(rest)) return [];
      if (!/^(["'\s=:>]|$)/.test(rest)) return [];
      const found =
        QUOTED.exec(rest) ?? TIGHT.exec(rest) ?? (name.startsWith('-') ? OF_FLAG.exec(rest) : null) ?? REST.exec(rest);
      const [value = '', [from = 0] = []] = [found?.groups?.value, found?.indices?.groups?.value];
      if (!OPENS.test(value)) return isPassword(name, value) ? spanOf(start + end + from, value) : [];
      return continuationOf(lines, at, name, index).filter(({ from, to }) => isPassword(name, text.slice(from, to)));
    }),
  );
}

/** The `value` that follows a `name`, or else the lines of a block. */
function continuationOf(lines: RegExpExecArray[], at: number, name: string, column: number): Span[] {
  const line = lines[at]?.[0] ?? '';
  const next = lines[at + 1];
  const field = /^\s*["']?value["']?\s*[:=]\s*/.exec(next?.[0] ?? '')?.[0];
  if (next && field) {
    const value = next[0].slice(field.length).trimEnd();
    return OPENS.test(value)
      ? continuationOf(lines, at + 1, name, next[0].search(/\S/))
      : [spanOf(next.index + field.length, value)];
  }
  // A bare `secret:` or `auth:` heads a section, whose settings have names of their own.
  const isSection =
    /[:{]\s*$/.test(line) && /^\s*["']?[\w.-]+["']?\s*:(\s|$)/.test(next?.[0] ?? '') && !PASSWORD_NAME.test(name);
  if (isSection) return [];
  const indent = Math.min(column, line.search(/[^\s-]/));
  const spans: Span[] = [];
  for (let below = at + 1; below < lines.length; below++) {
    const { 0: text, index } = lines[below] as RegExpExecArray;
    const depth = text.search(/\S/);
    if (depth === -1) continue;
    if (depth <= indent && !(below === at + 1 && /[\\>]$/.test(line))) break;
    spans.push(spanOf(index + depth, text.trim()));
  }
  return spans;
}

function namesCredential(name: string): boolean {
  const bare = name.replace(QUALIFIER, '');
  return (PASSWORD_NAME.test(bare) || KEY_NAME.test(bare)) && !ABOUT.test(bare);
}

function isPassword(name: string, value: string): boolean {
  if (!HINT.test(name) || !namesCredential(name) || NO_PASSWORD.test(value) || FILE.test(value)) return false;
  return PASSWORD_NAME.test(name.replace(QUALIFIER, '')) || !(isOrdinaryWord(value) || /^\/[\w.-]+$/.test(value));
}

function spanOf(from: number, value: string): Span {
  return { from, to: from + value.length };
}

function notInGit(spans: Span[], text: string, inGit: string[]): Span[] {
  return spans.filter(({ from, to }) => {
    const password = text.slice(from, to);
    const quoted = text.slice(isOrdinaryWord(password) ? Math.max(0, from - 8) : from, to);
    return (
      !password.startsWith('$(') &&
      !inGit.some((one) => one.includes(quoted) && (from > 0 || !isOrdinaryWord(password)))
    );
  });
}

function joined(spans: Span[]): Span[] {
  const all: Span[] = [];
  for (const { from, to } of spans.toSorted((left, right) => left.from - right.from)) {
    const last = all.at(-1);
    if (last && from < last.to) last.to = Math.max(last.to, to);
    else all.push({ from, to });
  }
  return all;
}
