export { ExitCode, GateplanError } from './kube/problem.js';
