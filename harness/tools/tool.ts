import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { installFromConda } from './conda.ts';
import { ENVTEST_INDEX, installEnvtest, PLATFORM } from './envtest.ts';

const DEFAULT_KUBERNETES = '1.34';

interface Sources {
  conda?: (kubernetes: string) => string;
  /** The executable's name, if the tool is one version of it. */
  program?: string;
  envtest?: boolean;
  hint?: string;
}

const TOOLS = {
  'kube-apiserver': { conda: (kubernetes) => `kubernetes-server=${kubernetes}`, envtest: true },
  etcd: { conda: () => 'etcd', envtest: true },
  kubectl: { conda: (kubernetes) => `kubernetes-client=${kubernetes}`, envtest: true },
  helm: { conda: () => 'kubernetes-helm' },
  actionlint: { conda: () => 'actionlint' },
  vault: { conda: () => 'vault=1.21' },
  // conda-forge's prometheus package leaves promtool out.
  promtool: { hint: 'It comes with Prometheus: `apt-get install prometheus` or `brew install prometheus`.' },
  openssl: {},
  // The first long-term release that reads the PKCS#12 profile Modern2026.
  'openssl-3.5': { conda: () => 'openssl=3.5', program: 'openssl' },
  keytool: { hint: 'It comes with Java: `apt-get install default-jre-headless` or `brew install openjdk`.' },
  javac: { hint: 'It comes with a JDK: `apt-get install default-jdk-headless` or `brew install openjdk`.' },
} satisfies Record<string, Sources>;

export type ToolName = keyof typeof TOOLS;

export interface ToolOptions {
  /** Default: this process's environment. */
  env?: NodeJS.ProcessEnv;
  /** Default: standard error. */
  progress?: (line: string) => void;
}

/**
 * The path of a program: from KUBEBUILDER_ASSETS, PATH or the cache; else installed from conda-forge; else taken from
 * the Kubernetes project's envtest release. Rejects, saying what was tried, if it cannot be had.
 */
export async function tool(name: ToolName, options: ToolOptions = {}): Promise<string> {
  const { env = process.env, progress = console.error } = options;
  const {
    conda: condaSpec,
    program = name,
    envtest,
    hint = 'Put it on PATH, or install micromamba.',
  }: Sources = TOOLS[name];
  const kubernetes = env.CAINJECTOR_KUBERNETES_VERSION || DEFAULT_KUBERNETES;
  const cache = resolve(
    env.CAINJECTOR_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'cainjector'),
  );
  const spec = condaSpec?.(kubernetes);
  const condaDir = spec && join(cache, PLATFORM, spec.replace('=', '-'));
  const envtestDir = envtest ? join(cache, PLATFORM, `envtest-${kubernetes}`) : undefined;
  const path = env.PATH?.split(delimiter) ?? [];

  // An envtest release has the etcd that its API server was made for, and conda-forge only the much older 3.4.
  // .ci/run leaves promtool in a folder of that name.
  const installed = [envtestDir, condaDir && join(condaDir, 'bin'), join(cache, name)];
  const present = findIn([env.KUBEBUILDER_ASSETS, ...path], name) ?? findIn(installed, program);
  if (present) return present;

  const failures = ['it is in neither KUBEBUILDER_ASSETS nor PATH'];
  const conda = ['micromamba', 'mamba', 'conda'].map((each) => findIn(path, each)).find(Boolean);
  if (spec && condaDir && conda) {
    progress(`Installing ${spec} from conda-forge into ${condaDir} (once)`);
    try {
      return await installFromConda(conda, spec, program, condaDir);
    } catch (error) {
      failures.push(`conda-forge: ${(error as Error).message}`);
    }
  }
  if (envtestDir) {
    progress(`Installing Kubernetes ${kubernetes} from its envtest release into ${envtestDir} (once)`);
    try {
      return join(
        await installEnvtest(env.CAINJECTOR_ENVTEST_INDEX || ENVTEST_INDEX, kubernetes, envtestDir, progress),
        name,
      );
    } catch (error) {
      failures.push(`envtest: ${(error as Error).message}`);
    }
  }
  throw new Error(`Cannot get ${name}: ${failures.join('; ')}. ${hint}`);
}

function findIn(directories: (string | undefined)[], name: string): string | undefined {
  return directories.flatMap((directory) => (directory ? [resolve(directory, name)] : [])).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
