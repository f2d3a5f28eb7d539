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

export interface Marker {
  text: string;
  found_in: number;
  searched: number;
  is_alarming: boolean;
}

export interface FrameSeries extends OnMachine {
  pid: Figure;
  process: string | null;
  name: string | null;
  is_display: boolean;
  frames: number;
  fps: Figure;
  low_fps: Figure;
  time_ns: { p50: Figure; p99: Figure };
  missed: Figure;
  stuffed: number;
  bound: Record<'cpu' | 'gpu' | 'neither' | 'unknown', number>;
  gpu_evidence: string | null;
  gpu_ns: { p50: Figure };
  gpu_by_frequency: { khz: Figure; frames: number; gpu_ns: number }[];
  markers: Marker[];
}

export interface VblankPhases extends OnMachine {
  crtc: number;
  unknown_intervals: number;
  processes: { pid: Figure; process: string | null; is_locked: boolean; lead_ns: number; gpu_ns: number }[];
  markers: Marker[];
}

export interface Report {
  window_ns: number;
  machines?: { id: number; name: string | null; window_ns: number }[];
  gpus: Gpu[];
  cpus: Cpu[];
  processes: Process[];
  slices?: Work[];
  displays: (OnMachine & { crtc: number; vblanks: number; period_ns: Figure })[];
  frame_series: FrameSeries[];
  vblank_phases: VblankPhases[];
  problems: { name: string; count: Figure; message: string; advice: string | null }[];
}
