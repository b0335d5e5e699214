// What can be reached that could not before.
import { listOf } from '../../base/wording.js';
import { jsonEqual } from '../../kube/json.js';
import { groupKindOf, type KubeObject } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { Sides } from '../sides.js';
import { mappingsIn } from './containers.js';
import { gained, listAt, textAt } from './gains.js';

const ADDRESSES: Record<string, (object: KubeObject) => string[]> = {
  Service: portsOfService,
  'Ingress.networking.k8s.io': pathsOfIngress,
  'Gateway.gateway.networking.k8s.io': (gateway) =>
    listAt(gateway, 'spec', 'listeners').flatMap((one) => (textAt(one, 'port') ? `port ${textAt(one, 'port')}` : [])),
  'HTTPRoute.gateway.networking.k8s.io': hostsOfRoute,
  'GRPCRoute.gateway.networking.k8s.io': hostsOfRoute,
  'TLSRoute.gateway.networking.k8s.io': hostsOfRoute,
  'Route.route.openshift.io': (route) => [textAt(route, 'spec', 'host') || 'a host that the router picks'],
};

export function exposureIn(sides: Sides): string[] {
  const { before, after } = sides;
  const kind = groupKindOf((after ?? before) as KubeObject);
  if (kind === 'NetworkPolicy.networking.k8s.io' && before) {
    if (!after) return ['is deleted, and no longer limits what reaches its pods'];
    const differs = (field: string): boolean =>
      !jsonEqual(valueAt(before, ['spec', field]), valueAt(after, ['spec', field]));
    return ['ingress', 'podSelector', 'policyTypes'].some(differs) ? ['changes what may reach its pods'] : [];
  }
  const addresses = gained(sides, ADDRESSES[kind] ?? hostPortsOf);
  return addresses.length > 0 ? [listOf(addresses, 20)] : [];
}

function portsOfService(service: KubeObject): string[] {
  const type = textAt(service, 'spec', 'type');
  const ways = [
    ...(type === 'LoadBalancer' ? ['a load balancer'] : type === 'NodePort' ? ['every node'] : []),
    ...listAt(service, 'spec', 'externalIPs').map(String),
  ];
  const ports = listAt(service, 'spec', 'ports').map((one) => `port ${textAt(one, 'port')}`);
  const isOpen = type === 'LoadBalancer' && listAt(service, 'spec', 'loadBalancerSourceRanges').length === 0;
  const from =
    isOpen || type !== 'LoadBalancer' ? '' : ` from ${listAt(service, 'spec', 'loadBalancerSourceRanges').join(', ')}`;
  return ways.flatMap((way) => (ports.length > 0 ? ports : ['its ports']).map((port) => `${port} on ${way}${from}`));
}

function pathsOfIngress(ingress: KubeObject): string[] {
  const paths = listAt(ingress, 'spec', 'rules').flatMap((rule) =>
    listAt(rule, 'http', 'paths').map((path) => `${textAt(rule, 'host') || '*'}${textAt(path, 'path')}`),
  );
  return valueAt(ingress, ['spec', 'defaultBackend']) ? [...paths, 'any host'] : paths;
}

function hostsOfRoute(route: KubeObject): string[] {
  const hosts = listAt(route, 'spec', 'hostnames').map(String);
  const gateways = listAt(route, 'spec', 'parentRefs').map((parent) => ` through ${textAt(parent, 'name')}`);
  return (hosts.length > 0 ? hosts : ['any host']).flatMap((host) =>
    (gateways.length > 0 ? gateways : ['']).map((gateway) => host + gateway),
  );
}

function hostPortsOf({ spec }: KubeObject): string[] {
  const ports = mappingsIn(spec, []).flatMap(([, mapping]) => listAt(mapping, 'ports'));
  return ports.flatMap((one) => (textAt(one, 'hostPort') ? `port ${textAt(one, 'hostPort')} on its nodes` : []));
}
