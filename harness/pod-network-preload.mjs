// Loaded into the program under test by `PodNetwork.env()`. It sends connections to Pod addresses and cluster IPs to
// the loopback port that stands for them, or fails them as a network would. None leaves the machine.
import { readFileSync } from 'node:fs';
import { Socket } from 'node:net';

const { POD_NETWORK_ROUTES: routesFile, POD_NETWORK_SIDE: side } = process.env;
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  // net.connect passes its arguments as one array.
  const options = Array.isArray(args[0]) ? args[0][0] : args[0];
  const { host = '', port } = typeof options === 'object' ? options : {};
  const isPod = host.startsWith('192.0.2.');
  if (!isPod && !host.startsWith('127.64.')) return connect.apply(this, args);
  const route = JSON.parse(readFileSync(routesFile, 'utf8'))[`${host}:${port}`];
  const isReachable = side === 'inside' || (side === 'cluster IPs' && !isPod);
  if (isReachable && route) Object.assign(options, { host: '127.0.0.1', port: route });
  // A server that the harness put on its cluster IP needs no route.
  if (isReachable && (route || !isPod)) return connect.apply(this, args);
  const code = isReachable ? 'ECONNREFUSED' : 'ENETUNREACH';
  this.connecting = true;
  process.nextTick(() => this.destroy(Object.assign(new Error(`connect ${code} ${host}:${port}`), { code })));
  return this;
};
