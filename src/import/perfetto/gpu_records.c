#include "import/perfetto/gpu_records.h"

#define REQUIRED true

static const struct record_field gpu_fields[] = {
    {1, "gpu", AS_GPU, SAVED_GPU_UGPU, REQUIRED},
    {2, "name", AS_TEXT, GPU_NAME},
    {3, "driver", AS_TEXT, GPU_DRIVER},
    {4, "vendor", AS_TEXT, GPU_VENDOR},
    {5, "model", AS_TEXT, GPU_MODEL},
    {6, "architecture", AS_TEXT, GPU_ARCHITECTURE},
    {7, "uuid", AS_TEXT, GPU_UUID},
    {8, "pci_bdf", AS_TEXT, GPU_PCI_BDF},
};

static const struct record_field property_fields[] = {
    {1, "key", AS_TEXT, PROPERTY_KEY, REQUIRED},
    {2, "value", AS_TEXT, PROPERTY_VALUE},
};

static const struct record_field engine_fields[] = {
    {2, "gpu", AS_GPU, ENGINE_UGPU, REQUIRED},
    {3, "name", AS_TEXT, ENGINE_NAME},
    {4, "driver", AS_TEXT, ENGINE_DRIVER},
    {5, "kind", AS_TEXT, ENGINE_KIND, REQUIRED},
    {6, "of_stages", AS_COUNT, SAVED_ENGINE_OF_STAGES},
};

static const struct record_field job_fields[] = {
    {2, "engine", AS_ENGINE, JOB_ENGINE_ID, REQUIRED},
    {3, "name", AS_TEXT, JOB_NAME},
    {4, "context", AS_INT, JOB_CONTEXT},
    {5, "seqno", AS_INT, JOB_SEQNO},
    {6, "queued_ts", AS_TIME, JOB_QUEUED_TS},
    {7, "ready_ts", AS_TIME, JOB_READY_TS},
    {8, "submit_ts", AS_TIME, JOB_SUBMIT_TS},
    {9, "signal_ts", AS_TIME, JOB_SIGNAL_TS},
    {10, "ts", AS_TIME, JOB_TS},
    {11, "dur", AS_DUR, JOB_DUR},
    {12, "timing", AS_TEXT, JOB_TIMING, REQUIRED},
    {13, "status", AS_TEXT, JOB_STATUS, REQUIRED},
    {14, "tid", AS_THREAD, JOB_UTID},
    {15, "pid", AS_PROCESS, JOB_UPID},
    {16, "slice", AS_SLICE, JOB_SLICE_ID},
    {17, "launch_slice", AS_SLICE, JOB_LAUNCH_SLICE_ID},
    {18, "ran_whole", AS_COUNT, SAVED_JOB_RAN_WHOLE},
    {19, "priority", AS_INT, JOB_PRIORITY},
    {20, "retired_together", AS_COUNT, JOB_RETIRED_TOGETHER},
};

static const struct record_field run_fields[] = {
    {1, "job", AS_JOB, RUN_JOB_ID, REQUIRED},
    {2, "engine", AS_ENGINE, RUN_ENGINE_ID, REQUIRED},
    {3, "ts", AS_TIME, RUN_TS, REQUIRED},
    {4, "dur", AS_DUR, RUN_DUR, REQUIRED},
};

static const struct record_field dep_fields[] = {
    {1, "job", AS_JOB, DEP_JOB_ID, REQUIRED},
    {2, "needs_job", AS_JOB, DEP_NEEDS_JOB_ID, REQUIRED},
};

static const struct record_field hold_fields[] = {
    {1, "job", AS_JOB, HOLD_JOB_ID, REQUIRED}, {2, "ts", AS_TIME, HOLD_TS, REQUIRED}, {3, "dur", AS_DUR, HOLD_DUR},
    {4, "kind", AS_TEXT, HOLD_KIND, REQUIRED}, {5, "name", AS_TEXT, HOLD_NAME},
};

static const struct record_field wait_fields[] = {
    {1, "job", AS_JOB, WAIT_JOB_ID, REQUIRED},
    {2, "ts", AS_TIME, WAIT_TS, REQUIRED},
    {3, "dur", AS_DUR, WAIT_DUR, REQUIRED},
    {4, "tid", AS_THREAD, WAIT_UTID, REQUIRED},
};

static const struct record_field stage_fields[] = {
    {1, "slice", AS_SLICE, STAGE_SLICE_ID, REQUIRED},
    {2, "gpu", AS_GPU, STAGE_UGPU, REQUIRED},
    {3, "ts", AS_TIME, STAGE_TS, REQUIRED},
    {4, "dur", AS_DUR, STAGE_DUR, REQUIRED},
    {5, "name", AS_TEXT, STAGE_NAME},
    {6, "pid", AS_PROCESS, STAGE_UPID},
    {7, "job", AS_JOB, SAVED_STAGE_JOB},
    {8, "overhang", AS_AMOUNT, STAGE_OVERHANG},
};

static const struct record_field incident_fields[] = {
    {1, "ts", AS_TIME, INCIDENT_TS, REQUIRED},    {2, "gpu", AS_GPU, INCIDENT_UGPU, REQUIRED},
    {3, "engine", AS_ENGINE, INCIDENT_ENGINE_ID}, {4, "job", AS_JOB, INCIDENT_JOB_ID},
    {5, "pid", AS_PROCESS, INCIDENT_UPID},        {6, "kind", AS_TEXT, INCIDENT_KIND, REQUIRED},
    {7, "name", AS_TEXT, INCIDENT_NAME},          {8, "slice", AS_SLICE, INCIDENT_SLICE_ID},
};

static const struct record_field fit_fields[] = {
    {1, "gpu", AS_GPU, FIT_UGPU, REQUIRED},
    {2, "pieces", AS_COUNT, FIT_PIECES, REQUIRED},
    {3, "samples", AS_COUNT, FIT_SAMPLES, REQUIRED},
    {4, "error_ns", AS_AMOUNT, FIT_ERROR_NS},
    {5, "rate_error_ppm", AS_REAL, FIT_RATE_ERROR_PPM},
};

static const struct record_field period_fields[] = {
    {1, "gpu", AS_GPU, PERIOD_UGPU, REQUIRED},
    {2, "ts", AS_TIME, PERIOD_TS, REQUIRED},
    {3, "dur", AS_DUR, PERIOD_DUR, REQUIRED},
    {4, "uid", AS_COUNT, PERIOD_UID, REQUIRED},
    {5, "active_dur", AS_AMOUNT, PERIOD_ACTIVE_DUR, REQUIRED},
};

static const struct record_field vblank_fields[] = {
    {1, "ts", AS_TIME, VBLANK_TS, REQUIRED},
    {2, "gpu", AS_GPU, VBLANK_UGPU},
    {3, "crtc", AS_INT, VBLANK_CRTC, REQUIRED},
    {4, "seq", AS_INT, VBLANK_SEQ, REQUIRED},
};

#define FIELDS(list) .fields = (list), .field_count = COUNT_OF(list)

const struct record_type gpu_record_types[RECORD_KIND_END] = {
    [RECORD_GPU] = {"gpu", "Gpu", TABLE_GPU, FIELDS(gpu_fields)},
    [RECORD_GPU_PROPERTY] = {"gpu_property", "GpuProperty", TABLE_GPU, FIELDS(property_fields)},
    [RECORD_ENGINE] = {"engine", "Engine", TABLE_GPU_ENGINE, .has_id = true, FIELDS(engine_fields)},
    [RECORD_JOB] = {"job", "Job", TABLE_GPU_JOB, .has_id = true, FIELDS(job_fields)},
    [RECORD_RUN] = {"run", "Run", TABLE_GPU_JOB_RUN, FIELDS(run_fields)},
    [RECORD_DEP] = {"dep", "Dep", TABLE_GPU_JOB_DEP, FIELDS(dep_fields)},
    [RECORD_HOLD] = {"hold", "Hold", TABLE_GPU_JOB_HOLD, FIELDS(hold_fields)},
    [RECORD_WAIT] = {"wait", "Wait", TABLE_GPU_WAIT, FIELDS(wait_fields)},
    [RECORD_STAGE] = {"stage", "Stage", TABLE_GPU_STAGE, FIELDS(stage_fields)},
    [RECORD_INCIDENT] = {"incident", "Incident", TABLE_GPU_INCIDENT, FIELDS(incident_fields)},
    [RECORD_CLOCK_FIT] = {"clock_fit", "ClockFit", TABLE_GPU_CLOCK_FIT, FIELDS(fit_fields)},
    [RECORD_WORK_PERIOD] = {"work_period", "WorkPeriod", TABLE_GPU_WORK_PERIOD, FIELDS(period_fields)},
    [RECORD_VBLANK] = {"vblank", "Vblank", TABLE_VBLANK, FIELDS(vblank_fields)},
};

_Static_assert((int)SAVED_JOB_RAN_WHOLE < SAVED_MAX_COLUMNS && (int)SAVED_STAGE_JOB < SAVED_MAX_COLUMNS,
               "a record's cells fit");
