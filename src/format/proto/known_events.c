/*
 * Commonly recorded kernel events, under their numbers in Perfetto's FtraceEvent. A model's declaration adds to this
 * table, and its field names win. Types: i signed, u unsigned, r real, s string, k interned kernel symbol.
 */
#include "format/proto/schema.h"

const struct known_event known_events[] = {
    /* binder */
    {50, "binder_transaction", "debug_id:i target_node:i to_proc:i to_thread:i reply:i code:u flags:u"},
    {52, "binder_set_priority", "proc:i thread:i old_prio:u new_prio:u desired_prio:u"},
    {53, "binder_lock", "tag:s"},
    {54, "binder_locked", "tag:s"},
    {55, "binder_unlock", "tag:s"},
    {323, "binder_transaction_alloc_buf", "data_size:u debug_id:i offsets_size:u extra_buffers_size:u"},
    {485, "binder_command", "cmd:u"},
    {486, "binder_return", "cmd:u"},
    /* block */
    {45, "block_rq_issue", "dev:u sector:u nr_sector:u bytes:u rwbs:s comm:s cmd:s"},
    {115, "block_bio_backmerge", "dev:u sector:u nr_sector:u rwbs:s comm:s"},
    {116, "block_bio_bounce", "dev:u sector:u nr_sector:u rwbs:s comm:s"},
    {117, "block_bio_complete", "dev:u sector:u nr_sector:u error:i rwbs:s"},
    {118, "block_bio_frontmerge", "dev:u sector:u nr_sector:u rwbs:s comm:s"},
    {119, "block_bio_queue", "dev:u sector:u nr_sector:u rwbs:s comm:s"},
    {120, "block_bio_remap", "dev:u sector:u nr_sector:u old_dev:u old_sector:u rwbs:s"},
    {121, "block_dirty_buffer", "dev:u sector:u size:u"},
    {122, "block_getrq", "dev:u sector:u nr_sector:u rwbs:s comm:s"},
    {123, "block_plug", "comm:s"},
    {124, "block_rq_abort", "dev:u sector:u nr_sector:u errors:i rwbs:s cmd:s"},
    {125, "block_rq_complete", "dev:u sector:u nr_sector:u errors:i rwbs:s cmd:s error:i"},
    {126, "block_rq_insert", "dev:u sector:u nr_sector:u bytes:u rwbs:s comm:s cmd:s"},
    {128, "block_rq_remap", "dev:u sector:u nr_sector:u old_dev:u old_sector:u nr_bios:u rwbs:s"},
    {129, "block_rq_requeue", "dev:u sector:u nr_sector:u errors:i rwbs:s cmd:s"},
    {130, "block_sleeprq", "dev:u sector:u nr_sector:u rwbs:s comm:s"},
    {131, "block_split", "dev:u sector:u new_sector:u rwbs:s comm:s"},
    {132, "block_touch_buffer", "dev:u sector:u size:u"},
    {133, "block_unplug", "nr_rq:i comm:s"},
    {546, "block_io_start", "dev:u sector:u nr_sector:u bytes:u ioprio:u rwbs:s comm:s cmd:s"},
    {547, "block_io_done", "dev:u sector:u nr_sector:u bytes:u ioprio:u rwbs:s comm:s cmd:s"},
    /* cgroup */
    {67, "cgroup_attach_task", "dst_root:i dst_id:i pid:i comm:s cname:s dst_level:i dst_path:s"},
    {68, "cgroup_mkdir", "root:i id:i cname:s level:i path:s"},
    {69, "cgroup_remount", "root:i ss_mask:u name:s"},
    {70, "cgroup_rmdir", "root:i id:i cname:s level:i path:s"},
    {71, "cgroup_transfer_tasks", "dst_root:i dst_id:i pid:i comm:s cname:s dst_level:i dst_path:s"},
    {72, "cgroup_destroy_root", "root:i ss_mask:u name:s"},
    {73, "cgroup_release", "root:i id:i cname:s level:i path:s"},
    {74, "cgroup_rename", "root:i id:i cname:s level:i path:s"},
    {75, "cgroup_setup_root", "root:i ss_mask:u name:s"},
    /* clk */
    {320, "clk_enable", "name:s"},
    {321, "clk_disable", "name:s"},
    {322, "clk_set_rate", "name:s rate:u"},
    /* cma */
    {465, "cma_alloc_start", "align:u count:u name:s"},
    {466, "cma_alloc_info",
     "align:u count:u err_iso:u err_mig:u err_test:u name:s nr_mapped:u nr_migrated:u nr_reclaimed:u pfn:u"},
    {576, "cma_alloc_finish", "name:s pfn:u page:u count:u align:u errorno:i"},
    /* compaction */
    {99, "mm_compaction_begin", "zone_start:u migrate_pfn:u free_pfn:u zone_end:u sync:u"},
    {100, "mm_compaction_defer_compaction", "nid:i idx:u order:i considered:u defer_shift:u order_failed:i"},
    {101, "mm_compaction_deferred", "nid:i idx:u order:i considered:u defer_shift:u order_failed:i"},
    {102, "mm_compaction_defer_reset", "nid:i idx:u order:i considered:u defer_shift:u order_failed:i"},
    {103, "mm_compaction_end", "zone_start:u migrate_pfn:u free_pfn:u zone_end:u sync:u status:i"},
    {104, "mm_compaction_finished", "nid:i idx:u order:i ret:i"},
    {105, "mm_compaction_isolate_freepages", "start_pfn:u end_pfn:u nr_scanned:u nr_taken:u"},
    {106, "mm_compaction_isolate_migratepages", "start_pfn:u end_pfn:u nr_scanned:u nr_taken:u"},
    {107, "mm_compaction_kcompactd_sleep", "nid:i"},
    {108, "mm_compaction_kcompactd_wake", "nid:i order:i classzone_idx:u highest_zoneidx:u"},
    {109, "mm_compaction_migratepages", "nr_migrated:u nr_failed:u"},
    {110, "mm_compaction_suitable", "nid:i idx:u order:i ret:i"},
    {111, "mm_compaction_try_to_compact_pages", "order:i gfp_mask:u mode:u prio:i"},
    {112, "mm_compaction_wakeup_kcompactd", "nid:i order:i classzone_idx:u highest_zoneidx:u"},
    /* cpuhp */
    {343, "cpuhp_exit", "cpu:u idx:i ret:i state:i"},
    {344, "cpuhp_multi_enter", "cpu:u fun:u idx:i target:i"},
    {345, "cpuhp_enter", "cpu:u fun:u idx:i target:i"},
    {346, "cpuhp_latency", "cpu:u ret:i state:u time:u"},
    {352, "cpuhp_pause", "active_cpus:u cpus:u pause:u time:u"},
    /* devfreq */
    {541, "devfreq_frequency", "dev_name:s freq:u prev_freq:u busy_time:u total_time:u"},
    /* display */
    {80, "tracing_mark_write", "pid:i trace_name:s trace_begin:u"},
    /* dma_fence */
    {414, "dma_fence_init", "context:u driver:s seqno:u timeline:s"},
    {415, "dma_fence_emit", "context:u driver:s seqno:u timeline:s"},
    {416, "dma_fence_signaled", "context:u driver:s seqno:u timeline:s"},
    {417, "dma_fence_wait_start", "context:u driver:s seqno:u timeline:s"},
    {418, "dma_fence_wait_end", "context:u driver:s seqno:u timeline:s"},
    /* dmabuf_heap */
    {351, "dma_heap_stat", "inode:u len:i total_allocated:u"},
    /* dpu */
    {348, "dpu_tracing_mark_write", "pid:i trace_name:s trace_begin:u name:s type:u value:i"},
    {492, "dpu_dsi_cmd_fifo_status", "header:u payload:u"},
    {493, "dpu_dsi_rx", "cmd:u - rx_buf:s"},
    {494, "dpu_dsi_tx", "type:u - last:u delay_ms:u tx_buf:s"},
    {549, "dpu_disp_dpu_underrun", "id:i frames_pending:i vsync_count:i"},
    {550, "dpu_disp_vblank_irq_enable", "id:i output_id:i enable:i"},
    {605, "dpu_disp_frame_done_timeout", "display_id:i output_id:u frames_pending:i te_count:i during_disable:u"},
    {606, "dpu_disp_frame_start_timeout", "display_id:i output_id:u frames_pending:i te_count:i"},
    {609, "dpu_disp_frame_done_missing", "display_id:i output_id:u frames_pending:i te_count:i"},
    {610, "dpu_disp_frame_start_missing", "display_id:i output_id:u frames_pending:i te_count:i"},
    {613, "dpu_disp_dpu_line_underrun", "id:i frames_pending:i vsync_count:i"},
    /* drm */
    {409, "drm_vblank_event", "crtc:i high_prec:u seq:u time:i"},
    {410, "drm_vblank_event_delivered", "crtc:i file:u seq:u"},
    /* fence */
    {316, "fence_init", "context:u driver:s seqno:u timeline:s"},
    {317, "fence_destroy", "context:u driver:s seqno:u timeline:s"},
    {318, "fence_enable_signal", "context:u driver:s seqno:u timeline:s"},
    {319, "fence_signaled", "context:u driver:s seqno:u timeline:s"},
    /* filemap */
    {97, "mm_filemap_add_to_page_cache", "pfn:u i_ino:u index:u s_dev:u page:u"},
    {98, "mm_filemap_delete_from_page_cache", "pfn:u i_ino:u index:u s_dev:u page:u"},
    /* ftrace */
    {3, "print", "ip:u buf:s"},
    {437, "funcgraph_entry", "depth:i func:k"},
    {438, "funcgraph_exit", "calltime:u depth:i func:k overrun:u rettime:u"},
    /* g2d */
    {349, "g2d_tracing_mark_write", "pid:i - - name:s type:u value:i"},
    /* gpu_mem */
    {340, "gpu_mem_total", "gpu_id:u pid:u size:u"},
    /* gpu_scheduler */
    {411, "drm_sched_job", "entity:u fence:u hw_job_count:i id:u job_count:u name:s"},
    {412, "drm_run_job", "entity:u fence:u hw_job_count:i id:u job_count:u name:s"},
    {413, "drm_sched_process_job", "fence:u"},
    {591, "drm_sched_job_add_dep", "fence_context:u fence_seqno:u ctx:u seqno:u"},
    {592, "drm_sched_job_done", "fence_context:u fence_seqno:u"},
    {593, "drm_sched_job_queue", "name:s job_count:u hw_job_count:i dev:s fence_context:u fence_seqno:u client_id:u"},
    {594, "drm_sched_job_run", "name:s job_count:u hw_job_count:i dev:s fence_context:u fence_seqno:u client_id:u"},
    {595, "drm_sched_job_unschedulable", "fence_context:u fence_seqno:u ctx:u seqno:u"},
    /* ion */
    {335, "ion_stat", "buffer_id:u len:i total_allocated:u"},
    /* ipi */
    {21, "ipi_entry", "reason:s"},
    {22, "ipi_exit", "reason:s"},
    {23, "ipi_raise", "target_cpus:u reason:s"},
    /* irq */
    {24, "softirq_entry", "vec:u"},
    {25, "softirq_exit", "vec:u"},
    {26, "softirq_raise", "vec:u"},
    {36, "irq_handler_entry", "irq:i name:s handler:u"},
    /* kgsl */
    {509, "kgsl_gpu_frequency", "gpu_freq:u gpu_id:u"},
    {534, "kgsl_adreno_cmdbatch_queued", "id:u timestamp:u queued:u flags:u prio:u"},
    {535, "kgsl_adreno_cmdbatch_submitted",
     "id:u timestamp:u inflight:i flags:u ticks:u secs:u usecs:u prio:i rb_id:i rptr:u wptr:u q_inflight:i "
     "dispatch_queue:i"},
    {536, "kgsl_adreno_cmdbatch_sync", "id:u timestamp:u ticks:u prio:i"},
    {537, "kgsl_adreno_cmdbatch_retired",
     "id:u timestamp:u inflight:i recovery:u flags:u start:u retire:u prio:i rb_id:i rptr:u wptr:u q_inflight:i "
     "fault_recovery:u dispatch_queue:u submitted_to_rb:u retired_on_gmu:u active:u"},
    /* kmem */
    {298, "kfree", "call_site:u ptr:u"},
    {299, "kmalloc", "bytes_alloc:u bytes_req:u call_site:u gfp_flags:u ptr:u"},
    {300, "kmalloc_node", "bytes_alloc:u bytes_req:u call_site:u gfp_flags:u node:i ptr:u"},
    {301, "kmem_cache_alloc", "bytes_alloc:u bytes_req:u call_site:u gfp_flags:u ptr:u"},
    {302, "kmem_cache_alloc_node", "bytes_alloc:u bytes_req:u call_site:u gfp_flags:u node:i ptr:u"},
    {303, "kmem_cache_free", "call_site:u ptr:u"},
    {307, "mm_page_alloc", "gfp_flags:u migratetype:i order:u page:u pfn:u"},
    {308, "mm_page_alloc_extfrag",
     "alloc_migratetype:i alloc_order:i fallback_migratetype:i fallback_order:i page:u change_ownership:i pfn:u"},
    {309, "mm_page_alloc_zone_locked", "migratetype:i order:u page:u pfn:u"},
    {310, "mm_page_free", "order:u page:u pfn:u"},
    {311, "mm_page_free_batched", "cold:i page:u pfn:u"},
    {312, "mm_page_pcpu_drain", "migratetype:i order:u page:u pfn:u"},
    {313, "rss_stat", "member:i size:i curr:u mm_id:u"},
    {314, "ion_heap_shrink", "heap_name:s len:u total_allocated:i"},
    {315, "ion_heap_grow", "heap_name:s len:u total_allocated:i"},
    {336, "ion_buffer_create", "addr:u len:u"},
    {337, "ion_buffer_destroy", "addr:u len:u"},
    {577, "mm_alloc_contig_migrate_range_info", "start:u end:u nr_migrated:u nr_reclaimed:u nr_mapped:u migratetype:i"},
    {579, "dmabuf_rss_stat", "rss:u rss_delta:i i_ino:u"},
    /* kprobes */
    {542, "kprobe_event", "name:s type:i"},
    /* lowmemorykiller */
    {35, "lowmemory_kill", "comm:s pid:i pagecache_size:i pagecache_limit:i free:i"},
    /* lwis */
    {467, "lwis_tracing_mark_write", "lwis_name:s type:u pid:i func_name:s value:i"},
    /* mali */
    {350, "mali_tracing_mark_write", "name:s pid:i type:u value:i"},
    {470, "mali_mali_KCPU_CQS_SET", "id:u info_val1:u info_val2:u kctx_id:u kctx_tgid:i"},
    {471, "mali_mali_KCPU_CQS_WAIT_START", "id:u info_val1:u info_val2:u kctx_id:u kctx_tgid:i"},
    {472, "mali_mali_KCPU_CQS_WAIT_END", "id:u info_val1:u info_val2:u kctx_id:u kctx_tgid:i"},
    {473, "mali_mali_KCPU_FENCE_SIGNAL", "info_val1:u info_val2:u kctx_tgid:i kctx_id:u id:u"},
    {474, "mali_mali_KCPU_FENCE_WAIT_START", "info_val1:u info_val2:u kctx_tgid:i kctx_id:u id:u"},
    {475, "mali_mali_KCPU_FENCE_WAIT_END", "info_val1:u info_val2:u kctx_tgid:i kctx_id:u id:u"},
    {482, "mali_mali_CSF_INTERRUPT_START", "kctx_tgid:i kctx_id:u info_val:u"},
    {483, "mali_mali_CSF_INTERRUPT_END", "kctx_tgid:i kctx_id:u info_val:u"},
    {510, "mali_mali_PM_MCU_HCTL_CORES_DOWN_SCALE_NOTIFY_PEND", "kctx_tgid:i kctx_id:u info_val:u"},
    {511, "mali_mali_PM_MCU_HCTL_CORES_NOTIFY_PEND", "kctx_tgid:i kctx_id:u info_val:u"},
    {512, "mali_mali_PM_MCU_HCTL_CORE_INACTIVE_PEND", "kctx_tgid:i kctx_id:u info_val:u"},
    {513, "mali_mali_PM_MCU_HCTL_MCU_ON_RECHECK", "kctx_tgid:i kctx_id:u info_val:u"},
    {514, "mali_mali_PM_MCU_HCTL_SHADERS_CORE_OFF_PEND", "kctx_tgid:i kctx_id:u info_val:u"},
    {515, "mali_mali_PM_MCU_HCTL_SHADERS_PEND_OFF", "kctx_tgid:i kctx_id:u info_val:u"},
    {516, "mali_mali_PM_MCU_HCTL_SHADERS_PEND_ON", "kctx_tgid:i kctx_id:u info_val:u"},
    {517, "mali_mali_PM_MCU_HCTL_SHADERS_READY_OFF", "kctx_tgid:i kctx_id:u info_val:u"},
    {518, "mali_mali_PM_MCU_IN_SLEEP", "kctx_tgid:i kctx_id:u info_val:u"},
    {519, "mali_mali_PM_MCU_OFF", "kctx_tgid:i kctx_id:u info_val:u"},
    {520, "mali_mali_PM_MCU_ON", "kctx_tgid:i kctx_id:u info_val:u"},
    {521, "mali_mali_PM_MCU_ON_CORE_ATTR_UPDATE_PEND", "kctx_tgid:i kctx_id:u info_val:u"},
    {522, "mali_mali_PM_MCU_ON_GLB_REINIT_PEND", "kctx_tgid:i kctx_id:u info_val:u"},
    {523, "mali_mali_PM_MCU_ON_HALT", "kctx_tgid:i kctx_id:u info_val:u"},
    {524, "mali_mali_PM_MCU_ON_HWCNT_DISABLE", "kctx_tgid:i kctx_id:u info_val:u"},
    {525, "mali_mali_PM_MCU_ON_HWCNT_ENABLE", "kctx_tgid:i kctx_id:u info_val:u"},
    {526, "mali_mali_PM_MCU_ON_PEND_HALT", "kctx_tgid:i kctx_id:u info_val:u"},
    {527, "mali_mali_PM_MCU_ON_PEND_SLEEP", "kctx_tgid:i kctx_id:u info_val:u"},
    {528, "mali_mali_PM_MCU_ON_SLEEP_INITIATE", "kctx_tgid:i kctx_id:u info_val:u"},
    {529, "mali_mali_PM_MCU_PEND_OFF", "kctx_tgid:i kctx_id:u info_val:u"},
    {530, "mali_mali_PM_MCU_PEND_ON_RELOAD", "kctx_tgid:i kctx_id:u info_val:u"},
    {531, "mali_mali_PM_MCU_POWER_DOWN", "kctx_tgid:i kctx_id:u info_val:u"},
    {532, "mali_mali_PM_MCU_RESET_WAIT", "kctx_tgid:i kctx_id:u info_val:u"},
    {548, "mali_gpu_power_state", "change_ns:u from_state:i to_state:i"},
    /* mm_event */
    {328, "mm_event_record", "avg_lat:u count:u max_lat:u type:u"},
    /* oom */
    {334, "mark_victim", "pid:i"},
    /* panel */
    {428, "dsi_cmd_fifo_status", "header:u payload:u"},
    {429, "dsi_rx", "cmd:u - rx_buf:s"},
    {430, "dsi_tx", "last:u - type:u tx_buf:s"},
    {490, "panel_write_generic", "pid:i trace_name:s trace_begin:u name:s type:u value:i"},
    {602, "gram_collision", "panel_index:i collision_cnt:u"},
    {611, "panel_settings_full",
     "panel_index:i hbm:u irc:u h_pwm:u fi_auto:u fi_manual:u early_exit:u min_rr:u max_rr:u te_freq:u"},
    {612, "panel_settings_lite", "panel_index:i vrr:u min_rr:u max_rr:u te_freq:u"},
    /* power */
    {11, "cpu_frequency", "state:u cpu_id:u"},
    {12, "cpu_frequency_limits", "min_freq:u max_freq:u cpu_id:u"},
    {13, "cpu_idle", "state:u cpu_id:u"},
    {14, "clock_enable", "name:s state:u cpu_id:u"},
    {15, "clock_disable", "name:s state:u cpu_id:u"},
    {16, "clock_set_rate", "name:s state:u cpu_id:u"},
    {113, "suspend_resume", "action:s val:i start:u"},
    {332, "gpu_frequency", "gpu_id:u state:u"},
    {404, "wakeup_source_activate", "name:s state:u"},
    {405, "wakeup_source_deactivate", "name:s state:u"},
    {488, "gpu_work_period", "gpu_id:u uid:u start_time_ns:u end_time_ns:u total_active_duration_ns:u"},
    {504, "device_pm_callback_start", "device:s driver:s parent:s pm_ops:s event:i"},
    {505, "device_pm_callback_end", "device:s driver:s error:i"},
    {601, "gpu_power_state", "old_state:i new_state:i"},
    {614, "psci_domain_idle_exit", "cpu_id:u state:u s2idle:u"},
    {615, "psci_domain_idle_enter", "cpu_id:u state:u s2idle:u"},
    /* raw_syscalls */
    {329, "sys_enter", "id:i args:u"},
    /* regulator */
    {60, "regulator_disable", "name:s"},
    {61, "regulator_disable_complete", "name:s"},
    {62, "regulator_enable", "name:s"},
    {63, "regulator_enable_complete", "name:s"},
    {64, "regulator_enable_delay", "name:s"},
    {65, "regulator_set_voltage", "name:s min:i max:i"},
    {66, "regulator_set_voltage_complete", "name:s val:u"},
    /* samsung */
    {484, "samsung_tracing_mark_write", "pid:i trace_name:s trace_begin:u trace_type:u value:i"},
    /* sched */
    {4, "sched_switch", "prev_comm:s prev_pid:i prev_prio:i prev_state:i next_comm:s next_pid:i next_prio:i"},
    {17, "sched_wakeup", "comm:s pid:i prio:i success:i target_cpu:i"},
    {18, "sched_blocked_reason", "pid:i caller:k io_wait:u"},
    {19, "sched_cpu_hotplug", "affected_cpu:i error:i status:i"},
    {20, "sched_waking", "comm:s pid:i prio:i success:i target_cpu:i"},
    {114, "sched_wakeup_new", "comm:s pid:i prio:i success:i target_cpu:i"},
    {237, "sched_process_exec", "filename:s pid:i old_pid:i"},
    {238, "sched_process_exit", "comm:s pid:i tgid:i prio:i"},
    {239, "sched_process_fork", "parent_comm:s parent_pid:i child_comm:s child_pid:i"},
    {240, "sched_process_free", "comm:s pid:i prio:i"},
    {241, "sched_process_hang", "comm:s pid:i"},
    {242, "sched_process_wait", "comm:s pid:i prio:i"},
    {353, "sched_pi_setprio", "comm:s newprio:i oldprio:i pid:i"},
    {421, "sched_cpu_util_cfs",
     "active:i capacity:u capacity_orig:u cpu:u cpu_importance:u cpu_util:u exit_lat:u group_capacity:u "
     "grp_overutilized:u idle_cpu:u nr_running:u spare_cap:i task_fits:u wake_group_util:u wake_util:u"},
    {491, "sched_migrate_task", "comm:s pid:i prio:i orig_cpu:i dest_cpu:i running:i load:u"},
    {540, "sched_wakeup_task_attr", "pid:i cpu_affinity:u task_util:u uclamp_min:u vruntime:u"},
    {604, "sched_group_tracker", "comm:s pid:i group:s group_num:i"},
    /* sde */
    {333, "sde_tracing_mark_write", "pid:i trace_name:s trace_type:u value:i trace_begin:u"},
    {354, "sde_sde_evtlog",
     "evtlog_tag:s pid:i tag_id:u d00:u d01:u d02:u d03:u d04:u d05:u d06:u d07:u d08:u d09:u d10:u d11:u d12:u d13:u "
     "d14:u"},
    {355, "sde_sde_perf_calc_crtc",
     "bw_ctl_ebi:u bw_ctl_llcc:u bw_ctl_mnoc:u core_clk_rate:u crtc:u ib_ebi:u ib_llcc:u ib_mnoc:u"},
    {356, "sde_sde_perf_crtc_update",
     "bw_ctl_ebi:u bw_ctl_llcc:u bw_ctl_mnoc:u core_clk_rate:u crtc:u params:i per_pipe_ib_ebi:u per_pipe_ib_llcc:u "
     "per_pipe_ib_mnoc:u stop_req:u update_bus:u update_clk:u"},
    {357, "sde_sde_perf_set_qos_luts", "fl:u fmt:u lut:u lut_usage:u pnum:u rt:u"},
    {358, "sde_sde_perf_update_bus", "ab_quota:u bus_id:u client:i ib_quota:u"},
    /* signal */
    {324, "signal_deliver", "code:i sa_flags:u sig:i"},
    {325, "signal_generate", "code:i comm:s group:i pid:i result:i sig:i"},
    /* sync */
    {38, "sync_pt", "timeline:s value:s"},
    {39, "sync_timeline", "name:s value:s"},
    {40, "sync_wait", "name:s status:i begin:u"},
    /* synthetic */
    {359, "rss_stat_throttled", "curr:u member:i mm_id:u size:i"},
    {481, "suspend_resume_minimal", "start:u"},
    /* systrace */
    {331, "zero", "flag:i name:s pid:i value:i"},
    /* task */
    {235, "task_newtask", "pid:i comm:s clone_flags:u oom_score_adj:i"},
    {236, "task_rename", "pid:i oldcomm:s newcomm:s oom_score_adj:i"},
    /* thermal */
    {342, "cdev_update", "target:u type:s"},
    /* thermal_exynos */
    {506, "thermal_exynos_acpm_bulk",
     "tz_id:u current_temp:u ctrl_temp:u cdev_state:u pid_et_p:i pid_power_range:i pid_p:i pid_i:i k_p:i k_i:i "
     "timestamp:u"},
    {507, "thermal_exynos_acpm_high_overhead",
     "tz_id:i current_temp:u ctrl_temp:u cdev_state:u pid_et_p:i k_p:i k_i:i"},
    /* timer */
    {551, "hrtimer_start", "hrtimer:u function:u expires:i softexpires:i mode:u"},
    {552, "hrtimer_cancel", "hrtimer:u"},
    {553, "hrtimer_expire_entry", "hrtimer:u now:i function:k"},
    {554, "hrtimer_expire_exit", "hrtimer:u"},
    {555, "timer_start", "timer:u function:u expires:u now:u deferrable:u flags:u bucket_expiry:u"},
    {556, "timer_cancel", "timer:u"},
    {557, "timer_expire_entry", "timer:u now:u function:u baseclk:u"},
    {558, "timer_expire_exit", "timer:u"},
    /* v4l2 */
    {422, "v4l2_qbuf",
     "bytesused:u field:u flags:u index:u minor:i sequence:u timecode_flags:u timecode_frames:u timecode_hours:u "
     "timecode_minutes:u timecode_seconds:u timecode_type:u timecode_userbits0:u timecode_userbits1:u "
     "timecode_userbits2:u timecode_userbits3:u timestamp:i type:u"},
    {423, "v4l2_dqbuf",
     "bytesused:u field:u flags:u index:u minor:i sequence:u timecode_flags:u timecode_frames:u timecode_hours:u "
     "timecode_minutes:u timecode_seconds:u timecode_type:u timecode_userbits0:u timecode_userbits1:u "
     "timecode_userbits2:u timecode_userbits3:u timestamp:i type:u"},
    /* virtio_gpu */
    {468, "virtio_gpu_cmd_queue", "ctx_id:u dev:i fence_id:u flags:u name:s num_free:u seqno:u type:u vq:u"},
    {469, "virtio_gpu_cmd_response", "ctx_id:u dev:i fence_id:u flags:u name:s num_free:u seqno:u type:u vq:u"},
    /* vmscan */
    {46, "mm_vmscan_direct_reclaim_begin", "order:i may_writepage:i gfp_flags:u"},
    {47, "mm_vmscan_direct_reclaim_end", "nr_reclaimed:u"},
    {48, "mm_vmscan_kswapd_wake", "nid:i order:i zid:i"},
    {49, "mm_vmscan_kswapd_sleep", "nid:i"},
    {443, "mm_shrink_slab_start",
     "cache_items:u delta:u gfp_flags:u lru_pgs:u nr_objects_to_shrink:i pgs_scanned:u shr:u shrink:k total_scan:u "
     "nid:i priority:i"},
    {444, "mm_shrink_slab_end", "new_scan:i retval:i shr:u shrink:u total_scan:i unused_scan:i nid:i"},
    {607, "mm_vmscan_memcg_reclaim_begin", "order:i may_writepage:i gfp_flags:u"},
    {608, "mm_vmscan_memcg_reclaim_end", "nr_reclaimed:u"},
    /* workqueue */
    {56, "workqueue_activate_work", "work:u function:k"},
    {59, "workqueue_queue_work", "work:u function:k - req_cpu:i cpu:i workqueue:s"},
};

const size_t known_event_count = COUNT_OF(known_events);
