// Writes to etcd over mutual TLS five times a second, with a new handshake each time, and prints how each went.
// With `reload` it reads its Secret for every request. Otherwise it keeps what it had at its start.
import { readFileSync, realpathSync } from 'node:fs';
import { request } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const [host, mode] = process.argv.slice(2);

function load() {
  const directory = realpathSync('/tls/..data');
  const [cert, key, ca] = ['tls.crt', 'tls.key', 'ca.crt'].map((name) => readFileSync(`${directory}/${name}`));
  return { cert, key, ca };
}

function put(files) {
  return new Promise((resolve) => {
    const options = {
      ...files,
      host,
      servername: 'etcd',
      port: 2379,
      method: 'POST',
      path: '/v3/kv/put',
      agent: false,
    };
    request(options, (response) => {
      const serials = [
        response.socket.getPeerCertificate().serialNumber,
        response.socket.getCertificate().serialNumber,
      ];
      resolve(`${response.resume().statusCode} ${serials.join(' ')}`);
    })
      .on('error', (error) => resolve(`failed ${error.message}`))
      .end(JSON.stringify({ key: btoa(mode), value: btoa('value') }));
  });
}

const first = load();
for (;;) {
  console.log(await put(mode === 'reload' ? load() : first));
  await sleep(200);
}
