/* The kinds of row in the private table _i915_log. */
#pragma once

enum i915_log_kind {
    I915_ADDED,
    I915_SUBMITTED,
    I915_IN_FIRST_PORT,
    I915_IN_LATER_PORT,
    I915_OUT_COMPLETED,
    I915_OUT_UNFINISHED,
    I915_SIGNALLED, /* its ring is NULL */
    I915_WAIT_BEGAN,
    I915_WAIT_ENDED,
};
