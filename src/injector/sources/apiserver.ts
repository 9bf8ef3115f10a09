import { readSourceData } from '../../pki/source-data.ts';
import { readCaFile } from './file.ts';
import { type Source, unusable } from './source.ts';

const WHAT = "The API server's CA";

/** The CA that our own connection trusts. */
export const apiServerSource: Source = {
  id: 'apiserver',
  read(look, { apiServerCa: { file, data } }) {
    if (data) return { is: 'read', what: WHAT, data: readSourceData(Buffer.from(data, 'base64')) };
    if (file) return readCaFile(WHAT, file, look);
    return unusable('SourceNotFound', `${WHAT} is not known: the kubeconfig has no certificate-authority. Add one.`);
  },
};
