import type { Writable } from 'node:stream';
import type { Clock } from '../base/clock.ts';
import type { Fields, Log } from '../base/log.ts';
import { printable } from '../base/text.ts';

export interface LogSettings {
  format: 'text' | 'json';
  verbosity: number;
}

function textLine(time: number, level: string, message: string, fields: Fields): string {
  const pairs = Object.entries(fields)
    .filter(([, value]) => value !== undefined && value !== '')
    .map(([key, value]) => ` ${key}=${/^[\w./:@-]+$/.test(String(value)) ? value : JSON.stringify(value)}`);
  return `${new Date(time).toISOString()} ${level.toUpperCase().padEnd(5)} ${message}${pairs.join('')}`;
}

/** `ts` (milliseconds) and `msg` are named as in the JSON logs of Kubernetes' own components. */
function jsonLine(time: number, level: string, message: string, fields: Fields): string {
  return JSON.stringify({ ts: time, level, msg: message, ...fields });
}

const MAX_UNREAD_BYTES = 4 * 1024 * 1024;

/** Drops lines while the reader of the stream has stopped reading, since they would pile up in memory. */
export function boundedWriter(stream: Writable): (line: string) => void {
  return (line) => void (stream.writableLength < MAX_UNREAD_BYTES && stream.write(line));
}

/** A log of one line an entry, whatever the entry holds. */
export function createLog(settings: LogSettings, clock: Clock, write: (line: string) => void): Log {
  const format = settings.format === 'json' ? jsonLine : textLine;
  const entry = (level: string, message: string, fields: Fields = {}): void =>
    write(`${printable(format(clock.now(), level, message, fields))}\n`);
  return {
    error: (message, fields) => entry('error', message, fields),
    warn: (message, fields) => entry('warn', message, fields),
    info: (message, fields) => entry('info', message, fields),
    detail(verbosity, message, fields) {
      if (verbosity <= settings.verbosity) entry('info', message, fields);
    },
  };
}
