import { expect, test } from 'vitest';
import { proxyFromEnvironment } from '../../../../src/kube/client/proxy.ts';

const PROXY = 'http://proxy.example:3128';
const proxyFor = (server, env) => proxyFromEnvironment(new URL(server), env);

test.each([
  ['*', 'api.example.com', 'directly'],
  ['example.com', 'example.com', 'directly'],
  ['example.com', 'api.example.com', 'directly'],
  ['example.com', 'badexample.com', 'through the proxy'],
  ['.example.com', 'api.example.com', 'directly'],
  ['.example.com', 'example.com', 'through the proxy'],
  ['*.example.com', 'api.example.com', 'directly'],
  [' other , EXAMPLE.com ,', 'api.example.com', 'directly'],
  ['example.com:6443', 'example.com:6443', 'directly'],
  ['example.com:443', 'example.com', 'directly'],
  ['example.com:6443', 'example.com', 'through the proxy'],
  ['10.96.0.1', '10.96.0.1', 'directly'],
  ['10.96.0.1:443', '10.96.0.1', 'directly'],
  ['10.96.0.0/12', '10.100.0.1', 'directly'],
  ['10.96.0.0/12', '10.112.0.1', 'through the proxy'],
  ['0.1', '10.96.0.1', 'through the proxy'],
  ['192.0.2.0/', '10.96.0.1', 'through the proxy'],
  ['10.0.0.0/33,/8,:', '10.96.0.1', 'through the proxy'],
  ['fd00::/8', '[fd12::1]', 'directly'],
  ['fd00:0::1', '[fd00::1]', 'directly'],
  ['[fd00:0::1]:443', '[fd00::1]', 'directly'],
  ['0.0.0.0/0', '[fd00::1]', 'through the proxy'],
  ['', 'localhost', 'directly'],
  ['', '127.3.2.1', 'directly'],
  ['', '[::1]', 'directly'],
])('with NO_PROXY=%j, %s is reached %s', (NO_PROXY, host, way) => {
  expect(proxyFor(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(way === 'directly' ? undefined : PROXY);
});

test("the server's scheme chooses the variable", () => {
  expect(proxyFor('https://example.com', { HTTP_PROXY: PROXY })).toBeUndefined();
  expect(proxyFor('http://example.com', { HTTP_PROXY: PROXY })).toBe(PROXY);
});

test('lower-case variables count, after the upper-case ones, and a proxy needs no scheme', () => {
  expect(proxyFor('https://example.com', { https_proxy: 'proxy.example:3128' })).toBe(PROXY);
  expect(proxyFor('https://example.com', { https_proxy: 'other', HTTPS_PROXY: PROXY })).toBe(PROXY);
  expect(proxyFor('https://example.com', { https_proxy: PROXY, no_proxy: 'example.com' })).toBeUndefined();
});
