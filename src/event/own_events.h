/* The names of kernel events that only our own exports hold. */
#pragma once

/* With the fields `pid` and `state`, it gives a thread its state where a cut begins. */
#define CARRIED_STATE_EVENT "fenceline_thread_state"

/* It says that the schedule took up again `ago` nanoseconds before, after time that no file had. */
#define RECORD_RESUMED_EVENT "fenceline_record_resumed"

/* What an export's `print` is read as. It only lists the marker, whose slice or counter the export has already. */
#define EXPORTED_PRINT_EVENT "fenceline_print"
