/* The part of the report's JSON that the pane shows. docs/report.md says what each key means. */
import type { Figure } from './figures';

export interface Distribution {
  mean: Figure;
  p50: Figure;
  p99: Figure;
}

/** Present only if the trace has several machines. */
export interface OnMachine {
  machine_id?: number;
}

export interface Level {
  khz: number;
  ns: number;
}

export interface Work {
  name: string | null;
  count: number;
  total_ns: number;
  self_ns?: number;
  mean_ns: Figure;
}

export interface EngineFigures {
  name: string | null;
  kind: string | null;
  jobs: number;
  untimed_jobs: number;
  busy_ns: Figure;
  duration_ns: Distribution;
  latency_ns: Distribution;
}

export interface Gpu extends OnMachine {
  gpu: Figure;
  name: string | null;
  driver: string | null;
  busy_ns: Figure;
  off_ns: Figure;
  frequency: Level[];
  incidents: { kind: string; count: number; first_ts: number }[];
  engines: EngineFigures[];
  stages: Work[];
  kernels: Work[];
  counters: { name: string | null; unit: string | null; mean: Figure; max: Figure; nonzero_ns: number }[];
  uids: { uid: number; gpu_ns: number }[];
}

export interface Cpu extends OnMachine {
  cpu: number;
  busy_ns: Figure;
  unknown_ns: Figure;
  frequency: Level[];
}

export interface Process extends OnMachine {
  pid: Figure;
  name: string | null;
  is_thread: boolean;
  jobs: Figure;
  gpu_ns: Figure;
  cpu_ns: Figure;
}

export interface Report {
  window_ns: number;
  machines?: { id: number; name: string | null; window_ns: number }[];
  gpus: Gpu[];
  cpus: Cpu[];
  processes: Process[];
  slices?: Work[];
  displays: (OnMachine & { crtc: number; vblanks: number; period_ns: Figure })[];
  problems: { name: string; count: Figure; message: string; advice: string | null }[];
}
