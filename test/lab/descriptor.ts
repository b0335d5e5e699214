import type { Programs } from './programs.js';

/** One API server. */
export interface Endpoint {
  context: string;
  server: string;
  /** The certificate for 127.0.0.1 and its authority, in PEM. A test's own loopback servers may use it too. */
  cert: string;
  key: string;
  auditLog: string;
}

/** What the host process is told. */
export interface LabSettings {
  dir: string;
  programs: Programs;
  secret: string;
  members: number;
  cores: number;
  simulate: boolean;
  nodeAddress: string;
  services: boolean;
  apiServerFlags: Record<string, string>;
  controllerFlags: Record<string, string>;
}

/** All that another process needs to use a running lab, as plain JSON. */
export interface LabDescriptor extends LabSettings {
  endpoints: Endpoint[];
  /** Where the host process takes commands. */
  controlUrl: string;
  /** The built gateplan command, or why there is none. */
  cli?: { path: string } | { error: string };
}

/** The API server reads its users once, so those that scenarios draw are all made in advance. */
export const POOLED_USERS = 20_000;

export function tokenOf(secret: string, user: string): string {
  return `${secret}-${user}`;
}
