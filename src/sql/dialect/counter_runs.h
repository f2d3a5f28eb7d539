/*
 * The engine of counter_leading_intervals!(), since SQLite's window functions are slow. The aggregate
 * _counter_runs(id, ts, track_id, value) packs the rows worth keeping into a blob; _counter_intervals(blob) shows them.
 */
#pragma once

#include "sql/session.h"

bool counter_runs_register(struct sql_session *session);
