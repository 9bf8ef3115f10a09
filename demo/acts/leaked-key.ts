import { admissionCall, Program } from '../../harness/index.ts';
import { command, failed, quote, say, worked } from '../narration.ts';
import { keyPairOf } from '../secret-volume.ts';
import type { Act } from '../stage.ts';
import { Traffic } from '../traffic.ts';

export const leakedKey: Act = {
  title: 'Rotate away from a leaked key, under continuous calls',
  async play({ cluster, operator: { server, configuration, certificate, secret } }) {
    const { api } = cluster;
    const leaked = keyPairOf(await api.get(secret));
    say("Someone has copied the key of the operator's webhook.");
    const traffic = new Traffic(api, configuration);
    await traffic.more(25);

    const { namespace, name } = certificate.metadata;
    const args = ['rotate', '-n', namespace, `certificate/${name}`, '--drop-old-ca'];
    command(`cainjector ${args.join(' ')}`);
    const { code, output } = await new Program([...args, '--timeout=2m', `--kubeconfig=${cluster.admin.kubeconfig}`])
      .exited;
    quote(output);
    if (code !== 0) throw new Error('rotate did not finish.');
    await traffic.more(25);
    await traffic.stop();
    worked(`${traffic.calls} calls, none failed.`);

    server.setCertificate(leaked);
    const refusal = await admissionCall(api, configuration).catch((error: Error) => error);
    server.setCertificate(keyPairOf(await api.get(secret)));
    if (!refusal?.message.includes('x509')) throw new Error('The API server still accepts the leaked key.');
    failed('A server with the leaked key is refused:');
    quote(refusal.message.slice(refusal.message.indexOf('x509')).replace(/ \(possibly.*/, ''));
  },
};
