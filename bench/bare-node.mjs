// The least that a controller written for Node can be: one watch over HTTP/2, with each event parsed.
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { createInterface } from 'node:readline';

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
const watch = connect(server, { ca: atob(ca) }).request({
  ':path': '/api/v1/namespaces/default/secrets?watch=true&resourceVersion=0&fieldSelector=metadata.name=source-0',
  authorization: `Bearer ${users[0].user.token}`,
});
for await (const line of createInterface({ input: watch })) console.log(JSON.parse(line).type);
