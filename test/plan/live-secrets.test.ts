import { expect, test } from 'vitest';
import { appliedHashOf } from '../../src/plan/applied-hash.js';
import { withoutLiveSecrets } from '../../src/plan/live-secrets.js';
import { maskedLike } from '../../src/plan/masked-like.js';

const inGit = (data: object) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'dials' }, data });
const liveOf = (data: object, manager = 'pipeline', keys = Object.keys(data)) => {
  const fieldsV1 = { 'f:data': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) };
  return {
    ...inGit(data),
    metadata: { name: 'dials', managedFields: [{ manager, operation: 'Apply', fieldsV1 }] },
  } as any;
};
const shown = (key: string, value: string, git = {}, manager?: string) =>
  withoutLiveSecrets(value, ['data', key], liveOf({ [key]: value }, manager), inGit(git), (text) => text);

test.for([
  ['DB_PASSWORD', 'postgres', '(secret)'],
  ['apiKey', 'Zx81-kk', '(secret)'],
  ['API_KEYS', 'Zx81,Zx82', '(secret)'],
  ['GITHUB_TOKENS', 'Zx81', '(secret)'],
  ['DB_PW', 'Zx81', '(secret)'],
  ['RABBITMQ_ERLANG_COOKIE', 'Zx81', '(secret)'],
  ['run.sh', 'curl -s -u admin:Zx81 http://db', 'curl -s -u admin:(secret) http://db'],
  ['run.sh', 'mysqldump -h db -pZx81 shop', 'mysqldump -h db -p(secret) shop'],
  ['run.sh', 'redis-cli -a Zx81 ping', 'redis-cli -a (secret) ping'],
  ['URL', 'postgres://app:Zx81@db/shop', 'postgres://app:(secret)@db/shop'],
  ['redis.conf', 'port 6379\nrequirepass Zx81\n', 'port 6379\nrequirepass (secret)\n'],
  ['run.sh', 'serve --password Zx81 --token=Zx82 --port 1', 'serve --password (secret) --token=(secret) --port 1'],
  ['app.json', '{"user": "app", "password": "Zx 81"}', '{"user": "app", "password": "(secret)"}'],
  ['app.yaml', 'db:\n  password: app\n  name: app\n', 'db:\n  password: (secret)\n  name: app\n'],
  ['a.xml', '<password>Zx81</password>\n<port>1</port>', '<password>(secret)\n<port>1</port>'],
  ['a.xml', '<property name="password" value="Zx81"/>', '<property name="password" (secret)'],
  ['a.yaml', 'password: >-\n  Zx81\nport: 1', 'password: >-\n  (secret)\nport: 1'],
  ['a.yaml', '- name: DB_PASSWORD\n  value: Zx81\n- name: A', '- name: DB_PASSWORD\n  value: (secret)\n- name: A'],
  ['a.ini', 'password = two Zx81\nport = 1', 'password = (secret)\nport = 1'],
  ['a.sql', "CREATE USER a WITH PASSWORD 'Zx81';", 'CREATE USER a WITH PASSWORD (secret)'],
  ['run.sh', 'redis --masterauth Zx81 --port 1', 'redis --masterauth (secret) --port 1'],
  ['DB_PASSWORD_2', 'Zx81', '(secret)'],
  ['POSTGRES_PASSWORD_OLD', 'Zx81', '(secret)'],
  ['ADMIN_PASSWORD', '/Zx81', '(secret)'],
  ['Authorization', 'Bearer Zx81', '(secret)'],
  ['DSN', 'app:Zx81@tcp(db:3306)/x', 'app:(secret)@tcp(db:3306)/x'],
  ['URL', 'postgres://a:p/Zx81@db/x', 'postgres://a:(secret)@db/x'],
  ['SENTRY_DSN', 'https://0a1b2c3d4e5f60718293a4b5c6d7e8f9@o1.example/1', 'https://(secret)@o1.example/1'],
  ['a.yaml', 'dsn: "https://Zx81@o1.example/1"\nport: 1', 'dsn: "https://(secret)@o1.example/1"\nport: 1'],
  ['BUS', 'nats://0a1b2c3d4e5f60718293a4b5@bus:4222', 'nats://(secret)@bus:4222'],
  ['REPO', 'https://0a1b2c3d4e5f60718293a4b5:x@git.example/a', 'https://(secret):(secret)@git.example/a'],
  [
    'SLACK_WEBHOOK_URL',
    'https://hooks.example/services/T01/B01/XXXXXXXXXXXXXXXX',
    'https://hooks.example/services/T01/B01/(secret)',
  ],
  [
    'a.yaml',
    'webhook: https://chat.example/0a1b2c3d4e5f6071\nport: 1',
    'webhook: https://chat.example/(secret)\nport: 1',
  ],
  ['URL', 'https://chat.example/bot12:Qw3rTy7uIo9pAs1dZx/send', 'https://chat.example/(secret)/send'],
  ['URL', 'https://files.example/a?v=2&sig=Qw3rTy7uIo9pAs1dZx%3D', 'https://files.example/a?v=2&sig=(secret)'],
  ['id', '-----BEGIN EC PRIVATE KEY-----\nZx81\n-----END EC PRIVATE KEY-----', '(secret)'],
])('a live %s is masked, and an apply masks the same', ([key, value, expected]) => {
  expect(shown(key, value)).toBe(expected);
  expect(maskedLike(value, expected)).toBe(expected);
});

test.for([
  ['PASSWORD_FILE', '/run/secrets/db'],
  ['TLS_KEY', '/etc/tls/tls.key'],
  ['AUTH', 'basic'],
  ['MAX_TOKENS', '4096'],
  ['run.sh', 'mkdir -pv /a && mysql -p$ROOT shop'],
  ['PASSWORD_MIN_LENGTH', '12'],
  ['URL', 'https://registry:8443/@scope/name'],
  ['a.yaml', 'auth:\n  mode: Basic2\n  port: 1\n'],
  ['pg.conf', 'password_encryption = md5\nport = 1'],
  ['REPO', 'ssh://git@git.example/shop/app.git'],
  ['REPO', 'https://deploy@git.example/shop/app/raw/0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d/README.md'],
  ['DSN', 'postgres://shop_reader_01@db/shop'],
  ['SENTRY_DSN', 'https://$(KEY)@o1.example/1'],
  ['WEBHOOK_URL', 'https://policy.shop.svc/validate-apps-v1beta1-deployment'],
  ['WEBHOOK_URL', 'https://shop.example/api/v2/notifications/paymentReceived'],
  ['USE_TOKEN', 'true'],
  ['topologyKey', 'kubernetes.io/Zone1'],
  ['nginx.conf', 'proxy_pass http://api:80;\n'],
  ['URL', 'postgres://app:$(WORD)@db/shop'],
])('a live %s is no password', ([key, value]) => {
  expect(shown(key, value)).toBe(value);
});

test('what git has, or had, is shown', () => {
  expect(shown('file', 'password = Zx81\nspeed = 1', { file: 'password = Zx81\nspeed = 2' })).toContain('Zx81');
  expect(shown('PASSWORD', 'Zx81', {}, 'gateplan')).toBe('Zx81');
});

test('a mask hides no edit beside it', () => {
  expect(maskedLike('password = Zx81\nspeed = 2', 'password = (secret)\nspeed = 1')).toContain('speed = 2');
});

test('the hash of an applied object covers no password and no suffix, and still shows a change', () => {
  const hashOf = (git: string, live: string, word = 'Zx81') =>
    appliedHashOf(inGit({ from: git }), liveOf({ from: live, word }, 'pipeline', ['word']), [], []);
  const [one, other] = ['db-8m5t74gcg8', 'db-2b4c5d6f7g'];
  expect(hashOf(other, other, 'Zx82')).toBe(hashOf(one, one));
  expect(hashOf(other, one)).not.toBe(hashOf(one, one));
});
