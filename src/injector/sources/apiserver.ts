import { readSourceData } from '../../pki/source-data.ts';
import { readCaFile } from './file.ts';
import { type Source, unusable } from './source.ts';

const WHAT = "The API server's CA";

/** The CA that our own connection trusts. */
export const apiServerSource: Source = {
  kind: 'apiserver',
  id: 'apiserver',
  read(get, { apiServerCa: { file, data } }) {
    if (data) return { is: 'read', what: WHAT, data: readSourceData(Buffer.from(data, 'base64')) };
    if (file) return readCaFile(WHAT, file, get);
    return unusable('SourceNotFound', `${WHAT} is not known: the kubeconfig has no certificate-authority. Add one.`);
  },
};
