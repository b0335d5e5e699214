// The benchmark's workload: small apps of five objects each, one to a file, over 20 namespaces.
import { createHash } from 'node:crypto';

const NAMESPACES = 20;

interface App {
  name: string;
  namespace: string;
  version: string;
}

const hex = (seed: string, length: number): string => createHash('sha256').update(seed).digest('hex').slice(0, length);

function head(apiVersion: string, kind: string, { name, namespace, version }: App): string {
  const labels = `    app.kubernetes.io/name: ${name}\n    app.kubernetes.io/version: ${version}`;
  return `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n  namespace: ${namespace}\n  labels:\n${labels}\n`;
}

const deployment = (app: App) => `${head('apps/v1', 'Deployment', app)}spec:
  replicas: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: ${app.name}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ${app.name}
    spec:
      serviceAccountName: ${app.name}
      containers:
        - name: app
          image: registry.example/${app.name}:${app.version}
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - secretRef:
                name: ${app.name}
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          volumeMounts:
            - name: config
              mountPath: /etc/app
      volumes:
        - name: config
          configMap:
            name: ${app.name}
`;

const service = (app: App) => `${head('v1', 'Service', app)}spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: ${app.name}
  ports:
    - name: http
      port: 80
      targetPort: http
`;

function configMap(app: App): string {
  const setting = (line: number) => `    service.setting.${line + 10}.value=${hex(`${app.name}/${line}`, 6)}\n`;
  return `${head('v1', 'ConfigMap', app)}data:\n  app.properties: |\n${Array.from({ length: 32 }, (_, line) => setting(line)).join('')}`;
}

const secret = (app: App) => `${head('v1', 'Secret', app)}data:\n  TOKEN: ${btoa(hex(app.name, 32))}\n`;
const serviceAccount = (app: App) => head('v1', 'ServiceAccount', app);

/** The files under deploy/. `changedPercent` edits that share of the objects, Deployments first. */
export function fleet(objects: number, changedPercent = 0): Record<string, string> {
  const kinds = [deployment, service, configMap, secret, serviceAccount];
  const [apps, changed] = [objects / kinds.length, Math.round((objects * changedPercent) / 100)];
  const namespaces = Array.from({ length: NAMESPACES }, (_, index) => `team-${String(index).padStart(2, '0')}`);
  const files: Record<string, string[]> = {
    '00-namespaces': namespaces.map((name) => `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`),
  };
  for (let index = 0; index < apps; index++) {
    const [name, namespace] = [`app-${String(index).padStart(5, '0')}`, namespaces[index % NAMESPACES]];
    files[name] = kinds.map((kind, rank) =>
      kind({ name, namespace, version: rank * apps + index < changed ? '1.0.1' : '1.0.0' }),
    );
  }
  return Object.fromEntries(
    Object.entries(files).map(([name, documents]) => [`deploy/${name}.yaml`, documents.join('---\n')]),
  );
}
