// A Secret holds passwords, but also settings such as "true", and whole URLs and files with a password inside.
import { isJsonObject, type Json } from '../kube/json.js';

const CREDENTIAL_NAME = /pass|pwd|secret|token|key|auth|cred|(^|[^a-z])pin$/i;
/** Fields that steps and gates need, and in which nobody keeps a password. */
export const STRUCTURE = /^(apiVersion|kind|image|name|namespace|\w+Name|\w*[lL]abels|selector|key|\w*[pP]ath)$/;
export const URL_PASSWORD = /(?<=:\/\/[^\s:/@]{0,256}:)[^\s/]+(?=@)/g;
/** A line of an env, ini or YAML file, or a part of a query or a connection string. */
const SETTING = /(?<![\w.-])([\w.-]+)[ \t]*(?:=|: )[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s&;]+))/g;

/** It could as well be a word of a message, or a part of a pod's name. */
export function isOrdinaryWord(value: string): boolean {
  return value.length <= 20 && /^([A-Za-z][a-z]*([-.][a-z]+)*|[A-Z]{1,12}|\d{1,6})$/.test(value);
}

/** Whether a value is worth hiding wherever it turns up, given the name that it has. */
export function mayBeSecret(name: string, value: string): boolean {
  return !isOrdinaryWord(value.trim()) || (CREDENTIAL_NAME.test(name) && !/^(true|false)$/i.test(value.trim()));
}

/** The passwords that a value is or holds: those that are named so, and those that can be nothing else. */
export function passwordsIn(value: string, name = ''): string[] {
  const text = value.trim();
  const fields = fieldsOf(text);
  if (fields) return fields.flatMap(([key, field]) => passwordsIn(field, key));
  const inUrls = [...text.matchAll(URL_PASSWORD)].flatMap(([password]) => [password, unescaped(password)]);
  const inSettings = [...text.matchAll(SETTING)].flatMap(([, key = '', ...quoted]) => {
    const setting = quoted.find(Boolean) ?? '';
    return isPassword(key, setting) ? setting : [];
  });
  // A registry's login is "user:password", in base64.
  const inLogin = name === 'auth' ? Buffer.from(text, 'base64').toString().split(/:(.*)/s).slice(1, 2) : [];
  return [...(isPassword(name, text) ? [text] : []), ...inUrls, ...inSettings, ...inLogin];
}

function isPassword(name: string, value: string): boolean {
  if (value.includes('\n')) return value.includes('PRIVATE KEY');
  const isRandom = /^[\w+/=!#$%*-]{8,}$/.test(value) && [/\d/, /[a-z]/, /[A-Z]/].every((kind) => kind.test(value));
  return isRandom || /^[\da-f]{24,}$/.test(value) || (CREDENTIAL_NAME.test(name) && mayBeSecret(name, value));
}

/** The strings of a JSON document, each with its key. */
function fieldsOf(text: string): [string, string][] | undefined {
  const walk = (value: Json | undefined, key: string): [string, string][] => {
    if (Array.isArray(value)) return value.flatMap((item) => walk(item, key));
    if (isJsonObject(value)) return Object.entries(value).flatMap(([name, field]) => walk(field, name));
    return typeof value === 'string' ? [[key, value]] : [];
  };
  try {
    return /^[[{]/.test(text) ? walk(JSON.parse(text), '') : undefined;
  } catch {
    return undefined;
  }
}

/** As from a URL or a form. */
export function unescaped(text: string): string {
  return new URLSearchParams(`=${text}`).get('') ?? text;
}
