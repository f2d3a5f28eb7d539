/*
 * Causes a known number of jobs on virtio-gpu. Each argument is a step: a number makes that many resources, each of
 * which is one fenced command, on a second thread; "sleep=N" sleeps; "interrupt" acts as Ctrl-C does.
 */
#include <err.h>
#include <fcntl.h>
#include <libdrm/virtgpu_drm.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { TEXTURE_2D = 2, FORMAT_BGRX = 2, SIDE = 16 };

static void make_resource(int gpu)
{
    struct drm_virtgpu_resource_create resource = {
        .target = TEXTURE_2D, .format = FORMAT_BGRX, .width = SIDE, .height = SIDE, .depth = 1, .array_size = 1};
    if (ioctl(gpu, DRM_IOCTL_VIRTGPU_RESOURCE_CREATE, &resource) != 0)
        err(1, "create");
    if (ioctl(gpu, DRM_IOCTL_VIRTGPU_WAIT, &(struct drm_virtgpu_3d_wait){resource.bo_handle}) != 0)
        err(1, "wait");
}

static void *take_steps(void *arguments)
{
    prctl(PR_SET_NAME, "submitter");
    int gpu = open("/dev/dri/renderD128", O_RDWR);
    if (gpu < 0)
        err(1, "open");
    for (char **step = arguments; *step; step++) {
        if (strncmp(*step, "sleep=", strlen("sleep=")) == 0)
            sleep((unsigned)strtol(*step + strlen("sleep="), NULL, 10));
        else if (strcmp(*step, "interrupt") == 0)
            kill(0, SIGINT);
        for (long count = strtol(*step, NULL, 10); count > 0; count--)
            make_resource(gpu);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    (void)count;
    pthread_t thread;
    return pthread_create(&thread, NULL, take_steps, arguments + 1) || pthread_join(thread, NULL);
}
