// Stand-ins for the images of plans/postgres-upgrade, with a real PostgreSQL in them.
import { baseLayer, type Image, postgresLayer, postgresPath, REGISTRY, SHELL } from './images.js';

// Does what the example needs of the official image's entry point. That image also asks for SIGINT as its stop signal;
// with SIGTERM the server serves its open sessions until they end, so a test decides how long a shutdown lasts.
const ENTRY_POINT = `
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  echo "$POSTGRES_PASSWORD" >/tmp/password
  initdb --no-sync --pwfile=/tmp/password
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
fi
exec postgres -c 'listen_addresses=*'`;

export function exampleImages(): Image[] {
  const [base, old, next] = [baseLayer(), postgresLayer(16), postgresLayer(17)];
  const server = (major: number): object => ({ Env: [postgresPath(major)], Cmd: ['sh', '-ec', ENTRY_POINT] });
  return [
    { name: `${REGISTRY}/postgres:16.10`, layers: [base, old], config: server(16) },
    { name: `${REGISTRY}/postgres:17.6`, layers: [base, next], config: server(17) },
    { name: `${REGISTRY}/docker.io/tianon/postgres-upgrade:16-to-17`, layers: [base, old, next], config: SHELL },
  ];
}
