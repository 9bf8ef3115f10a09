import { readLimited, watchFiles } from '../../base/files.ts';
import { quote } from '../../base/text.ts';
import { MAX_BYTES, readSourceData, type SourceData, TOO_LARGE } from '../../pki/source-data.ts';
import type { Get, Watch } from '../../runtime/watches.ts';
import { type ReadResult, type Source, unusable } from './source.ts';

function watchOf(path: string): Watch<SourceData> {
  return {
    id: `file ${path}`,
    start(emit, { listerWatcher, clock }, signal) {
      const read = async (): Promise<boolean> => {
        const content = await readLimited(path, MAX_BYTES);
        if (content.state === 'unreadable') emit({ is: 'missing', cause: content.cause });
        else emit({ is: 'found', value: content.state === 'read' ? readSourceData(content.bytes) : TOO_LARGE });
        return content.state !== 'unreadable';
      };
      void (listerWatcher.live ? watchFiles([path], read, clock, signal) : read());
    },
  };
}

/** The path always comes from the operator's flags or kubeconfig, never from an annotation. */
export function readCaFile(what: string, path: string, get: Get): ReadResult {
  const observed = get(watchOf(path));
  if (observed.is === 'pending') return observed;
  if (observed.is === 'found') return { is: 'read', what, data: observed.value };
  const cause = 'cause' in observed ? observed.cause : observed.is;
  return unusable('SourceNotFound', `${what} cannot be read (${cause}). Create or mount it for the controller.`);
}

export function fileSource(alias: string): Source {
  const what = `File ${quote(alias)}`;
  return {
    kind: 'file',
    id: `file:${alias}`,
    key: alias,
    read(get, { files }) {
      const path = files.get(alias);
      if (path !== undefined) return readCaFile(what, path, get);
      return unusable('SourceNotFound', `${what} is not known. Start the controller with --file-source=${alias}=PATH.`);
    },
  };
}
