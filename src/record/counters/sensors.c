/* Samples the files that hold one number each. */
#include <fcntl.h>

#include "record/counters/device.h"

static void add_sensor(struct device *device, const char *folder, const char *part, const struct sensor_type *type)
{
    /* A further clock, such as a media unit's, is an ordinary counter. */
    enum sensor_kind kind = type->kind == SENSOR_FREQUENCY && device->frequency.name ? SENSOR_FAST : type->kind;
    const char *name = *part ? arena_format(device->arena, "%s (%s)", type->name, part) : type->name;
    vector_reserve(&device->sensors, 1);
    int fd = open(arena_format(device->arena, "%s/%s", folder, type->file), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    vector_push(&device->sensors, {{name, type->description, type->quantity}, kind, fd, type->scale, NAN});
    device->offered |= 1U << type->quantity;
    if (kind == SENSOR_FREQUENCY)
        device->frequency.name = name;
}

void device_add_sensors(struct device *device, const char *folder, const char *part, const struct sensor_type *types,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_sensor(device, folder, part, &types[i]);
}

static double read_sensor(struct device *device, const struct sensor *sensor)
{
    if (device->is_asleep)
        return NAN;
    char buffer[64];
    struct str text = read_afresh(sensor->fd, buffer, sizeof(buffer));
    int64_t number;
    if (str_to_int(next_word(&text), &number))
        return (double)number;
    device->failed_reads++;
    return NAN;
}

static void sample_total(struct device *device, struct sensor *sensor, const struct round *round, double total)
{
    if (round->ts <= sensor->total_ts)
        return;
    double seconds = (double)(round->ts - sensor->total_ts) / NS_PER_SECOND;
    double rate = total >= sensor->total ? (total - sensor->total) * sensor->scale / seconds : NAN;
    /* Residencies come in whole milliseconds, so one may seem to outgrow its interval. */
    if (sensor->series.quantity == BUSY_PERCENT && rate > 100)
        rate = 100;
    series_put_gpu(round->writer, device->id, &sensor->series, sensor->total_ts, rate);
    sensor->total = total;
    sensor->total_ts = round->ts;
}

void device_sample(struct device *device, const struct round *round)
{
    device_check_sleep(device);
    /* Most GPUs never sleep, and need no counter that says so. */
    if (device->is_asleep || device->awake.id)
        series_put_gpu(round->writer, device->id, &device->awake, round->ts, !device->is_asleep);
    if (device->is_asleep && device->frequency.name)
        series_put_frequency(round->writer, device->id, &device->frequency, round->ts, 0);
    vector_each(sensor, &device->sensors) {
        if (!round->is_full && (sensor->kind == SENSOR_SLOW || sensor->kind == SENSOR_TOTAL))
            continue;
        double number = read_sensor(device, sensor);
        if (sensor->kind == SENSOR_TOTAL)
            sample_total(device, sensor, round, number);
        else if (sensor->kind == SENSOR_FREQUENCY)
            series_put_frequency(round->writer, device->id, &device->frequency, round->ts, number * sensor->scale);
        else
            series_put_gpu(round->writer, device->id, &sensor->series, round->ts, number * sensor->scale);
    }
    if (device->ops->sample)
        device->ops->sample(device, round);
}
