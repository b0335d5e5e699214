import type { ApiResource } from '../kube/api-resources.js';
import { ApiError } from './api-error.js';
import { apiPath } from './discovery.js';

export type Route = Pick<ApiResource, 'apiVersion' | 'plural' | 'namespaced'>;

export function collectionPath({ apiVersion, namespaced, plural }: Route, namespace?: string): string {
  const scope = namespaced && namespace ? `/namespaces/${segment(namespace, 'metadata.namespace')}` : '';
  return `${apiPath(apiVersion)}${scope}/${plural}`;
}

export function objectPath(resource: Route, namespace: string, name: string): string {
  return `${collectionPath(resource, namespace)}/${segment(name, 'metadata.name')}`;
}

export function query(parameters: Record<string, string | number | boolean | undefined>): string {
  let text = '';
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== '') text += `${text ? '&' : '?'}${name}=${encode(String(value))}`;
  }
  return text;
}

// The server unescapes a path before it routes it, so these would address something else: an empty name, the
// whole collection.
function segment(name: string, field: string): string {
  if (name && name !== '.' && name !== '..' && !name.includes('/')) return encode(name);
  const message = `Invalid value: ${JSON.stringify(name ?? '')}: may not be empty, "." or "..", or contain "/"`;
  throw new ApiError(422, 'Invalid', `${field}: ${message}`, [{ reason: 'FieldValueInvalid', field, message }]);
}

function encode(text: string): string {
  // encodeURIComponent throws on half of a surrogate pair.
  return encodeURIComponent(text.replace(/\p{Surrogate}/gu, '\ufffd'));
}
